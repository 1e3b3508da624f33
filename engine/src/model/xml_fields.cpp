#include "model/xml_fields.hpp"

#include "model/checks.hpp"

#include <charconv>

namespace hepboost {

bool is_tmva_file(std::string_view text) {
    check_file_size(text.size());
    const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF"); // White space and a byte order mark.
    require(first != text.npos, "the file is empty");
    if (text[first] == '{') return false;
    require(text[first] == '<', "this is neither a hepboost model file (JSON) nor a TMVA weight file (XML)");
    // Entities could expand without bound, or pull in other files.
    require(text.find("<!DOCTYPE") == text.npos && text.find('\0') == text.npos,
            "this is not a TMVA weight file: it holds a DOCTYPE or zero bytes");
    return true;
}

void TmvaReader::start(std::string_view name, std::span<const std::string_view> attributes) {
    require(open_.size() < deepest_tree + 8, "the weight file is nested deeper than the limit of 200 levels of a tree");
    require(++elements_ <= most_elements, "the weight file has more than the limit of 2 million XML elements");
    require(attributes.size() % 2 == 0, "an XML attribute has no value");
    XmlElement& element = open_.emplace_back();
    element.name = name;
    for (const std::string_view part : attributes)
        element.attributes.append(part.substr(0, part.find('\0'))).push_back('\0');
}

void TmvaReader::text(std::string_view text) {
    XmlElement& element = open_.back();
    if (!element.text.empty() || text.find_first_not_of(xml::white_space) != text.npos) element.text += text;
}

void TmvaReader::end() {
    require(open_.size() > 1, "an XML element ends that has not started");
    XmlElement element = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(element));
}

namespace xml {
namespace {

std::optional<double> parse(std::string_view text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

} // namespace

void damaged(const std::string& cause) { refuse("the weight file is damaged: ", cause); }

void not_implemented(const std::string& what) {
    refuse("the weight file uses ", what, ", which hepboost does not implement");
}

std::optional<std::string_view> find_attribute(const XmlElement& element, std::string_view name) {
    std::optional<std::string_view> found;
    for_attributes(element, [&](std::string_view key, std::string_view value) {
        if (key == name) found = value;
        return found.has_value();
    });
    return found;
}

std::string attribute(const XmlElement& element, std::string_view name) {
    const auto value = find_attribute(element, name);
    if (!value) damaged("<" + element.name + "> lacks the attribute " + std::string(name));
    return std::string(*value);
}

double number(const XmlElement& element, std::string_view name) {
    const auto value = parse(attribute(element, name));
    if (!value) damaged("the attribute " + std::string(name) + " of <" + element.name + "> is not a number");
    return *value;
}

int integer(const XmlElement& element, std::string_view name) {
    const double value = number(element, name);
    if (!(std::abs(value) < 1e9) || value != std::floor(value))
        damaged("the attribute " + std::string(name) + " of <" + element.name + "> is not a whole number in range");
    return static_cast<int>(value);
}

std::vector<double> numbers(std::string_view text) {
    std::vector<double> values;
    for (std::size_t begin = text.find_first_not_of(white_space); begin != text.npos;) {
        const std::size_t end = text.find_first_of(white_space, begin);
        const auto value = parse(text.substr(begin, end - begin));
        if (!value) damaged("a list of numbers holds something else");
        values.push_back(*value);
        begin = text.find_first_not_of(white_space, end);
    }
    return values;
}

std::vector<const XmlElement*> children(const XmlElement& element, std::string_view name) {
    std::vector<const XmlElement*> found;
    for (const XmlElement& candidate : element.children)
        if (candidate.name == name) found.push_back(&candidate);
    return found;
}

const XmlElement* find_child(const XmlElement& element, std::string_view name) {
    const auto found = std::ranges::find(element.children, name, &XmlElement::name);
    return found == element.children.end() ? nullptr : &*found;
}

const XmlElement& child(const XmlElement& element, std::string_view name) {
    const XmlElement* found = find_child(element, name);
    if (!found) damaged("<" + element.name + "> lacks <" + std::string(name) + ">");
    return *found;
}

const XmlElement& last_child(const XmlElement& element, std::string_view name) {
    child(element, name);
    return *children(element, name).back();
}

} // namespace xml
} // namespace hepboost
