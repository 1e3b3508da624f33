#pragma once

#include "hepboost/model.hpp"

namespace hepboost {

/// TMVA::Reader refuses NaN, so in the weight files that we write this value means absent.
inline constexpr float tmva_absent = std::numeric_limits<float>::lowest();

/// Whether the text is meant as a TMVA weight file and not as a model file. Throws where it can be neither.
bool is_tmva_file(std::string_view text);

struct XmlElement {
    std::string name;
    std::string attributes; ///< Names and values in turn, each ended by a zero byte.
    std::string text;
    std::vector<XmlElement> children;
};

/// Takes a TMVA weight file from an event-based XML parser, of which each client has its own.
class TmvaReader {
public:
    static constexpr std::size_t most_elements = 2'000'000;

    /// `attributes` holds names and values in turn.
    void start(std::string_view name, std::span<const std::string_view> attributes);
    void text(std::string_view text);
    void end();

    /// Throws for a damaged file, and names whatever in it is not implemented.
    [[nodiscard]] Model model() const;

private:
    std::vector<XmlElement> open_{1}; ///< The document, and then the elements that have not ended.
    std::size_t elements_ = 0;
};

/// The text of a weight file on which stock TMVA::Reader gives the model's Output::tmva.
std::string to_tmva(const Model& model);

} // namespace hepboost
