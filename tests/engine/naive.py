"""The methods of docs/methods.md, written for clarity on small samples of integer features."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


def integer_events(n, seed, features=4, negative_share=0.0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    X = np.clip(np.rint(rng.normal(4 + y[:, None] * np.linspace(1.5, 0.4, features), 2)), 0, 9)
    w = rng.lognormal(0, 0.7, n) * np.where(rng.random(n) < negative_share, -0.5, 1)
    return X, y, w


def nudged(X, columns, step, seed, share=0.3):
    moved = X.copy()
    moved[:, columns] += step * (np.random.default_rng(seed).random((len(X), len(columns))) < share)
    return np.clip(moved, 0, 9)


def balanced(w, y):
    """Factors by class that give equal totals and a mean size of 1."""
    factors = np.array([1 / w[y == 0].sum(), 1 / w[y == 1].sum()])
    return factors / np.abs(w * factors[y]).mean()


def grow(tables, gain, depth):
    """For each table, a matrix of leaves by events. `gain(node, left)` takes a mask per table."""

    def leaves_below(node, depth):
        cuts = [(feature, cut) for feature in range(tables[0].shape[1]) for cut in np.arange(0.5, 9)] if depth else []
        lefts = [[inside & (X[:, f] < cut) for inside, X in zip(node, tables, strict=True)] for f, cut in cuts]
        gains = [gain(node, left) for left in lefts]
        if max(gains, default=0) <= 1e-12:
            return [node]
        left = lefts[np.argmax(gains)]
        right = [inside & ~on_left for inside, on_left in zip(node, left, strict=True)]
        return leaves_below(left, depth - 1) + leaves_below(right, depth - 1)

    leaves = leaves_below([np.ones(len(X), bool) for X in tables], depth)
    return [np.array(masks, float) for masks in zip(*leaves, strict=True)]


def newton_tree(X, first, second, depth, l2, least_events):
    def gain(node, left):
        sides = left[0], node[0] & ~left[0]
        scores = [first[mask].sum() ** 2 / (second[mask].sum() + l2) for mask in (*sides, node[0])]
        return scores[0] + scores[1] - scores[2] if min(map(np.sum, sides)) >= least_events else 0

    [leaves] = grow([X], gain, depth)
    return (leaves @ first / (leaves @ second + l2)) @ leaves


@dataclass
class Events:
    X: np.ndarray
    y: np.ndarray
    w: np.ndarray
    sides: int = 1

    def purity(self, mask):
        total = self.w[mask].sum()
        return np.clip(self.w[mask & (self.y == 1)].sum() / total, 0, 1) if total > 0 else 0.5


def sabdt(nominal, varied, trees, depth, lambda_cut, lambda_boost, least_share, real=False, beta=0.5):
    """The nominal events' log-odds."""
    factors = balanced(nominal.w, nominal.y)
    samples = [Events(s.X, s.y, s.w * factors[s.y], s.sides) for s in (nominal, *varied)]
    own = samples[0]

    def gain(node, left):
        right = [inside & ~on_left for inside, on_left in zip(node, left, strict=True)]
        for mask in (left[0], right[0]):
            is_small = mask.mean() < least_share or own.w[mask].sum() < least_share * own.w.sum()
            if is_small or min(own.w[mask & (own.y == label)].sum() for label in (0, 1)) < 0:
                return 0
        weight, gini = (lambda m: own.w[m].sum()), (lambda m: own.purity(m) * (1 - own.purity(m)))
        plain = gini(node[0]) - sum(weight(m) * gini(m) for m in (left[0], right[0])) / weight(node[0])
        squares = sum(
            sample.sides * (sample.purity(side[k]) - own.purity(side[0])) ** 2
            for side in (left, right)
            for k, sample in enumerate(samples)
        )
        return plain - lambda_cut / 8 * np.sqrt(squares)

    scores = np.zeros(len(own.y))
    for _ in range(trees):
        leaves = grow([sample.X for sample in samples], gain, depth)
        purities = np.array([own.purity(mask == 1) for mask in leaves[0]])
        votes = 2 * purities - 1 if real else np.where(purities > 0.5, 1, -1)
        agreements = [(2 * s.y - 1) * (votes @ masks) for s, masks in zip(samples, leaves, strict=True)]
        errors = [np.average((1 - a) / 2, weights=s.w) for s, a in zip(samples, agreements, strict=True)]
        squares = sum(s.sides * (error - errors[0]) ** 2 for s, error in zip(samples, errors, strict=True))
        alpha = beta * np.log((1 - errors[0]) / errors[0]) * np.exp(-lambda_boost / 2 * squares)
        for sample, agreement in zip(samples, agreements, strict=True):
            sample.w = sample.w * np.exp(np.sign(sample.w) * alpha * (-agreement if real else agreement < 0))
        scores += (2 if real else 1) * alpha * (votes @ leaves[0])
    return scores


EFFICIENCIES = np.array([0.003, 0.006, 0.012, 0.024, 0.045, 0.08, 0.15, 0.3])
WIDTH = 0.4


def stable_bdt(X, y, w, varied, trees, depth, mu, nu, rate, l2, least_events):
    """The nominal events' log-odds. `varied` holds the features and weights of each direction, row for row."""
    factors = balanced(w, y)
    u, n = w * factors[y], len(y)
    tables = [X, *(X_varied for X_varied, _ in varied)]
    background = [weights * factors[0] * (y == 0) for weights in (w, *(w_varied for _, w_varied in varied))]
    F = [np.zeros(n) for _ in tables]
    for _ in range(trees):
        p = [expit(scores) for scores in F]
        pulls = [u * (y - p[0]), *(np.zeros(n) for _ in varied)]
        curvature = u * p[0] * (1 - p[0])

        cells, edges = np.histogram(-F[0], 512, (-16, 16), weights=background[0])
        cuts = -np.interp(EFFICIENCIES, np.append(0, np.cumsum(cells)) / cells.sum(), edges)
        passing = [expit((scores - cuts[:, None]) / WIDTH) for scores in F]
        yields = [passes @ b for passes, b in zip(passing, background, strict=True)]
        slopes = [
            b * s * (1 - s) / WIDTH / total[:, None] for b, s, total in zip(background, passing, yields, strict=True)
        ]
        springs = {v: nu * background[0] * (p[0] + p[v]) / 2 for v in range(1, len(tables))}
        for v, stiffness in springs.items():
            r = np.log(yields[v] / yields[0])
            pulls[v] -= mu * n * r @ slopes[v] + stiffness * (F[v] - F[0])
            pulls[0] += mu * n * r @ slopes[0] + stiffness * (F[v] - F[0])

        def equations(leaves, pulls=pulls, curvature=curvature, springs=springs):
            matrix = np.diag(leaves[0] @ curvature + l2)
            for v, stiffness in springs.items():
                matrix += (leaves[v] - leaves[0]) * stiffness @ (leaves[v] - leaves[0]).T
            return matrix, sum(masks @ pull for masks, pull in zip(leaves, pulls, strict=True))

        def gain(node, left, equations=equations):
            if min(left[0].sum(), (node[0] & ~left[0]).sum()) < least_events:
                return 0
            children = [
                np.array([on_left, inside & ~on_left], float) for inside, on_left in zip(node, left, strict=True)
            ]
            split, whole = (equations(leaves) for leaves in (children, [np.array([inside], float) for inside in node]))
            return split[1] @ np.linalg.solve(*split) - whole[1] @ np.linalg.solve(*whole)

        leaves = grow(tables, gain, depth)
        matrix, pull = equations(leaves)
        for v in springs:
            derivatives = leaves[v] @ slopes[v].T - leaves[0] @ slopes[0].T
            matrix += mu * n * derivatives @ derivatives.T
        values = rate * np.linalg.solve(matrix, pull)
        F = [scores + values @ masks for scores, masks in zip(F, leaves, strict=True)]
    return F[0]
