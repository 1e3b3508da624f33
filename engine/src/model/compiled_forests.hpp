#pragma once

#include "kernels/scoring.hpp"

#include <span>
#include <vector>

namespace hepboost {

/// Forests laid out for the scoring kernels. Their sums leave out the bias.
class CompiledForests {
public:
    /// One thread's working memory for a block of events.
    struct Block {
        struct alignas(64) Column {
            float values[scoring::column_stride];
        };
        struct alignas(64) ByteColumn {
            std::uint8_t bytes[scoring::block_events];
        };
        std::vector<Column> columns;
        std::vector<ByteColumn> byte_columns;
    };

    CompiledForests(std::span<const Forest> forests, std::size_t columns);

    [[nodiscard]] float sum(std::size_t forest, const float* event) const {
        const std::size_t first = first_groups_[forest];
        return kernels_.sum_event(groups_.data() + first, first_groups_[forest + 1] - first, twigs_.data(),
                                  nodes_.data(), event, columns_);
    }

    /// Takes up to scoring::block_events events: those at `first` plus each of `rows` or, without those, from there on.
    void fill(Block& block, const TableView& table, std::size_t first, const std::uint32_t* rows,
              std::size_t count) const;
    /// Writes scoring::block_events sums.
    void sum(std::size_t forest, const Block& block, float* sums) const;

private:
    struct Compiler;

    const scoring::Kernels& kernels_ = scoring_kernels();
    std::size_t columns_;
    std::vector<std::size_t> first_trees_{0}; ///< By forest, with one more for the end; likewise first_groups_.
    std::vector<std::size_t> first_groups_{0};
    std::vector<std::uint32_t> first_sweeps_{0}; ///< By tree.
    std::vector<scoring::Sweep> sweeps_;
    std::vector<scoring::Step> steps_;
    std::vector<scoring::Group> groups_;
    std::vector<scoring::ByteColumn> byte_columns_;
    std::vector<float> numbers_;
    std::vector<scoring::Twig> twigs_;
    std::vector<Node> nodes_;
};

} // namespace hepboost
