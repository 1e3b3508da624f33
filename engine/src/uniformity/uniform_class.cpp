#include "hepboost/uniformity.hpp"
#include "require.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hepboost {

UniformClass::UniformClass(std::span<const std::uint32_t> rows_, std::span<const double> weights_,
                           std::span<const std::uint32_t> starts_, std::span<const std::uint32_t> members_,
                           std::span<const std::uint32_t> homes_)
    : rows(rows_.begin(), rows_.end()), starts(starts_.begin(), starts_.end()),
      members(members_.begin(), members_.end()), homes(homes_.begin(), homes_.end()) {
    const bool filled = !rows.empty() && !members.empty() && !homes.empty() && !starts.empty();
    require(filled && weights_.size() == size() && homes.size() % size() == 0 && std::ranges::is_sorted(starts) &&
                starts.back() == members.size() && std::ranges::max(members) < size() &&
                std::ranges::max(homes) < starts.size() - 1 &&
                std::ranges::adjacent_find(rows, std::greater_equal{}) == rows.end(),
            "the regions do not fit the events of the uniform class");
    const double total = std::reduce(weights_.begin(), weights_.end());
    require(total > 0, "the weights of the uniform class must have a positive sum");

    table_rows = rows.back() + std::size_t{1};
    weights.resize(size());
    std::ranges::transform(weights_, weights.begin(), [&](double weight) { return weight / total; });
    member_weights.resize(members.size());
    for (std::size_t region = 0; region + 1 < starts.size(); ++region) {
        double sum = 0;
        double squares = 0;
        for (auto entry = starts[region]; entry < starts[region + 1]; ++entry) {
            const double weight = member_weights[entry] = weights[members[entry]];
            sum += weight;
            squares += weight * weight;
        }
        totals.push_back(sum);
        sizes.push_back(std::max({sum, std::sqrt(squares), 1e-300}));
    }
}

} // namespace hepboost
