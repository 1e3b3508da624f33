#include "model/tmva_transforms.hpp"

#include "model/xml_fields.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace hepboost {
namespace {

using namespace xml;

/// What a transform acts on, in order. These two values mark what is not a feature.
constexpr std::uint32_t target = -1, spectator = -2;

class Selections {
public:
    explicit Selections(const XmlElement& file) {
        for (const XmlElement* variable : children(child(file, "Variables"), "Variable"))
            index_of_.try_emplace(attribute(*variable, "Expression"), variables_++);
    }

    /// Files from before TMVA 4.1 have no selection, and transform every variable.
    [[nodiscard]] FeaturePositions of(const XmlElement& transform) const {
        const XmlElement* selection = find_child(transform, "Selection");
        if (!selection) {
            FeaturePositions all(variables_);
            std::iota(all.begin(), all.end(), 0);
            return all;
        }
        FeaturePositions inputs = listed(child(*selection, "Input"));
        const FeaturePositions outputs = listed(child(*selection, "Output"));
        if (!outputs.empty() && outputs != inputs) not_implemented("a transform that rearranges the variables");
        return inputs;
    }

private:
    [[nodiscard]] FeaturePositions listed(const XmlElement& list) const {
        FeaturePositions columns;
        for (const XmlElement& entry : list.children) {
            const std::string type = attribute(entry, "Type");
            const auto found = index_of_.find(attribute(entry, "Expression"));
            if (type == "Variable" && found == index_of_.end()) damaged("a transform names an unknown variable");
            columns.push_back(type == "Variable" ? found->second : (type == "Target" ? target : spectator));
        }
        return columns;
    }

    std::map<std::string, std::uint32_t> index_of_;
    std::uint32_t variables_ = 0;
};

void require_features_only(const FeaturePositions& columns, const std::string& name) {
    if (std::ranges::any_of(columns, [](std::uint32_t column) { return column >= spectator; }))
        not_implemented("the transform " + name + " on a target or a spectator");
}

void read_rescale(const XmlElement& transform, FeaturePositions columns, TmvaTransforms& result) {
    const XmlElement& all_classes = last_child(transform, "Class");
    std::vector<const XmlElement*> ranges;
    for (const XmlElement& list : all_classes.children)
        for (const XmlElement& range : list.children) {
            ranges.push_back(&range);
            if (list.name == "Targets") columns.push_back(target); // The layout from before TMVA 4.1.
        }
    if (ranges.size() != columns.size()) damaged("the transform Normalize needs one range per variable");

    Rescale rescale{
        .columns = {}, .lows = {}, .highs = {}, .keep_zero = find_attribute(transform, "UseOffsetOrNot") == "NoOffset"};
    bool seen_target = false;
    for (std::size_t k = 0; k < columns.size(); ++k) {
        const auto low = static_cast<float>(number(*ranges[k], "Min")),
                   high = static_cast<float>(number(*ranges[k], "Max"));
        if (columns[k] == target && !std::exchange(seen_target, true)) {
            const double scale = rescale.keep_zero ? std::max(std::abs(low), std::abs(high)) : (double{high} - low) / 2;
            if (!rescale.keep_zero) result.target_offset += result.target_scale * (low + scale);
            result.target_scale *= scale;
        } else if (columns[k] < spectator) {
            rescale.columns.push_back(columns[k]);
            rescale.lows.push_back(low);
            rescale.highs.push_back(high);
        }
    }
    result.of_features.emplace_back(std::move(rescale));
}

std::vector<std::vector<double>> read_matrix(const XmlElement& element, std::size_t size, bool transposed) {
    const std::vector<double> values = numbers(element.text);
    if (values.size() != size * size) damaged("<" + element.name + "> has the wrong number of entries");
    std::vector rows(size, std::vector<double>(size));
    for (std::size_t row = 0; row < size; ++row)
        for (std::size_t column = 0; column < size; ++column)
            rows[row][column] = values[transposed ? column * size + row : row * size + column];
    return rows;
}

std::vector<double> read_edges(const XmlElement& pdf, std::size_t bins) {
    const XmlElement& histogram = child(pdf, "Histogram");
    if (integer(histogram, "HasEquidistantBins") == 0) return numbers(child(pdf, "HistogramBinning").text);
    const double low = number(histogram, "XMin"), step = (number(histogram, "XMax") - low) / static_cast<double>(bins);
    std::vector<double> edges(bins + 1);
    for (std::size_t k = 0; k <= bins; ++k)
        edges[k] = low + static_cast<double>(k) * step;
    return edges;
}

Flatten read_flatten(const XmlElement& transform, const FeaturePositions& columns) {
    Flatten flatten{columns, {}, {}, find_attribute(transform, "FlatOrGauss") != "Flat"};
    for (const XmlElement* variable : children(transform, "Variable")) {
        if (variable->children.empty()) damaged("the transform Gauss lacks a distribution");
        const XmlElement& pdf = child(variable->children.back(), "PDF");
        if (integer(pdf, "InterpolMethod") != 1 || integer(pdf, "MaxNSmooth") > 0)
            not_implemented("the transform Gauss with a smoothed distribution");
        const std::vector<double> heights = numbers(child(pdf, "Histogram").text);
        flatten.heights.emplace_back(heights.begin(), heights.end());
        flatten.edges.push_back(read_edges(pdf, heights.size()));
    }
    return flatten;
}

} // namespace

TmvaTransforms read_transforms(const XmlElement& file) {
    TmvaTransforms result;
    const XmlElement* list = find_child(file, "Transformations");
    if (!list) return result;
    if (list->children.size() > 100) damaged("it has more than the limit of 100 transforms");
    const Selections selections(file);
    for (const XmlElement& transform : list->children) {
        const std::string name = attribute(transform, "Name");
        if (name == "Id" || name == "Identity") continue;
        if (name != "Normalize" && name != "Decorrelation" && name != "PCA" && name != "Gauss")
            not_implemented("the transform " + name);
        const FeaturePositions columns = selections.of(transform);
        const std::size_t size = columns.size();
        if (name == "Normalize") {
            read_rescale(transform, columns, result);
            continue;
        }
        require_features_only(columns, name);
        if (name == "Gauss")
            result.of_features.emplace_back(read_flatten(transform, columns));
        else if (name == "PCA")
            result.of_features.emplace_back(Rotate{columns, numbers(last_child(transform, "Statistics").text),
                                                   read_matrix(last_child(transform, "Eigenvectors"), size, true)});
        else
            result.of_features.emplace_back(
                Rotate{columns, std::vector<double>(size), read_matrix(last_child(transform, "Matrix"), size, false)});
    }
    return result;
}

} // namespace hepboost
