// Turns a TMVA weight file into a model whose response is that of TMVA::Reader.
#include "model/checks.hpp"
#include "model/tmva_transforms.hpp"
#include "model/xml_fields.hpp"

#include <map>
#include <numeric>

namespace hepboost {
namespace {

using namespace xml;

std::string lower_case(std::string text) {
    for (char& character : text)
        if (character >= 'A' && character <= 'Z') character += 'a' - 'A';
    return text;
}

/// TMVA takes option names and most values in any letter case.
class Options {
public:
    explicit Options(const XmlElement& file) {
        for (const XmlElement* option : children(child(file, "Options"), "Option")) {
            const std::size_t begin = std::min(option->text.size(), option->text.find_first_not_of(white_space));
            values_[lower_case(attribute(*option, "name"))] =
                option->text.substr(begin, option->text.find_last_not_of(white_space) + 1 - begin);
        }
    }

    [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise) const {
        const auto found = values_.find(lower_case(name));
        return found == values_.end() ? otherwise : found->second;
    }

    [[nodiscard]] bool flag(const std::string& name, bool otherwise) const {
        const std::string value = lower_case(text(name, otherwise ? "true" : "false"));
        if (value == "true" || value == "t" || value == "1") return true;
        if (value != "false" && value != "f" && value != "0")
            damaged("the option " + name + " is neither True nor False");
        return false;
    }

private:
    std::map<std::string, std::string> values_;
};

enum class Leaves { response, yes_no, purity };

/// Reads trees, and collects their Fisher cuts as further columns.
class TreeReader {
public:
    explicit TreeReader(std::size_t features) : features_(features) {}

    LinearCuts fisher_cuts;

    /// Leaves hold `scale` times the response or the vote.
    Tree read(const XmlElement& element, Leaves leaves, double scale) {
        Tree tree{{Node{}}};
        std::vector<const XmlElement*> sources{&child(element, "Node")};
        for (std::size_t index = 0; index < sources.size(); ++index) {
            const XmlElement& source = *sources[index];
            if (const int type = integer(source, "nType"); type != 0) {
                tree.nodes[index].value = static_cast<float>(scale * leaf_value(source, leaves, type));
                continue;
            }
            tree.nodes[index] = read_split(source);
            tree.nodes[index].left = static_cast<std::int32_t>(sources.size());
            const bool right_passes = integer(source, "cType") != 0;
            sources.push_back(&daughter(source, right_passes ? "l" : "r"));
            sources.push_back(&daughter(source, right_passes ? "r" : "l"));
            tree.nodes.resize(sources.size());
        }
        return tree;
    }

private:
    static const XmlElement& daughter(const XmlElement& node, std::string_view side) {
        for (const XmlElement& candidate : node.children)
            if (find_attribute(candidate, "pos") == side) return candidate;
        damaged("a <Node> that is no leaf lacks a daughter");
    }

    static double leaf_value(const XmlElement& node, Leaves leaves, int type) {
        if (leaves == Leaves::response) return static_cast<float>(number(node, "res"));
        if (leaves == Leaves::yes_no) {
            if (std::abs(type) != 1) damaged("a leaf is neither signal nor background");
            return type;
        }
        if (find_attribute(node, "purity")) return 2 * number(node, "purity") - 1;
        const bool short_names = find_attribute(node, "s").has_value(); // Older files count events instead.
        const double signal = number(node, short_names ? "s" : "nS"),
                     background = number(node, short_names ? "b" : "nB");
        return (signal - background) / (signal + background);
    }

    Node read_split(const XmlElement& node) {
        const auto cut = static_cast<float>(number(node, "Cut"));
        if (!find_attribute(node, "NCoef") || integer(node, "NCoef") == 0) {
            const int feature = integer(node, "IVar");
            if (feature < 0 || static_cast<std::size_t>(feature) >= features_)
                damaged("a <Node> cuts on an unknown variable");
            return {feature, cut};
        }
        std::vector<double>& row = fisher_cuts.rows.emplace_back();
        for_attributes(node, [&](std::string_view name, std::string_view value) {
            if (name.starts_with("fC")) {
                const std::vector<double> coefficient = numbers(value);
                if (name.substr(2) != std::to_string(row.size()) || coefficient.size() != 1)
                    damaged("a Fisher cut's coefficients are out of order");
                row.push_back(coefficient.front());
            }
            return false;
        });
        fisher_cuts.cuts.push_back(cut);
        return {static_cast<std::int32_t>(features_ + fisher_cuts.cuts.size() - 1), 1};
    }

    std::size_t features_;
};

std::vector<std::string> read_names(const XmlElement& list, std::string_view item, std::string_view index_name,
                                    std::string_view name) {
    std::vector<std::string> names;
    for (const XmlElement* entry : children(list, item)) {
        if (integer(*entry, index_name) != std::ssize(names)) damaged("<" + list.name + "> is out of order");
        // Reader wants expressions without blanks, so our own files keep the name apart.
        names.push_back(attribute(*entry, find_attribute(*entry, "Feature") ? "Feature" : name));
    }
    return names;
}

std::string analysis_type(const XmlElement& file) {
    for (const XmlElement* info : children(child(file, "GeneralInfo"), "Info"))
        if (find_attribute(*info, "name") == "AnalysisType") return lower_case(attribute(*info, "value"));
    return "classification";
}

void refuse_unimplemented(const XmlElement& file, const Options& options) {
    for (const char* name : {"DoPreselection", "Normalise", "D"})
        if (options.flag(name, false)) not_implemented(std::string("the option ") + name);
    if (!options.flag("UseWeightedTrees", true) && lower_case(options.text("BoostType", "")) != "grad")
        not_implemented("the option UseWeightedTrees=False");
    const XmlElement* transforms = find_child(file, "Transformations");
    if (const std::string asked = options.text("VarTransform", "None");
        !asked.empty() && lower_case(asked) != "none" && (!transforms || transforms->children.empty()))
        damaged("it has VarTransform=" + asked + " but no transform");
}

struct Trees {
    std::vector<const XmlElement*> elements;
    std::vector<double> weights;
    TreeReader reader;

    Trees(const XmlElement& list, std::size_t features) : elements(children(list, "BinaryTree")), reader(features) {
        if (elements.empty() || std::ssize(elements) != integer(list, "NTrees"))
            damaged("<Weights> does not hold as many trees as its NTrees says");
        for (const XmlElement* element : elements)
            weights.push_back(static_cast<float>(number(*element, "boostWeight")));
    }

    /// `scale_of(weight)` multiplies a tree's leaves.
    std::vector<Tree> read(Leaves leaves, const auto& scale_of) {
        std::vector<Tree> trees;
        trees.reserve(elements.size());
        for (std::size_t index = 0; index < elements.size(); ++index)
            trees.push_back(reader.read(*elements[index], leaves, scale_of(weights[index])));
        return trees;
    }
};

TreeSum read_classifier(Trees& trees, const Options& options, const std::string& boost) {
    if (boost == "grad") return {{trees.read(Leaves::response, [](double) { return 2.0; })}, Link::logistic};
    const bool yes_no = options.flag("UseYesNoLeaf", true);
    return {{trees.read(yes_no ? Leaves::yes_no : Leaves::purity, std::identity())},
            Link::logistic,
            yes_no ? Votes::yes_no : Votes::purity,
            trees.weights};
}

Model::Kind read_regression(Trees& trees, const std::string& boost, const TmvaTransforms& transforms) {
    const double scale = transforms.target_scale, offset = transforms.target_offset;
    if (boost == "grad")
        return TreeSum{
            {trees.read(Leaves::response, [&](double) { return scale; }), offset + scale * trees.weights[0]}};
    if (boost == "adaboostr2") {
        Median median{{}, trees.weights};
        for (Tree& tree : trees.read(Leaves::response, [&](double) { return scale; }))
            median.forests.push_back({{std::move(tree)}, offset});
        return median;
    }
    const double total = std::accumulate(trees.weights.begin(), trees.weights.end(), 0.0);
    return TreeSum{{trees.read(Leaves::response, [&](double weight) { return scale * weight / total; }), offset}};
}

Multiclass read_multiclass(Trees& trees, const XmlElement& file) {
    Multiclass multiclass{{}, read_names(child(file, "Classes"), "Class", "Index", "Name")};
    if (multiclass.classes.empty()) damaged("<Classes> is empty");
    multiclass.forests.resize(multiclass.classes.size());
    std::size_t index = 0;
    for (Tree& tree : trees.read(Leaves::response, [](double) { return 1.0; }))
        multiclass.forests[index++ % multiclass.classes.size()].trees.push_back(std::move(tree));
    return multiclass;
}

Model::Definition read_definition(const XmlElement& file) {
    const std::string method = attribute(file, "Method");
    if (!method.starts_with("BDT::") && method != "BDT")
        not_implemented("the method " + method.substr(0, method.find("::")));
    const Options options(file);
    refuse_unimplemented(file, options);

    Model::Definition definition{read_names(child(file, "Variables"), "Variable", "VarIndex", "Expression"), TreeSum{}};
    TmvaTransforms transforms = read_transforms(file);
    const XmlElement& weights = child(file, "Weights");
    Trees trees(weights, definition.features.size());

    const std::string analysis = analysis_type(file);
    const std::string boost_type = options.text("BoostType", analysis == "regression" ? "AdaBoostR2" : "AdaBoost");
    const std::string boost = lower_case(boost_type);
    constexpr std::array known{"adaboost", "realadaboost", "adacost", "bagging", "grad", "adaboostr2"};
    if (std::ranges::find(known, boost) == known.end() || (analysis == "multiclass" && boost != "grad"))
        not_implemented("BoostType=" + boost_type);
    if (boost == "grad" && integer(weights, find_attribute(weights, "TreeType") ? "TreeType" : "AnalysisType") != 1)
        not_implemented("BoostType=Grad with classification trees");

    if (analysis == "classification")
        definition.kind = read_classifier(trees, options, boost);
    else if (analysis == "regression")
        definition.kind = read_regression(trees, boost, transforms);
    else if (analysis == "multiclass")
        definition.kind = read_multiclass(trees, file);
    else
        not_implemented("the analysis type " + analysis);

    definition.transforms = std::move(transforms.of_features);
    if (!trees.reader.fisher_cuts.cuts.empty()) definition.transforms.emplace_back(std::move(trees.reader.fisher_cuts));
    definition.from_tmva = true;
    return definition;
}

} // namespace

Model TmvaReader::model() const {
    const XmlElement* file = find_child(open_.front(), "MethodSetup");
    require(file != nullptr, "this is not a TMVA weight file: it has no complete <MethodSetup>");
    Model::Definition definition = read_definition(*file);
    try {
        return Model(std::move(definition));
    } catch (const std::invalid_argument& error) {
        damaged(error.what());
    }
}

} // namespace hepboost
