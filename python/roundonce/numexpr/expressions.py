"""Expressions as objects, such as `2 * E.a + E.b`. Text is parsed to the same nodes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import roundonce

__all__ = ["ConstantNode", "E", "ExpressionNode", "VariableNode", "functions"]

_REDUCTIONS = ("sum", "prod", "min", "max")
# The other functions, under the kind that each computes floats in at the least.
_AT_LEAST_FLOAT = frozenset(
    "sqrt sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh "
    "exp expm1 log log1p log2 log10 abs ceil floor fmod".split()
)
_AT_LEAST_DOUBLE = frozenset(
    "hypot nextafter copysign maximum minimum round trunc sign real imag conj".split()
)
_PREDICATES = frozenset(("isnan", "isinf", "isfinite", "signbit"))
_OTHERS = ("copy", "ones_like", "where", "complex", "contains")

_MAX_CONSTANT_BITS = 1 << 16
# On complex numbers, Python's own results of these depend on how it was built.
_ROUNDED_BY_US = {"mul": "*", "truediv": "/", "pow": "**"}


def _forward(op: str) -> Callable[..., ExpressionNode]:
    return lambda *operands: _operate(op, *operands)


def _reflected(op: str) -> Callable[..., ExpressionNode]:
    return lambda right, left: _operate(op, left, right)


class ExpressionNode:
    """An operation on other nodes. `op` is a function's name, or an operator's as in `__add__`."""

    __slots__ = ("children", "op", "value")
    __array_ufunc__ = None  # Makes a NumPy scalar on the left defer to the reflected operators.

    def __init__(self, op: str, children: tuple[ExpressionNode, ...] = (), value: Any = None):
        self.op = op
        self.children = children
        self.value = value

    def __bool__(self) -> bool:
        raise _no_truth_value()

    def __repr__(self) -> str:
        return f"<{self.op}{'' if self.value is None else f' {self.value!r}'}>"

    @property
    def real(self) -> ExpressionNode:
        return ExpressionNode("real", (self,))

    @property
    def imag(self) -> ExpressionNode:
        return ExpressionNode("imag", (self,))

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("sub"), _reflected("sub")
    __mul__, __rmul__ = _forward("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _forward("truediv"), _reflected("truediv")
    __floordiv__, __rfloordiv__ = _forward("floordiv"), _reflected("floordiv")
    __mod__, __rmod__ = _forward("mod"), _reflected("mod")
    __pow__, __rpow__ = _forward("pow"), _reflected("pow")
    __lshift__, __rlshift__ = _forward("lshift"), _reflected("lshift")
    __rshift__, __rrshift__ = _forward("rshift"), _reflected("rshift")
    __and__, __rand__ = _forward("and"), _reflected("and")
    __or__, __ror__ = _forward("or"), _reflected("or")
    __xor__, __rxor__ = _forward("xor"), _reflected("xor")
    __lt__, __le__, __gt__, __ge__ = _forward("lt"), _forward("le"), _forward("gt"), _forward("ge")
    __eq__, __ne__ = _forward("eq"), _forward("ne")  # type: ignore[assignment]
    __neg__, __pos__, __invert__ = _forward("neg"), _forward("pos"), _forward("invert")


class VariableNode(ExpressionNode):
    """The variable called `value`. Its type comes from the signature, whatever `kind` says."""

    __slots__ = ()

    def __init__(self, value: str, kind: str | None = None):
        super().__init__("variable", value=value)


class ConstantNode(ExpressionNode):
    """A number or a string."""

    __slots__ = ("astKind",)

    def __init__(self, value: Any):
        super().__init__("constant", value=value)
        self.astKind = _kind_of_constant(value)


class Expression:
    """Each attribute is the variable of that name."""

    def __getattr__(self, name: str) -> VariableNode:
        if name.startswith("_"):
            raise AttributeError(name)
        return VariableNode(name)


E = Expression()


def _no_truth_value() -> TypeError:
    return TypeError(
        "an expression has no single truth value: write &, | and ~ for and, or and not, "
        "(a < b) & (b < c) for a < b < c, and where(c, x, y) for if"
    )


def _kind_of_constant(value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "bool"
    if isinstance(value, (int, np.integer)):
        return "int" if -(2**31) <= value < 2**31 and not isinstance(value, np.int64) else "long"
    if isinstance(value, (float, np.floating)):
        return "float" if isinstance(value, (np.float16, np.float32)) else "double"
    if isinstance(value, (complex, np.complexfloating)):
        return "complex"
    if isinstance(value, (bytes, str)):
        return "bytes"
    raise TypeError(f"an expression cannot hold a value of type {type(value).__name__}")


def _node(operand: Any) -> ExpressionNode:
    return operand if isinstance(operand, ExpressionNode) else ConstantNode(operand)


def _python_operator(op: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(operator, f"__{op}__")
    return function


def _fold(op: str, values: list[Any]) -> Any:
    """Python's arithmetic on constants, but for a power that would take an age or need libm."""
    if all(isinstance(value, int) for value in values):
        left, right = values[0], values[-1]
        bits = max(left.bit_length(), right.bit_length())
        if op == "pow":
            bits = (left.bit_length() - 1) * right if abs(left) > 1 else 0
        elif op == "lshift" and left:
            bits += right
        if bits > _MAX_CONSTANT_BITS:
            raise OverflowError(f"an integer constant has more than {_MAX_CONSTANT_BITS} bits")
        if op == "invert":
            return ~int(left)  # Python deprecates this on a bool.
    result = _python_operator(op)(*values)
    if op == "pow" and type(result) is float:
        return float(roundonce.compile("x ** y")(*map(np.float64, values)))
    if op in _ROUNDED_BY_US and type(result) is complex:
        operands = [it if isinstance(it, complex) else float(it) for it in values]
        return complex(roundonce.compile(f"x {_ROUNDED_BY_US[op]} y")(*operands))
    return result


def _operate(op: str, *operands: Any) -> ExpressionNode:
    nodes = tuple(map(_node, operands))
    if all(isinstance(node, ConstantNode) and node.astKind != "bytes" for node in nodes):
        return ConstantNode(_fold(op, [node.value for node in nodes]))
    return nodes[0] if op == "pos" else ExpressionNode(op, nodes)


def _function(name: str) -> Callable[..., ExpressionNode]:
    def call(*operands: Any, **keywords: Any) -> ExpressionNode:
        if keywords or not operands or (name == "where" and len(operands) != 3):
            raise TypeError(f"wrong arguments for {name}()")
        nodes = tuple(map(_node, operands))
        if name == "where" and isinstance(nodes[0], ConstantNode):
            return nodes[1] if nodes[0].value else nodes[2]
        return ExpressionNode(name, nodes)

    return call


def _reduction(name: str) -> Callable[..., ExpressionNode]:
    def call(a: Any, axis: Any = None) -> ExpressionNode:
        if isinstance(axis, ConstantNode):
            axis = axis.value
        if axis is not None:
            if not isinstance(axis, (int, np.integer)):
                raise TypeError(f"the axis of {name}() must be a constant integer or None")
            axis = int(axis)
            if not 0 <= axis < 64:
                raise ValueError(f"the axis of {name}() must be from 0 to 63, not {axis}")
        return ExpressionNode(name, (_node(a),), axis)

    call.__qualname__ = name  # Python's own errors about arguments quote it.
    return call


functions: dict[str, Callable[..., ExpressionNode]] = {
    **{
        n: _function(n)
        for n in sorted({*_AT_LEAST_FLOAT, *_AT_LEAST_DOUBLE, *_PREDICATES, *_OTHERS})
    },
    **{name: _reduction(name) for name in _REDUCTIONS},
}


class _Step(NamedTuple):
    """A node whose operands are the places of earlier steps."""

    op: str
    operands: tuple[int, ...]
    value: Any


def _flatten(root: ExpressionNode) -> list[_Step]:
    """Each node once, operands first. A long sum is a deep tree, so this does not recurse."""
    steps: list[_Step] = []
    places: dict[int, int] = {}
    pending = [root]
    while pending:
        node = pending[-1]
        if waiting := [child for child in node.children if id(child) not in places]:
            pending += reversed(waiting)
        elif id(pending.pop()) not in places:
            places[id(node)] = len(steps)
            operands = tuple(places[id(child)] for child in node.children)
            steps.append(_Step(node.op, operands, node.value))
    return steps
