// The model file, as docs/model-format.md describes it.
#include "model/json_fields.hpp"

#include <fstream>

namespace hepboost {
namespace {

using namespace fields;
using Doubles = std::vector<double>;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

constexpr std::array kind_names{"tree_sum", "committee", "multiclass", "median",
                                "folds"};                                            // In the order of Model::Kind.
constexpr std::array transform_names{"rescale", "rotate", "flatten", "linear_cuts"}; // In the order of Transform.
constexpr std::array link_names{"identity", "logistic", "exponential"};
constexpr std::array votes_names{"none", "yes_no", "purity"};

/// A node's one number is its threshold or, in a leaf, its value.
Json write_tree(const Tree& tree) {
    Json features = Json::array(), lefts = Json::array(), numbers = Json::array();
    for (const Node& node : tree.nodes) {
        features.push_back(node.is_leaf() ? -1 : node.feature);
        lefts.push_back(node.is_leaf() ? 0 : node.left);
        numbers.push_back(write(node.is_leaf() ? node.value : node.threshold));
    }
    return {{"feature", std::move(features)}, {"left", std::move(lefts)}, {"value", std::move(numbers)}};
}

Tree read_tree(const Json& object) {
    const auto features = read<std::vector<std::int32_t>>(object, "feature");
    const auto lefts = read<std::vector<std::int32_t>>(object, "left");
    const auto numbers = read<std::vector<float>>(object, "value");
    require(lefts.size() == features.size() && numbers.size() == features.size(), "a tree's lists differ in length");
    Tree tree;
    tree.nodes.reserve(features.size());
    for (std::size_t index = 0; index < features.size(); ++index)
        tree.nodes.push_back(features[index] < 0 ? Node{.value = numbers[index]}
                                                 : Node{features[index], numbers[index], lefts[index]});
    return tree;
}

Json write_forest(const Forest& forest) {
    Json trees = Json::array();
    for (const Tree& tree : forest.trees)
        trees.push_back(write_tree(tree));
    return {{"bias", forest.bias}, {"trees", std::move(trees)}};
}

Forest read_forest(const Json& object) {
    Forest forest{{}, read<double>(object, "bias")};
    for (const Json& tree : list_at(object, "trees"))
        forest.trees.push_back(read_tree(tree));
    return forest;
}

Json write_forests(const std::vector<Forest>& forests) {
    Json list = Json::array();
    for (const Forest& forest : forests)
        list.push_back(write_forest(forest));
    return list;
}

std::vector<Forest> read_forests(const Json& object) {
    std::vector<Forest> forests;
    for (const Json& forest : list_at(object, "forests"))
        forests.push_back(read_forest(forest));
    return forests;
}

Json write_kind(const TreeSum& sum) {
    Json object{{"forest", write_forest(sum.forest)}, {"link", link_names[static_cast<int>(sum.link)]}};
    if (sum.votes != Votes::none) {
        object["votes"] = votes_names[static_cast<int>(sum.votes)];
        object["tree_weights"] = sum.tree_weights;
    }
    if (std::isfinite(sum.lowest)) object["lowest"] = sum.lowest;
    if (std::isfinite(sum.highest)) object["highest"] = sum.highest;
    return object;
}

TreeSum read_tree_sum(const Json& object) {
    TreeSum sum{read_forest(at(object, "forest")), static_cast<Link>(read_choice(object, "link", link_names))};
    if (object.contains("votes")) sum.votes = static_cast<Votes>(read_choice(object, "votes", votes_names));
    read_optional(object, "tree_weights", sum.tree_weights);
    read_optional(object, "lowest", sum.lowest);
    read_optional(object, "highest", sum.highest);
    return sum;
}

Json write_kind(const Committee& committee) {
    return {{"forests", write_forests(committee.forests)}, {"width", committee.width}};
}

Json write_kind(const Multiclass& multiclass) {
    return {{"forests", write_forests(multiclass.forests)}, {"classes", multiclass.classes}};
}

Json write_kind(const Median& median) {
    return {{"forests", write_forests(median.forests)}, {"weights", median.weights}};
}

Json write_kind(const Rescale& rescale) {
    return {{"columns", rescale.columns},
            {"lows", write(rescale.lows)},
            {"highs", write(rescale.highs)},
            {"keep_zero", rescale.keep_zero}};
}

Json write_kind(const Rotate& rotate) {
    return {{"columns", rotate.columns}, {"means", rotate.means}, {"rows", rotate.rows}};
}

Json write_kind(const Flatten& flatten) {
    return {{"columns", flatten.columns},
            {"edges", flatten.edges},
            {"heights", write(flatten.heights)},
            {"gaussian", flatten.gaussian}};
}

Json write_kind(const LinearCuts& cuts) { return {{"rows", cuts.rows}, {"cuts", write(cuts.cuts)}}; }

Transform read_transform(const Json& object) {
    using Rows = std::vector<Doubles>;
    const std::string_view name = transform_names[read_choice(object, "kind", transform_names)];
    if (name == "linear_cuts") return LinearCuts{read<Rows>(object, "rows"), read<Floats>(object, "cuts")};
    const auto columns = read<FeaturePositions>(object, "columns");
    if (name == "rotate") return Rotate{columns, read<Doubles>(object, "means"), read<Rows>(object, "rows")};
    if (name == "rescale")
        return Rescale{columns, read<Floats>(object, "lows"), read<Floats>(object, "highs"),
                       read<bool>(object, "keep_zero")};
    return Flatten{columns, read<Rows>(object, "edges"), read<std::vector<Floats>>(object, "heights"),
                   read<bool>(object, "gaussian")};
}

Json write_model(const Model& model);

Json write_kind(const Folds& folds) {
    Json members = Json::array();
    for (const Model& member : folds.members)
        members.push_back(write_model(member));
    return {{"members", std::move(members)}, {"seed", folds.seed}};
}

Json write_model(const Model& model) {
    const Model::Definition& definition = model.definition();
    Json object = std::visit([](const auto& kind) { return write_kind(kind); }, definition.kind);
    object["kind"] = kind_names[definition.kind.index()];
    object["features"] = definition.features;
    if (definition.from_tmva) object["from_tmva"] = true;
    for (const Transform& transform : definition.transforms) {
        object["transforms"].push_back(std::visit([](const auto& kind) { return write_kind(kind); }, transform));
        object["transforms"].back()["kind"] = transform_names[transform.index()];
    }
    return object;
}

Model::Definition read_model(const Json& object);

Model::Kind read_kind(const Json& object) {
    const std::string_view name = kind_names[read_choice(object, "kind", kind_names)];
    if (name == "tree_sum") return read_tree_sum(object);
    if (name == "committee") return Committee{read_forests(object), read<double>(object, "width")};
    if (name == "multiclass") return Multiclass{read_forests(object), read<Names>(object, "classes")};
    if (name == "median") return Median{read_forests(object), read<Doubles>(object, "weights")};
    Folds folds{{}, read<std::uint64_t>(object, "seed")};
    for (const Json& member : list_at(object, "members"))
        folds.members.emplace_back(read_model(member));
    return folds;
}

Model::Definition read_model(const Json& object) {
    Model::Definition definition{read<Names>(object, "features"), read_kind(object)};
    read_optional(object, "from_tmva", definition.from_tmva);
    if (object.contains("transforms"))
        for (const Json& transform : list_at(object, "transforms"))
            definition.transforms.push_back(read_transform(transform));
    return definition;
}

/// Refuses text that would exhaust the stack or the memory, before any of it is parsed.
void check_nesting(std::string_view text) {
    std::ptrdiff_t depth = 0, containers = 0;
    bool in_string = false;
    for (std::size_t position = 0; position < text.size(); ++position) {
        const char character = text[position];
        if (character == '"') {
            in_string = !in_string;
        } else if (in_string) {
            position += character == '\\';
        } else if (character == '[' || character == '{') {
            require(++depth <= 64, "the model file is nested deeper than the limit of 64 levels");
            require(++containers <= 4'000'000, "the model file has more than the limit of 4 million lists and objects");
        } else if (character == ']' || character == '}') {
            --depth;
        }
    }
}

Json parse(std::string_view text) {
    check_nesting(text);
    try {
        return Json::parse(text);
    } catch (const Json::parse_error& error) {
        refuse("the model file is damaged or cut short: it is not valid JSON at byte ", error.byte);
    } catch (const Json::out_of_range&) {
        refuse("the model file is damaged: a number is too large");
    }
}

} // namespace

Model Model::from_json(std::string_view text) {
    const Json file = parse(text);
    require(file.contains("format") && file["format"] == "hepboost",
            "this is not a hepboost model file: it lacks \"format\": \"hepboost\"");
    const int version = read<int>(file, "version");
    require(version <= format_version, "the model file has format version ", version,
            ", and this hepboost reads up to version ", format_version, "; upgrade hepboost");
    try {
        require(version > 0, "its version is not positive");
        Definition definition = read_model(at(file, "model"));
        if (file.contains("estimator")) definition.estimator = file["estimator"].dump();
        return Model(std::move(definition));
    } catch (const std::invalid_argument& error) {
        refuse("the model file is damaged: ", error.what());
    }
}

Model Model::load(const std::filesystem::path& path) {
    const std::size_t bytes = std::filesystem::file_size(path);
    check_file_size(bytes);
    std::string text(bytes, '\0');
    require(std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)).good(), "cannot read ",
            path.string());
    return from_json(text);
}

std::string Model::to_json(std::string_view estimator) const {
    if (estimator.empty()) estimator = definition().estimator;
    // Put together by hand so that the short parts come first, each on its own line.
    std::string text = R"({"format":"hepboost","version":)" + std::to_string(format_version) +
                       R"(,"written_by":"hepboost )" HEPBOOST_VERSION "\",\n";
    if (!estimator.empty()) text += "\"estimator\":" + parse(estimator).dump() + ",\n";
    text += "\"model\":" + write_model(*this).dump() + "}\n";
    check_nesting(text); // Better refused now than when it is needed.
    return text;
}

} // namespace hepboost
