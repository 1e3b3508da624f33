#pragma once

#include "hepboost/thread_pool.hpp"
#include "kernels/training.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

namespace hepboost {

/// Adds up the `N` numbers that `part(begin, end)` returns for each block, in an order that threads do not change.
template <std::size_t N, class Part>
std::array<double, N> sum_blocks(ThreadPool& pool, std::size_t count, const Part& part) {
    std::vector<std::array<double, N>> parts(ThreadPool::blocks(count));
    pool.for_blocks(count,
                    [&](std::size_t block, std::size_t begin, std::size_t end) { parts[block] = part(begin, end); });
    std::array<double, N> total{};
    for (const auto& numbers : parts)
        for (std::size_t i = 0; i < N; ++i)
            total[i] += numbers[i];
    return total;
}

/// Adds to `total` what `part(sums, begin, end)` adds to zeroed sums of that size, for a few parts of [0, count) that
/// do not depend on the threads.
template <class Part>
void sum_parts(ThreadPool& pool, std::size_t count, std::span<double> total, const Part& part) {
    const std::size_t parts = std::bit_floor(std::min<std::size_t>(count / ThreadPool::block_size, 32));
    if (parts <= 1) return part(total.data(), 0, count);
    std::vector<std::vector<double>> sums(parts);
    pool.run(parts, [&](std::size_t index, int) {
        sums[index].resize(total.size());
        part(sums[index].data(), index * count / parts, (index + 1) * count / parts);
    });
    for (const auto& numbers : sums)
        for (std::size_t i = 0; i < total.size(); ++i)
            total[i] += numbers[i];
}

inline std::array<double, 2> absolute_sums(std::span<const float> first, std::span<const float> second,
                                           ThreadPool& pool) {
    return sum_blocks<2>(pool, first.size(), [&](std::size_t begin, std::size_t end) {
        const auto sum = sampling_kernels().absolute_sum;
        return std::array{sum(&first[begin], end - begin), sum(&second[begin], end - begin)};
    });
}

} // namespace hepboost
