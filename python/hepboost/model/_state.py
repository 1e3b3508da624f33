"""An estimator's class, settings and fitted attributes as JSON values.

A value that JSON lacks becomes an object with a "type". Restoring one builds only arrays, tables and the public
classes of `_MODULES`, so a file cannot run code.
"""

import dataclasses
import importlib
import json
import math
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from hepboost._core import Model
from hepboost._tables import is_pandas_frame

_MODULES = ("hepboost", "hepboost.reweight", "hepboost.uniform")


@dataclasses.dataclass(frozen=True)
class NotSaved:
    """Stands for a setting that a model file cannot hold, such as a function. Set it again before refitting."""

    description: str


def _is_estimator(cls: type) -> bool:
    return hasattr(cls, "get_params")


def _is_record(cls: type) -> bool:
    return dataclasses.is_dataclass(cls) or (issubclass(cls, tuple) and hasattr(cls, "_fields"))


def _public_class(name: str, modules: Iterable[ModuleType]) -> type | None:
    for module in modules:
        if name in module.__all__:
            found = getattr(module, name)
            return found if isinstance(found, type) and (_is_estimator(found) or _is_record(found)) else None
    return None


def _nearest_public_class(value: object) -> type | None:
    """A user's subclass is saved as the class of ours that it extends."""
    ours = (cls for cls in type(value).__mro__ if cls.__module__.startswith("hepboost."))
    imported = [sys.modules[name] for name in _MODULES if name in sys.modules]
    return next((cls for cls in ours if _public_class(cls.__name__, imported) is cls), None)


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


class StateCodec:
    """Encodes and decodes the state of the estimator of `model`, which is referred to and not stored again."""

    def __init__(self, model: Model) -> None:
        self._models = [model, *model.members]

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return self.encode(value.item())
            case float() if not math.isfinite(value):
                return {"type": "float", "value": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case bytes():
                return {"type": "bytes", "value": value.hex()}
            case list() | range():
                return [self.encode(item) for item in value]
            case np.ndarray() if value.dtype.kind in "biufUSO":
                dtype = {"U": "str", "S": "bytes"}.get(value.dtype.kind, value.dtype.name)
                return {
                    "type": "array",
                    "dtype": dtype,
                    "shape": value.shape,
                    "items": self.encode(value.ravel().tolist()),
                }
            case Model():
                return self._encode_model(value)
        if cls := _nearest_public_class(value):
            return self._encode_instance(value, cls)
        if isinstance(value, tuple):
            return {"type": "tuple", "items": self.encode(list(value))}
        if isinstance(value, Mapping):
            return {"type": "dict", "keys": self.encode(list(value)), "items": self.encode(list(value.values()))}
        if type(value).__module__.startswith("pandas") and getattr(value, "ndim", 0) == 1:
            return self.encode(value.tolist())
        if is_pandas_frame(value):
            return {
                "type": "table",
                "columns": self.encode(value.to_dict("list")),
                "index": self.encode(list(value.index)),
            }
        name = value.description if isinstance(value, NotSaved) else getattr(value, "__name__", type(value).__name__)
        return {"type": "not_saved", "description": name}

    def _encode_model(self, model: Model) -> dict[str, Any]:
        if model is self._models[0]:
            return {"type": "model"}
        text = model.to_json()
        if text in self._member_of:
            return {"type": "model", "member": self._member_of[text]}
        return {"type": "model", "file": json.loads(text)}

    @cached_property
    def _member_of(self) -> dict[bytes, int]:
        return {member.to_json(): index for index, member in enumerate(self._models[1:])}

    def _encode_instance(self, value: Any, cls: Any) -> dict[str, Any]:
        if _is_estimator(cls):
            names = cls._get_param_names()
            fitted = {name: self.encode(item) for name, item in vars(value).items() if _is_fitted_name(name)}
        else:
            names = cls._fields if issubclass(cls, tuple) else [f.name for f in dataclasses.fields(cls) if f.init]
            fitted = {}
        settings = {name: self.encode(getattr(value, name)) for name in names}
        return {"type": "object", "class": cls.__name__, "settings": settings, "fitted": fitted}

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case None | bool() | int() | float() | str():
                return value
            case {"type": "float", "value": str(text)}:
                return float(text)
            case {"type": "bytes", "value": str(text)}:
                return bytes.fromhex(text)
            case {"type": "array", "dtype": str(dtype), "shape": list(shape), "items": list(items)} if (
                dtype in ("str", "bytes", "object", "bool") or dtype.startswith(("int", "uint", "float"))
            ) and dtype.isalnum():
                return np.array(self.decode(items), dtype=dtype).reshape(shape)
            case {"type": "tuple", "items": list(items)}:
                return tuple(self.decode(items))
            case {"type": "dict", "keys": list(keys), "items": list(items)}:
                return dict(zip(self.decode(keys), self.decode(items), strict=True))
            case {"type": "table", "columns": columns, "index": list(index)}:
                import pandas as pd

                return pd.DataFrame(self.decode(columns), index=self.decode(index))
            case {"type": "not_saved", "description": str(description)}:
                return NotSaved(description)
            case {"type": "model", "file": file}:
                return Model.from_json(json.dumps(file).encode())
            case {"type": "model"}:
                return self._models[value.get("member", -1) + 1]
            case {"type": "object", "class": str(name), "settings": dict(settings), "fitted": dict(fitted)}:
                return self._decode_instance(name, settings, fitted)
        raise ValueError(f"cannot interpret {str(value)[:80]}")

    def _decode_instance(self, name: str, settings: dict[str, Any], fitted: dict[str, Any]) -> Any:
        cls = _public_class(name, map(importlib.import_module, _MODULES))
        if cls is None:
            raise ValueError(f"{name!r} is not a class of this version of hepboost")
        instance = cls(**{key: self.decode(item) for key, item in settings.items()})
        for key, item in fitted.items():
            if not _is_fitted_name(key):
                raise ValueError(f"{key!r} is not the name of a fitted attribute")
            vars(instance)[key] = self.decode(item)
        return instance
