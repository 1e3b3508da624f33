import pytest
import uproot

from hepboost import demo


@pytest.mark.root
def test_demo_judges_every_event_with_the_other_half_s_model(tmp_path, monkeypatch, capsys):
    # Deep trees separate the events that they were trained on almost perfectly, for an AAMS above 10.
    memorising = "NTrees=30:MaxDepth=12:MinNodeSize=0.1%:LambdaCut=0:LambdaBoost=0"
    monkeypatch.setattr(demo, "METHODS", {"BDT": memorising, "StableBDT": "BoostType=Stable:NTrees=10"})
    demo.demo(events=2000, output=tmp_path)

    row = next(line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("BDT"))
    assert 1 < float(row[1]) < 4
    assert (tmp_path / "aams.png").exists()
    weights = uproot.concatenate(f"{tmp_path}/half*.root:Signal", "weight")["weight"]
    assert sum(weights) == pytest.approx(100)
