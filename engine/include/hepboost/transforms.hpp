#pragma once

#include <cstdint>
#include <variant>
#include <vector>

/// What TMVA does to an event before its trees see it. Each step rounds as TMVA does, so that a value on a threshold
/// lands on the same side.
namespace hepboost {

using FeaturePositions = std::vector<std::uint32_t>;

/// Norm maps [low, high] to [-1, 1]. Scale (`keep_zero`) divides by the larger of their sizes.
struct Rescale {
    FeaturePositions columns;
    std::vector<float> lows;
    std::vector<float> highs;
    bool keep_zero = false;
};

/// Decorrelation and PCA: column i becomes rows[i] · (x - means).
struct Rotate {
    FeaturePositions columns;
    std::vector<double> means;
    std::vector<std::vector<double>> rows;
};

/// Uniform and Gauss: each column goes through its cumulative distribution, which is given as a histogram.
struct Flatten {
    FeaturePositions columns;
    std::vector<std::vector<double>> edges;
    std::vector<std::vector<float>> heights;
    bool gaussian = false;
};

/// Fisher cuts: appends a column per row, of 1 where row · (x, 1) > cut and otherwise of 0.
struct LinearCuts {
    std::vector<std::vector<double>> rows;
    std::vector<float> cuts;
};

using Transform = std::variant<Rescale, Rotate, Flatten, LinearCuts>;

} // namespace hepboost
