#include "growing/selection.hpp"

#include "growing/sums.hpp"
#include "random.hpp"

#include <algorithm>
#include <cmath>

namespace hepboost {
namespace {

/// Enough for about two thousand events in each leaf. A larger sample resolves finer structure, and so gets more.
std::size_t default_budget(int depth, std::size_t events) {
    return std::max(std::size_t{1} << (depth + 11), std::clamp<std::size_t>(events / 8, 1 << 16, 1 << 18));
}

std::vector<float> draw_limits(const TreeSettings& settings) {
    const double mean = settings.row_fraction;
    if (!settings.with_replacement) return mean < 1 ? std::vector{static_cast<float>(1 - mean)} : std::vector<float>{};
    std::vector<float> limits;
    double term = std::exp(-mean), total = term;
    while (total < 1 - 1e-6) {
        limits.push_back(total);
        term *= mean / limits.size();
        total += term;
    }
    return limits;
}

} // namespace

Sampler::Sampler(const TreeSettings& settings, ThreadPool& pool)
    : pool_(pool), seed_(settings.seed), row_fraction_(settings.row_fraction), depth_(settings.max_depth),
      split_sample_(settings.split_sample), draw_limits_(draw_limits(settings)) {}

const Selection& Sampler::next(std::span<const float> first, std::span<const float> second) {
    const std::size_t events = first.size();
    const bool bags = !draw_limits_.empty();
    const double drawn_share = std::min(row_fraction_, 1.0);
    const std::size_t wanted = split_sample_.value_or(default_budget(depth_, events));
    const bool thins = wanted > 0 && events * drawn_share > 2.0 * wanted;
    selection_.drawn_share = static_cast<float>(row_fraction_);
    selection_.is_thinned = thins;
    selection_.is_everything = !bags && !thins;
    if (selection_.is_everything) return selection_;

    std::array<float, 3> scales{};
    if (thins) {
        // Most of the budget follows the two values. The rest is spread evenly, which keeps event counts accurate.
        const double budget = wanted / drawn_share;
        const auto [firsts, seconds] = absolute_sums(first, second, pool_);
        const auto share = [&](double part, double total) {
            return static_cast<float>(part * budget / (total + 1e-25));
        };
        scales = {share(0.5, firsts), share(0.35, seconds), share(0.15, events)};
    }
    const std::uint64_t key = random_bits(random_bits(seed_, 1), trees_++);
    selection_.draws.resize(bags ? events : 0);
    blocks_.resize(ThreadPool::blocks(events));
    pool_.for_blocks(events, [&](std::size_t block, std::size_t begin, std::size_t end) {
        const SamplingKernels& kernels = sampling_kernels();
        std::array<float, ThreadPool::block_size + 16> factors;
        std::array<std::uint32_t, ThreadPool::block_size + 16> rows;
        const std::size_t count = end - begin;
        if (thins)
            kernels.thin(factors.data(), key >> 32, begin, end, first.data(), second.data(), scales.data());
        else
            std::fill_n(factors.begin(), count, 1.0F);
        if (bags) {
            kernels.draw(selection_.draws.data(), key, begin, end, draw_limits_.data(), draw_limits_.size());
            for (std::size_t i = 0; i < count; ++i)
                factors[i] *= selection_.draws[begin + i];
        }
        const std::size_t kept = kernels.compact(rows.data(), factors.data(), begin, count);
        blocks_[block].rows.assign(rows.begin(), rows.begin() + kept);
        blocks_[block].factors.assign(factors.begin(), factors.begin() + kept);
    });
    std::vector<std::size_t> starts{0};
    for (const Block& block : blocks_)
        starts.push_back(starts.back() + block.rows.size());
    selection_.rows.resize(starts.back());
    selection_.factors.resize(starts.back());
    pool_.run(blocks_.size(), [&](std::size_t block, int) {
        std::ranges::copy(blocks_[block].rows, selection_.rows.begin() + starts[block]);
        std::ranges::copy(blocks_[block].factors, selection_.factors.begin() + starts[block]);
    });
    return selection_;
}

} // namespace hepboost
