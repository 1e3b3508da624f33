#include "model/transforming.hpp"

#include "model/checks.hpp"
#include "model/scratch.hpp"

#include <numbers>
#include <numeric>

namespace hepboost {
namespace {

void check_selection(const FeaturePositions& selected, std::size_t columns) {
    require(std::ranges::all_of(selected, [&](std::size_t column) { return column < columns; }),
            "a transform uses a feature that the model lacks");
}

void check_rows(const std::vector<std::vector<double>>& rows, std::size_t count, std::size_t length) {
    require(rows.size() == count && std::ranges::all_of(rows, [&](const auto& row) { return row.size() == length; }),
            "a transform's matrix has the wrong shape");
    require(std::ranges::all_of(rows, [](const auto& row) { return all_finite(row); }),
            "a transform's matrix is not finite");
}

std::size_t check_kind(const Rescale& rescale, std::size_t columns) {
    check_selection(rescale.columns, columns);
    require(rescale.lows.size() == rescale.columns.size() && rescale.highs.size() == rescale.columns.size() &&
                all_finite(rescale.lows) && all_finite(rescale.highs),
            "a transform needs a finite range for each of its features");
    return columns;
}

std::size_t check_kind(const Rotate& rotate, std::size_t columns) {
    check_selection(rotate.columns, columns);
    check_rows(rotate.rows, rotate.columns.size(), rotate.columns.size());
    require(rotate.means.size() == rotate.columns.size() && all_finite(rotate.means),
            "a transform needs a finite mean for each of its features");
    return columns;
}

std::size_t check_kind(const Flatten& flatten, std::size_t columns) {
    check_selection(flatten.columns, columns);
    require(flatten.edges.size() == flatten.columns.size() && flatten.heights.size() == flatten.columns.size(),
            "a transform needs a histogram for each of its features");
    for (std::size_t k = 0; k < flatten.columns.size(); ++k) {
        const auto& edges = flatten.edges[k];
        require(edges.size() > 2 && flatten.heights[k].size() + 1 == edges.size() && all_finite(edges) &&
                    all_finite(flatten.heights[k]) && std::ranges::is_sorted(edges),
                "a transform's histogram needs at least two bins, rising edges and finite numbers");
    }
    return columns;
}

std::size_t check_kind(const LinearCuts& cuts, std::size_t columns) {
    check_rows(cuts.rows, cuts.cuts.size(), columns + 1);
    require(all_finite(cuts.cuts), "a Fisher cut is not finite");
    return columns + cuts.rows.size();
}

std::size_t apply_kind(const Rescale& rescale, std::size_t columns, float* event) {
    for (std::size_t k = 0; k < rescale.columns.size(); ++k) {
        const float low = rescale.lows[k], high = rescale.highs[k];
        float& value = event[rescale.columns[k]];
        value = rescale.keep_zero ? value / std::max(std::abs(low), std::abs(high))
                                  : (value - low) * static_cast<float>(1.0 / (high - low)) * 2 - 1;
    }
    return columns;
}

std::size_t apply_kind(const Rotate& rotate, std::size_t columns, float* event) {
    const std::size_t size = rotate.columns.size();
    Scratch<double> centred(size);
    for (std::size_t k = 0; k < size; ++k)
        centred[k] = event[rotate.columns[k]] - rotate.means[k];
    for (std::size_t row = 0; row < size; ++row)
        event[rotate.columns[row]] =
            static_cast<float>(std::inner_product(centred.begin(), centred.end(), rotate.rows[row].begin(), 0.0));
    return columns;
}

/// TMVA joins the histogram's bin centres by straight lines, samples those in 10,000 equal bins, and joins the samples.
class Cumulative {
public:
    Cumulative(const std::vector<double>& edges, const std::vector<float>& heights)
        : edges_(edges), heights_(heights), step_((edges.back() - edges.front()) / samples) {}

    double operator()(double x) const {
        const double place = samples * (x - edges_.front()) / (edges_.back() - edges_.front());
        const int bin = place < samples ? static_cast<int>(std::max(place, 0.0)) : samples - 1;
        const int other = (x > sample_place(bin) && bin != samples - 1) || bin == 0 ? bin + 1 : bin - 1;
        return on_line(x, sample_place(bin), sample(bin), sample_place(other), sample(other));
    }

private:
    static constexpr int samples = 10'000;
    static constexpr double least = 1e-12;

    static double on_line(double x, double x0, double y0, double x1, double y1) {
        return y0 + (x - x0) * (y0 - y1) / (x0 - x1);
    }
    [[nodiscard]] double sample_place(int bin) const { return edges_.front() + bin * step_ + 0.5 * step_; }
    [[nodiscard]] double centre(std::size_t bin) const { return edges_[bin] + 0.5 * (edges_[bin + 1] - edges_[bin]); }

    [[nodiscard]] float sample(int index) const {
        const double x = sample_place(index);
        const std::size_t bin = std::upper_bound(edges_.begin() + 1, edges_.end() - 1, x) - edges_.begin() - 1;
        const std::size_t left = std::min(bin - (bin > 0 && x < centre(bin)), heights_.size() - 2);
        const double y = on_line(x, centre(left), heights_[left], centre(left + 1), heights_[left + 1]);
        return static_cast<float>(std::max(y > least ? y : heights_[bin], least));
    }

    const std::vector<double>& edges_;
    const std::vector<float>& heights_;
    double step_;
};

/// Winitzki's approximation, and then Halley's method.
double inverse_erf(double y) {
    const double logarithm = std::log1p(-y * y), shift = 2 / (std::numbers::pi * 0.147) + logarithm / 2;
    double x = std::sqrt(std::sqrt(shift * shift - logarithm / 0.147) - shift);
    for (int step = 0; step < 3; ++step) {
        const double miss = (1 - std::abs(y)) - std::erfc(x);
        x -= miss / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x) + x * miss);
    }
    return std::copysign(x, y);
}

std::size_t apply_kind(const Flatten& flatten, std::size_t columns, float* event) {
    for (std::size_t k = 0; k < flatten.columns.size(); ++k) {
        float& value = event[flatten.columns[k]];
        const double share = std::clamp(Cumulative(flatten.edges[k], flatten.heights[k])(value), 1e-9, 1 - 1e-9);
        constexpr double root_two = 1.414213562, reach = 0.99999999; // To as many digits as TMVA has
        value = static_cast<float>(flatten.gaussian ? root_two * inverse_erf(std::clamp(2 * share - 1, -reach, reach))
                                                    : share);
    }
    return columns;
}

std::size_t apply_kind(const LinearCuts& cuts, std::size_t columns, float* event) {
    for (std::size_t k = 0; k < cuts.rows.size(); ++k)
        event[columns + k] =
            std::inner_product(event, event + columns, cuts.rows[k].begin(), cuts.rows[k].back()) > cuts.cuts[k];
    return columns + cuts.rows.size();
}

} // namespace

std::size_t check(const Transform& transform, std::size_t columns) {
    return std::visit([&](const auto& kind) { return check_kind(kind, columns); }, transform);
}

void apply_transforms(std::span<const Transform> transforms, std::size_t features, float* event) {
    for (const Transform& transform : transforms)
        features = std::visit([&](const auto& kind) { return apply_kind(kind, features, event); }, transform);
}

} // namespace hepboost
