#include "decision_trees.hpp"

#include <TMVA/MethodBDT.h>

namespace hepboost::tmva {
namespace {

/// TMVA's own node takes a purity only from the sums of a running training.
struct TmvaNode : TMVA::DecisionTreeNode {
    void set_purity(float purity) { fPurity = purity; }
};

struct TreeBuilder {
    const Tree& tree;
    std::span<const float> purities; ///< Empty for gradient boosting.
    double bias;
    TMVA::DecisionTree& target;

    [[nodiscard]] std::unique_ptr<TmvaNode> build(int index, char position, unsigned depth) const {
        constexpr int regression_leaf = -99;
        const Node& source = tree.nodes[index];
        auto node = std::make_unique<TmvaNode>();
        node->SetPos(position);
        node->SetDepth(depth);
        node->SetParentTree(&target);
        if (!purities.empty()) node->set_purity(purities[index]);
        if (source.is_leaf()) {
            // TMVA's response is tanh(sum), so its leaves hold half the log-odds.
            if (purities.empty()) node->SetResponse((source.value + bias) / 2);
            node->SetNodeType(purities.empty() ? regression_leaf : source.value > 0 ? 1 : -1);
            return node;
        }
        auto left = build(source.left, 'l', depth + 1);
        auto right = build(source.left + 1, 'r', depth + 1);
        node->SetNodeType(0);
        node->SetSelector(source.feature);
        node->SetCutValue(source.threshold);
        node->SetCutType(true);
        left->SetParent(node.get());
        right->SetParent(node.get());
        node->SetLeft(left.release());
        node->SetRight(right.release());
        return node;
    }
};

} // namespace

void hand_over(const TrainingResult& result, Method method, TMVA::MethodBDT& bdt) {
    // The only public way in is ReadWeightsFromXML, which prints and parses every number and so takes a large part
    // of a fast training. The vectors themselves are not const.
    auto& forest = const_cast<std::vector<TMVA::DecisionTree*>&>(bdt.GetForest());
    auto& weights = const_cast<std::vector<double>&>(bdt.GetBoostWeights());
    for (auto* tree : forest)
        delete tree;
    forest.clear();
    weights.clear();

    const bool votes = method == Method::ada_boost || method == Method::real_ada_boost;
    for (std::size_t k = 0; k < result.forest.trees.size(); ++k) {
        auto& tree = *forest.emplace_back(new TMVA::DecisionTree);
        // Real AdaBoost's tree weights are on the scale of log-odds, which is twice TMVA's.
        weights.push_back(votes ? result.tree_weights[k] / (method == Method::real_ada_boost ? 2 : 1) : 1);
        const TreeBuilder builder{result.forest.trees[k], votes ? result.purities[k] : std::span<const float>{},
                                  k == 0 ? result.forest.bias : 0, tree};
        tree.SetRoot(builder.build(0, 's', 0).release());
        tree.SetAnalysisType(votes ? TMVA::Types::kClassification : TMVA::Types::kRegression);
        tree.SetTreeID(k);
        tree.CountNodes();
    }
}

} // namespace hepboost::tmva
