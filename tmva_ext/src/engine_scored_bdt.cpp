#include "engine_scored_bdt.hpp"

#include "data_set.hpp"
#include "errors.hpp"

#include <algorithm>
#include <utility>

namespace hepboost::tmva {

struct EngineScoredBDT::Bequest {
    const TMVA::DataSetInfo* info;
    TString weight_file;
    Scorer scorer;
};

std::optional<EngineScoredBDT::Bequest>& EngineScoredBDT::bequest() {
    // A method may outlive the destruction of statics.
    static thread_local auto* const last = new std::optional<Bequest>;
    return *last;
}

void EngineScoredBDT::bequeath() {
    if (scorer_) bequest().emplace(&DataInfo(), GetWeightFileName(), std::move(*scorer_));
}

TMVA::IMethod* EngineScoredBDT::create(const TString& job, const TString& title, TMVA::DataSetInfo& info,
                                       const TString& text) {
    auto left = std::exchange(bequest(), std::nullopt);
    if (!job.IsNull() || !title.IsNull()) return new MethodBDT(job, title, info, text);
    if (!left || left->info != &info || left->weight_file != text) return new MethodBDT(info, text);
    auto* heir = new EngineScoredBDT(info, text);
    heir->scorer_ = std::move(left->scorer);
    return heir;
}

void EngineScoredBDT::Train() {
    refuse("{} is trained already. Call TrainAllMethods once, after booking all methods", GetName());
}

Double_t EngineScoredBDT::GetMvaValue(Double_t* error, Double_t* upper_error) {
    if (!scorer_) return MethodBDT::GetMvaValue(error, upper_error);
    const Model& model = scorer_->model;
    NoErrorCalc(error, upper_error);
    return model.score(GetEvent()->GetValues(), Output::tmva);
}

std::vector<Double_t> EngineScoredBDT::GetMvaValues(Long64_t first, Long64_t last, Bool_t log_progress) {
    if (!scorer_) return MethodBDT::GetMvaValues(first, last, log_progress);
    std::span<TMVA::Event* const> chosen = Data()->GetEventCollection();
    if (last >= first && std::cmp_less(last, chosen.size())) chosen = chosen.first(last);
    chosen = chosen.subspan(std::clamp<Long64_t>(first, 0, chosen.size()));

    ThreadPool pool(scorer_->threads);
    auto events = copy_events(chosen, DataInfo(), false, pool);
    if (const auto transform = transform_of(*this)) transform(events.features);
    std::vector<Double_t> scores(chosen.size());
    scorer_->model.score(TableView::row_major(events.features.data(), chosen.size(), events.width), {}, Output::tmva,
                         scores, pool);
    return scores;
}

} // namespace hepboost::tmva
