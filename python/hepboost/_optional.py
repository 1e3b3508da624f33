"""Imports of the libraries that are optional extras."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'This needs {error.name}, which is not installed. In the hepboost checkout, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
