#include "kernels/stability.hpp"
#include "kernels/vector.hpp"

namespace hepboost::HEPBOOST_ISA {
namespace {

using Floats = VectorOf<float, cut_count>;
using Doubles = VectorOf<double, cut_count>;

inline float bounded(float value, float bound) { return value < -bound ? -bound : (value > bound ? bound : value); }

void soft_cuts(AtCuts* passing, const float* scores, std::size_t count, const AtCuts& cuts, float width) {
    // exp((cut - score) / width) is a factor of the cut's times one of the event's.
    const float centre = cuts.at[cut_count / 2], per_width = 1 / width;
    Floats by_cut;
    for (std::size_t cut = 0; cut < cut_count; ++cut)
        by_cut[cut] = exponential(bounded((cuts.at[cut] - centre) * per_width, 20));
    constexpr std::size_t batch = 256;
    for (std::size_t begin = 0; begin < count; begin += batch) {
        const std::size_t size = count - begin < batch ? count - begin : batch;
        float by_event[batch];
        for (std::size_t i = 0; i < size; ++i)
            by_event[i] = exponential(bounded((centre - scores[begin + i]) * per_width, 30));
        for (std::size_t i = 0; i < size; ++i)
            store(passing + begin + i, 1 / (1 + by_cut * by_event[i]));
    }
}

void sum_passing(double* sums, const AtCuts* passing, const Term* terms, std::size_t count, bool squared) {
    Doubles total = {};
    for (std::size_t i = 0; i < count; ++i) {
        const auto part = __builtin_convertvector(load<Floats>(passing + terms[i].row) * terms[i].weight, Doubles);
        total += squared ? part * part : part;
    }
    store(sums, load<Doubles>(sums) + total);
}

inline Floats weighted_slope(const AtCuts* passing, Term term) {
    const auto passes = load<Floats>(passing + term.row);
    return passes * (1 - passes) * term.weight;
}

void add_pulls(float* first, const AtCuts* passing, const Term* terms, std::size_t count, const AtCuts& pulls) {
    const auto pull = load<Floats>(&pulls);
    for (std::size_t i = 0; i < count; ++i) {
        const Floats parts = weighted_slope(passing, terms[i]) * pull;
        const auto halves =
            __builtin_shufflevector(parts, parts, 0, 1, 2, 3) + __builtin_shufflevector(parts, parts, 4, 5, 6, 7);
        first[terms[i].row] += (halves[0] + halves[2]) + (halves[1] + halves[3]);
    }
}

void sum_slopes(double* sums, const AtCuts* passing, const Term* terms, std::size_t count,
                const std::uint16_t* leaves) {
    for (std::size_t i = 0; i < count; ++i) {
        double* sum = sums + cut_count * leaves[terms[i].row];
        store(sum, load<Doubles>(sum) + __builtin_convertvector(weighted_slope(passing, terms[i]), Doubles));
    }
}

void probabilities(float* __restrict probabilities, const float* scores, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
        probabilities[i] = 1 / (1 + exponential(bounded(-scores[i], 30)));
}

} // namespace

const StabilityKernels stability_kernels{soft_cuts, sum_passing, add_pulls, sum_slopes, probabilities};

} // namespace hepboost::HEPBOOST_ISA
