"""A progress bar that appears only once a job has proved long."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

DELAY_SECONDS = 1.0
_inside_bar = ContextVar("inside_bar", default=False)


def _is_watched() -> bool:
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    return (in_terminal or "ipykernel" in sys.modules) and threading.current_thread() is threading.main_thread()


@contextmanager
def progress_bar(description: str, verbose: bool | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the job that is done.

    With `verbose=None` the bar appears after a second, in a terminal or a notebook, unless the job is part of
    another that has a bar. True always shows it, and False never.
    """
    shown = _is_watched() and not _inside_bar.get() if verbose is None else verbose
    due = time.monotonic() + (0 if verbose else DELAY_SECONDS)
    bar: Any = None

    def report(share_done: float) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(min(share_done, 1) - bar.n)
        elif shown and time.monotonic() >= due:
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            bar = cleanup.enter_context(
                tqdm(desc=description, total=1, initial=share_done, bar_format=layout, miniters=0, leave=bool(verbose))
            )

    with ExitStack() as cleanup, _inside_bar.set(True):
        yield report


def track[T](
    steps: Iterable[T], description: str, verbose: bool | None = None, *, total: int | None = None
) -> Iterator[T]:
    """Iterate with a progress bar. Steps that have no length need `total`."""
    count = len(steps) if isinstance(steps, Sized) else total
    if count is None:
        raise TypeError("steps without a length need a total")
    with progress_bar(description, verbose) as report:
        for done, step in enumerate(steps, start=1):
            yield step
            report(done / count)
