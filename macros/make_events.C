// Writes toy trees for train.C:  root -l -b -q make_events.C

#include <TFile.h>
#include <TRandom3.h>
#include <TTree.h>

// With one seed per class, a scaled tree holds the same events as the nominal one.
void write_tree(const char* name, bool is_signal, double jet_scale) {
    constexpr Long64_t events = 10000;
    TRandom3 random(is_signal ? 1 : 2);
    Long64_t event = 0;
    float mass = 0, tau_pt = 0, jet_pt = 0, met = 0, pileup_up = 0, pileup_down = 0;
    float weight = (is_signal ? 100.0 : 4000.0) / events;

    TTree tree(name, name);
    tree.Branch("event", &event);
    tree.Branch("mass", &mass);
    tree.Branch("tau_pt", &tau_pt);
    tree.Branch("jet_pt", &jet_pt);
    tree.Branch("met", &met);
    tree.Branch("weight", &weight);
    tree.Branch("pileup_up", &pileup_up);
    tree.Branch("pileup_down", &pileup_down);
    for (event = 0; event < events; ++event) {
        mass = is_signal ? random.Gaus(125, 12) : 60 + random.Exp(50);
        tau_pt = 15 + random.Exp(mass / 4);
        jet_pt = jet_scale * (20 + random.Exp(is_signal ? 70 : 35));
        met = 0.3 * jet_pt + random.Exp(is_signal ? 30 : 20);
        pileup_up = random.Gaus(1, 0.05);
        pileup_down = 2 - pileup_up;
        tree.Fill();
    }
    tree.Write();
}

void make_events(const char* path = "events.root") {
    TFile file(path, "RECREATE");
    write_tree("signal", true, 1);
    write_tree("background", false, 1);
    write_tree("background_jes_up", false, 1.1);
    write_tree("background_jes_down", false, 0.9);
}
