"""Which events a model trains on, and the scores of those that it has and has not seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hepboost import _core
from hepboost.io._events import LabelledEvents, Survey, gather
from hepboost.io._pieces import Piece, Rows
from hepboost.io._plan import Plan

SCORE = "the model's score"
_SHARES = 1000
_SPLIT_SEED = 0x7E57  # Keeps the test share independent of the folds inside a training.


def share(pieces: Iterable[Piece], test_fraction: float | None, *, is_test: bool) -> Iterator[Piece]:
    """One side of the split, scaled up to the yields of the whole. Varied copies follow their event."""
    if test_fraction is None:
        yield from pieces
        return
    test_shares = round(test_fraction * _SHARES)
    factor = _SHARES / (test_shares if is_test else _SHARES - test_shares)

    def side(rows: Rows) -> Rows:
        rows = rows.take((_core.fold_of(rows.keys, _SHARES, _SPLIT_SEED) < test_shares) == is_test)
        return replace(rows, weights=factor * (np.ones(len(rows)) if rows.weights is None else rows.weights))

    yield from (piece.map(side) for piece in pieces)


@dataclass(frozen=True)
class Scored:
    """Events whose X holds SCORE and the variables to be flat in."""

    test: LabelledEvents
    seen_and_unseen: tuple[LabelledEvents, LabelledEvents] | None
    """The training and test events of one model, where they are known."""


def score_events(
    estimator: Any, plan: Plan, pieces: Iterable[Piece], test_fraction: float | None, spectators: Sequence[str]
) -> Scored:
    """Only the scores are kept, so that the features of a large sample are never in memory at once."""
    model = estimator.model_
    members = model.members
    scored, seen, unseen = [], [], []
    for piece in pieces:
        scored.append(_scored(piece, model, spectators))
        if members and piece.nominal is not None:
            first = _scored(replace(piece, varied={}), members[0], ()).nominal
            assert first is not None
            is_unseen = _core.fold_of(first.keys, len(members), estimator.seed_) == 0
            seen.append(Piece(piece.member, first.take(~is_unseen)))
            unseen.append(Piece(piece.member, first.take(is_unseen)))

    def gathered(parts: Iterable[Piece], *, whole: bool = False) -> LabelledEvents:
        kept = list(parts)
        survey = Survey(plan if whole else plan.with_variations([]), kept, [SCORE, *(spectators if whole else ())])
        return gather(survey, kept)

    test = gathered(share(scored, test_fraction, is_test=True), whole=True)
    if members:
        del scored
        return Scored(test, (gathered(seen), gathered(unseen)))
    if test_fraction:
        nominal = (replace(piece, varied={}) for piece in scored)
        return Scored(test, (gathered(share(nominal, test_fraction, is_test=False)), test))
    return Scored(test, None)


def _scored(piece: Piece, model: _core.Model, spectators: Sequence[str]) -> Piece:
    names = model.features
    known: dict[tuple[int, ...], Any] = {}  # A variation of the weights alone shares the nominal features.

    def score(rows: Rows) -> Rows:
        key = tuple(id(rows.features[name]) for name in names)
        if key not in known:
            ids = rows.keys if model.needs_event_id else None
            known[key] = model.score(rows.matrix(names), event_ids=ids).astype(np.float32)
        return replace(rows, features={SCORE: known[key]} | {name: rows.features[name] for name in spectators})

    return piece.map(score)
