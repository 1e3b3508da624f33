"""Scoring in RDataFrame, on one machine or on a cluster."""

import json
import os
from collections.abc import Mapping
from typing import Any, Literal

from hepboost import _core
from hepboost._names import unknown_name
from hepboost.model._reading import read_model


def define(
    frame: Any,
    name: str,
    model: Any,
    *,
    columns: Mapping[str, str] | None = None,
    event_id: str | None = None,
    output: Literal["prediction", "raw", "probabilities", "tmva"] = "prediction",
) -> Any:
    """Return the RDataFrame, which may be distributed, with the model's output as the new column `name`.

    Parameters
    ----------
    model
        A fitted estimator, or the path of a model file or a TMVA weight file.
    columns
        For a feature, the column or expression to use in place of its own name.
    event_id
        The column of event ids, which a k-fold model needs.
    output
        "prediction" is the probability of signal, the regressed value or the multiplier, and for a TMVA file its
        response. "raw" is the sum of the trees, "probabilities" one value per class, and "tmva" `tmva_response`.
    """
    from hepboost import tmva

    if output not in _core.Output.__members__:
        raise unknown_name("output", output, list(_core.Output.__members__))
    if isinstance(model, str | os.PathLike):
        model = read_model(model)
    text = (model if isinstance(model, _core.Model) else model._model_to_save()).to_json().decode()

    tmva.load()
    import ROOT

    ROOT.gInterpreter.Declare("#include <hepboost/scorer.hpp>")
    options = ROOT.hepboost.ScoreOptions()
    options.event_id = event_id or ""
    options.output = getattr(ROOT.hepboost.Output, output)
    for feature, source in (columns or {}).items():
        options.columns[feature] = source
    try:
        key = str(ROOT.hepboost.rdf.keep(text))
        # PyROOT would wrap an error of the overloaded Define, so the plan is checked here for local frames too.
        plan = ROOT.hepboost.rdf.plan(key, name, frame.GetColumnNames(), options)
    except ROOT.std.invalid_argument as error:
        raise ValueError(error.what()) from None
    if not type(frame).__module__.startswith("ROOT._distrdf"):
        return ROOT.hepboost.Define(ROOT.RDF.AsRNode(frame), name, ROOT.hepboost.rdf.kept(key), options)

    for copy, column in ((str(pair.first), str(pair.second)) for pair in plan.copies):
        if not (column.isascii() and column.isidentifier()):
            raise ValueError(f"a distributed frame cannot read the column {column!r}: its name is not valid C++")
        frame = frame.Define(copy, column)
    # Workers get the library and the model as declared code, which leaves Distributed.initialize to the user.
    keeping = f"const std::string hepboost_key_{key} = hepboost::rdf::keep({json.dumps(text, ensure_ascii=False)});"
    for code in (str(plan.declaration), keeping):
        ROOT.RDF.Distributed.DistributeCppCode(code)
    return frame.Define(name, str(plan.call))
