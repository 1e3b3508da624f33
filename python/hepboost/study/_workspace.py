"""The score's histograms with their variations, as a workspace for a pyhf fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost._validation import check_number
from hepboost.significance import Significance
from hepboost.study._cross_validation import QuantileYields

_POI = "mu"
# The bounds that pyhf assumes where a workspace gives none.
_USUAL_MU, _USUAL_PULL = 10, 5


def bin_edges(result: Significance, n_bins: int = 10) -> NDArray[np.float64]:
    """The edges, from -inf to inf, of the bins that `pyhf_workspace` uses."""
    return np.append(result.yields.cuts[_lower_edges(result, n_bins)], np.inf)


def pyhf_workspace(
    result: Significance, n_bins: int = 10, *, observed: ArrayLike | None = None, channel: str = "score"
) -> dict[str, Any]:
    """A workspace for `pyhf.Workspace` or `json.dump`, whose parameter of interest is the signal strength "mu".

    There are up to `n_bins` bins of about equal signal, each with enough effective background events. Each source
    is one parameter that moves the rate and the shape of both classes, and the background has its statistical error.
    `observed` holds the scores of recorded events. By default, the data are the expected signal plus background.
    """
    statistics = f"staterror_{channel.replace('/', '_')}"  # pyhf cuts this kind of name at a slash.
    if taken := {_POI, statistics} & set(result.sources):
        raise ValueError(f"the workspace has a parameter {taken.pop()!r} of its own, so rename that source")
    edges = _lower_edges(result, n_bins)

    def histogram(passing: np.ndarray) -> np.ndarray:
        return -np.diff(passing.sum(axis=-2)[..., edges], append=0)

    background, signal = histogram(result.yields.passing)
    errors = np.sqrt(histogram(result.yields.squares))
    data = signal[0] + background[0]
    if observed is not None:
        if isinstance(result.yields, QuantileYields):
            raise ValueError(
                "the cuts of a cross-validation are quantiles, so they cannot bin the observed scores. "
                "Use what hepboost.significance.evaluate returns for the model that scored them"
            )
        scores = np.asarray(observed, float)
        if scores.ndim != 1 or np.isnan(scores).any():
            raise ValueError("observed must hold one score for each recorded event, and no NaN")
        data = np.histogram(scores, bin_edges(result, n_bins))[0].astype(float)
    samples = [
        _sample("signal", signal, result.sources, {"name": _POI, "type": "normfactor", "data": None}),
        _sample(
            "background", background, result.sources, {"name": statistics, "type": "staterror", "data": errors.tolist()}
        ),
    ]
    bound = _upper_bound(signal[0], background, errors, data)
    parameters = [{"name": _POI, "bounds": [[0, bound]]}] if bound > _USUAL_MU else []
    parameters += _pull_bounds(samples[1])
    return {
        "version": "1.0.0",
        "channels": [{"name": channel, "samples": samples}],
        "observations": [{"name": channel, "data": data.tolist()}],
        "measurements": [{"name": "signal_strength", "config": {"poi": _POI, "parameters": parameters}}],
    }


def _upper_bound(signal: np.ndarray, background: np.ndarray, errors: np.ndarray, data: np.ndarray) -> float:
    """A power of ten that holds the best mu and its limits. A far larger one would make pyhf's search fail."""
    shifts = np.abs(background[1:] - background[0]).reshape(-1, 2, len(signal)).max(axis=1)
    # One event is added, as a limit stays at a few events where there is no background.
    variances = np.maximum(data, background[0]) + 1 + errors**2 + (shifts**2).sum(axis=0)
    precisions = signal**2 / variances
    excess = np.average((data - background[0]) / signal, weights=precisions)
    # The best bin alone overstates the fit's error, and the expected band of the limit ends below four errors.
    return float(10 ** np.ceil(np.log10(max(excess, 0) + 5 / np.sqrt(precisions.max()))))


def _pull_bounds(sample: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """pyhf extrapolates a shape linearly, and its fit fails on a negative bin. So a source stops just short of one."""
    for modifier in sample["modifiers"]:
        if modifier["type"] == "histosys":
            losses = 1 - np.divide([modifier["data"]["lo_data"], modifier["data"]["hi_data"]], sample["data"])
            low, high = (0.999 / max(loss, 1e-9) for loss in losses.max(axis=1).tolist())
            if min(low, high) < _USUAL_PULL:
                yield {"name": modifier["name"], "bounds": [[-min(low, _USUAL_PULL), min(high, _USUAL_PULL)]]}


def _lower_edges(result: Significance, n_bins: int) -> list[int]:
    """Indices of cuts. From the top down, a bin ends once it has its share of the signal and is well filled."""
    check_number("n_bins", n_bins, 1, whole=True)
    background, signal = result.yields.passing[:, 0].sum(axis=1)
    passing = np.pad([signal, background, result.yields.squares.sum(axis=0)], ((0, 0), (0, 1)))

    def is_well_filled(low: int, high: int) -> bool:
        s, b, squares = passing[:, low] - passing[:, high]
        return s > 0 and b > 0 and b**2 >= result.min_effective_events * squares

    edges = [len(signal)]
    for low in range(len(signal) - 1, 0, -1):
        above = passing[0, edges[-1]]
        bins_left = n_bins + 1 - len(edges)
        has_its_share = bins_left > 1 and signal[low] - above >= (signal[0] - above) / bins_left
        if has_its_share and is_well_filled(low, edges[-1]) and is_well_filled(0, low):
            edges.append(low)
    return [0, *edges[:0:-1]]


def _sample(name: str, histograms: np.ndarray, sources: tuple[str, ...], modifier: dict[str, Any]) -> dict[str, Any]:
    """Rate and shape are kept apart, so that a large shift cannot be extrapolated to a negative total."""
    nominal, modifiers = histograms[0], [modifier]
    for source, pair in zip(sources, histograms[1:].clip(0).reshape(-1, 2, len(nominal)), strict=True):
        rates = pair.sum(axis=1) / nominal.sum()
        if not rates.all():
            raise ValueError(f"variation {source!r} leaves no {name} in one direction, which a fit cannot describe")
        up, down = shapes = pair / rates[:, None]
        if not np.allclose(rates, 1, rtol=1e-9, atol=0):
            modifiers.append(
                {"name": source, "type": "normsys", "data": {"hi": rates[0].item(), "lo": rates[1].item()}}
            )
        if not np.allclose(shapes, nominal, rtol=1e-9, atol=0):
            templates = {"hi_data": up.tolist(), "lo_data": down.tolist()}
            modifiers.append({"name": source, "type": "histosys", "data": templates})
    return {"name": name, "data": nominal.tolist(), "modifiers": modifiers}
