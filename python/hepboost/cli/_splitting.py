"""Which events a model trains on, and the scores of those that it has and has not seen."""

from collections.abc import Callable, Iterable, Sequence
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


@dataclass(frozen=True)
class Part:
    """The events whose keys hash to some of `total` shares, scaled up to the yields of the whole.

    Varied copies have their event's key, and so follow it.
    """

    shares: Sequence[int]
    total: int
    seed: int

    @classmethod
    def held_out(cls, test_fraction: float) -> Part:
        return cls(range(round(test_fraction * _SHARES)), _SHARES, _SPLIT_SEED)

    @property
    def rest(self) -> Part:
        return replace(self, shares=[share for share in range(self.total) if share not in self.shares])

    def __call__(self, piece: Piece) -> Piece:
        return piece.map(self._of)

    def _of(self, rows: Rows) -> Rows:
        rows = rows.take(np.isin(_core.fold_of(rows.keys, self.total, self.seed), self.shares))
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        return replace(rows, weights=weights * (self.total / len(self.shares)))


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
    members = model.members if hasattr(estimator, "seed_") else []
    scored, by_first_member = [], []
    for piece in pieces:
        scored.append(_scored(piece, model, spectators))
        if members:
            by_first_member.append(_scored(replace(piece, varied={}), members[0], ()))

    def gathered(
        every: list[Piece], part: Callable[[Piece], Piece] = lambda piece: piece, *, bare: bool = False
    ) -> LabelledEvents:
        """`bare` leaves out the variations and the spectators."""
        every = [replace(piece, varied={}) for piece in every] if bare else every
        survey = Survey(plan.with_variations([]) if bare else plan, features=[SCORE, *(() if bare else spectators)])
        for piece in every:
            survey.add(piece, part)
        return gather(survey, map(part, every))

    if members:
        first = Part([0], len(members), estimator.seed_)
        seen, unseen = (gathered(by_first_member, part, bare=True) for part in (first.rest, first))
        return Scored(gathered(scored), (seen, unseen))
    if not test_fraction:
        return Scored(gathered(scored), None)
    held_out = Part.held_out(test_fraction)
    test = gathered(scored, held_out)
    return Scored(test, (gathered(scored, held_out.rest, bare=True), test))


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
