// Scores a tree with a weight file of train.C, and writes the scores as a friend tree:  root -l -b -q apply.C
// This is stock TMVA: it does not need hepboost.

#include <TFile.h>
#include <TMVA/Reader.h>
#include <TTreeReader.h>
#include <TTreeReaderValue.h>

void apply(const char* weights = "dataset/weights/job_stable.weights.xml", const char* input_path = "events.root",
           const char* tree_name = "background", const char* output_path = "scores.root") {
    const std::unique_ptr<TFile> input(TFile::Open(input_path));
    if (!input) throw std::runtime_error(std::string("cannot open ") + input_path);
    TTreeReader events(tree_name, input.get());
    TTreeReaderValue<float> mass(events, "mass"), tau_pt(events, "tau_pt"), jet_pt(events, "jet_pt"),
        met(events, "met");

    std::array<float, 4> values{};
    TMVA::Reader reader("Silent");
    reader.AddVariable("mass", &values[0]);
    reader.AddVariable("tau_pt", &values[1]);
    reader.AddVariable("jet_pt", &values[2]);
    reader.AddVariable("met", &values[3]);
    reader.BookMVA("model", weights);

    TFile output(output_path, "RECREATE");
    TTree scores("scores", "scores");
    float score = 0;
    scores.Branch("score", &score);
    while (events.Next()) {
        values = {*mass, *tau_pt, *jet_pt, *met};
        score = reader.EvaluateMVA("model");
        scores.Fill();
    }
    scores.Write();
}
