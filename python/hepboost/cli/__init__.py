"""The `hepboost` command. Each subcommand imports what it needs, so that the others start quickly."""

import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from hepboost import __version__

app = App(
    name="hepboost",
    help="Boosted decision trees for particle physics, from files to friend trees.",
    version=__version__,
    default_parameter=Parameter(negative=()),
)

Output = Annotated[Path | None, Parameter(alias="-o")]


@app.command(sort_key=0)
def init(
    file: str,
    background: str | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("analysis.toml"),
    tree: str | None = None,
    reweight: bool = False,
) -> None:
    """Draft the TOML file of an analysis from a file's columns.

    Parameters
    ----------
    file
        The signal, or both classes with a label column: a ROOT, Parquet or CSV file, or a quoted glob.
    background
        The background, if it has files of its own.
    output
        The file to create.
    tree
        The TTree or RNTuple, if there are several.
    reweight
        Draft a reweighting of the first file to the second.
    """
    from hepboost.cli import _drafting

    _drafting.init(file, background, output, tree, reweight)


@app.command(sort_key=1)
def train(analysis: Path = Path("analysis.toml"), /) -> None:
    """Train a classifier, save it, and report on events that it has not seen.

    Parameters
    ----------
    analysis
        The TOML file.
    """
    from hepboost.cli import _classifying

    _classifying.train(analysis)


@app.command(sort_key=2)
def evaluate(
    analysis: Path = Path("analysis.toml"),
    /,
    *,
    model: Path | None = None,
    output: Output = None,
    all_events: bool = False,
) -> None:
    """Report on a saved classifier, without training.

    Parameters
    ----------
    analysis
        The TOML file with the samples and variations.
    model
        A model file or TMVA weight file, in place of the analysis's own.
    output
        The report. By default NAME.evaluation.html, beside the TOML file.
    all_events
        The model has seen none of these events, so use them all and not only the test share.
    """
    from hepboost.cli import _classifying

    _classifying.evaluate(analysis, model, output, all_events)


@app.command(sort_key=3)
def reweight(analysis: Path = Path("analysis.toml"), /) -> None:
    """Fit a reweighter from the original to the target, save it, and report on its closure.

    Parameters
    ----------
    analysis
        The TOML file.
    """
    from hepboost.cli import _reweighting

    _reweighting.reweight(analysis)


@app.command(sort_key=4)
def apply(
    model: Path,
    files: list[str],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("friends"),
    name: str | None = None,
    tree: str | None = None,
    friends: str | None = None,
    event_id: str | None = None,
    keep: list[str] | None = None,
    feature: list[tuple[str, str]] | None = None,
    overwrite: bool = False,
) -> None:
    """Write a model's output for every event, as a friend tree.

    Parameters
    ----------
    model
        A model file or a TMVA weight file.
    files
        ROOT, Parquet or CSV files, or globs.
    output
        A folder, which gets one file for each input, or one .root, .parquet or .csv file for them all.
    name
        The new column. By default "score", "multiplier" or "value".
    tree
        The TTree or RNTuple, if there are several.
    friends
        A quoted glob of ROOT files with further columns, file for file with the inputs.
    event_id
        The ids for a k-fold model. By default those of its training.
    keep
        A column or expression to copy to the output. May be repeated.
    feature
        A feature's name, then the expression to use for it. May be repeated.
    overwrite
        Replace an output even if it has other columns.
    """
    from hepboost.cli._applying import Application

    application = Application(model, name, tree, event_id, keep or [], dict(feature or []))
    application.run(files, friends, output, overwrite)


@app.command(sort_key=5)
def columns(file: str, /, *, tree: str | None = None) -> None:
    """List a file's columns, each as a number, a list or text.

    Parameters
    ----------
    file
        A ROOT, Parquet or CSV file.
    tree
        The TTree or RNTuple, if there are several.
    """
    from hepboost import io

    for name, kind in io.columns(file, tree=tree).items():
        print(f"{kind:6}  {name}")


def run(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input ends it with one message and the status 1."""
    try:
        app(arguments, result_action="return_none")
    except (ValueError, TypeError, OSError, ImportError) as error:
        sys.exit(f"Error: {error}")


def main() -> None:
    """The entry point of the program."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Lets a batch job clear its scratch files.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    run()
