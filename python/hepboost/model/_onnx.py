"""A model as an ONNX graph."""

import json
import math
from typing import Any

import numpy as np

from hepboost._core import Model, version
from hepboost._optional import require

# Older than the newest, so that the runtimes in experiments' software stacks read the file.
_IR_VERSION = 8
_OPSETS = {"": 17, "ai.onnx.ml": 3}
_ONE_LEAF = {"feature": [-1], "left": [0], "value": [0.0]}

type _Json = dict[str, Any]


class _Graph:
    """Each call adds an operator and returns the name of its result. Numbers become constants."""

    def __init__(self) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        name = name or f"{operator}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        return self("Constant", value=self.onnx.numpy_helper.from_array(array))


def _tree_attributes(forests: list[_Json]) -> dict[str, Any]:
    """Those of a TreeEnsembleRegressor with one target per forest. NaN fails each cut, and so goes left."""
    trees = [(target, tree) for target, forest in enumerate(forests) for tree in forest["trees"] or [_ONE_LEAF]]
    sizes = [len(tree["feature"]) for _, tree in trees]
    feature, left, value = (
        np.array([number for _, tree in trees for number in tree[key]], dtype)
        for key, dtype in (("feature", np.int64), ("left", np.int64), ("value", np.float64))
    )
    tree_id = np.repeat(np.arange(len(trees)), sizes)
    node_id = np.concatenate([np.arange(size) for size in sizes])
    leaf = feature < 0
    arrays = {
        "nodes_treeids": tree_id,
        "nodes_nodeids": node_id,
        "nodes_modes": np.where(leaf, "LEAF", "BRANCH_GTE"),
        "nodes_featureids": np.where(leaf, 0, feature),
        "nodes_values": np.where(leaf, 0, value),
        "nodes_missing_value_tracks_true": np.zeros_like(left),
        "nodes_falsenodeids": left,
        "nodes_truenodeids": np.where(leaf, 0, left + 1),
        "target_treeids": tree_id[leaf],
        "target_nodeids": node_id[leaf],
        "target_ids": np.repeat([target for target, _ in trees], sizes)[leaf],
        "target_weights": value[leaf],
        "base_values": np.array([forest["bias"] for forest in forests], np.float64),
    }
    return {name: array.tolist() for name, array in arrays.items()} | {"n_targets": len(forests)}


def _link(graph: _Graph, model: _Json, score: str) -> str:
    score = graph("Min", graph("Max", score, model.get("lowest", -math.inf)), model.get("highest", math.inf))
    if model["link"] != "logistic":
        return graph("Exp", score) if model["link"] == "exponential" else score
    if not model.get("from_tmva"):
        return graph("Sigmoid", score)
    if "votes" not in model:
        return graph("Tanh", graph("Div", score, 2))
    vote = graph("Div", score, sum(model["tree_weights"]))
    return vote if model["votes"] == "yes_no" else graph("Div", graph("Add", vote, 1), 2)


def _predict(graph: _Graph, model: _Json) -> str:
    forests = model.get("forests") or [model["forest"]]
    sums = graph("TreeEnsembleRegressor", "features", domain="ai.onnx.ml", **_tree_attributes(forests))
    if model["kind"] == "multiclass":
        return graph("Softmax", sums, axis=1)
    if model["kind"] == "tree_sum":
        return _link(graph, model, graph("Squeeze", sums, np.array([1], np.int64)))
    if model["width"] > 0:
        votes = graph("Sigmoid", graph("Div", sums, model["width"]))
    else:
        votes = graph("Cast", graph("Greater", sums, 0), to=graph.onnx.TensorProto.FLOAT)
    return graph("ReduceMean", votes, axes=[1], keepdims=0)


def onnx_bytes(model: Model) -> bytes:
    """The graph from "features", a float matrix, to "prediction"."""
    if model.needs_event_id:
        raise ValueError("an ONNX file holds one model, so export each fold's model on its own")
    description = json.loads(model.to_json())["model"]
    if "transforms" in description or description["kind"] == "median":
        raise ValueError("TMVA's variable transforms, Fisher cuts and AdaBoostR2 cannot be exported to ONNX")
    graph = _Graph()
    graph("Identity", _predict(graph, description), name="prediction")

    helper, real = graph.onnx.helper, graph.onnx.TensorProto.FLOAT
    features = helper.make_tensor_value_info("features", real, ["events", len(model.features)])
    shape = ["events", len(model.classes)] if model.classes else ["events"]
    prediction = helper.make_tensor_value_info("prediction", real, shape)
    file = helper.make_model(
        helper.make_graph(graph.nodes, "hepboost", [features], [prediction]),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        producer_name="hepboost",
        producer_version=version,
    )
    helper.set_model_props(file, {"features": json.dumps(model.features)})
    return file.SerializeToString()
