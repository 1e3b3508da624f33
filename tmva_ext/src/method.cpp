#include "data_set.hpp"
#include "decision_trees.hpp"
#include "engine_scored_bdt.hpp"
#include "errors.hpp"
#include "hepboost/tmva.hpp"
#include "loader.hpp"
#include "options.hpp"

#include <TError.h>
#include <TMVA/ClassifierFactory.h>
#include <TMVA/MethodCrossValidation.h>
#include <TMVA/Ranking.h>
#include <TMVA/Timer.h>
#include <TMVA/Tools.h>
#include <TROOT.h>

#include <filesystem>
#include <fstream>

namespace hepboost::tmva {
namespace {

using TMVA::Endl;
using TMVA::kINFO;

/// TMVA's BoostType=Bagging: each tree is the first of an AdaBoost with a bag of its own, and all count alike.
TrainingResult train_bagged(const TrainingSet& events, BoostSettings settings, ThreadPool& pool, const Hooks& hooks) {
    const int trees = std::exchange(settings.trees, 1);
    const std::uint64_t seed = settings.tree.seed;
    TrainingResult all;
    all.importances.resize(events.table().features());
    for (int k = 0; k < trees; ++k) {
        settings.tree.seed = seed * trees + k;
        auto one = train(events, settings, pool);
        hooks.progress((k + 1.0) / trees);
        if (one.forest.trees.empty()) continue;
        for (auto& node : one.forest.trees[0].nodes)
            node.value /= one.tree_weights[0];
        all.forest.trees.push_back(std::move(one.forest.trees[0]));
        all.purities.push_back(std::move(one.purities[0]));
        all.tree_weights.push_back(1);
        for (std::size_t feature = 0; feature < all.importances.size(); ++feature)
            all.importances[feature] += one.importances[feature] / trees;
    }
    return all;
}

/// The two strengths of a method, under the names of their options.
std::array<std::pair<const char*, double>, 2> named(const Strengths& strengths, Method method) {
    if (method == Method::stable)
        return {{{"YieldStrength", strengths.yield_strength.value_or(0)},
                 {"PairStrength", strengths.pair_strength.value_or(0)}}};
    return {{{"LambdaCut", strengths.lambda_cut.value_or(0)}, {"LambdaBoost", strengths.lambda_boost.value_or(0)}}};
}

std::string as_options(const Strengths& strengths, Method method) {
    const auto [first, second] = named(strengths, method);
    return std::format("{}={:g}:{}={:g}", first.first, first.second, second.first, second.second);
}

Options options_for(const TMVA::DataSetInfo& info, std::string_view text) {
    const auto* loader = LoaderState::of(info);
    return parse_options(text, info.GetNVariables(), loader && loader->has_variations());
}

/// A stock BDT in all but its training. Its weight file names the method "BDT" and holds only stock options.
class MethodSABDT : public EngineScoredBDT {
public:
    MethodSABDT(const TString& job, const TString& title, TMVA::DataSetInfo& info, const TString& text, Options options)
        : EngineScoredBDT(job, title, info, options.for_stock), text_(text), options_(std::move(options)) {}
    ~MethodSABDT() override {
        if (is_published_) bequeath();
    }
    MethodSABDT(const MethodSABDT&) = delete;
    MethodSABDT& operator=(const MethodSABDT&) = delete;

    Bool_t HasAnalysisType(TMVA::Types::EAnalysisType type, UInt_t classes, UInt_t) override {
        if (type != TMVA::Types::kClassification || classes != 2)
            refuse("SABDT does only AnalysisType=Classification, of two classes that both have trees");
        return true;
    }

    /// Reads and checks the events at booking, as stock methods do.
    void ProcessOptions() override {
        for (const auto& warning : options_.warnings)
            ::Warning("SABDT", "%s: %s", GetName(), warning.c_str());
        variations();
        check_data_set(DataInfo());
        MethodBDT::ProcessOptions();
        recorded_ = recorded_options();
    }

    void SetTuneParameters(std::map<TString, Double_t> parameters) override {
        MethodBDT::SetTuneParameters(parameters);
        for (const auto& [name, value] : parameters) {
            const bool is_whole = name == "NTrees" || name == "MaxDepth" || name == "UseNvars";
            text_ += std::format(":{}={}", name.View(), is_whole ? std::floor(value) : value);
        }
        recorded_ = recorded_options();
    }

    void Train() override {
        if (recorded_options() != recorded_)
            refuse("SABDT takes its settings from the option string, not from setters such as SetNTrees");
        options_ = options_for(DataInfo(), text_); // The loader may have gained variations since the booking.
        if (uses_stock())
            MethodBDT::Train(); // NOLINT(bugprone-parent-virtual-call): the parent's own refuses.
        else
            train_with_engine();
        if (IsModelPersistence() && weight_file_.empty()) {
            weight_file_ = GetWeightFileName();
            SetWeightFileName(weight_file_ + ".part");
        }
    }

    /// TMVA calls this straight after it has written the weight file, whether or not that succeeded.
    void MakeClass(const TString& name) const override {
        if (!weight_file_.empty()) const_cast<MethodSABDT*>(this)->publish_weight_file();
        MethodBDT::MakeClass(name);
    }

    void AddWeightsXMLTo(void* parent) const override {
        MethodBDT::AddWeightsXMLTo(parent);
        if (!options_.uses_variations) return;
        auto& tools = TMVA::gTools();
        void* weights = tools.GetChild(parent, "Weights");
        for (const auto& [name, value] : named(result_.strengths, options_.settings.method))
            tools.AddAttr(weights, name, std::format("{}", value).c_str());
        std::string candidates;
        for (const auto& candidate : result_.candidates)
            candidates += std::format("{}{}:AAMS={:g}", candidates.empty() ? "" : " ",
                                      as_options(candidate.strengths, options_.settings.method), candidate.aams);
        if (!candidates.empty()) tools.AddAttr(weights, "Candidates", candidates.c_str());
    }

    const TMVA::Ranking* CreateRanking() override {
        if (uses_stock()) return MethodBDT::CreateRanking();
        delete std::exchange(fRanking, new TMVA::Ranking(GetName(), "Variable Importance"));
        for (std::size_t k = 0; k < result_.importances.size(); ++k)
            fRanking->AddRank(TMVA::Rank(GetInputLabel(k), result_.importances[k]));
        return fRanking;
    }

    void WriteMonitoringHistosToFile() const override {
        if (uses_stock()) return MethodBDT::WriteMonitoringHistosToFile();
        const int trees = GetNTrees();
        TH1F histogram("BoostWeightVsTree", "Boost weights vs tree;#tree;boost weight", trees, 0, trees);
        for (int k = 0; k < trees; ++k)
            histogram.SetBinContent(k + 1, GetBoostWeights()[k]);
        histogram.Write();
    }

private:
    [[nodiscard]] bool uses_stock() const { return options_.trainer == Options::Trainer::stock; }

    [[nodiscard]] int threads() const {
        return options_.threads.value_or(ROOT::IsImplicitMTEnabled() ? ROOT::GetThreadPoolSize() : 1);
    }

    [[nodiscard]] std::string recorded_options() const {
        std::ostringstream text;
        WriteOptionsToStream(text, "");
        return std::move(text).str();
    }

    const Variations* variations() {
        auto* loader = LoaderState::of(DataInfo());
        return loader && options_.uses_variations ? &loader->variations() : nullptr;
    }

    void train_with_engine() {
        ThreadPool pool(threads());
        const Variations* varied = variations();
        BoostSettings settings = options_.settings;
        if (varied) settings.expected_yields = expected_yields(*varied);
        const auto events = training_set(
            copy_events(Data()->GetEventCollection(TMVA::Types::kTraining), DataInfo(), varied != nullptr, pool),
            varied, transform_of(*this), options_.max_bins, pool);

        Log() << kINFO << "Training " << settings.trees << " trees with hepboost on " << pool.size() << " thread(s)"
              << Endl;
        constexpr int steps = 100;
        TMVA::Timer bar(steps, GetName());
        Hooks hooks;
        hooks.progress = [&](double done) { bar.DrawProgressBar(std::min<int>(done * steps, steps - 1)); };
        result_ = options_.trainer == Options::Trainer::bagging ? train_bagged(events, settings, pool, hooks)
                                                                : train(events, settings, pool, hooks);
        if (!result_.forest.has_split())
            refuse("{} found no split. Are the variables constant, or is MinNodeSize{} too large?", GetName(),
                   varied ? " or a penalty's strength" : "");

        hand_over(result_, settings.method, *this);
        scorer_ = {as_model(), pool.size()};
        report(settings);
    }

    [[nodiscard]] Model as_model() const {
        const Method method = options_.settings.method;
        const Votes votes = method == Method::ada_boost        ? Votes::yes_no
                            : method == Method::real_ada_boost ? Votes::purity
                                                               : Votes::none;
        std::vector<std::string> features(GetNvar());
        for (UInt_t k = 0; k < GetNvar(); ++k)
            features[k] = std::to_string(k);
        return Model({features, TreeSum{result_.forest, Link::logistic, votes, result_.tree_weights}});
    }

    void report(const BoostSettings& settings) const {
        const Method method = settings.method;
        if (const auto& yields = settings.expected_yields; yields && !result_.candidates.empty())
            Log() << kINFO
                  << std::format("Cross-validated AAMS of the candidates, for the trees' yields of {:g} signal and "
                                 "{:g} background events:",
                                 (*yields)[1], (*yields)[0])
                  << Endl;
        for (const auto& candidate : result_.candidates)
            Log() << kINFO << std::format("  {:7.3f}  {}", candidate.aams, as_options(candidate.strengths, method))
                  << Endl;
        if (options_.uses_variations)
            Log() << kINFO << "Trained with " << as_options(result_.strengths, method) << Endl;
        if (std::cmp_less(GetNTrees(), settings.trees))
            Log() << kINFO << "Boosting ended after " << GetNTrees() << " trees" << Endl;
    }

    /// Moves the file that TMVA wrote to its real name, if it is whole, so that an older one is never damaged.
    void publish_weight_file() {
        const std::filesystem::path written = GetWeightFileName().Data();
        const std::string name = std::exchange(weight_file_, {});
        SetWeightFileName(name);
        constexpr std::string_view ending = "</MethodSetup>";
        std::string last_word;
        std::ifstream(written).seekg(-std::ssize(ending) - 1, std::ios::end) >> last_word;
        if (last_word != ending) {
            std::error_code ignored;
            std::filesystem::remove(written, ignored);
            throw std::runtime_error("hepboost: cannot write " + name + ". Is the disk full, or the folder read-only?");
        }
        std::filesystem::rename(written, name);
        is_published_ = true;
        Log() << kINFO << "Weight file: " << name << Endl;
    }

    std::string text_;
    Options options_;
    std::string recorded_;
    std::string weight_file_; ///< Its real name, while TMVA has a temporary one.
    TrainingResult result_;
    bool is_published_ = false;
};

// TMVA asks for a method that is to be read from a weight file by passing no job, no title, and the path as options.

TMVA::IMethod* create_sabdt(const TString& job, const TString& title, TMVA::DataSetInfo& info, const TString& text) {
    if (job.IsNull() && title.IsNull()) return new TMVA::MethodBDT(info, text);
    return new MethodSABDT(job, title, info, text, options_for(info, text.View()));
}

/// The stock method, but its file gives the folds' type as BDT, which is all that a stock Reader can create.
TMVA::IMethod* create_cross_validation(const TString& job, const TString& title, TMVA::DataSetInfo& info,
                                       const TString& text) {
    if (job.IsNull() && title.IsNull()) return new TMVA::MethodCrossValidation(info, text);
    return new TMVA::MethodCrossValidation(
        job, title, info,
        TString(text).ReplaceAll("EncapsulatedMethodTypeName=SABDT", "EncapsulatedMethodTypeName=BDT"));
}

} // namespace

bool register_method() noexcept {
    static const bool done = [] {
        auto& factory = TMVA::ClassifierFactory::Instance();
        factory.Unregister("CrossValidation");
        factory.Unregister("BDT");
        return factory.Register("CrossValidation", create_cross_validation) &&
               factory.Register("BDT", EngineScoredBDT::create) && factory.Register("SABDT", create_sabdt);
    }();
    return done;
}

} // namespace hepboost::tmva
