#include "hepboost/reweighting.hpp"

#include "growing/split.hpp"
#include "kernels/reweighting.hpp"
#include "random.hpp"
#include "require.hpp"

#include <algorithm>
#include <cmath>

namespace hepboost {
namespace {

TreeSettings with_chi_square(TreeSettings settings) {
    settings.criterion = Criterion::chi_square;
    return settings;
}

/// Lets each node try only a few evenly spaced cuts per feature, at a random offset. The best of all cuts follows the
/// noise, whereas many trees with random cuts add up to a smooth function.
class RandomCuts final : public SplitAdviser {
public:
    RandomCuts(int cuts, std::uint64_t key) : cuts_(cuts), key_(key) {}

    std::unique_ptr<Notes> root(const Selection&, ThreadPool&) override { return std::make_unique<Key>(key_); }

    Split choose(Notes& notes, const SplitSearch& search) const override {
        Split best;
        BinGains gains;
        std::array<int, Binning::most_bins> useful;
        for (const int feature : search.features) {
            if (!(search.gains(feature, gains) > best.gain)) continue;
            int count = 0;
            for (int bin = 0; bin < static_cast<int>(search.shape.bins); ++bin) {
                useful[count] = bin;
                count += gains[bin] > 0 ? 1 : 0;
            }
            const double offset = random_uniform(key_of(notes), 2 + feature);
            for (int cut = 0; cut < cuts_; ++cut) {
                const int bin = useful[static_cast<int>((cut + offset) / cuts_ * count) % count];
                if (gains[bin] > best.gain) best = {feature, bin, gains[bin]};
            }
        }
        return best;
    }

    std::unique_ptr<Notes> divide(Notes& notes, const Split&, ThreadPool&) const override {
        auto right = std::make_unique<Key>(random_bits(key_of(notes), 1));
        key_of(notes) = random_bits(key_of(notes), 0);
        return right;
    }

private:
    struct Key final : Notes {
        explicit Key(std::uint64_t bits) : bits(bits) {}
        std::uint64_t bits;
    };
    static std::uint64_t& key_of(Notes& notes) { return static_cast<Key&>(notes).bits; }

    int cuts_;
    std::uint64_t key_;
};

} // namespace

ReweightBooster::ReweightBooster(const BinnedTable& table, std::size_t originals, std::span<const float> weights,
                                 const ReweightSettings& settings, ThreadPool& pool)
    : originals_(originals), weights_(weights.begin(), weights.end()), settings_(settings), pool_(pool),
      grower_(table, with_chi_square(settings.tree), pool), target_(weights.size()), original_(weights.size()),
      gains_(table.features()) {
    require(weights.size() == table.rows() && originals <= table.rows(), "each event of the table needs a weight");
    require(settings.regularisation >= 0 && settings.saturation > 0, "the regularisation or saturation is negative");
    if (settings.noise_damping > 0 ||
        std::ranges::any_of(weights.first(originals), [](float weight) { return weight < 0; })) {
        squares_.resize(weights.size());
        negative_squares_.resize(weights.size());
    }
}

void ReweightBooster::weigh(std::span<const float> scores) {
    pool_.for_blocks(scores.size(), [&](std::size_t, std::size_t begin, std::size_t end) {
        const auto weigh_part = [&](float* current, std::size_t from, std::size_t to, bool is_original) {
            reweighting_kernels().weigh(current + from, weights_.data() + from, scores.data() + from, to - from,
                                        static_cast<float>(settings_.saturation), is_original);
        };
        const std::size_t border = std::clamp(originals_, begin, end);
        weigh_part(original_.data(), begin, border, true);
        weigh_part(target_.data(), border, end, false);
        if (squares_.empty()) return;
        for (std::size_t i = begin; i < end; ++i) {
            const float weight = original_[i] + target_[i], negative = std::min(original_[i], 0.0F);
            squares_[i] = weight * weight;
            negative_squares_[i] = negative * negative;
        }
    });
}

double ReweightBooster::leaf_value(const NodeStatistics& sums, const NodeStatistics& variances) const {
    // An original sum that negative weights have cancelled counts as its noise, and so asks for no huge multiplier.
    const double target = std::max(sums.first, 0.0), original = std::max(sums.second, 2 * std::sqrt(variances.second));
    const double prior = std::max(settings_.regularisation, 1e-6);
    const double signal = (target - original) * (target - original), noise = settings_.noise_damping * variances.first;
    const double damping = noise > 0 ? signal / (signal + noise) : 1;
    return settings_.learning_rate * damping * std::log((target + prior) / (original + prior));
}

Tree ReweightBooster::add_tree(std::span<float> scores) {
    require(scores.size() == weights_.size(), "each event of the table needs a score");
    weigh(scores);
    RandomCuts random_cuts(settings_.random_cuts, random_bits(random_bits(settings_.tree.seed, 3), trees_++));
    GrownTree grown = grower_.grow(target_, original_, settings_.random_cuts > 0 ? &random_cuts : nullptr);
    const auto variances = squares_.empty() ? std::vector<NodeStatistics>(grown.statistics.size())
                                            : grower_.sum_by_node(grown.tree, squares_, negative_squares_);
    for (std::size_t index = 0; index < variances.size(); ++index) {
        if (Node& node = grown.tree.nodes[index]; node.is_leaf())
            node.value = static_cast<float>(leaf_value(grown.statistics[index], variances[index]));
        else
            gains_[node.feature] += grown.statistics[index].gain;
    }
    grower_.add_leaf_values(grown.tree, scores);
    return std::move(grown.tree);
}

Model limited_multipliers(const Model& model, double cap, double scale) {
    require(cap > 0 && scale > 0, "the cap and the scale of a multiplier must be positive");
    Model::Definition definition = model.definition();
    auto* sum = std::get_if<TreeSum>(&definition.kind);
    require(sum != nullptr && sum->link == Link::exponential, "this model gives no multipliers");
    sum->forest.bias += std::log(scale);
    sum->lowest += std::log(scale);
    sum->highest = std::min(sum->highest, std::log(cap)) + std::log(scale);
    return Model(std::move(definition));
}

} // namespace hepboost
