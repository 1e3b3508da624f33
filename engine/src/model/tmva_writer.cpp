#include "hepboost/tmva_file.hpp"
#include "model/checks.hpp"

#include <array>
#include <charconv>

namespace hepboost {
namespace {

/// TMVA reads a double and rounds it, so floats are written with a double's digits.
std::string digits(double value) {
    if (std::isinf(value)) return value < 0 ? "-1e39" : "1e39"; // Beyond any float, and understood by every parser.
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

std::string escaped(std::string_view text) {
    std::string result;
    for (const char character : text) {
        require(static_cast<unsigned char>(character) >= ' ',
                "a TMVA weight file cannot hold a name with a control character");
        if (character == '<')
            result += "&lt;";
        else if (character == '>')
            result += "&gt;";
        else if (character == '&')
            result += "&amp;";
        else if (character == '"')
            result += "&quot;";
        else
            result += character;
    }
    return result;
}

class Writer {
public:
    explicit Writer(const TreeSum& sum) : sum_(sum), regresses_(sum.link == Link::identity) {}

    std::string write(const std::vector<std::string>& features) && {
        const std::vector<Tree> one_leaf{{{Node{}}}}; // TMVA needs a tree to hold the bias.
        const std::vector<Tree>& trees = sum_.forest.trees.empty() ? one_leaf : sum_.forest.trees;
        text_ = "<?xml version=\"1.0\"?>\n<MethodSetup Method=\"BDT::hepboost\">\n";
        write_settings(trees.size());
        write_variables(features);
        text_ += "  <Transformations NTransformations=\"0\"/>\n  <MVAPdfs/>\n";
        text_ += "  <Weights NTrees=\"" + std::to_string(trees.size()) + "\" AnalysisType=\"" + (votes() ? "0" : "1") +
                 "\" AbsentValue=\"" + digits(tmva_absent) + "\">\n";
        for (std::size_t index = 0; index < trees.size(); ++index)
            write_tree(trees[index], index);
        return std::move(text_) + "  </Weights>\n</MethodSetup>\n";
    }

private:
    [[nodiscard]] bool votes() const { return sum_.votes != Votes::none; }

    void write_settings(std::size_t trees) {
        const auto info = [](const char* name, const std::string& value) {
            return "    <Info name=\"" + (name + ("\" value=\"" + value)) + "\"/>\n";
        };
        const auto option = [](const char* name, const std::string& value) {
            return "    <Option name=\"" + (name + ("\" modified=\"Yes\">" + value)) + "</Option>\n";
        };
        text_ += "  <GeneralInfo>\n" + info("TMVA Release", "4.2.1 [262657]") +
                 info("Creator", "hepboost " HEPBOOST_VERSION) +
                 info("AnalysisType", regresses_ ? "Regression" : "Classification") + "  </GeneralInfo>\n";
        text_ += "  <Options>\n" + option("NTrees", std::to_string(trees)) +
                 option("BoostType", votes() ? "AdaBoost" : "Grad") +
                 option("UseYesNoLeaf", sum_.votes == Votes::yes_no ? "True" : "False") + "  </Options>\n";
    }

    /// Reader drops the blanks from the expressions that its user declares, and takes "label := expression" apart.
    static std::string described(const std::string& name) {
        std::string expression = name.substr(name.find(":=") == name.npos ? 0 : name.find(":=") + 2);
        std::erase(expression, ' ');
        std::string attributes = " Expression=\"" + escaped(expression) + '"';
        for (const char* key : {" Label", " Title", " Internal", " Feature"})
            attributes += key + ("=\"" + escaped(name)) + '"';
        return attributes + " Unit=\"\" Type=\"F\" Min=\"0\" Max=\"0\"/>\n";
    }

    void write_variables(const std::vector<std::string>& features) {
        text_ += "  <Variables NVar=\"" + std::to_string(features.size()) + "\">\n";
        for (std::size_t index = 0; index < features.size(); ++index)
            text_ += "    <Variable VarIndex=\"" + std::to_string(index) + '"' + described(features[index]);
        text_ += "  </Variables>\n  <Spectators NSpec=\"0\"/>\n";
        if (regresses_)
            text_ += "  <Classes NClass=\"1\">\n    <Class Name=\"Regression\" Index=\"0\"/>\n  </Classes>\n"
                     "  <Targets NTrgt=\"1\">\n    <Target TargetIndex=\"0\"" +
                     described("target") + "  </Targets>\n";
        else
            text_ += "  <Classes NClass=\"2\">\n    <Class Name=\"Signal\" Index=\"0\"/>\n"
                     "    <Class Name=\"Background\" Index=\"1\"/>\n  </Classes>\n";
    }

    /// A regression keeps its bias as the first tree's weight, and a classifier in the first tree's leaves.
    void write_tree(const Tree& tree, std::size_t index) {
        tree_ = &tree;
        bias_ = index == 0 ? sum_.forest.bias : 0;
        weight_ = votes() ? (sum_.tree_weights.empty() ? 0 : sum_.tree_weights[index])
                          : (regresses_ && index == 0 ? bias_ : 1);
        text_ += "    <BinaryTree type=\"DecisionTree\" boostWeight=\"" + digits(weight_) + "\" itree=\"" +
                 std::to_string(index) + "\">\n";
        write_node(0, 's', 0);
        text_ += "    </BinaryTree>\n";
    }

    void open_node(char side, int depth, int feature, float cut, double response, double purity, int type) {
        require(++nodes_ <= TmvaReader::most_elements * 9 / 10 && depth <= deepest_tree,
                "the model is too large for a TMVA weight file");
        text_ += "      <Node pos=\"" + (side + ("\" depth=\"" + std::to_string(depth))) + "\" NCoef=\"0\" IVar=\"" +
                 std::to_string(feature) + "\" Cut=\"" + digits(cut) + "\" cType=\"1\" res=\"" + digits(response) +
                 "\" rms=\"0\" purity=\"" + digits(purity) + "\" nType=\"" + std::to_string(type) +
                 (type == 0 ? "\">\n" : "\"/>\n");
    }

    void write_split(char side, int depth, int feature, float cut, const auto& write_left, const auto& write_right) {
        open_node(side, depth, feature, cut, 0, 0.5, 0);
        write_left('l', depth + 1);
        write_right('r', depth + 1);
        text_ += "      </Node>\n";
    }

    void write_leaf(float value, char side, int depth) {
        const double vote = weight_ == 0 ? 0 : value / weight_;
        if (votes())
            open_node(side, depth, -1, 0, 0, (vote + 1) / 2, vote > 0 ? 1 : -1);
        else
            open_node(side, depth, -1, 0, regresses_ ? value : (value + bias_) / 2, 0.5, -99);
    }

    void write_node(int index, char side, int depth) {
        const Node& node = tree_->nodes[index];
        if (node.is_leaf()) return write_leaf(node.value, side, depth);
        const auto left = [&](char to, int level) { write_node(node.left, to, level); };
        const auto right = [&](char to, int level) { write_node(node.left + 1, to, level); };
        const float cut = std::max(node.threshold, std::nextafter(tmva_absent, 0.0F));
        if (node.threshold >= tmva_absent) return write_split(side, depth, node.feature, cut, left, right);
        // Minus infinity is present though it lies below the stand-in, so it needs a copy of the right branch.
        // In a regression Reader lets NaN through, which needs a copy of the left one.
        const auto lowest = [&](char to, int level) {
            regresses_ ? write_split(to, level, node.feature, -INFINITY, left, right) : right(to, level);
        };
        const auto below = [&](char to, int level) { write_split(to, level, node.feature, tmva_absent, lowest, left); };
        write_split(side, depth, node.feature, cut, below, right);
    }

    const TreeSum& sum_;
    bool regresses_;
    std::string text_;
    std::size_t nodes_ = 0;
    const Tree* tree_ = nullptr;
    double bias_ = 0;
    double weight_ = 0;
};

} // namespace

std::string to_tmva(const Model& model) {
    require(!model.needs_event_id(), "a TMVA weight file holds one model, so export each fold's model on its own");
    require(!model.definition().from_tmva, "this model came from a TMVA weight file; use that file");
    static_cast<void>(model.width(Output::tmva));
    const auto* sum = std::get_if<TreeSum>(&model.definition().kind);
    require(sum && model.definition().transforms.empty() && std::isinf(sum->lowest) && std::isinf(sum->highest),
            "only a plain sum of trees can be written as a TMVA weight file");
    return Writer(*sum).write(model.features());
}

} // namespace hepboost
