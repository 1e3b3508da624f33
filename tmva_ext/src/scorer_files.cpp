#include "hepboost/scorer.hpp"
#include "hepboost/tmva_file.hpp"

#include <TList.h>
#include <TSAXParser.h>
#include <TXMLAttr.h>
#include <zlib.h>

#include <cerrno>
#include <deque>
#include <system_error>

namespace hepboost {
namespace {

/// zlib passes a file that is not gzipped through as it is.
std::string read_text(const std::string& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) throw std::invalid_argument(std::generic_category().message(errno));
    std::string text, chunk(1 << 18, '\0');
    for (int size = 0; (size = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
        check_file_size(text.size() + size);
        text.append(chunk, 0, size);
    }
    int code = Z_OK;
    const std::string message = gzerror(file.get(), &code);
    if (code != Z_OK) throw std::invalid_argument("the file is damaged or cut short: " + message);
    return text;
}

/// Exceptions cannot pass through libxml2, so the first one waits until the parser has returned.
class WeightFileParser : public TSAXParser {
public:
    Model read(const std::string& text) {
        const int code = ParseBuffer(text.data(), static_cast<int>(text.size()));
        if (error_) std::rethrow_exception(error_);
        if (code != 0) throw std::invalid_argument("the file is damaged or cut short: it is not valid XML");
        return reader_.model();
    }

    void OnStartElement(const char* name, const TList* list) override {
        guarded([&] {
            attributes_.clear();
            values_.clear();
            for (const TObject* object : *list) {
                const auto* attribute = static_cast<const TXMLAttr*>(object);
                // libxml2 resolves every entity in a value but that of the ampersand.
                const TString& value = values_.emplace_back(attribute->GetValue()).ReplaceAll("&#38;", "&");
                attributes_.insert(attributes_.end(), {attribute->GetName(), value.View()});
            }
            reader_.start(name, attributes_);
        });
    }
    void OnEndElement(const char*) override {
        guarded([&] { reader_.end(); });
    }
    void OnCharacters(const char* text) override {
        guarded([&] { reader_.text(text); });
    }
    void OnCdataBlock(const char* text, Int_t size) override {
        guarded([&] { reader_.text({text, text + size}); });
    }

private:
    void guarded(const auto& step) {
        try {
            if (!error_) step();
        } catch (...) {
            error_ = std::current_exception();
            StopParser();
        }
    }

    TmvaReader reader_;
    std::vector<std::string_view> attributes_;
    std::deque<TString> values_;
    std::exception_ptr error_;
};

} // namespace

Model load(const std::string& path) {
    try {
        const std::string text = read_text(path);
        return is_tmva_file(text) ? WeightFileParser().read(text) : Model::from_json(text);
    } catch (const std::invalid_argument& error) {
        throw std::invalid_argument("Cannot load " + path + ": " + error.what());
    }
}

} // namespace hepboost
