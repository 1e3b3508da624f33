"""Unreachable regions that no single feature shows, such as an empty corner."""

import math
from collections.abc import Iterator

import numpy as np

from hepboost import _core
from hepboost._validation import thread_count
from hepboost.reweight._boosting import binned
from hepboost.reweight._coverage import UnreachableRegion, find_negative, find_unreachable, least_gap_events, stands_out
from hepboost.reweight._samples import Samples

type Box = dict[int, tuple[float, float]]
"""By feature, the range low ≤ x < high. A low end of NaN takes in absent values."""

_DEPTH = 8


def _leaf_boxes(tree: _core.Tree) -> Iterator[tuple[int, Box]]:
    features, thresholds, lefts = tree.feature.tolist(), tree.threshold.tolist(), tree.left.tolist()
    boxes: dict[int, Box] = {0: {}}
    for node, (feature, threshold, left) in enumerate(zip(features, thresholds, lefts, strict=True)):
        box = boxes.pop(node)
        if feature < 0:
            yield node, box
            continue
        low, high = box.get(feature, (math.nan, math.inf))
        boxes[left], boxes[left + 1] = box | {feature: (low, threshold)}, box | {feature: (threshold, high)}


def _condition(name: str, low: float, high: float) -> str:
    if high == -math.inf:
        return f"{name} absent"
    if high == math.inf:
        return f"{name} present" if low == -math.inf else f"{name} ≥ {low:.4g}"
    return f"{low:.4g} ≤ {name} < {high:.4g}" if math.isfinite(low) else f"{name} < {high:.4g}"


def unreachable_regions(samples: Samples, n_jobs: int | None) -> list[UnreachableRegion]:
    """Single features' empty or negative ranges, and one deep tree's leaves without original events. Largest first."""
    regions, outside = find_unreachable(samples)
    pool = _core.ThreadPool(thread_count(n_jobs))
    settings = _core.TreeSettings()
    settings.criterion, settings.max_depth, settings.split_sample = _core.Criterion.cross_entropy, _DEPTH, 0
    settings.min_leaf_events = least = least_gap_events(samples)
    originals, targets = len(samples.original), len(samples.target)
    is_original = np.repeat(np.array([1, 0], np.float32), [originals, targets])
    target_counts = np.append(np.zeros(originals), ~outside * (originals / targets)).astype(np.float32)
    grower = _core.Grower(binned(samples, _core.Binning.most_bins, pool), settings, pool)
    grown = grower.grow(target_counts, is_original)

    leaves, is_empty = grower.leaves[originals:], grown.second == 0
    for node, box in _leaf_boxes(grown.tree):
        if not is_empty[node]:
            continue
        weights = samples.target_weight[(leaves == node) & ~outside]
        if len(weights) >= least and stands_out(weights):
            where = " and ".join(_condition(samples.names[feature], *box[feature]) for feature in sorted(box))
            regions.append(UnreachableRegion(where, float(weights.sum() / samples.target_weight.sum())))
    return sorted(regions + find_negative(samples), key=lambda region: -abs(region.share))
