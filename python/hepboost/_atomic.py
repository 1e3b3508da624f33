"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty scratch file, which takes the place of `path` if the block succeeds.

    The scratch file is hidden and ends in ".partial", so no glob picks up what a killed run leaves.
    """
    target = Path(path).expanduser().resolve()  # Writes through a symbolic link, as open() does.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"Cannot write {path}: it exists and is not a regular file")
    scratch = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        scratch.touch(exist_ok=False)
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())  # Network file systems report a full disk only here.
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.strerror and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)
