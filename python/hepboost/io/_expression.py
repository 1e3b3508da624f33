"""Expressions in ROOT's or Python's spelling.

Python's parser builds the syntax tree, and only the operations of `_operations` are ever run on it.
"""

import ast
import functools
import itertools
import math
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from hepboost._names import nearest_name, unknown_name
from hepboost.io._operations import FUNCTIONS, OPERATORS, Value, element, truth

if TYPE_CHECKING:
    from hepboost.io._table import Table

MOST_CHARACTERS = 20_000
MOST_DEPTH = 150

_TOKEN = re.compile(
    r"""(?P<text>'[^']*'|"[^"]*")
      | (?P<quoted>`[^`]+`)
      | (?P<number>0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fFuUlL]{0,3}
      | @?(?P<name>[^\W\d]\w*(?:(?:\.|::)\w+)*\$?)
      | (?P<symbol>&&|\|\||\*\*|<<|>>|[<>=!]=|\S)""",
    re.VERBOSE,
)
# "!" binds as tightly as "~", and the "+" tells the two apart in the tree.
_SPELLINGS = {"&&": " and ", "||": " or ", "!": "~+", "^": "**"}
_HINTS = {"=": "compare with ==", "?": "write a ? b : c as where(a, b, c)", "#": "it cannot hold a comment"}
_CONSTANTS = {"true": True, "false": False, "pi": math.pi, "m_pi": math.pi}

type _Step = Callable[[Mapping[str, Value]], Value]


class Expression:
    """An expression, checked against the columns of a table. Text that is exactly a column's name is that column."""

    def __init__(self, text: str, table: Table) -> None:
        self.text = text
        self.columns: set[str] = set()
        self._table = table
        self._tokens: dict[str, tuple[str, str]] = {}
        self._run = self._column(text) if table.find(text) else self._compile(self._parse(), depth=0)

    def __call__(self, columns: Mapping[str, Value]) -> Value:
        try:
            with np.errstate(all="ignore"):
                return self._run(columns)
        except (TypeError, ValueError, IndexError) as error:
            raise self.error(str(error)) from error

    def error(self, cause: str) -> ValueError:
        shown = self.text if len(self.text) <= 200 else f"{self.text[:200]}…"
        return ValueError(f"Cannot evaluate {shown!r} on {self._table.name}: {cause}")

    def _parse(self) -> ast.expr:
        if len(self.text) > MOST_CHARACTERS:
            raise self.error(f"it is longer than {MOST_CHARACTERS} characters")
        self._source = "".join(map(self._translate, _TOKEN.finditer(self.text))).strip()
        try:
            return ast.parse(self._source, mode="eval").body
        except SyntaxError, RecursionError, MemoryError:
            nearest = nearest_name(self.text, self._table.kinds)
            hint = f". Did you mean `{nearest}`?" if nearest else ""
            raise self.error(f"it is neither a column nor a valid expression{hint}") from None

    def _translate(self, match: re.Match[str]) -> str:
        """Stand-ins take the place of names and constants, so that Python's rules for those do not apply."""
        kind = match.lastgroup or ""
        token = match[kind]
        if token in _HINTS:
            raise self.error(_HINTS[token])
        if kind == "symbol" or token in ("and", "or", "not"):
            return _SPELLINGS.get(token, token if token in "()" else f" {token} ")
        stand_in = f"_{len(self._tokens)}"
        self._tokens[stand_in] = kind, token
        return f" {stand_in} "

    def _compile(self, node: ast.expr, depth: int) -> _Step:
        if depth > MOST_DEPTH:
            raise self.error(f"it is nested more than {MOST_DEPTH} deep")

        def applied(function: Callable[..., Value], *operands: ast.expr, first: _Step | None = None) -> _Step:
            steps = ([first] if first else []) + [self._compile(operand, depth + 1) for operand in operands]
            return lambda columns: function(*[step(columns) for step in steps])

        match node:
            case ast.Name(id=stand_in) if stand_in in self._tokens:
                return self._operand(*self._tokens[stand_in])
            case ast.UnaryOp(op=ast.Invert(), operand=ast.UnaryOp(op=ast.UAdd(), operand=operand)):
                return applied(OPERATORS[ast.Not], operand)
            case ast.UnaryOp(op=operator, operand=operand):
                return applied(OPERATORS[type(operator)], operand)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in OPERATORS:
                return applied(OPERATORS[type(operator)], left, right)
            case ast.BoolOp(op=operator, values=operands):
                return applied(lambda *values: functools.reduce(OPERATORS[type(operator)], values), *operands)
            case ast.Compare(left=left, ops=operators, comparators=others):
                self._check_comparison(node)
                return applied(functools.partial(_compare, operators), left, *others)
            case ast.Subscript(value=lists, slice=index):
                return applied(element, lists, index)
            case ast.Call(func=ast.Name(id=stand_in), args=arguments, keywords=[]) if stand_in in self._tokens:
                name = self._tokens[stand_in][1]
                owner, _, method = name.rpartition(".")
                if (method, len(arguments)) in (("size", 0), ("at", 1)):
                    function = element if arguments else FUNCTIONS["length", 1]
                    return applied(function, *arguments, first=self._column(owner))
                return applied(self._function(name, len(arguments)), *arguments)
        raise self.error("it may hold only columns, constants, operators, indices and the documented functions")

    def _check_comparison(self, node: ast.Compare) -> None:
        """Refuse what C++ and Python would read differently."""
        for operand in (node.left, *node.comparators):
            if isinstance(operand, ast.BinOp) and isinstance(operand.op, ast.BitAnd | ast.BitOr):
                before, after = self._source[: operand.col_offset], self._source[operand.end_col_offset :]
                if not (before.rstrip().endswith("(") and after.lstrip().startswith(")")):
                    raise self.error("& or | beside a comparison is ambiguous. Write && or ||, or add parentheses")
        kinds = {type(operator) for operator in node.ops}
        is_range = kinds <= {ast.Lt, ast.LtE} or kinds <= {ast.Gt, ast.GtE}
        if not kinds <= OPERATORS.keys() or (len(node.ops) > 1 and not is_range):
            raise self.error("its comparisons are ambiguous. Add parentheses")

    def _operand(self, kind: str, token: str) -> _Step:
        constant: Value
        if kind == "quoted":
            return self._column(token[1:-1])
        if kind == "text":
            constant = token[1:-1]
        elif kind == "number":
            constant = _number(token)
        elif self._table.find(token) or token.lower() not in _CONSTANTS:
            return self._column(token)
        else:
            constant = np.asarray(_CONSTANTS[token.lower()])[()]
        return lambda _: constant

    def _column(self, name: str) -> _Step:
        name = self._table.column(name)
        self.columns.add(name)
        return lambda columns: columns[name]

    def _function(self, name: str, arguments: int) -> Callable[..., Value]:
        bare = re.sub(r"^(tmath::|std::|(root::)?vecops::|np\.|numpy\.)|\$$", "", name.lower()).replace("arc", "a")
        if (bare, arguments) in FUNCTIONS:
            return FUNCTIONS[bare, arguments]
        if counts := [str(count) for known, count in FUNCTIONS if known == bare]:
            raise self.error(f"{name} takes {' or '.join(counts)} argument(s), not {arguments}")
        raise self.error(str(unknown_name("function", name, dict.fromkeys(known for known, _ in FUNCTIONS))))


def columns_of(*expressions: Expression | None) -> set[str]:
    return {column for expression in expressions if expression for column in expression.columns}


def _number(token: str) -> Value:
    is_hexadecimal = token[:2] in ("0x", "0X")
    if not is_hexadecimal and not (token.isdecimal() and len(token) <= 20):
        return np.float64(token)
    value = int(token, 16 if is_hexadecimal else 10)
    return np.int64(value) if value < 2**63 else np.uint64(value) if value < 2**64 else np.float64(min(value, 10**308))


def _compare(operators: list[ast.cmpop], *values: Value) -> Value:
    pairs = zip(operators, itertools.pairwise(values), strict=True)
    return functools.reduce(np.logical_and, (truth(OPERATORS[type(operator)](*pair)) for operator, pair in pairs))
