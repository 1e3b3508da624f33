#include "kernels/stability.hpp"
#include "kernels/vector.hpp"

namespace hepboost::HEPBOOST_ISA {
namespace {

using Floats = VectorOf<float, cut_count>;
using Doubles = VectorOf<double, cut_count>;

inline float bounded(float value, float bound) { return value < -bound ? -bound : (value > bound ? bound : value); }

void soft_factors(float* __restrict factors, const float* values, std::size_t count, float centre, float width,
                  float bound) {
    const float per_width = 1 / width;
    for (std::size_t i = 0; i < count; ++i)
        factors[i] = exponential(bounded((centre - values[i]) * per_width, bound));
}

/// Terms that fill the widest register, and as many on every instruction set so that all round alike.
struct Batch {
    static constexpr std::size_t size = 16;

    VectorOf<float, size> factors = {}, weights = {};
    std::size_t count;

    [[gnu::always_inline]] Batch(const Passing& passing, const Term* terms, std::size_t left)
        : count(left < size ? left : size) {
        const auto take = [&](std::size_t i) {
            factors[i] = passing.by_row[terms[i].row];
            weights[i] = terms[i].weight;
        };
        if (count == size)
#pragma GCC unroll 16
            for (std::size_t i = 0; i < size; ++i)
                take(i);
        else
            for (std::size_t i = 0; i < count; ++i)
                take(i);
    }
};

void sum_passing(double* sums, const Passing& passing, const Term* terms, std::size_t count, bool squared) {
    constexpr std::size_t run = 16 * Batch::size; // Short enough to add up in single precision.
    for (std::size_t start = 0; start < count; start += run) {
        VectorOf<float, Batch::size> totals[cut_count] = {};
        for (std::size_t begin = start; begin < count && begin < start + run; begin += Batch::size) {
            const Batch batch(passing, terms + begin, count - begin);
#pragma GCC unroll 8
            for (std::size_t cut = 0; cut < cut_count; ++cut) {
                const auto part = batch.weights / (1 + passing.by_cut.at[cut] * batch.factors);
                totals[cut] += squared ? part * part : part;
            }
        }
        for (std::size_t i = 0; i < Batch::size; ++i)
            for (std::size_t cut = 0; cut < cut_count; ++cut)
                sums[cut] += totals[cut][i];
    }
}

void add_pulls(float* __restrict first, const Passing& passing, const Term* terms, std::size_t count,
               const AtCuts& pulls) {
    for (std::size_t begin = 0; begin < count; begin += Batch::size) {
        const Batch batch(passing, terms + begin, count - begin);
        VectorOf<float, Batch::size> total = {};
#pragma GCC unroll 8
        for (std::size_t cut = 0; cut < cut_count; ++cut) {
            const auto share = 1 / (1 + passing.by_cut.at[cut] * batch.factors);
            total += share * (1 - share) * pulls.at[cut];
        }
        total *= batch.weights;
        for (std::size_t i = 0; i < batch.count; ++i)
            first[terms[begin + i].row] += total[i];
    }
}

void sum_slopes(double* sums, std::size_t nodes, const Passing& passing, const Term* terms, std::size_t count,
                const std::uint16_t* leaves) {
    const auto by_cut = load<Floats>(&passing.by_cut);
    const float* by_row = passing.by_row;
    Floats totals[most_stable_nodes];
    const std::size_t run = 16 * nodes + 256; // Short enough to add up in single precision.
    for (std::size_t start = 0; start < count; start += run) {
        __builtin_memset(totals, 0, nodes * sizeof(Floats));
        for (std::size_t i = start; i < count && i < start + run; ++i) {
            const Floats share = 1 / (1 + by_cut * by_row[terms[i].row]);
            totals[leaves[terms[i].row]] += share * (1 - share) * terms[i].weight;
        }
        for (std::size_t node = 0; node < nodes; ++node)
            store(sums + node * cut_count,
                  load<Doubles>(sums + node * cut_count) + __builtin_convertvector(totals[node], Doubles));
    }
}

void probabilities(float* __restrict probabilities, const float* scores, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
        probabilities[i] = 1 / (1 + exponential(bounded(-scores[i], 30)));
}

} // namespace

const StabilityKernels stability_kernels{soft_factors, sum_passing, add_pulls, sum_slopes, probabilities};

} // namespace hepboost::HEPBOOST_ISA
