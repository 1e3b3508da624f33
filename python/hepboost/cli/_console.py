"""What the commands say, and the check that they write over none of their inputs."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path


def step(text: str) -> None:
    """Progress as whole lines, which also suit a batch job's log."""
    print(text, file=sys.stderr, flush=True)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse an output that is an input under any name."""
    identities = {_identity(path) for path in inputs} - {None}
    for output in outputs:
        if _identity(output) in identities:
            raise ValueError(f"The output {output} is also an input. Choose another name")
        if output.is_dir():
            raise ValueError(f"The output {output} is a folder")


def _identity(path: str | Path) -> tuple[int, int] | None:
    return ((status := Path(path).stat()).st_dev, status.st_ino) if Path(path).exists() else None


def prepare_folder(output: Path) -> None:
    """Fail before the work, and not after it."""
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise PermissionError(f"Cannot write {output}: its folder is read-only")
