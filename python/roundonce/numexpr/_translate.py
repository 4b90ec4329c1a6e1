"""Types an expression by numexpr's rules, and builds roundonce's graph of it.

Every cast is explicit and every name is generated, so neither roundonce's promotion nor the user's
text has any say in the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._core import Builder, Kernel
from .._tracer import Tracer, record, traced
from .expressions import (
    _AT_LEAST_FLOAT,
    _PREDICATES,
    _REDUCTIONS,
    _kind_of_constant,
    _Step,
    functions,
)

# numexpr's kinds, each of which promotes to any later one, and roundonce's names for them.
_TYPES = {
    "bool": "bool",
    "int": "i32",
    "long": "i64",
    "float": "f32",
    "double": "f64",
    "complex": "complex128",
}
_RANKS = {kind: rank for rank, kind in enumerate(_TYPES)}
_INTEGERS = ("int", "long")
_FLOATS = ("float", "double")
_INEXACT = (*_FLOATS, "complex")
_NUMBERS = _INTEGERS + _FLOATS
_BITS = ("bool", *_INTEGERS)

_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
# How each operator is written, and the kinds that it takes.
_OPERATORS = {
    "add": ("+", tuple(_TYPES)),
    "mul": ("*", tuple(_TYPES)),
    "sub": ("-", _INTEGERS + _INEXACT),
    "floordiv": ("//", _NUMBERS),
    "mod": ("%", _NUMBERS),
    "pow": ("**", _INTEGERS + _INEXACT),
    "neg": ("-", _INTEGERS + _INEXACT),
    "lshift": ("<<", _INTEGERS),
    "rshift": (">>", _INTEGERS),
    "and": ("&", _BITS),
    "or": ("|", _BITS),
    "xor": ("^", _BITS),
    "invert": ("~", _BITS),
}
_ONLY_REAL = ("ceil", "floor", "trunc", "signbit")
_TWO_OPERANDS = (
    "complex",
    "arctan2",
    "fmod",
    "hypot",
    "nextafter",
    "copysign",
    "maximum",
    "minimum",
)
# numexpr leaves functions of constants to NumPy, where these keep integers, as int64.
_WHOLE_ON_CONSTANTS = frozenset("abs ceil floor trunc round sign fmod maximum minimum conj".split())


def _filled(number: int) -> Callable[[Any], Tracer]:
    """A `where` with equal arms has the shape of its condition, and a cast gives it the type."""
    return lambda x: record("where", x == x, number, number)  # noqa: PLR0124


def _sign(x: Any) -> Tracer:
    return record("where", x > 0, 1, record("where", x < 0, -1, abs(x)))


def _next_after(x: Any, y: Any) -> Tracer:
    step = record("where", (x < y) == (x > 0), 1, -1)
    moved = record("bitcast", record("bitcast", x, dtype="i64") + step, dtype="f64")
    moved = record("where", x == 0, record("copysign", 2.0**-1074, y), moved)
    is_nan = record("isnan", x) | record("isnan", y)
    return record("where", is_nan, math.nan, record("where", x == y, y, moved))


# The functions that roundonce's language lacks, on operands that have been cast.
_RECIPES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("copy", "real", "conj"), lambda x: x),
    "imag": _filled(0),
    "ones_like": _filled(1),
    "sign": _sign,
    "nextafter": _next_after,
}
_CHEAP_POWERS: dict[float, Callable[..., Any]] = {
    0: _RECIPES["ones_like"],
    1: lambda x: x,
    2: lambda x: x * x,
    -1: lambda x: 1 / x,
    0.5: lambda x: record("sqrt", x),
}
_UNTYPED = (_RECIPES["imag"], _RECIPES["ones_like"])


class Translation(NamedTuple):
    """A part of a `NumExpr`'s pickle of version 1, which is dropped as that loads."""

    lines: list[str]
    arguments: list[str]
    constants: tuple[Any, ...]


class _Value(NamedTuple):
    kind: str
    term: Any = None
    literal: Any = None  # A constant has no term: it is given the kind that each use needs.
    varies: bool = True


def translate(
    steps: Sequence[_Step], kinds: Mapping[str, str], optimization: str, casts: Sequence[bool]
) -> tuple[Kernel, tuple[Any, ...], bool]:
    """The kernel, its constants, and whether it gives only the factors of a complex `prod`.

    `kinds` has the kind of each variable, in the order of the arguments, and `casts` says which of
    those must first be cast to it.
    """
    writer = _Writer(optimization)

    def expression(*arguments: Tracer) -> Any:
        variables = {
            name: _Value(kind, record(_TYPES[kind], argument) if is_cast else argument)
            for argument, is_cast, (name, kind) in zip(arguments, casts, kinds.items(), strict=True)
        }
        values: list[_Value] = []
        for op, places, value in steps:
            operands = [values[place] for place in places]
            if op == "variable":
                values.append(variables[value])
            elif op == "constant":
                values.append(_Value(_kind_of_constant(value), literal=value, varies=False))
            elif op in _REDUCTIONS:
                if len(values) != len(steps) - 1:
                    raise RuntimeError(
                        f"{op}() must come last: roundonce.evaluate allows it anywhere"
                    )
                values.append(writer.reduce(op, operands[0], value))
            else:
                result = writer.apply(op, operands)
                values.append(result._replace(varies=any(it.varies for it in operands)))
        return writer.cast(values[-1], values[-1].kind)

    names = [f"v{place}" for place in range(len(kinds))]
    kernel = traced(expression, names, builder=writer.builder)
    return kernel, tuple(writer.constants.values()), writer.leaves_product


def _widest(*kinds: str) -> str:
    return max(kinds, key=_RANKS.__getitem__)


def _undefined(op: str, operands: Sequence[_Value]) -> NotImplementedError:
    return NotImplementedError(f"{op!r} is not defined for ({', '.join(x.kind for x in operands)})")


class _Writer:
    def __init__(self, optimization: str):
        self.optimization = optimization
        self.builder = Builder()
        self.constants: dict[tuple[str, str], Any] = {}
        self.leaves_product = False

    def cast(self, value: _Value, kind: str) -> Any:
        if value.term is not None:
            return value.term if value.kind == kind else record(_TYPES[kind], value.term)
        number = (complex if kind == "complex" else float if kind in _FLOATS else int)(
            value.literal
        )
        if isinstance(number, int) and not -(2**63) <= number < 2**63:
            raise OverflowError("an integer constant does not fit in 64 bits")
        self.constants[kind, repr(number)] = number
        return Tracer(self.builder, self.builder.call(_TYPES[kind], (number,), {}))

    def compute(
        self,
        kind: str,
        form: str | Callable[..., Any],
        operands: Sequence[_Value],
        result: str = "",
    ) -> _Value:
        """Applies a function, or the one of that name, to the operands cast to `kind`."""
        terms = [self.cast(operand, kind) for operand in operands]
        term = record(form, *terms) if isinstance(form, str) else form(*terms)
        return _Value(result or kind, record(_TYPES[kind], term) if form in _UNTYPED else term)

    def apply(self, op: str, operands: list[_Value]) -> _Value:
        kind = _widest(*(operand.kind for operand in operands))
        if op in _COMPARISONS:
            if kind == "complex" and op not in ("eq", "ne"):
                raise TypeError("complex numbers have no order")
            return self.compute(kind, _COMPARISONS[op], operands, "bool")
        if op == "truediv":
            return self.compute(kind if kind in _INEXACT else "double", "/", operands)
        if op == "where":
            if operands[0].kind != "bool":
                raise _undefined(op, operands)
            condition = self.cast(operands[0], "bool")
            return self.compute(kind, lambda *arms: record("where", condition, *arms), operands[1:])
        if op in functions:
            return self.call(op, kind, operands)
        if op == "pow" and (power := self.constant_power(*operands)):
            return power
        form, kinds = _OPERATORS[op]
        if kind not in kinds:
            raise _undefined(op, operands)
        return self.compute(kind, form, operands)

    def call(self, name: str, kind: str, operands: list[_Value]) -> _Value:
        if name == "contains" or len(operands) != (2 if name in _TWO_OPERANDS else 1):
            raise _undefined(name, operands)
        if kind == "complex":
            return self.complex_call(name, operands)
        if name == "complex":
            return self.compute("double", name, operands, "complex")
        form = _RECIPES.get(name, name)
        if name in _PREDICATES:
            return self.compute(_widest(kind, "float"), form, operands, "bool")
        if kind in _INTEGERS:
            if name in _WHOLE_ON_CONSTANTS and not any(operand.varies for operand in operands):
                kind = "long"
            elif name not in ("copy", "ones_like", "round", "sign"):
                kind = "double"
        elif name not in ("copy", "ones_like"):
            kind = _widest(kind, "float" if name in _AT_LEAST_FLOAT else "double")
        return self.compute(kind, form, operands)

    def complex_call(self, name: str, operands: list[_Value]) -> _Value:
        if name in _TWO_OPERANDS or name in _ONLY_REAL:
            raise _undefined(name, operands)
        if name in _PREDICATES or name in ("real", "imag"):
            return self.compute(
                "complex", name, operands, "bool" if name in _PREDICATES else "double"
            )
        if name == "round":
            return self.compute("complex", "rint", operands)
        if name == "abs":  # numexpr's is complex.
            return self.compute("complex", lambda z: record("complex128", abs(z)), operands)
        return self.compute(
            "complex", _RECIPES[name] if name in ("copy", "ones_like") else name, operands
        )

    def constant_power(self, base: _Value, exponent: _Value) -> _Value | None:
        """The powers that numexpr rewrites as products, and so types by the base alone."""
        power = exponent.literal
        if power is None or exponent.kind == "complex":
            return None
        if base.kind in _INTEGERS and exponent.kind in _INTEGERS and power < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
        if self.optimization == "aggressive":
            rewritten = abs(power) <= 50 and 2 * power == math.floor(2 * power)
        else:
            rewritten = self.optimization == "moderate" and power in _CHEAP_POWERS
        if not rewritten:
            return None
        whole = power >= 0 and power == math.floor(power)
        kind = base.kind if whole or base.kind in _INEXACT else "double"
        if kind == "bool" and power > 0:
            return base
        if power in _CHEAP_POWERS:
            return self.compute(kind, _CHEAP_POWERS[power], [base])
        if kind == "complex":  # A whole power of one is made of products if it is a plain constant.
            return self.compute(kind, lambda z: z ** float(power), [base])
        return self.compute(kind, "**", [base, exponent])

    def reduce(self, name: str, operand: _Value, axis: int | None) -> _Value:
        kind = operand.kind
        if not operand.varies:
            return operand
        if kind == "bool" or kind == "complex" and name in ("min", "max"):
            raise _undefined(name, [operand])
        if kind == "complex" and name == "prod":
            self.leaves_product = True
            return operand
        if kind in _FLOATS and name in ("min", "max"):
            return self.extreme(name, operand, axis)
        return _Value(kind, record(_TYPES[kind], record(name, operand.term, axis=axis)))

    def extreme(self, name: str, operand: _Value, axis: int | None) -> _Value:
        """numexpr's `min` and `max` skip NaN, so compare integer keys among which NaN always loses."""
        width = 32 if operand.kind == "float" else 64
        top = 2 ** (width - 1) - 1
        loser = top if name == "min" else -top

        def flipped(bits: Any) -> Any:
            """Turns the bits of floats into integers of the same order, and back."""
            return bits ^ ((bits >> (width - 1)) & top)

        bits = record("bitcast", operand.term, dtype=f"i{width}")
        keys = record("where", record("isnan", operand.term), loser, flipped(bits))
        best = record(name, keys, axis=axis)
        number = record("bitcast", flipped(best), dtype=f"f{width}")
        return _Value(operand.kind, record("where", best == loser, math.nan, number))
