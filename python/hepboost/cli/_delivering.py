"""Writing a model and its report, so that the two on disk belong together."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hepboost._atomic import atomic_write
from hepboost.cli._analysis import Analysis
from hepboost.cli._console import step

if TYPE_CHECKING:
    from hepboost.cli._report import Report


def deliver(
    estimator: Any, analysis: Analysis, make_report: Callable[[], Report], test_fraction: float | None = None
) -> None:
    """The model is saved first, lest a failed report cost the training, but replaces nothing until that is written."""
    # The file also says which events the model has seen, for `apply` and `evaluate`.
    estimator.event_id_column_ = analysis.event_id
    estimator.test_fraction_ = test_fraction
    replaces = analysis.model.exists() or analysis.report.exists()
    first = analysis.model.with_name(f"pending.{analysis.model.name}") if replaces else analysis.model
    estimator.save(first)
    step(f"Wrote {first}")

    report = make_report()
    with contextlib.ExitStack() as outputs:
        if replaces:  # A copy takes its space before the report is replaced, and follows a link to another disk.
            outputs.enter_context(atomic_write(analysis.model)).write_bytes(first.read_bytes())
        report.write(analysis.report)
    if replaces:
        first.unlink(missing_ok=True)
        step(f"Moved it to {analysis.model}")
    report.announce(analysis.report)
