// Trains a plain BDT, saBDT and StableBDT on the trees of make_events.C:  root -l -b -q train.C
// The weight files go to dataset/weights.

#include <hepboost/tmva.hpp>

#include <TFile.h>
#include <TMVA/Factory.h>
#include <TROOT.h>

void train(const char* input_path = "events.root", const char* output_path = "TMVA.root") {
    ROOT::EnableImplicitMT();
    const std::unique_ptr<TFile> input(TFile::Open(input_path));
    if (!input) throw std::runtime_error(std::string("cannot open ") + input_path);

    hepboost::DataLoader loader("dataset");
    for (const char* variable : {"mass", "tau_pt", "jet_pt", "met"})
        loader.AddVariable(variable);
    loader.AddSignalTree(input->Get<TTree>("signal"));
    loader.AddBackgroundTree(input->Get<TTree>("background"));
    loader.SetWeightExpression("weight");
    loader.PrepareTrainingAndTestTree("tau_pt > 20", "SplitMode=Random");

    // Variations as separate trees, as a changed column and as changed weights.
    loader.SetEventId("event");
    loader.AddVariationTrees("JES", "Background", input->Get("background_jes_up"), input->Get("background_jes_down"));
    loader.AddVariationColumn("TES", "tau_pt", "tau_pt*1.03", "tau_pt*0.97");
    loader.AddVariationWeights("pileup", "weight*pileup_up", "weight*pileup_down");

    TFile output(output_path, "RECREATE");
    TMVA::Factory factory("job", &output, "AnalysisType=Classification");
    factory.BookMethod(&loader, "SABDT", "plain", "NTrees=200:LambdaCut=0:LambdaBoost=0");
    factory.BookMethod(&loader, "SABDT", "saBDT", "NTrees=200");
    factory.BookMethod(&loader, "SABDT", "stable", "BoostType=Stable");
    factory.TrainAllMethods();
    factory.TestAllMethods();
    factory.EvaluateAllMethods();
}
