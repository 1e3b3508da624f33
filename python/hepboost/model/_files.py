"""Saving, exporting and loading."""

import json
import os
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from hepboost._atomic import atomic_write
from hepboost._core import Model
from hepboost.model._state import StateCodec

type PathLike = str | os.PathLike[str]


class SavedModel:
    """Gives an estimator with a fitted `model_` its files.

    `save` keeps the constructor's arguments, and every attribute whose name ends in an underscore.
    """

    model_: Model

    def _model_to_save(self) -> Model:
        """Override this to refuse where a fitted estimator has no `model_`."""
        check_is_fitted(self, "model_")
        return self.model_

    def save(self, path: PathLike) -> None:
        """Write the model file, which `hepboost.load` and the C++ scorer read."""
        model = self._model_to_save()
        with atomic_write(path) as scratch:
            scratch.write_bytes(model.to_json(json.dumps(StateCodec(model).encode(self))))


def load(path: PathLike) -> Any:
    """Read a model file."""
    model = Model.from_json(Path(path).read_bytes())
    return StateCodec(model).decode(json.loads(model.estimator))
