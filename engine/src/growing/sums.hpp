#pragma once

#include "hepboost/thread_pool.hpp"
#include "kernels/training.hpp"

#include <array>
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

inline std::array<double, 2> absolute_sums(std::span<const float> first, std::span<const float> second,
                                           ThreadPool& pool) {
    return sum_blocks<2>(pool, first.size(), [&](std::size_t begin, std::size_t end) {
        const auto sum = sampling_kernels().absolute_sum;
        return std::array{sum(&first[begin], end - begin), sum(&second[begin], end - begin)};
    });
}

} // namespace hepboost
