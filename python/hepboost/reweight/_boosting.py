"""What the tree reweighters share in setting up the engine."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost import _core
from hepboost.reweight._samples import Floats, Samples, effective_size

_LARGEST_SCORE = 50.0


def binned(samples: Samples, max_bins: int, pool: _core.ThreadPool) -> _core.BinnedTable:
    """The original's events and then the target's, in bins that follow both, however much larger one is."""
    tables = samples.original, samples.target
    rng = np.random.default_rng(0)
    most = _core.Binning.sample_rows // 2
    drawn = [table if len(table) <= most else table[np.sort(rng.integers(len(table), size=most))] for table in tables]
    binning = _core.Binning.from_quantiles(np.concatenate(drawn), max_bins, pool)
    result = _core.BinnedTable(binning, sum(map(len, tables)))
    for table in tables:
        result.append(table, pool)
    return result


def balanced_weights(samples: Samples) -> NDArray[np.float32]:
    """Both samples' weights at equal totals, in the unit of one effective event: a sum's variance is about the sum."""
    total = 2 / sum(1 / effective_size(weights) for weights in samples.weights)
    return np.concatenate([weights * (total / weights.sum()) for weights in samples.weights], dtype=np.float32)


def multiplier_model(names: list[str], forest: _core.Forest) -> _core.Model:
    return _core.Model.from_forest(
        names, forest, _core.Link.exponential, lowest=-_LARGEST_SCORE, highest=_LARGEST_SCORE
    )


def shares(gains: ArrayLike) -> Floats:
    values = np.asarray(gains, np.float64)
    return values / (values.sum() or 1)
