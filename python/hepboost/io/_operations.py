"""What an expression can do to columns. An absent value is NaN, and any comparison with it is false."""

import ast
import math
from collections.abc import Callable
from typing import Any

import awkward as ak
import numpy as np

type Value = Any
"""A constant, a NumPy array with one value per event, or an awkward array with several."""


def is_jagged(value: Value) -> bool:
    return isinstance(value, ak.Array)


def dtype_of(value: Value) -> np.dtype[Any]:
    if not is_jagged(value):
        return np.asarray(value).dtype
    content = value.type
    while not isinstance(content, ak.types.NumpyType):
        if not hasattr(content, "content"):
            raise TypeError("it holds objects, not numbers")
        content = content.content
    return np.dtype(content.primitive)


def is_text(value: Value) -> bool:
    return dtype_of(value).kind in "OUT"


def _cast(value: Value, dtype: type) -> Value:
    if is_text(value):
        raise TypeError("text can only be compared, with == or !=")
    if dtype_of(value) == dtype:
        return value
    return ak.values_astype(value, dtype) if is_jagged(value) else np.asarray(value).astype(dtype)


def _real(value: Value) -> Value:
    return _cast(value, np.float64)


def _wide(value: Value) -> Value:
    """Widen to 64 bits, so that `nJet - 3` does not wrap around and event ids keep every digit."""
    return _cast(value, np.float64 if dtype_of(value).kind == "f" else np.int64)


def _choose(condition: Value, chosen: Value, other: Value) -> Value:
    where = ak.where if any(map(is_jagged, (condition, chosen, other))) else np.where
    return where(condition, chosen, other)


def truth(value: Value) -> Value:
    return value if dtype_of(value) == np.bool else np.greater(np.abs(_real(value)), 0)


def _on(convert: Callable[[Value], Value], function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: function(*map(convert, values))


def _on_bits(function: Callable[..., Value]) -> Callable[..., Value]:
    def apply(*values: Value) -> Value:
        result = function(*(_cast(value, np.int64) for value in values))
        for value in values:
            if dtype_of(value).kind == "f":  # An integer that may be absent.
                result = _choose(np.isnan(value), np.nan, result)
        return result

    return apply


def _on_truth_or_bits(function: Callable[..., Value]) -> Callable[..., Value]:
    def apply(*values: Value) -> Value:
        return (function if all(dtype_of(value) == np.bool for value in values) else _on_bits(function))(*values)

    return apply


def _remainder(dividend: Value, divisor: Value) -> Value:
    if dtype_of(dividend) == np.uint64 and dtype_of(divisor).kind in "iu":
        return np.fmod(dividend, _cast(np.abs(divisor), np.uint64))
    return np.fmod(_wide(dividend), _wide(divisor))


def _comparison(function: Callable[..., Value]) -> Callable[..., Value]:
    return _on(lambda value: value if dtype_of(value).kind in "iu" else _real(value), function)


def _equal(left: Value, right: Value) -> Value:
    if is_text(left) != is_text(right):
        raise TypeError("it compares text with a number")
    return left == right if is_text(left) else _comparison(np.equal)(left, right)


def _unequal(left: Value, right: Value) -> Value:
    return (
        ~np.asarray(_equal(left, right)) if is_text(left) else ~_equal(left, right) & (left == left) & (right == right)
    )


def _listed(value: Value) -> Value:
    if not is_jagged(value):
        raise TypeError("it treats a single value per event as a list")
    return value


def element(lists: Value, index: Value) -> Value:
    """`lists[index]` in each event. The index is a number, a column, a list of indices or a mask."""
    if is_jagged(index) and dtype_of(index) == np.bool:
        return _listed(lists)[index]
    counts = ak.to_numpy(ak.num(_listed(lists)))
    starts, content = np.cumsum(counts) - counts, ak.flatten(lists)
    if is_jagged(index):
        repeats = ak.to_numpy(ak.num(index))
        flat = _gather(content, np.repeat(starts, repeats), np.repeat(counts, repeats), ak.to_numpy(ak.flatten(index)))
        return ak.unflatten(flat, repeats)
    # A written -1 means the last. In a column, it is the usual mark for "no match".
    return _gather(content, starts, counts, counts + index if np.ndim(index) == 0 and index < 0 else index)


def _gather(content: ak.Array, starts: Value, counts: Value, index: Value) -> Value:
    present = (index >= 0) & (index < counts)
    positions = starts + _cast(index, np.int64)
    if content.ndim > 1:
        return ak.fill_none(content[np.ma.array(positions, mask=~present)], [], axis=0)
    result = np.full(len(counts), np.nan, dtype=np.result_type(dtype_of(content), np.float32))
    result[present] = ak.to_numpy(content)[positions[present]]
    return result


def _reduction(function: Callable[..., Value]) -> Callable[[Value], Value]:
    def apply(lists: Value) -> Value:
        result = ak.fill_none(function(_wide(_listed(lists)), axis=-1), np.nan, axis=None)
        return result if result.ndim > 1 else ak.to_numpy(result)

    return apply


def _delta_phi(first: Value, second: Value) -> Value:
    return np.remainder(second - first + math.pi, 2 * math.pi) - math.pi


def _delta_r(eta1: Value, eta2: Value, phi1: Value, phi2: Value) -> Value:
    return np.hypot(eta1 - eta2, _delta_phi(phi1, phi2))


OPERATORS: dict[type[ast.AST], Callable[..., Value]] = {
    ast.Add: _on(_wide, np.add),
    ast.Sub: _on(_wide, np.subtract),
    ast.Mult: _on(_wide, np.multiply),
    ast.Div: _on(_real, np.divide),
    ast.Pow: _on(_real, np.power),
    ast.Mod: _remainder,
    ast.USub: _on(_wide, np.negative),
    ast.UAdd: _wide,
    ast.BitAnd: _on_truth_or_bits(np.bitwise_and),
    ast.BitOr: _on_truth_or_bits(np.bitwise_or),
    ast.Invert: _on_truth_or_bits(np.invert),
    ast.LShift: _on_bits(np.left_shift),
    ast.RShift: _on_bits(np.right_shift),
    ast.And: _on(truth, np.logical_and),
    ast.Or: _on(truth, np.logical_or),
    ast.Not: _on(truth, np.logical_not),
    ast.Lt: _comparison(np.less),
    ast.LtE: _comparison(np.less_equal),
    ast.Gt: _comparison(np.greater),
    ast.GtE: _comparison(np.greater_equal),
    ast.Eq: _equal,
    ast.NotEq: _unequal,
}

_SAME_IN_NUMPY = """abs sqrt exp log log2 log10 log1p power hypot floor ceil isnan sign
    sin cos tan sinh cosh tanh asin acos atan atan2 asinh acosh atanh"""
_NUMPY_NAMES = {"fabs": "abs", "pow": "power", "min": "minimum", "max": "maximum"}
_NUMPY_NAMES |= {name: name for name in _SAME_IN_NUMPY.split()}
_REDUCTIONS = {"sum": ak.sum, "min": ak.min, "max": ak.max, "mean": ak.mean, "length": ak.count}

FUNCTIONS: dict[tuple[str, int], Callable[..., Value]] = {
    **{(name, getattr(np, ufunc).nin): _on(_real, getattr(np, ufunc)) for name, ufunc in _NUMPY_NAMES.items()},
    **{(name, 1): _reduction(function) for name, function in _REDUCTIONS.items()},
    ("pi", 0): lambda: np.float64(math.pi),
    ("where", 3): lambda condition, chosen, other: _choose(truth(condition), _wide(chosen), _wide(other)),
    ("alt", 2): lambda value, other: _choose(np.isnan(_real(value)), _wide(other), _wide(value)),
    ("deltaphi", 2): _on(_real, _delta_phi),
    ("deltar", 4): _on(_real, _delta_r),
}
"""By lower-case name and number of arguments."""
