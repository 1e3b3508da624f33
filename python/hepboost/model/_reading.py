"""From a file's bytes to the engine's model."""

import gzip
import os
import zlib
from pathlib import Path
from xml.parsers import expat

from hepboost import _core

type PathLike = str | os.PathLike[str]


def read_model(path: PathLike) -> _core.Model:
    """The bare model of a model file or a TMVA weight file, plain or gzipped. Unlike `load`, it needs only NumPy."""
    try:
        text = _read_bytes(Path(path).expanduser())
        return _parse_tmva(text) if _core.is_tmva_file(text) else _core.Model.from_json(text)
    except (gzip.BadGzipFile, zlib.error, EOFError, expat.ExpatError, LookupError) as error:
        raise ValueError(f"Cannot load {path}: the file is damaged or cut short: {error}") from None
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from None


def _read_bytes(path: Path) -> bytes:
    """Reads one byte past the limit at most."""
    with path.open("rb") as file:
        if file.peek(2).startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=file).read(_core.most_file_bytes + 1)
        return file.read(_core.most_file_bytes + 1)


def _parse_tmva(text: bytes) -> _core.Model:
    reader = _core.TmvaReader()
    parser = expat.ParserCreate()
    parser.ordered_attributes = parser.buffer_text = True
    parser.StartElementHandler = reader.start
    parser.CharacterDataHandler = reader.text
    parser.EndElementHandler = reader.end
    parser.Parse(text, True)
    return reader.model()
