import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import hepboost
from hepboost import BDTClassifier, SABDTClassifier, Sample, StableBDTClassifier, Variation
from hepboost.datasets import make_events
from hepboost.significance import aams

SABDT = SABDTClassifier(n_estimators=15, lambda_cut=0.1, lambda_boost=100)
STABLE = StableBDTClassifier(n_estimators=15, yield_strength=1, pair_strength=3)


@pytest.fixture(params=[SABDT, STABLE], ids=["saBDT", "StableBDT"])
def train(request, events):
    def train(*variations, X=events.X):
        model = clone(request.param).fit(X, events.y, events.w, variations, event_id=events.event_id)
        return model.decision_function(X)

    return train


@pytest.fixture(scope="module")
def up(events):
    return events.shifted("JES", 0.2).X


def assert_same(scores, expected):
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_all_spellings_of_a_variation_give_one_model(train, events, up):
    expected = train(Variation("JES", up))
    assert np.abs(expected - train()).max() > 0.1
    changed = [name for name in up if not up[name].equals(events.X[name])]
    order = np.random.default_rng(0).permutation(len(events))
    spellings = [
        up.to_numpy(),
        up[changed],
        up.iloc[:, ::-1].assign(bystander="text"),
        {name: up[name] for name in changed},
        Sample(up.iloc[order], event_id=events.event_id[order]),
        Sample(up.iloc[order], events.y[order], events.w[order], events.event_id[order]),
        Sample(up.iloc[order], nominal_rows=order),
    ]
    for spelling in spellings:
        assert_same(train(Variation("JES", spelling)), expected)
    numbered = {up.columns.get_loc(name): up[name] for name in changed}
    assert_same(train(Variation("JES", numbered), X=events.X.to_numpy()), expected)


def test_a_one_sided_source_counts_on_both_sides(train, up):
    assert_same(train(Variation("JES", down=up)), train(Variation("JES", up, up)))


def test_one_class_only(train, events, up):
    background = events.y == 0
    expected = train(Variation("JES", up.where(pd.Series(background), events.X, axis=0)))
    ids = events.event_id[background]
    assert_same(train(Variation("JES", up, applies_to="background")), expected)
    assert_same(train(Variation("JES", up, applies_to=0)), expected)
    assert_same(train(Variation("JES", Sample(up[background], event_id=ids))), expected)
    for match in ({"event_id": events.event_id}, {"nominal_rows": np.arange(len(events))}):
        both_classes = Sample(up, sample_weight=events.w, **match)
        assert_same(train(Variation("JES", both_classes, applies_to="background")), expected)


def test_lost_events_are_events_without_weight(train, events):
    kept = (events.X.met > 12).to_numpy()
    lost = train(Variation("trigger", Sample(events.X[kept], event_id=events.event_id[kept])))
    assert_same(lost, train(Variation("trigger", up_weight=events.w * kept)))
    assert not np.allclose(lost, train())


def test_a_sample_without_ids_is_never_paired_by_position(train, events, up):
    def unpaired(rows):
        return train(Variation("JES", Sample(up.iloc[rows], events.y[rows], events.w[rows])))

    rows = np.arange(len(events))
    assert_same(unpaired(rows[::-1]), unpaired(rows))
    assert not np.allclose(unpaired(rows), train())


def test_sources_that_do_not_train(train, events, up):
    np.testing.assert_array_equal(train(Variation("JES", up, evaluation_only=True)), train())
    np.testing.assert_array_equal(train(Variation("none", events.X, up_weight=events.w)), train())


def test_sabdt_without_penalties_is_adaboost(events, up):
    plain = BDTClassifier(loss="adaboost", n_estimators=15, max_depth=3).fit(events.X, events.y, events.w)
    unpenalised = SABDTClassifier(n_estimators=15, max_depth=3, lambda_cut=0, lambda_boost=0)
    unpenalised.fit(events.X, events.y, events.w, [Variation("JES", up)])
    np.testing.assert_array_equal(unpenalised.predict_proba(events.X), plain.predict_proba(events.X))


def test_event_numbers_may_repeat_between_the_classes():
    nominal = Sample(np.zeros((4, 1)), [0, 0, 1, 1], event_id=[2**60, 2**60 + 1, 2**60, 2**60 + 1])
    varied = Sample(np.ones((3, 1)), [1, 0, 0], event_id=[2**60, 2**60 + 1, 7])
    (events,) = Variation("shift", varied).apply(nominal)
    assert events.nominal_rows.tolist() == [2, 1, -1]
    (events,) = Variation("shift", Sample(np.ones((2, 1)), event_id=[2**60, 7]), applies_to="signal").apply(nominal)
    assert (events.nominal_rows.tolist(), events.is_signal.tolist()) == ([2, -1, 0, 1], [True, True, False, False])


def test_applying_a_variation_keeps_the_other_class():
    nominal = Sample(pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]}), ["b", "s"], [5, 6])
    up, down = Variation("shift", {"b": [30, 40]}, down_weight=[50, 60], applies_to="s").apply(nominal)
    assert (up.X.to_dict("list"), up.weights.tolist()) == ({"a": [1, 2], "b": [3, 40]}, [5, 6])
    assert down.X is nominal.X
    assert down.weights.tolist() == [5, 60]


@given(st.lists(st.booleans(), min_size=20, max_size=20), st.sets(st.integers(0, 40), min_size=1))
def test_complementary_subsets_share_out_the_varied_events(in_first, varied_ids):
    nominal = Sample(np.zeros((20, 1)), np.arange(20) % 2, event_id=np.arange(20))
    ids = np.array(list(varied_ids))
    variation = Variation("shift", Sample(np.ones((len(ids), 1)), ids % 2, event_id=ids))
    first, second = (
        set(variation.take(np.flatnonzero(np.equal(in_first, side)), nominal).up.ids) for side in (True, False)
    )
    assert first | second == varied_ids
    assert not first & second
    assert all(in_first[event] for event in first if event < 20)


BAD_VARIATIONS = {
    "Did you mean 'jet1_pt'": lambda e: Variation("v", {"jet_1_pt": e.X.jet1_pt}),
    "3999 events, so it is not row for row": lambda e: Variation("v", e.X[1:]),
    "rows of X in another order": lambda e: Variation("v", e.X[::-1]),
    "has 2 columns, but X has": lambda e: Variation("v", e.X.to_numpy()[:, :2]),
    r"'v' \(down\) is NaN or infinite for 4000 events": lambda e: Variation("v", down_weight=e.w * np.nan),
    "Did you mean 'background'": lambda e: Variation("v", e.X, applies_to="Backgrounds"),
    "lacks 'met'": lambda e: Variation("v", Sample(e.X.drop(columns="met"), event_id=e.event_id)),
    "repeats event ids": lambda e: Variation("v", Sample(e.X, event_id=e.event_id // 2)),
    "needs y or applies_to": lambda e: Variation("v", Sample(e.X)),
    "needs sample_weight, as 4000": lambda e: Variation("v", Sample(e.X, e.y)),
    "unknown class in y": lambda e: Variation("v", Sample(e.X, e.y + 1, e.w)),
    "4000 events with events of the other": lambda e: Variation("v", Sample(e.X, 1 - e.y, nominal_rows=range(4000))),
    "needs up, down": lambda e: Variation("v"),
    "not as up_weight": lambda e: Variation("v", Sample(e.X), up_weight=e.w),
    "more than one variation is called 'v'": lambda e: [Variation("v", e.X)] * 2,
}


@pytest.mark.parametrize("message", BAD_VARIATIONS)
def test_a_bad_variation_is_explained(events, message):
    with pytest.raises(ValueError, match=message):
        clone(SABDT).fit(events.X, events.y, events.w, BAD_VARIATIONS[message](events), event_id=events.event_id)


def test_ids_are_needed_on_both_sides(events):
    with pytest.raises(ValueError, match="pass event_id"):
        clone(SABDT).fit(events.X, events.y, variations=Variation("v", Sample(events.X, event_id=events.event_id)))


@pytest.mark.parametrize("method", [SABDTClassifier, StableBDTClassifier])
def test_auto_reports_its_choice(method, tmp_path):
    events = make_events(3000)
    arguments = events.X, events.y, events.w, [events.variation("JES", 0.2)]
    model = method(n_estimators=20).fit(*arguments)
    chosen, candidates = model.tuning_.chosen, model.tuning_.candidates
    assert len(candidates) > 2
    assert all(getattr(model, f"{name}_") == value for name, value in chosen.items())
    assert len(repr(model.tuning_).splitlines()) == len(candidates) + 2

    fixed = method(n_estimators=20, **chosen).fit(*arguments)
    assert fixed.tuning_ == hepboost.Tuning(chosen, [])
    np.testing.assert_array_equal(fixed.predict_proba(events.X), model.predict_proba(events.X))

    model.save(tmp_path / "model.json")
    assert hepboost.load(tmp_path / "model.json").tuning_ == model.tuning_


@pytest.mark.parametrize("method", [SABDTClassifier, StableBDTClassifier])
def test_auto_searches_nothing_without_variations(method, events):
    tuning = method(n_estimators=2).fit(events.X, events.y).tuning_
    assert not tuning.candidates
    assert not any(tuning.chosen.values())


def test_auto_never_chooses_strengths_that_leave_no_split():
    """Any cut costs more in uncertainty than it gains, so a constant score has the best AAMS."""
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    X = rng.normal(0.5 * y, 1)[:, None]
    model = SABDTClassifier(n_estimators=10).fit(X, y, np.where(y, 1, 1000), Variation("shift", X + 0.1, X - 0.1))
    assert max(model.tuning_.candidates, key=lambda tried: tried["aams"])["lambda_cut"] > model.lambda_cut_
    assert np.corrcoef(model.decision_function(X), X[:, 0])[0, 1] > 0.5


def test_a_large_sample_is_tuned_on_one_fold_at_the_yields_of_the_whole():
    rng = np.random.default_rng(0)
    y = np.arange(640_000) % 2
    X = np.where(rng.random(len(y)) < 0.8, y, 1 - y)[:, None]
    w = np.where(y, 100, 1000) / 320_000
    model = SABDTClassifier(n_estimators=1).fit(X, y, w, Variation("rate", up_weight=1.01 * w))
    assert model.tuning_.candidates[0]["aams"] == pytest.approx(aams(80, 200, 2), rel=0.01)
