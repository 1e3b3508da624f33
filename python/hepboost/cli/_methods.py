"""From the [model] table to an estimator."""

import importlib
from collections.abc import Mapping
from typing import Any

from hepboost._names import check_choice
from hepboost.cli._analysis import Analysis, by_valid_key

CLASSIFIERS = {
    "bdt": "hepboost.BDTClassifier",
    "sabdt": "hepboost.SABDTClassifier",
    "stable": "hepboost.StableBDTClassifier",
    "flatness": "hepboost.uniform.FlatnessClassifier",
    "uboost": "hepboost.uniform.uBoostClassifier",
}
REWEIGHTERS = {
    "auto": "hepboost.reweight.Reweighter",
    "gb": "hepboost.reweight.GBReweighter",
    "bins": "hepboost.reweight.BinsReweighter",
}
_UNIFORM_SETTINGS = ("uniform_features", "uniform_label", "train_features")


def make_estimator(analysis: Analysis, methods: Mapping[str, str], default: str) -> Any:
    written = {key: value for key, value in analysis.settings.items() if key.lower() != "method"}
    method = next((str(value).lower() for key, value in analysis.settings.items() if key not in written), default)
    place = f"[model] of {analysis.path}"
    check_choice(f"method in {place}", method, methods)
    module, _, name = methods[method].rpartition(".")
    kind = getattr(importlib.import_module(module), name)
    names = kind._get_param_names()
    settings = by_valid_key(written, ["method", *(name for name in names if name not in _UNIFORM_SETTINGS)], place)
    if _UNIFORM_SETTINGS[0] in names:
        if not analysis.flat_in:
            raise ValueError(f'{analysis.path}: the method {method!r} needs flat_in, as in flat_in = ["mass"]')
        labels = [int(name == "signal") for name in analysis.flat_for]
        settings |= dict(zip(_UNIFORM_SETTINGS, (analysis.flat_in, labels, analysis.features), strict=True))
    if method == "bdt":  # The other methods balance the classes too. Expected yields would leave the signal no say.
        settings.setdefault("signal_to_background", 1)
    return kind(**settings)


def chosen_strengths(fitted: Any) -> dict[str, float]:
    """What "auto" settled on."""
    automatic = (name for name, value in fitted.get_params().items() if value == "auto")
    return {name: getattr(fitted, f"{name}_") for name in automatic if hasattr(fitted, f"{name}_")}
