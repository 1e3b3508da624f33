"""The histograms that one RDataFrame fills for a significance: score against group of events."""

import re
from typing import Any, NamedTuple

import numpy as np

from hepboost._snapshots import without_filler
from hepboost._validation import check_choice
from hepboost.significance._yields import GROUPS, above_each_cut, group_expression

type Frame = Any

_MEANS_DOWN = re.compile(r"down|dn|low|minus", re.IGNORECASE)


class Columns(NamedTuple):
    scores: list[str]
    weight: str | None
    event_id: str | None
    cuts: np.ndarray


class Histograms:
    """Booked on construction, and read once `handle` has run."""

    def __init__(self, frame: Frame, what: str, columns: Columns, follows_vary: bool = False) -> None:
        import ROOT

        self.what, self._columns = what, columns
        known = [str(column) for column in frame.GetColumnNames()]
        for column in filter(None, (*columns.scores, columns.weight, columns.event_id)):
            check_choice(f"column of {what}", column, known)
            if re.search(r"RVec|vector|array|string", kind := str(frame.GetColumnType(column))):
                raise ValueError(f"column {column!r} of {what} must hold one number per event, but is a {kind}")

        frame = without_filler(frame)
        # Aliases keep users' column names out of the C++. Each stands alone in an expression, because RDataFrame
        # mixes up the columns of one that holds a var0 or var1.
        frame = frame.Define("hepboost_one", "1.0").Alias("hepboost_weight", columns.weight or "hepboost_one")
        frame = frame.Define("hepboost_w", "double(hepboost_weight)")
        if columns.event_id:
            frame = frame.Alias("hepboost_id", columns.event_id)
        frame = frame.Define("hepboost_group", group_expression("hepboost_id" if columns.event_id else "rdfentry_"))
        # VariationsFor takes seconds to compile. Only a local frame can tell beforehand that nothing varies.
        follows_vary = follows_vary and (not hasattr(frame, "GetVariations") or bool(frame.GetVariations().AsString()))
        model = ("", "", len(columns.cuts) - 1, columns.cuts, GROUPS, 0.0, float(GROUPS))
        self._nominal, self._varied, self._counts = {}, {}, {}
        for score in columns.scores:
            # Bad events are counted in the flow rows: ROOT would let a NaN score pass every cut.
            filled = (
                frame.Alias("hepboost_s", score)
                .Define("hepboost_x", "double(hepboost_s)")
                .Define("hepboost_y", "std::isnan(hepboost_x) ? -1. : std::isfinite(hepboost_w) ? hepboost_group : 1e9")
                .Define("hepboost_z", "std::isnan(hepboost_x) || !std::isfinite(hepboost_w) ? 1. : hepboost_w")
            )
            self._nominal[score] = filled.Histo2D(model, "hepboost_x", "hepboost_y", "hepboost_z")
            # Of the same type as the other, because each type of histogram takes seconds to compile.
            self._counts[score] = filled.Histo2D(
                (*model[:4], 1, 0.0, 2.0), "hepboost_x", "hepboost_one", "hepboost_one"
            )
            if follows_vary:
                self._varied[score] = ROOT.RDF.Experimental.VariationsFor(self._nominal[score])
        self.handle = self._counts[columns.scores[0]]

    def counts(self, score: str) -> np.ndarray:
        """The number of events that pass each cut."""
        return above_each_cut(self._array(self._counts[score].GetValue().GetArray(), 3)[1])

    def squares(self, score: str) -> np.ndarray:
        """Squared weights by group and cut."""
        histogram = self._histogram(score, "nominal")
        has_weights = histogram.GetSumw2N() > 0  # ROOT keeps no squares while every weight is 1.
        return above_each_cut(self._array((histogram.GetSumw2() if has_weights else histogram).GetArray())[1:-1])

    def passing(self, score: str, key: str = "nominal") -> np.ndarray:
        """Weights by group and cut."""
        bins = self._array(self._histogram(score, key).GetArray())
        for row, fault in ((0, f"{score!r} is NaN"), (-1, f"{self._columns.weight!r} is NaN or infinite")):
            if count := int(bins[row].sum()):
                raise ValueError(f"column {fault} for {count} of the events of {self.what} ({key})")
        if not bins.any():
            raise ValueError(f"{self.what} ({key}) has no events")
        return above_each_cut(bins[1:-1])

    def sources(self) -> set[str]:
        """The name of each `Vary` that reaches some score."""
        return {source for score in self._varied for source, _ in self._keys(score)}

    def varied(self, score: str, source: str) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The up and down yields of a `Vary`, or None for a direction that it lacks."""
        tags = [tag for name, tag in self._keys(score) if name == source]
        if len(tags) > 2:
            raise ValueError(
                f"variation {source!r} has {len(tags)} tags, but a source has an up and a down at most. "
                "Leave it out with sources=[...], or Vary by its envelope."
            )
        # Tags that do not say which is which, such as 0 and 1, are taken as down and then up.
        tags.sort(key=lambda tag: (not _MEANS_DOWN.search(tag), tag))
        sides: list[np.ndarray | None] = [self.passing(score, f"{source}:{tag}") for tag in tags]
        if len(tags) == 1 and _MEANS_DOWN.search(tags[0]):
            sides.append(None)
        *_, down, up = None, None, *sides
        return up, down

    def _keys(self, score: str) -> list[tuple[str, str]]:
        if not self._varied:
            return []
        self._varied[score]["nominal"]  # A distributed result has no keys before a value is read.
        parts = (str(key).partition(":") for key in self._varied[score].GetKeys())
        return [(source, tag) for source, colon, tag in parts if colon]

    def _histogram(self, score: str, key: str) -> Any:
        return self._varied[score][key] if self._varied else self._nominal[score].GetValue()

    def _array(self, pointer: Any, rows: int = GROUPS + 2) -> np.ndarray:
        return np.frombuffer(pointer, float, rows * (len(self._columns.cuts) + 1)).reshape(rows, -1)
