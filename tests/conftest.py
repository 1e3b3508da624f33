import importlib.util
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")
os.environ.setdefault("MPLBACKEND", "agg")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Its thread also hangs the exit of each worker that TMVA forks.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C, which some tests send.


def pytest_addoption(parser):
    parser.addoption("--require-root", action="store_true", help="fail where a test of the ROOT part is skipped")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and importlib.util.find_spec("ROOT") is None:
        pytest.skip("ROOT is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A skipped test fails where what it needs was promised."""
    report = yield
    needs_root = item.get_closest_marker("root") and item.config.getoption("--require-root")
    needs_data = "data_dir" in item.fixturenames and "HEPBOOST_DATA" in os.environ
    if report.skipped and (needs_root or needs_data):
        report.outcome, report.longrepr = "failed", f"must not be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data_dir():
    if "HEPBOOST_DATA" not in os.environ:
        pytest.skip("HEPBOOST_DATA does not name the folder of real samples")
    return Path(os.environ["HEPBOOST_DATA"])
