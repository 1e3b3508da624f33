"""The statistical uncertainty of the weights, from fits to resampled events."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from hepboost._core import Model
from hepboost._progress import track
from hepboost._validation import Matrix, Table, check_number, seed_of
from hepboost.reweight._base import SingleReweighter, times_weights
from hepboost.reweight._samples import Floats, Samples
from hepboost.variation import Variation


def _fit_replica(reweighter: SingleReweighter, samples: Samples, seed: np.random.SeedSequence) -> SingleReweighter:
    """Draw each event a Poisson number of times. Its copies are one weight, so none is held out from another."""
    rng = np.random.default_rng(seed)
    original, target = (weights * rng.poisson(1, len(weights)) for weights in samples.weights)
    drawn = replace(samples, original_weight=original, target_weight=target).take(original != 0, target != 0)
    replica = reweighter._fit(drawn)
    # Replicas differ in shape alone: each keeps the total of the real sample.
    weights = samples.original_weight
    replica._limit(np.inf, weights.sum() / (replica._multipliers(samples.original) * weights).sum())
    return replica


class BootstrapReweighter(SingleReweighter):
    """A reweighter with replicas, which are fitted to resampled events and so give the weights' uncertainty.

    The weights themselves are those of `base_reweighter`, fitted to the samples as they are.

    Parameters
    ----------
    base_reweighter
        The reweighter, which is cloned.
    n_replicas
        With n of them, an uncertainty is itself uncertain by 1/√(2n).
    random_state
        The seed of the resampling.
    n_jobs
        The replicas that joblib fits at once. By default they take turns, each on the reweighter's threads.
    verbose
        Whether to show a progress bar. None shows one for a long fit.
    """

    def __init__(
        self,
        base_reweighter: SingleReweighter,
        n_replicas: int = 20,
        *,
        random_state: int | None = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.base_reweighter = base_reweighter
        self.n_replicas = n_replicas
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: Samples) -> BootstrapReweighter:
        if not isinstance(self.base_reweighter, SingleReweighter):
            raise TypeError(f"base_reweighter must be a reweighter of hepboost, not {type(self.base_reweighter)}")
        check_number("n_replicas", self.n_replicas, 2, whole=True)
        nominal = clone(self.base_reweighter)._fit(samples)
        fits = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
            delayed(_fit_replica)(clone(self.base_reweighter), samples, seed)
            for seed in np.random.SeedSequence(seed_of(self.random_state)).spawn(self.n_replicas)
        )
        self.replicas_ = list(track(fits, "Replicas", self.verbose, total=self.n_replicas))
        self.nominal_ = nominal
        if hasattr(nominal, "model_"):
            self.model_ = nominal.model_
        return self._remember(samples)

    def _multipliers(self, events: Matrix) -> Floats:
        return self.nominal_._multipliers(events)

    def _limit(self, cap: float, scale: float) -> None:
        for member in self.nominal_, *self.replicas_:
            member._limit(cap, scale)
        if hasattr(self, "model_"):
            self.model_ = self.nominal_.model_

    def _model_to_save(self) -> Model:
        return self.nominal_._model_to_save() if hasattr(self, "nominal_") else super()._model_to_save()

    def predict_replicas(self, original: Table, original_weight: ArrayLike | None = None) -> Floats:
        """The new weights by each replica, one row each. Any result's spread over the rows is its uncertainty."""
        events = self._features(original)
        return np.array([times_weights(replica._multipliers(events), original_weight) for replica in self.replicas_])

    def variations(
        self,
        original: Table,
        original_weight: ArrayLike | None = None,
        *,
        name: str = "reweighting",
        n_components: int | None = None,
        applies_to: object = None,
    ) -> list[Variation]:
        """The uncertainty as independent weight variations, whose shifts of any yield add in quadrature to its spread.

        They are the replicas' principal components, the largest first. Keeping only `n_components` of them understates
        the uncertainty. `applies_to` names the reweighted class, where `original` holds events of both.
        """
        replicas = self.predict_replicas(original, original_weight)
        if n_components is not None:
            check_number("n_components", n_components, 1, len(replicas) - 1, whole=True)
        nominal = self.predict_weights(original, original_weight)
        deviations = (replicas - replicas.mean(axis=0)) / np.sqrt(len(replicas) - 1)
        _, directions = np.linalg.eigh(deviations @ deviations.T)
        shifts = directions.T[:0:-1][:n_components] @ deviations
        return [
            Variation(f"{name}_{number}", up_weight=nominal + shift, down_weight=nominal - shift, applies_to=applies_to)
            for number, shift in enumerate(shifts, start=1)
        ]
