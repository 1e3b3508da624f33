#pragma once

#include <set>
#include <string>
#include <vector>

namespace hepboost::rdf {

/// Turns features, which are columns or expressions in TTreeFormula's spelling or that of hepboost.io, into C++.
///
/// Pasting them would be wrong: there 1/2 is a half, ^ is a power, and a missing element is absent. Nothing of the
/// text reaches the code either, as columns become c0, c1 and so on.
class Translator {
public:
    /// With `tree_formula`, Max$ and Min$ of an empty list are 0, as in TMVA's training.
    Translator(const std::vector<std::string>& available, bool tree_formula)
        : available_(available.begin(), available.end()), tree_formula_(tree_formula) {}

    std::string expression(const std::string& text);
    std::string column(const std::string& name);
    [[nodiscard]] const std::vector<std::string>& columns() const { return used_; }

private:
    class Parser;

    std::set<std::string> available_;
    bool tree_formula_;
    std::vector<std::string> used_;
};

} // namespace hepboost::rdf
