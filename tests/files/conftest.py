import contextlib
import resource

import numpy as np
import pytest
import uproot

from hepboost import cli
from hepboost.datasets import make_events


@pytest.fixture
def hepboost(tmp_path, capsys):
    """Runs a command in the test's folder, and returns what it printed."""

    def run(*arguments):
        capsys.readouterr()
        cli.run([str(argument) for argument in arguments])
        return capsys.readouterr().out

    with contextlib.chdir(tmp_path):
        yield run


@pytest.fixture
def full_disk():
    """A context in which no file can grow beyond a size."""

    @contextlib.contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@pytest.fixture
def samples(tmp_path):
    """signal.root and background.root, whose events are also returned."""
    events = make_events(4000)
    frame = events.X.assign(weight=events.w, event=events.event_id.astype(np.uint64) + 2**60)
    frames = {"signal": frame[events.y == 1], "background": frame[events.y == 0]}
    for name, part in frames.items():
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("events", {column: values.to_numpy() for column, values in part.items()})
    return frames
