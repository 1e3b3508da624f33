"""A Gaussian score whose yields, and so whose true significance, have a closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from hepboost import Variation
from hepboost.significance import aams, evaluate_scores

YIELDS = {"signal": 150.0, "background": 20_000.0}
SEPARATION = 2.0


@dataclass
class Toy:
    """The source moves each score by ±(shift + jitter × a normal number of its own)."""

    shift: float = 0.03
    jitter: float = 0.1

    def true_aams(self, cut):
        signal, background = YIELDS["signal"] * norm.sf(cut - SEPARATION), YIELDS["background"] * norm.sf(cut)
        width = np.hypot(1, self.jitter)
        varied = (YIELDS["background"] * norm.sf(cut, side * self.shift, width) for side in (1, -1))
        return aams(signal, background, sum(abs(each - background) for each in varied) / 2)

    def draw(self, count, seed):
        """Scores, labels, weights, and the scores moved up and down."""
        rng = np.random.default_rng(seed)
        y = np.arange(count) % 2
        scores = rng.normal(SEPARATION * y)
        weights = rng.lognormal(0, 0.5, count)
        weights *= (np.array([YIELDS["background"], YIELDS["signal"]]) / np.bincount(y, weights))[y]
        move = rng.normal(self.shift, self.jitter, count)
        return scores, y, weights, scores + move, scores - move

    def evaluate(self, count, seed):
        scores, y, weights, up, down = self.draw(count, seed)
        return evaluate_scores(scores, y, weights, [Variation("scale", up, down)])
