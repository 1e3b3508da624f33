"""The settings that only AdaBoost has."""

from typing import Literal

from hepboost import _core
from hepboost._validation import check_choice, check_number

type Criterion = Literal["gini", "gini_laplace", "cross_entropy", "misclassification", "significance"]

ADA_BOOST = _core.BoostSettings.defaults(_core.Method.ada_boost)
METHODS = {"adaboost": _core.Method.ada_boost, "real_adaboost": _core.Method.real_ada_boost}


def ada_boost_settings(loss: str, criterion: Criterion | None, purity_limit: float | None) -> _core.BoostSettings:
    """The defaults of one of METHODS, changed by the settings that are not None."""
    check_choice("loss", loss, METHODS)
    settings = _core.BoostSettings.defaults(METHODS[loss])
    if criterion is not None:
        check_choice("criterion", criterion, Criterion.__value__.__args__)
        settings.tree.criterion = _core.Criterion[criterion]
    if purity_limit is not None:
        check_number("purity_limit", purity_limit, 0, 1, above=True)
        settings.purity_limit = float(purity_limit)
    return settings
