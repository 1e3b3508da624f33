"""Saving, exporting and loading."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hepboost._atomic import atomic_write
from hepboost._core import Model, Output, check_file_size
from hepboost._validation import Matrix, Table, as_event_ids, match_features, thread_count
from hepboost.model._frames import define
from hepboost.model._onnx import onnx_bytes
from hepboost.model._reading import PathLike, read_model
from hepboost.model._state import StateCodec

type Scores = NDArray[np.float64]


def _write(path: PathLike, content: bytes) -> None:
    with atomic_write(path) as scratch:
        scratch.write_bytes(gzip.compress(content, 6, mtime=0) if Path(path).suffix == ".gz" else content)


class SavedModel:
    """Gives an estimator with a fitted `model_` its files.

    `save` keeps the constructor's arguments, and every attribute whose name ends in an underscore. Each file is
    written whole or not at all, and gzipped where its name ends in ".gz".
    """

    model_: Model
    n_features_in_: int

    def _model_to_save(self) -> Model:
        """Override this to refuse where a fitted estimator has no `model_`."""
        if not hasattr(self, "model_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def save(self, path: PathLike) -> None:
        """Write the model file, which `hepboost.load` and the C++ scorer read."""
        model = self._model_to_save()
        state = StateCodec(model).encode(self)
        text = model.to_json(json.dumps(state) if state["type"] == "object" else "")
        check_file_size(len(text))
        _write(path, text)

    def to_tmva(self, path: PathLike) -> None:
        """Write a weight file on which stock `TMVA::Reader` gives `tmva_response`.

        Reader refuses NaN. Give it the lowest float, -3.4028235e38 (`hepboost.model.TMVA_ABSENT`), for an absent value.
        """
        text = self._model_to_save().to_tmva()
        check_file_size(len(text))
        _write(path, text)

    def to_onnx(self, path: PathLike) -> None:
        """Write an ONNX file with the input "features" and the output "prediction"."""
        _write(path, onnx_bytes(self._model_to_save()))

    def define(self, frame: Any, name: str, **options: Any) -> Any:
        """Add this model's prediction to an RDataFrame. The options are those of `hepboost.model.define`."""
        return define(frame, name, self._model_to_save(), **options)

    def tmva_response(self, X: Table, *, event_id: ArrayLike | None = None) -> Scores:
        """The number that `TMVA::Reader` gives. For two classes, that is -999 where an input is NaN."""
        return self._model_output(X, Output.tmva, event_id)

    def _model_output(self, X: Table, output: Output, event_id: ArrayLike | None = None) -> Scores:
        table = self._features(X)
        ids = None if event_id is None else as_event_ids(event_id, len(table))
        return self._model_to_save().score(table, output, thread_count(getattr(self, "n_jobs", None)), ids)

    def _features(self, X: Table) -> Matrix:
        """The model's inputs, in its order."""
        self._model_to_save()  # scikit-learn's check_is_fitted would take longer than scoring a few events.
        return match_features(X, getattr(self, "feature_names_in_", None), self.n_features_in_, type(self).__name__)


class Predictor(SavedModel):
    """A model that came without an estimator, such as that of a TMVA weight file. It scores, and cannot be refitted."""

    def __init__(self, model: Model, n_jobs: int | None = None) -> None:
        self.model_ = model
        self.n_jobs = n_jobs
        self.feature_names_in_ = np.array(model.features, object)
        self.n_features_in_ = len(model.features)
        if model.quantity == "score":
            self.classes_ = np.array(model.classes) if model.classes else np.arange(2)

    def __repr__(self) -> str:
        return f"<Predictor of a {self.model_.quantity} from {self.model_.features}>"

    def decision_function(self, X: Table, *, event_id: ArrayLike | None = None) -> Scores:
        """The sum of the trees, on the scale of log-odds for a classifier."""
        return self._model_output(X, Output.raw, event_id)

    def predict_proba(self, X: Table, *, event_id: ArrayLike | None = None) -> Scores:
        """One column for each of `classes_`. Of two classes, the second is the signal."""
        return self._model_output(X, Output.probabilities, event_id)

    def predict(self, X: Table, *, event_id: ArrayLike | None = None) -> NDArray[Any]:
        """The most probable class, or the regressed value."""
        if self.model_.quantity == "score":
            return self.classes_[self.predict_proba(X, event_id=event_id).argmax(axis=1)]
        return self._model_output(X, Output.prediction, event_id)


def load(path: PathLike) -> Any:
    """Read a model file or a TMVA weight file, plain or gzipped. Loading runs no code from the file.

    A model file gives the fitted estimator that was saved, and a TMVA file gives a `hepboost.model.Predictor`.
    """
    model = read_model(path)
    if not model.estimator:
        return Predictor(model)
    try:
        estimator = StateCodec(model).decode(json.loads(model.estimator))
        if not isinstance(estimator, SavedModel) or getattr(estimator, "model_", None) is not model:
            raise ValueError("it does not belong to the model")
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise ValueError(f"Cannot load {path}: its estimator is damaged or from a newer hepboost: {error}") from None
    return estimator
