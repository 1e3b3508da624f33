#include "loader.hpp"

#include "data_set.hpp"
#include "errors.hpp"
#include "hepboost/tmva.hpp"

#include <TMVA/DataInputHandler.h>
#include <TMVA/DataSetInfo.h>

#include <cmath>
#include <mutex>
#include <unistd.h>

namespace hepboost {
namespace tmva {
namespace {

struct Registry {
    std::mutex mutex;
    std::map<const TMVA::DataSetInfo*, LoaderState*> loaders;
};

Registry& registry() {
    static auto* const instance = new Registry; // A loader may outlive the destruction of statics.
    return *instance;
}

/// Holds a lock on a file, which excludes other processes.
class Turn {
public:
    explicit Turn(std::FILE* file) : descriptor_(file ? fileno(file) : -1) { command(F_LOCK); }
    ~Turn() { command(F_ULOCK); }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

private:
    void command(int which) const { std::ignore = lockf(descriptor_, which, 0); }
    int descriptor_;
};

Input current_input(const LoaderState& state) {
    auto& info = state.loader.GetDataSetInfo();
    Expressions common{.variables = {}, .spectators = {}, .cut = {}, .weight = {}, .id = state.id};
    for (UInt_t k = 0; k < info.GetNVariables(); ++k) {
        Variable variable{info.GetVariableInfo(k).GetLabel().Data(), info.GetVariableInfo(k).GetExpression().Data()};
        if (info.IsVariableFromArray(k)) {
            const bool continues = k > 0 && common.variables.back().expression == variable.expression;
            variable.element = continues ? common.variables.back().element + 1 : 0;
        }
        common.variables.push_back(variable);
    }
    for (const auto& spectator : info.GetSpectatorInfos())
        common.spectators.emplace_back(spectator.GetExpression());

    Input input;
    for (const bool is_signal : {false, true}) {
        const int signal = info.GetSignalClassIndex();
        const auto& tmva_class = *info.GetClassInfo(is_signal ? signal : 1 - signal);
        const TString name = tmva_class.GetName();
        input.class_names[is_signal] = name;
        input.expressions[is_signal] = common;
        input.expressions[is_signal].cut = tmva_class.GetCut().GetTitle();
        input.expressions[is_signal].weight = tmva_class.GetWeight();
        auto& trees = state.loader.DataInput();
        for (const auto& tree : std::ranges::subrange(trees.begin(name), trees.end(name)))
            input.trees.push_back(
                {tree.GetTree(), tree.GetWeight(), is_signal, tree.GetTreeType() == TMVA::Types::kTesting});
    }
    input.declarations = state.declarations;
    const auto splits_by = [&](const char* mode) {
        return info.GetSplitOptions().Contains(mode, TString::kIgnoreCase);
    };
    if (splits_by("SplitMode=Block")) input.split_mode = SplitMode::block;
    if (splits_by("SplitMode=Alternate")) input.split_mode = SplitMode::alternate;
    return input;
}

Declaration of_trees(const TString& name, const Nominal& nominal, const VariedTree& up, const VariedTree* down,
                     bool independent) {
    const VariedTree& lower = down ? *down : up;
    if (!nominal.tree && nominal.class_name.empty())
        refuse("variation '{}' needs a class's name or a nominal tree, which is missing", name.View());
    for (const auto* varied : {&up, &lower}) {
        if (!dynamic_cast<TTree*>(varied->tree))
            refuse("the {} tree of variation '{}' is missing, or is no TTree", varied == &up ? "up" : "down",
                   name.View());
        if (!std::isfinite(varied->weight.value_or(1)))
            refuse("a tree weight of variation '{}' is NaN or infinite", name.View());
    }
    return {.source = name.Data(),
            .class_name = nominal.class_name,
            .nominal_tree = nominal.tree,
            .trees = {static_cast<TTree*>(up.tree), static_cast<TTree*>(lower.tree)},
            .tree_weights = {up.weight, lower.weight},
            .independent = independent,
            .two_sided = down != nullptr};
}

/// PyROOT replaces what an overloaded method throws by an error about types, so a fault waits for the booking.
void add_trees(LoaderState& state, const auto&... arguments) {
    try {
        state.declarations.push_back(of_trees(arguments...));
    } catch (const std::invalid_argument&) {
        state.fault = std::current_exception();
    }
}

Declaration of_expressions(const TString& name, const TString& up, const TString& down, const TString& class_name) {
    if (up.IsWhitespace()) refuse("the up expression of variation '{}' is empty", name.View());
    return {.source = name.Data(),
            .class_name = class_name.Data(),
            .expressions = {up.Data(), (down.IsWhitespace() ? up : down).Data()},
            .two_sided = !down.IsWhitespace()};
}

} // namespace

LoaderState* LoaderState::of(const TMVA::DataSetInfo& info) {
    const std::scoped_lock lock(registry().mutex);
    const auto found = registry().loaders.find(&info);
    return found == registry().loaders.end() ? nullptr : found->second;
}

bool LoaderState::has_variations() const {
    if (fault) std::rethrow_exception(fault);
    return !declarations.empty();
}

const Variations& LoaderState::variations() {
    auto input = current_input(*this);
    if (!last_read || last_read->input != input) {
        const Turn turn(turnstile.get());
        last_read = read_variations(std::move(input));
    }
    return *last_read;
}

} // namespace tmva

DataLoader::DataLoader(const TString& name) : TMVA::DataLoader(name), state_(new tmva::LoaderState{*this}) {
    const std::scoped_lock lock(tmva::registry().mutex);
    tmva::registry().loaders[&GetDataSetInfo()] = state_.get();
}

DataLoader::~DataLoader() {
    const std::scoped_lock lock(tmva::registry().mutex);
    std::erase_if(tmva::registry().loaders, [&](const auto& entry) { return entry.second == state_.get(); });
}

void DataLoader::ReadEvents() { tmva::read_data_set(GetDataSetInfo()); }

void DataLoader::SetEventId(const TString& expression) { state_->id = expression; }

void DataLoader::AddVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& up,
                                   const VariedTree& down) {
    tmva::add_trees(*state_, name, nominal, up, &down, false);
}

void DataLoader::AddVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& shifted) {
    tmva::add_trees(*state_, name, nominal, shifted, nullptr, false);
}

void DataLoader::AddIndependentVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& up,
                                              const VariedTree& down) {
    tmva::add_trees(*state_, name, nominal, up, &down, true);
}

void DataLoader::AddIndependentVariationTrees(const TString& name, const Nominal& nominal, const VariedTree& shifted) {
    tmva::add_trees(*state_, name, nominal, shifted, nullptr, true);
}

void DataLoader::AddVariationColumn(const TString& name, const TString& column, const TString& up, const TString& down,
                                    const TString& className) {
    auto declaration = tmva::of_expressions(name, up, down, className);
    declaration.column = tmva::without_blanks(column.Data());
    if (declaration.column.empty()) tmva::refuse("the column of variation '{}' is empty", name.View());
    state_->declarations.push_back(std::move(declaration));
}

void DataLoader::AddVariationWeights(const TString& name, const TString& up, const TString& down,
                                     const TString& className) {
    state_->declarations.push_back(tmva::of_expressions(name, up, down, className));
}

} // namespace hepboost
