#pragma once

#include <map>
#include <string>
#include <vector>

class TLeaf;
class TTree;

namespace hepboost::tmva {

/// Tells whether some columns hold filler in the entry that was loaded. A formula could not: it reads doubles, and a
/// mask has 64 bits.
struct FillerTest {
    struct Bit {
        TLeaf* mask;
        unsigned place;

        [[nodiscard]] bool is_set() const;
    };

    std::vector<Bit> needed;
    Bit nominal{};
    std::string compared; ///< A nominal column that is read beside its varied copy, if there is one.

    /// Refuses an event that needs a nominal value which it lacks.
    [[nodiscard]] bool is_filler() const;
};

/// What RDataFrame's Snapshot writes with fIncludeVariations: every entry that passes under any variation, and a mask
/// that says under which. The columns of the others hold filler.
class VariedSnapshot {
public:
    /// `tree` is no chain. Where neither it nor a friend is such a Snapshot, it has no filler.
    explicit VariedSnapshot(TTree* tree);

    static bool is_mask(const std::string& branch);

    [[nodiscard]] bool has_filler() const { return snapshot_ != nullptr; }
    [[nodiscard]] FillerTest filler_test(const std::vector<std::string>& branches) const;

    /// The varied branch of each column that varies together with one of `branches`.
    [[nodiscard]] std::map<std::string, std::string> varied_with(const std::vector<std::string>& branches) const;

private:
    using Bit = std::pair<std::string, unsigned>;

    void look_in(TTree* tree);
    [[nodiscard]] std::vector<Bit> varied_bits(const std::vector<std::string>& branches) const;

    TTree* snapshot_ = nullptr;
    std::string nominal_mask_;        ///< Its lowest bit marks the nominal events.
    std::map<std::string, Bit> bits_; ///< By column.
};

} // namespace hepboost::tmva
