"""Classifiers that trade some separation for less sensitivity to systematic variations."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from hepboost import _core
from hepboost._validation import Table, check_choice, check_number
from hepboost.estimators.adaboost import ADA_BOOST, Criterion, ada_boost_settings
from hepboost.estimators.boosting import BoostedClassifier, EvalSet, with_settings
from hepboost.estimators.tuning import Tuning
from hepboost.variation import Sample, Variation

type Strength = float | Literal["auto"]

_STABLE = _core.BoostSettings.defaults(_core.Method.stable)


@with_settings
class PenalisedClassifier(BoostedClassifier):
    """A classifier with penalties on variations, whose strengths the engine can choose."""

    _strength_names: ClassVar[tuple[str, ...]]

    expected_yields: Mapping[str, float] | None = None
    b_reg: float = _STABLE.b_reg

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        variations: Variation | Iterable[Variation] | None = None,
        *,
        event_id: ArrayLike | None = None,
        eval_set: EvalSet | None = None,
    ) -> Self:
        """Train on the nominal events and their variations. Separate samples are matched by `event_id`.

        The other arguments are those of `BDTClassifier.fit`.
        """
        return self._fit(Sample(X, y, sample_weight, event_id), eval_set, variations)

    def _settings(self, nominal: Sample) -> _core.BoostSettings:
        settings = super()._settings(nominal)
        for name in self._strength_names:
            if isinstance(strength := getattr(self, name), str):
                check_choice(name, strength, ["auto"])
                setattr(settings.strengths, name, None)
            else:
                check_number(name, strength, 0)
                setattr(settings.strengths, name, float(strength))
        self._apply("b_reg", settings, "b_reg", 0)
        yields = self._yields(nominal)
        settings.expected_yields = [yields["background"], yields["signal"]]
        return settings

    def _yields(self, nominal: Sample) -> dict[str, float]:
        """The expected yields: as set, or else the sums of the weights of `nominal`."""
        weights = nominal.weights
        if weights is not None and self.negative_weights == "ignore":
            weights = np.maximum(weights, 0)
        classes = {"signal": nominal.is_signal, "background": ~nominal.is_signal}
        yields = {name: float(np.sum(rows if weights is None else weights[rows])) for name, rows in classes.items()}
        if not isinstance(self.expected_yields, Mapping | None):
            raise ValueError('expected_yields must be a dictionary such as {"signal": 200, "background": 10_000}')
        for name, given in (self.expected_yields or {}).items():
            check_choice("key of expected_yields", name, yields)
            check_number(f"the expected {name} yield", given, 0, above=True)
            yields[name] = float(given)
        return yields

    def _record(self, result: _core.TrainingResult, nominal: Sample) -> None:
        super()._record(result, nominal)

        def by_name(strengths: _core.Strengths) -> dict[str, float]:
            return {name: getattr(strengths, name) or 0.0 for name in self._strength_names}

        candidates = [by_name(candidate.strengths) | {"aams": candidate.aams} for candidate in result.candidates]
        self.tuning_ = Tuning(by_name(result.strengths), candidates)
        for name, value in self.tuning_.chosen.items():
            setattr(self, f"{name}_", value)


@with_settings
class SABDTClassifier(PenalisedClassifier):
    """The systematics-aware BDT of Alef and von Toerne: TMVA's AdaBoost with two penalties.

    Parameters
    ----------
    lambda_cut, lambda_boost
        The penalties on splits and on trees that the variations change. "auto" chooses them by cross-validated
        AAMS; the choice is then in `lambda_cut_` and `lambda_boost_`, and the candidates are in `tuning_`.
    expected_yields, b_reg
        The yields of the whole analysis, such as `{"signal": 200, "background": 10_000}`, and the regularisation of
        that AAMS. The yields default to the sums of the training weights.
    loss
        "adaboost" or "real_adaboost".

    The other settings are those of BDTClassifier.
    """

    _strength_names = ("lambda_cut", "lambda_boost")

    lambda_cut: Strength = "auto"
    lambda_boost: Strength = "auto"
    loss: Literal["adaboost", "real_adaboost"] = "adaboost"
    n_estimators: int = ADA_BOOST.trees
    learning_rate: float | None = ADA_BOOST.learning_rate
    max_depth: int = ADA_BOOST.tree.max_depth
    criterion: Criterion | None = None
    purity_limit: float | None = None

    def _method_settings(self, nominal: Sample) -> _core.BoostSettings:
        if self.loss in ("log_loss", "tmva_grad"):
            raise ValueError("saBDT's penalties are AdaBoost's. For gradient boosting, use StableBDTClassifier.")
        return ada_boost_settings(self.loss, self.criterion, self.purity_limit)


@with_settings
class StableBDTClassifier(PenalisedClassifier):
    """Gradient boosting that penalises the shift of the background's yield after a cut on the score.

    Parameters
    ----------
    yield_strength, pair_strength
        The penalties on that shift (μ) and on the change in each event's score (ν). "auto" chooses them by
        cross-validated AAMS; the choice is then in `yield_strength_` and `pair_strength_`, and the candidates are
        in `tuning_`.
    expected_yields, b_reg
        The yields of the whole analysis, such as `{"signal": 200, "background": 10_000}`, and the regularisation of
        that AAMS. The yields default to the sums of the training weights.

    The other settings are those of BDTClassifier.
    """

    _strength_names = ("yield_strength", "pair_strength")

    yield_strength: Strength = "auto"
    pair_strength: Strength = "auto"
    n_estimators: int = _STABLE.trees
    learning_rate: float | None = _STABLE.learning_rate
    max_depth: int = _STABLE.tree.max_depth
    reg_lambda: float | None = None

    def _method_settings(self, nominal: Sample) -> _core.BoostSettings:
        settings = _core.BoostSettings.defaults(_core.Method.stable)
        self._apply("reg_lambda", settings.tree, "l2", 0)
        return settings
