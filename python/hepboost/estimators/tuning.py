"""The report of how `auto` chose a method's strengths."""

from dataclasses import dataclass
from html import escape


@dataclass(frozen=True, repr=False)
class Tuning:
    """The strengths that a fit used, and each candidate that `auto` tried, with its cross-validated "aams".

    `pandas.DataFrame(tuning.candidates)` is a table of them. There are none if nothing had to be chosen.
    """

    chosen: dict[str, float]
    candidates: list[dict[str, float]]

    def _rows(self) -> list[list[str]]:
        rows = [[*self.chosen, "AAMS", ""]]
        for candidate in self.candidates:
            mark = "chosen" if self.chosen.items() <= candidate.items() else ""
            rows.append([*(f"{candidate[name]:.4g}" for name in self.chosen), f"{candidate['aams']:.3f}", mark])
        return rows

    def _summary(self) -> str:
        strengths = ", ".join(f"{name}={value:.4g}" for name, value in self.chosen.items())
        return f"{strengths}, " + (
            f"after {len(self.candidates)} candidates" if self.candidates else "without a search"
        )

    def __repr__(self) -> str:
        rows = self._rows() if self.candidates else []
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.rjust, row, widths, strict=True)).rstrip() for row in rows)
        return "\n".join([self._summary(), *lines])

    def _repr_html_(self) -> str:
        rows = self._rows() if self.candidates else []
        body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
        return f"<table><caption>{escape(self._summary())}</caption>{body}</table>"
