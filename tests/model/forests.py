"""Random models, and a naive scorer as their oracle."""

import numpy as np

from hepboost._core import Forest, Link, Model, Tree, Votes

SPECIAL = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, np.finfo(np.float32).max, 1e-40], np.float32)


def names(count):
    return [f"x{k}" for k in range(count)]


def random_cuts(rng, count=40):
    return np.concatenate([rng.normal(size=count), SPECIAL[1:]]).astype(np.float32)


def random_tree(rng, features, depth, cuts, full=0.85, leaf=None):
    feature, left, depths = [], [], [0]
    for level in depths:
        splits = level < depth and (rng.random() < full or level == 0)
        feature.append(rng.integers(features) if splits else -1)
        left.append(len(depths) if splits else 0)
        depths += [level + 1] * (2 * splits)
    values = leaf(len(left)) if leaf else rng.normal(0, 0.2, len(left))
    thresholds = rng.choice(cuts, len(left))
    return Tree(np.array(feature, np.int32), thresholds, np.array(left, np.int32), values.astype(np.float32))


def random_forest(rng, features, trees, depth, cuts, full=0.85):
    return Forest([random_tree(rng, features, depth, cuts, full) for _ in range(trees)], rng.normal(0, 0.5))


def random_events(rng, count, features, cuts):
    """Many values lie on a threshold, or next to one."""
    with np.errstate(over="ignore"):
        pool = np.concatenate([cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf), SPECIAL])
    shape = (count, features)
    return np.where(rng.random(shape) < 0.5, rng.choice(pool, shape), rng.normal(size=shape)).astype(np.float32)


def naive_sum(forest, X):
    X = np.asarray(X, np.float32)
    total = np.full(len(X), forest.bias)
    for tree in forest.trees:
        feature, threshold, left = tree.feature, tree.threshold, tree.left
        node = np.zeros(len(X), int)
        while (inner := np.flatnonzero(feature[node] >= 0)).size:
            at = node[inner]
            node[inner] = left[at] + (X[inner, feature[at]] >= threshold[at])
        total += tree.value[node]
    return total


def random_model(kind, rng, features, cuts):
    def forest():
        return random_forest(rng, len(features), 20, 4, cuts)

    if kind in ("yes_no", "purity"):
        weights = rng.uniform(0.05, 1, 20)

        def leaves(weight):
            return lambda n: weight * (rng.choice([-1, 1], n) if kind == "yes_no" else rng.uniform(-1, 1, n))

        trees = [random_tree(rng, len(features), 4, cuts, leaf=leaves(weight)) for weight in weights]
        return Model.from_forest(features, Forest(trees), Link.logistic, votes=Votes[kind], tree_weights=weights)
    if kind in ("committee", "steps"):
        return Model.from_committee(features, [forest() for _ in range(5)], 0.3 * (kind == "committee"))
    if kind == "folds":
        return Model.from_folds([Model.from_forest(features, forest(), Link.logistic) for _ in range(3)], 7)
    return Model.from_forest(features, forest(), Link[kind], highest=0.5 if kind == "exponential" else np.inf)


TMVA_KINDS = ["logistic", "identity", "yes_no", "purity"]
KINDS = [*TMVA_KINDS, "exponential", "committee", "steps", "folds"]
