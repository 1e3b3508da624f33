#include "options.hpp"

#include "errors.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <set>

namespace hepboost::tmva {
namespace {

using Names = std::vector<std::string>;

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
    return text.substr(0, text.find_last_not_of(blank) + 1);
}

Names split(std::string_view text, char separator = ' ') {
    Names parts;
    for (const auto part : std::views::split(text, separator))
        if (const auto word = trimmed({part.begin(), part.end()}); !word.empty()) parts.emplace_back(word);
    return parts;
}

constexpr std::string_view own_names =
    "LambdaCut LambdaBoost YieldStrength PairStrength BReg L2 Seed SplitSample NThreads";
constexpr std::string_view base_names = "V VerbosityLevel VarTransform H CreateMVAPdfs";
constexpr std::string_view bdt_names =
    "NTrees MaxDepth MinNodeSize nCuts BoostType AdaBoostBeta Shrinkage UseBaggedBoost UseBaggedGrad "
    "BaggedSampleFraction GradBaggingFraction UseRandomisedTrees UseNvars UsePoissonNvars UseYesNoLeaf "
    "NodePurityLimit SeparationType NegWeightTreatment IgnoreNegWeightsInTraining SigToBkgFraction SkipNormalization "
    "UseFisherCuts MinLinCorrForFisher UseExclusiveVars PruneMethod PruneStrength PruningValFraction DoPreselection "
    "DoBoostMonitor Css Cts_sb Ctb_ss Cbb AdaBoostR2Loss RegressionLossFunctionBDTG HuberQuantile nEventsMin "
    "UseNTrainEvents NNodesMax";

std::string spelt_as_in(const Names& valid, std::string_view kind, std::string_view name) {
    const auto found = std::ranges::find_if(valid, [&](const auto& known) { return same_but_for_case(known, name); });
    if (found == valid.end()) refuse_unknown(kind, name, valid);
    return *found;
}

bool is_among(std::string_view names, std::string_view name) { return std::ranges::count(split(names), name) > 0; }

/// TMVA reads these itself. The options of CreateMVAPdfs have names such as NbinsMVAPdfSig.
bool is_for_base(const std::string& name) {
    return is_among(base_names, name) || name.find("MVAPdf") != std::string::npos;
}

[[noreturn]] void refuse_unimplemented(std::string_view option) {
    refuse("SABDT does not implement {}. Remove it, or book TMVA::Types::kBDT", option);
}

/// The options as given, in TMVA's syntax. It notes which were asked for, so that none goes unheeded.
class Given {
public:
    explicit Given(std::string_view text) {
        const Names valid = split(std::format("{} {} {}", own_names, base_names, bdt_names));
        for (const std::string_view item : split(text, ':')) {
            if (item.starts_with("~Boost_")) refuse_unimplemented("Boost_Num"); // As MethodBoost passes it on.
            const auto equals = item.find('=');
            const bool is_flag = equals == std::string_view::npos;
            const bool negated = is_flag && item.starts_with('!');
            const std::string name(trimmed(item.substr(0, equals).substr(negated ? 1 : 0)));
            const auto value = is_flag ? (negated ? "False" : "True") : trimmed(item.substr(equals + 1));
            values[is_for_base(name) ? name : spelt_as_in(valid, "option", name)] = value;
        }
    }

    [[nodiscard]] const std::string* find(const std::string& name) {
        heeded.insert(name);
        const auto found = values.find(name);
        return found == values.end() ? nullptr : &found->second;
    }

    /// Sets `target` where the option is given.
    template <class Target>
    void read(const std::string& name, Target& target, double least, double most = infinity, bool whole = false) {
        const auto* given = find(name);
        if (!given) return;
        std::string_view text = *given;
        if (name == "MinNodeSize" && text.ends_with('%')) text = trimmed(text.substr(0, text.size() - 1));
        if (text.starts_with('+')) text.remove_prefix(1);
        double value = 0;
        const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
        if (error != std::errc{} || end != text.end() || !std::isfinite(value) || (whole && value != std::floor(value)))
            refuse("{} must be a {}, not '{}'", name, whole ? "whole number" : "number", *given);
        if (value < least)
            refuse("{} must be {}, not {}", name, least == positive ? "positive" : std::format("at least {}", least),
                   *given);
        if (value > most) refuse("{} must be at most {}, not {}", name, most, *given);
        target = value;
        // TMVA would read the integer 1e3 as 1.
        if (whole) values[name] = std::format("{:.0f}", value);
    }

    template <class Target>
    void read_whole(const std::string& name, Target& target, double least,
                    double most = std::numeric_limits<int>::max()) {
        read(name, target, least, most, true);
    }

    std::string choice(const std::string& name, std::string_view choices) {
        const auto* given = find(name);
        return given ? spelt_as_in(split(choices), "value of " + name, *given) : split(choices).front();
    }

    bool flag(const std::string& name, bool fallback = false) {
        if (!find(name)) return fallback;
        return is_among("True 1 T kTRUE", choice(name, "True 1 T kTRUE False 0 F kFALSE"));
    }

    static constexpr double positive = std::numeric_limits<double>::min();
    static constexpr double infinity = std::numeric_limits<double>::infinity();
    std::map<std::string, std::string> values;
    std::set<std::string> heeded;
};

void check_implemented(Given& given, const std::string& type) {
    if (is_among("AdaCost AdaBoostR2", type)) refuse_unimplemented("BoostType=" + type);
    for (const auto& name : split("DoPreselection DoBoostMonitor"))
        if (given.flag(name)) refuse_unimplemented(name);
    const bool stock_prunes = type != "Grad" && !given.flag("UseRandomisedTrees");
    if (stock_prunes && given.choice("PruneMethod", "NoPruning ExpectedError CostComplexity") != "NoPruning")
        refuse_unimplemented("PruneMethod=" + given.values["PruneMethod"]);
    for (const auto& [name, successor] : {std::pair{"nEventsMin", "MinNodeSize"},
                                          {"UseNTrainEvents", "BaggedSampleFraction"},
                                          {"NNodesMax", "MaxDepth"}})
        if (given.find(name)) refuse("SABDT does not implement the deprecated {}. Use {}", name, successor);
}

/// MethodBDT's defaults, but StableBDT's own for BoostType=Stable.
BoostSettings starting_settings(Given& given, const std::string& type) {
    if (type == "Stable") return BoostSettings::defaults(Method::stable);
    const bool yes_no = type == "Grad" || (type != "RealAdaBoost" && given.flag("UseYesNoLeaf", true));
    auto settings = BoostSettings::defaults(yes_no ? Method::ada_boost : Method::real_ada_boost);
    // An option string means what it means to MethodBDT, so its defaults replace the engine's.
    settings.trees = 800;
    settings.learning_rate = 0.5;
    if (type == "Grad") {
        settings.method = Method::gradient;
        settings.tree.criterion = Criterion::newton;
        settings.tmva_gradient = true;
        settings.learning_rate = 1;
    }
    return settings;
}

Criterion separation(Given& given) {
    const std::map<std::string, Criterion> criteria{{"GiniIndex", Criterion::gini},
                                                    {"GiniIndexWithLaplace", Criterion::gini_laplace},
                                                    {"CrossEntropy", Criterion::cross_entropy},
                                                    {"MisClassificationError", Criterion::misclassification},
                                                    {"SDivSqrtSPlusB", Criterion::significance}};
    return criteria.at(given.choice(
        "SeparationType", "GiniIndex GiniIndexWithLaplace CrossEntropy MisClassificationError SDivSqrtSPlusB"));
}

void read_boosting(Given& given, const std::string& type, BoostSettings& settings) {
    given.read_whole("NTrees", settings.trees, 1);
    if (is_among("Grad Stable", type)) {
        given.read("Shrinkage", settings.learning_rate, Given::positive);
        if (type == "Stable") given.read("L2", settings.tree.l2, 0);
    } else {
        settings.tree.criterion = separation(given);
        if (type != "Bagging") given.read("AdaBoostBeta", settings.learning_rate, Given::positive);
        if (settings.method == Method::ada_boost) given.read("NodePurityLimit", settings.purity_limit, 0, 1);
    }
    if (given.flag("SkipNormalization"))
        settings.signal_to_background.reset();
    else
        given.read("SigToBkgFraction", settings.signal_to_background, Given::positive);

    const auto negative = given.choice("NegWeightTreatment", "InverseBoostNegWeights Pray IgnoreNegWeightsInTraining "
                                                             "NoNegWeightsInTraining PairNegWeightsGlobal");
    if (negative == "PairNegWeightsGlobal") refuse_unimplemented("NegWeightTreatment=" + negative);
    if (negative == "Pray") settings.negative_weights = NegativeWeights::as_they_are;
    if (given.flag("IgnoreNegWeightsInTraining") || negative.ends_with("InTraining"))
        settings.negative_weights = NegativeWeights::ignore;
}

void read_trees(Given& given, std::size_t features, Options& options) {
    TreeSettings& tree = options.settings.tree;
    given.read_whole("MaxDepth", tree.max_depth, 1, TreeSettings::deepest);
    std::optional<double> percent;
    given.read("MinNodeSize", percent, Given::positive, 49.9);
    if (percent) options.settings.min_node_fraction = *percent / 100;

    const bool bagged = given.flag("UseBaggedBoost");
    if (given.flag("UseBaggedGrad") || bagged || options.trainer == Options::Trainer::bagging) {
        tree.with_replacement = true;
        tree.row_fraction = 0.6;
        given.read("GradBaggingFraction", tree.row_fraction, Given::positive);
        given.read("BaggedSampleFraction", tree.row_fraction, Given::positive);
    }
    if (given.flag("UseRandomisedTrees")) {
        tree.features_per_node = static_cast<int>(std::sqrt(features) + 0.6);
        given.read_whole("UseNvars", tree.features_per_node, 1);
        tree.features_per_node = std::min(tree.features_per_node, static_cast<int>(features));
        tree.poisson_features = given.flag("UsePoissonNvars", true);
    }

    constexpr int most_cuts = Binning::most_bins - 2; // One bin is for NaN.
    std::optional<int> cuts;
    given.read_whole("nCuts", cuts, -1);
    if (cuts) options.max_bins = (*cuts > 0 ? std::min(*cuts, most_cuts) : most_cuts) + 2;
    if (cuts > most_cuts) options.warnings.push_back(std::format("nCuts is lowered to its limit of {}", most_cuts));
}

void read_strengths(Given& given, const std::string& type, bool has_variations, Options& options) {
    Strengths& strengths = options.settings.strengths;
    const bool is_stable = type == "Stable";
    const bool is_sabdt = type.ends_with("AdaBoost") && options.trainer == Options::Trainer::boosting;
    const std::string method = options.trainer == Options::Trainer::stock ? "UseFisherCuts" : "BoostType=" + type;
    const auto* advice = is_stable ? "Its strengths are YieldStrength and PairStrength"
                                   : "Use BoostType=Stable for gradient boosting with variations, or AdaBoost";
    bool any_given = false;
    const auto read = [&](const std::string& name, std::optional<double>& strength, bool applies) {
        const auto* text = given.find(name);
        if (text && !same_but_for_case(*text, "auto")) given.read(name, strength, 0);
        any_given |= text != nullptr;
        if (text && !applies && strength != 0) refuse("{} does not work with {}. {}", name, method, advice);
        if (!has_variations && strength > 0) options.warnings.push_back(name + " has no effect without variations");
        if (!applies || !has_variations) strength = 0;
        options.uses_variations |= strength != 0;
    };
    read("LambdaCut", strengths.lambda_cut, is_sabdt);
    read("LambdaBoost", strengths.lambda_boost, is_sabdt);
    read("YieldStrength", strengths.yield_strength, is_stable);
    read("PairStrength", strengths.pair_strength, is_stable);
    if (has_variations && !is_stable && !is_sabdt && !any_given)
        refuse("{} would not use the loader's variations. {}. To train without them, add LambdaCut=0:LambdaBoost=0",
               method, advice);
    if (options.uses_variations) given.read("BReg", options.settings.b_reg, 0);
}

std::string for_stock(std::map<std::string, std::string> values, const BoostSettings& settings) {
    std::erase_if(values, [](const auto& option) { return is_among(own_names, option.first); });
    if (settings.method == Method::stable) {
        values["BoostType"] = "Grad";
        values.try_emplace("NegWeightTreatment", "Pray"); // Grad's own, which TMVA would otherwise announce.
        values["NTrees"] = std::to_string(settings.trees);
        values["MaxDepth"] = std::to_string(settings.tree.max_depth);
        values["Shrinkage"] = std::format("{}", settings.learning_rate);
    }
    std::string text;
    for (const auto& [name, value] : values)
        text += std::format("{}{}={}", text.empty() ? "" : ":", name, value);
    return text;
}

} // namespace

Options parse_options(std::string_view text, std::size_t features, bool has_variations) {
    Given given(text);
    const auto type = given.choice("BoostType", "AdaBoost RealAdaBoost Grad Stable Bagging AdaCost AdaBoostR2");
    check_implemented(given, type);

    Options options;
    options.settings = starting_settings(given, type);
    if (type == "Bagging") options.trainer = Options::Trainer::bagging;
    read_boosting(given, type, options.settings);
    read_trees(given, features, options);
    if (given.flag("UseFisherCuts")) {
        if (type == "Stable") refuse_unimplemented("UseFisherCuts with BoostType=Stable");
        options.trainer = Options::Trainer::stock;
        options.warnings.emplace_back("with UseFisherCuts, TMVA's own code trains the forest, at its own speed");
        given.heeded.insert({"MinLinCorrForFisher", "UseExclusiveVars"});
    } else {
        given.read_whole("Seed", options.settings.tree.seed, 0, 0x1p53);
        given.read_whole("SplitSample", options.settings.tree.split_sample, 0);
        given.read_whole("NThreads", options.threads, 0, 4096);
    }
    read_strengths(given, type, has_variations, options);

    for (const auto& name : std::views::keys(given.values))
        if (!given.heeded.contains(name) && !is_for_base(name))
            options.warnings.push_back(name + " has no effect with the other options");
    options.for_stock = for_stock(given.values, options.settings);
    return options;
}

} // namespace hepboost::tmva
