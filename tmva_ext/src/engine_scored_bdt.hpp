#pragma once

#include "hepboost/model.hpp"

#include <TMVA/MethodBDT.h>

#include <optional>

namespace hepboost::tmva {

/// A stock BDT whose events the engine scores, once it has a model of the same trees.
class EngineScoredBDT : public TMVA::MethodBDT {
public:
    using MethodBDT::MethodBDT;

    /// Takes the place of TMVA's creator of "BDT". After training, the Factory deletes each method and has a BDT read
    /// its weight file. That of an SABDT inherits the model; any other is the stock class.
    static TMVA::IMethod* create(const TString& job, const TString& title, TMVA::DataSetInfo& info,
                                 const TString& text);

    /// Refuses, as an heir would become a stock BDT and overwrite its weight file.
    void Train() override;
    Double_t GetMvaValue(Double_t* error, Double_t* upper_error) override;

protected:
    struct Scorer {
        Model model;
        int threads;
    };

    std::vector<Double_t> GetMvaValues(Long64_t first, Long64_t last, Bool_t log_progress) override;
    /// Leaves the scorer to the next BDT that is created, if that reads this method's weight file.
    void bequeath();

    std::optional<Scorer> scorer_;

private:
    struct Bequest;
    static std::optional<Bequest>& bequest();
};

} // namespace hepboost::tmva
