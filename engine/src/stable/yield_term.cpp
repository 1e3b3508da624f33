#include "stable/yield_term.hpp"

#include "growing/sums.hpp"

#include <cmath>
#include <numeric>

namespace hepboost {
namespace {

/// The cuts keep these shares of the nominal background.
constexpr std::array<double, cut_count> efficiencies{0.003, 0.006, 0.012, 0.024, 0.045, 0.08, 0.15, 0.3};
constexpr float cut_width = 0.4F;

} // namespace

YieldTerm::YieldTerm(const PooledEvents& pooled, double strength, ThreadPool& pool)
    : pooled_(pooled), strength_(strength), pool_(pool), row_factors_(pooled.table.rows()),
      passing_{{}, row_factors_.data()}, residuals_(pooled.shifts.size()) {}

AtCuts YieldTerm::place_cuts(std::span<const float> scores) const {
    // The cuts are soft, so a grid that is finer than their width places them well enough.
    constexpr int cells = 512;
    constexpr float highest = 16, cell_width = 2 * highest / cells;
    std::vector<double> weights(cells);
    sum_parts(pool_, pooled_.background.size(), weights, [&](double* sums, std::size_t begin, std::size_t end) {
        for (const auto [row, weight] : std::span(pooled_.background).subspan(begin, end - begin))
            sums[static_cast<int>(std::clamp((highest - scores[row]) * (1 / cell_width), 0.0F, cells - 1.0F))] +=
                weight;
    });
    const double total = std::reduce(weights.begin(), weights.end());
    AtCuts cuts{};
    double above = 0;
    for (std::size_t cut = 0, cell = 0; cut < cut_count; ++cut) {
        const double wanted = efficiencies[cut] * total;
        while (cell + 1 < cells && above + weights[cell] <= wanted)
            above += weights[cell++];
        cuts.at[cut] = static_cast<float>(highest - cell_width * (cell + (wanted - above) / weights[cell]));
    }
    return cuts;
}

YieldTerm::ByCut YieldTerm::sum_passing(std::span<const Term> terms, bool squared) const {
    return sum_blocks<cut_count>(pool_, terms.size(), [&](std::size_t begin, std::size_t end) {
        ByCut sums{};
        stability_kernels().sum_passing(sums.data(), passing_, &terms[begin], end - begin, squared);
        return sums;
    });
}

void YieldTerm::pull(std::span<const Term> terms, const ByCut& pulls, std::span<float> first) const {
    AtCuts per_score{};
    for (std::size_t cut = 0; cut < cut_count; ++cut)
        per_score.at[cut] = static_cast<float>(pulls[cut] / cut_width);
    pool_.for_blocks(terms.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        stability_kernels().add_pulls(first.data(), passing_, &terms[begin], end - begin, per_score);
    });
}

void YieldTerm::add_pulls(std::span<const float> scores, std::span<float> first) {
    const AtCuts cuts = place_cuts(scores);
    const float centre = cuts.at[cut_count / 2];
    stability_kernels().soft_factors(passing_.by_cut.at, cuts.at, cut_count, centre, -cut_width, 20);
    pool_.for_blocks(scores.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        stability_kernels().soft_factors(&row_factors_[begin], &scores[begin], end - begin, centre, cut_width, 30);
    });
    nominal_ = sum_passing(pooled_.background, false);

    ByCut on_nominal{};
    for (std::size_t index = 0; index < residuals_.size(); ++index) {
        const BackgroundShift& shift = pooled_.shifts[index];
        const ByCut differences = sum_passing(shift.difference, false),
                    variances = sum_passing(shift.independent, true);
        Residual& residual = residuals_[index] = {};
        ByCut on_difference{};
        for (std::size_t cut = 0; cut < cut_count; ++cut) {
            const double nominal = nominal_[cut], varied = residual.yields[cut] = nominal + differences[cut];
            // Negative weights can all but cancel a yield, and then its ratio means nothing.
            if (!(nominal > 0 && varied > 0.05 * nominal && varied < 20 * nominal)) continue;
            // What the noise of independent events explains is not chased.
            const double ratio = std::log(varied / nominal), noise = std::sqrt(variances[cut]) / nominal;
            if (std::abs(ratio) < noise) continue;
            residual.stiffness[cut] = strength_ * shift.sides;
            const double force = -residual.stiffness[cut] * (ratio - std::copysign(noise, ratio));
            on_difference[cut] = force / varied;
            on_nominal[cut] += force * (1 / varied - 1 / nominal);
        }
        pull(shift.difference, on_difference, first);
    }
    pull(pooled_.background, on_nominal, first);
}

std::vector<double> YieldTerm::slopes(std::span<const Term> terms, std::span<const std::uint16_t> leaves,
                                      std::size_t nodes) const {
    std::vector<double> sums(nodes * cut_count);
    sum_parts(pool_, terms.size(), sums, [&](double* part, std::size_t begin, std::size_t end) {
        stability_kernels().sum_slopes(part, nodes, passing_, &terms[begin], end - begin, leaves.data());
    });
    return sums;
}

void YieldTerm::add_curvature(LeafSystem& system, std::span<const std::uint16_t> leaves, std::size_t nodes) const {
    const std::vector<double> nominal = slopes(pooled_.background, leaves, nodes);
    std::vector<double> derivatives(system.size()); // of r in each leaf's value
    for (std::size_t index = 0; index < residuals_.size(); ++index) {
        const std::vector<double> differences = slopes(pooled_.shifts[index].difference, leaves, nodes);
        const Residual& residual = residuals_[index];
        for (std::size_t cut = 0; cut < cut_count; ++cut) {
            if (residual.stiffness[cut] == 0) continue;
            for (std::size_t leaf = 0; leaf < system.size(); ++leaf) {
                const std::size_t at = system.node_of(leaf) * cut_count + cut;
                derivatives[leaf] =
                    ((nominal[at] + differences[at]) / residual.yields[cut] - nominal[at] / nominal_[cut]) / cut_width;
            }
            for (std::size_t row = 0; row < system.size(); ++row)
                for (std::size_t column = 0; column < system.size(); ++column)
                    system.curvature(row, column) += residual.stiffness[cut] * derivatives[row] * derivatives[column];
        }
    }
}

} // namespace hepboost
