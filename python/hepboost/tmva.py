"""The part of hepboost that runs inside ROOT.

`load()` brings it into PyROOT. For macros and CMake projects, run `eval "$(python -m hepboost.tmva)"` in the shell.
"""

import functools
import importlib.util
import json
import shlex
import sys
from pathlib import Path

__all__ = ["load"]

_PREFIX = Path(__file__).parent
_HOW_TO_GET_IT = (
    "Activate a ROOT that has TMVA, such as conda-forge's root_base (the ROOT on PyPI has none). "
    "Then, in the hepboost checkout, run: pip install --force-reinstall --no-deps ."
)


def _library() -> Path:
    for path in (_PREFIX / "lib").glob("libhepboost_tmva.*"):
        return path
    raise ImportError(f"This hepboost was built without ROOT, so it has no TMVA part. {_HOW_TO_GET_IT}")


@functools.cache
def load() -> None:
    """Register the method "SABDT" with TMVA, and make `ROOT.hepboost.DataLoader` available."""
    if importlib.util.find_spec("ROOT") is None:
        raise ModuleNotFoundError(
            f"The TMVA part of hepboost needs ROOT, which is not installed. {_HOW_TO_GET_IT}", name="ROOT"
        )
    library = _library()
    import ROOT

    # The headers load the library by name, and the interpreter has a search path of its own.
    ROOT.gInterpreter.Declare(f"#pragma cling add_library_path({json.dumps(str(library.parent), ensure_ascii=False)})")
    ROOT.gInterpreter.AddIncludePath(str(_PREFIX / "include"))
    if ROOT.gSystem.Load(str(library)) < 0 or not ROOT.gInterpreter.Declare("#include <hepboost/tmva.hpp>"):
        raise ImportError(f"ROOT {ROOT.__version__} cannot load {library}; was it built for another? {_HOW_TO_GET_IT}")

    construct = ROOT.hepboost.DataLoader.__init__

    def construct_unowned(self: object, *arguments: object, **named: object) -> None:
        # A Factory keeps pointers into its loader, and CrossValidation deletes it, so Python must not.
        construct(self, *arguments, **named)
        ROOT.SetOwnership(self, False)

    ROOT.hepboost.DataLoader.__init__ = construct_unowned


def _shell_commands() -> str:
    folders = {
        "ROOT_INCLUDE_PATH": _PREFIX / "include",
        "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH": _library().parent,
        "CMAKE_PREFIX_PATH": _PREFIX,
    }
    return "\n".join(f'export {name}={shlex.quote(str(path))}"${{{name}:+:${name}}}"' for name, path in folders.items())


if __name__ == "__main__":
    try:
        print(_shell_commands())
    except ImportError as error:
        sys.exit(str(error))
