#include "kernels/training.hpp"
#include "kernels/vector.hpp"

namespace hepboost::HEPBOOST_ISA {
namespace {

void bin(std::uint8_t* bins, const float* values, std::size_t count, const float* thresholds, std::size_t size) {
    constexpr std::size_t width = lanes<float>, ways = 4;
    for (std::size_t begin = 0; begin < count; begin += ways * width) {
        Vector<std::int32_t> reached[ways] = {};
        for (std::size_t index = 0; index < size; ++index)
            for (std::size_t way = 0; way < ways; ++way) {
                const auto value = load<Vector<float>>(values + begin + way * width);
                reached[way] = value >= thresholds[index] ? reached[way] + 1 : reached[way];
            }
        for (std::size_t way = 0; way < ways; ++way)
            store(bins + begin + way * width, __builtin_convertvector(reached[way], VectorOf<std::uint8_t, width>));
    }
}

std::size_t partition(std::uint32_t* positions, std::uint32_t* right, std::size_t count, const std::uint8_t* bytes,
                      std::size_t stride, std::uint32_t bin) {
    std::size_t kept = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
        const std::uint32_t position = positions[i];
        const bool stays = bytes[position * stride] < bin;
        positions[kept] = position;
        right[i - kept] = position;
        kept += stays;
    }
    return kept;
}

/// Applies each split to a whole batch of events at once, which costs one vector step per node.
void sweep(std::uint16_t* leaves, std::size_t begin, std::size_t end, const Junction* nodes, std::size_t node_count) {
    constexpr std::size_t batch = 2048;
    for (; begin < end; begin += batch) {
        const std::size_t count = end - begin < batch ? end - begin : batch;
        alignas(64) std::uint8_t at[batch] = {};
        for (std::size_t index = 0; index < node_count; ++index) {
            if (nodes[index].left == index) continue;
            const std::uint8_t* __restrict bytes = nodes[index].column + begin;
            const std::uint8_t node = index, bin = nodes[index].bin, left = nodes[index].left, right = left + 1;
            for (std::size_t i = 0; i < count; ++i) {
                const std::uint8_t child = bytes[i] >= bin ? right : left;
                at[i] = at[i] == node ? child : at[i];
            }
        }
        for (std::size_t i = 0; i < count; ++i)
            leaves[begin + i] = at[i];
    }
}

void find_leaves(std::uint16_t* leaves, std::size_t begin, std::size_t end, const Junction* nodes,
                 std::size_t node_count, int depth) {
    if (node_count <= 256) return sweep(leaves, begin, end, nodes, node_count);
    // Level by level over a batch, so that the walks of different events overlap.
    constexpr std::size_t batch = 128;
    for (; begin < end; begin += batch) {
        const std::size_t stop = end - begin < batch ? end : begin + batch;
        __builtin_memset(leaves + begin, 0, (stop - begin) * sizeof *leaves);
        for (int level = 0; level < depth; ++level)
            for (std::size_t i = begin; i < stop; ++i) {
                const Junction& node = nodes[leaves[i]];
                leaves[i] = node.left + (node.column[i] >= node.bin);
            }
    }
}

void add_by_leaf(float* __restrict scores, const std::uint16_t* leaves, std::size_t count, const float* values,
                 [[maybe_unused]] std::size_t node_count) {
    std::size_t i = 0;
#if HEPBOOST_VECTOR_BYTES == 64 && !defined(__clang__)
    // The values of a small tree fit in two registers.
    if (node_count <= 32) {
        float table[32] = {};
        __builtin_memcpy(table, values, node_count * sizeof(float));
        const auto low = load<Vector<float>>(table), high = load<Vector<float>>(table + 16);
        for (; i + 16 <= count; i += 16) {
            const auto at =
                __builtin_convertvector(load<VectorOf<std::uint16_t, 16>>(leaves + i), Vector<std::int32_t>);
            store(scores + i, load<Vector<float>>(scores + i) + __builtin_shuffle(low, high, at));
        }
    }
#endif
    for (; i < count; ++i)
        scores[i] += values[leaves[i]];
}

using Pair = VectorOf<double, 2>;

template <std::size_t Copies>
void accumulate(double* sums, std::size_t stride, const std::uint16_t* leaves, const float* first, const float* second,
                const float* draws, std::size_t count) {
    constexpr std::size_t batch = 256;
    for (std::size_t begin = 0; begin < count; begin += batch) {
        const std::size_t size = count - begin < batch ? count - begin : batch;
        alignas(64) double pairs[2 * batch];
        for (std::size_t i = 0; i < size; ++i) {
            const double times = draws ? draws[begin + i] : 1.0;
            pairs[2 * i] = first[begin + i] * times;
            pairs[2 * i + 1] = second[begin + i] * times;
        }
        const auto add = [&](std::size_t i, std::size_t copy) {
            double* sum = sums + copy * stride + 2 * std::size_t{leaves[begin + i]};
            store(sum, load<Pair>(sum) + load<Pair>(pairs + 2 * i));
        };
        std::size_t i = 0;
        for (; i + Copies <= size; i += Copies)
            for (std::size_t copy = 0; copy < Copies; ++copy)
                add(i + copy, copy);
        for (; i < size; ++i)
            add(i, 0);
    }
}

void sum_by_leaf(double* sums, std::size_t node_count, const std::uint16_t* leaves, const float* first,
                 const float* second, const float* draws, std::size_t count) {
    // In a small tree, neighbouring events share a leaf; with copies of the sums their additions need not wait.
    constexpr std::size_t copies = 8, small = 128, stride = 2 * small + 8;
    if (node_count > small) return accumulate<1>(sums, 0, leaves, first, second, draws, count);
    alignas(64) double partial[copies * stride] = {};
    accumulate<copies>(partial, stride, leaves, first, second, draws, count);
    for (std::size_t copy = 0; copy < copies; ++copy)
        for (std::size_t i = 0; i < 2 * node_count; ++i)
            sums[i] += partial[copy * stride + i];
}

} // namespace

const RoutingKernels routing_kernels{bin, partition, find_leaves, add_by_leaf, sum_by_leaf};

} // namespace hepboost::HEPBOOST_ISA
