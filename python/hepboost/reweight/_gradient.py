"""Rogozhnikov's BDT reweighter."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hepboost import _core
from hepboost._progress import track
from hepboost._validation import check_choice, check_number, features_per_node, seed_of, thread_count
from hepboost.reweight._base import SingleReweighter
from hepboost.reweight._boosting import balanced_weights, binned, multiplier_model, shares
from hepboost.reweight._samples import Samples

_SATURATION = 10
_GB_ARGS = ("subsample", "max_features", "min_samples_split", "max_leaf_nodes", "random_state")


class GBReweighter(SingleReweighter):
    """Boosted trees that split where the samples differ most, by the symmetrised χ². The arguments are hep_ml's.

    Parameters
    ----------
    n_estimators, learning_rate, max_depth
        The number of trees, the factor on each, and their depth.
    min_samples_leaf
        The least number of events in a leaf, of both samples together.
    loss_regularization
        The number of events that is added to both sums of a leaf, which pulls its multiplier towards 1.
    gb_args
        Any of `subsample`, `max_features`, `min_samples_split`, `max_leaf_nodes` and `random_state`.
    max_bins
        The most bins per feature, up to 256. Cuts fall between bins.
    n_jobs
        Threads; every core by default.
    verbose
        Whether to show a progress bar. None shows one for a long fit.

    Attributes
    ----------
    feature_importances_
        Each feature's share of the χ² that the splits gained.
    """

    def __init__(
        self,
        n_estimators: int = 40,
        learning_rate: float = 0.2,
        max_depth: int = 3,
        min_samples_leaf: int = 200,
        loss_regularization: float = 5.0,
        gb_args: Mapping[str, Any] | None = None,
        *,
        max_bins: int = 128,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.loss_regularization = loss_regularization
        self.gb_args = gb_args
        self.max_bins = max_bins
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _tree_settings(self, features: int) -> _core.TreeSettings:
        given = dict(self.gb_args or {})
        for name in given:
            check_choice("key of gb_args", name, _GB_ARGS)
        subsample, least_split = given.get("subsample", 1), given.get("min_samples_split", 2)
        check_number("max_depth", self.max_depth, 1, _core.TreeSettings.deepest, whole=True)
        check_number("min_samples_leaf", self.min_samples_leaf, 1, whole=True)
        check_number("subsample", subsample, 0, 1, above=True)
        check_number("min_samples_split", least_split, 2, whole=True)
        tree = _core.TreeSettings()
        tree.max_depth, tree.row_fraction = self.max_depth, subsample
        if (most_leaves := given.get("max_leaf_nodes")) is not None:
            check_number("max_leaf_nodes", most_leaves, 2, whole=True)
            tree.max_depth = min(self.max_depth, int(math.log2(most_leaves)))
        tree.min_leaf_events = max(self.min_samples_leaf, math.ceil(least_split / 2))
        tree.features_per_node = features_per_node(given.get("max_features"), features)
        tree.seed = seed_of(given.get("random_state"))
        return tree

    def _learn(self, samples: Samples) -> None:
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        check_number("learning_rate", self.learning_rate, 0, 1, above=True)
        check_number("loss_regularization", self.loss_regularization, 0)
        check_number("max_bins", self.max_bins, 3, _core.Binning.most_bins, whole=True)
        settings = _core.ReweightSettings()
        settings.tree, settings.saturation = self._tree_settings(len(samples.names)), _SATURATION
        settings.learning_rate, settings.regularisation = self.learning_rate, self.loss_regularization

        pool = _core.ThreadPool(thread_count(self.n_jobs))
        table = binned(samples, self.max_bins, pool)
        booster = _core.ReweightBooster(table, len(samples.original), balanced_weights(samples), settings, pool)
        scores = np.zeros(table.rows, np.float32)
        trees = [booster.add_tree(scores) for _ in track(range(self.n_estimators), "Reweighting", self.verbose)]
        self.model_ = multiplier_model(samples.names, _core.Forest(trees))
        self.feature_importances_ = shares(booster.gains)
