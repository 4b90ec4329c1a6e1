"""Types an expression by numexpr's rules, and writes it in roundonce's language.

Every cast is written out and every name is generated, so neither roundonce's promotion nor the user's
text has any say in the result.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ._fallback import NeedsNumexpr
from .expressions import (
    _AT_LEAST_FLOAT,
    _PREDICATES,
    _REDUCTIONS,
    _kind_of_constant,
    _Step,
    functions,
)

# numexpr's kinds, each of which promotes to any later one, and roundonce's names for them.
_TYPES = {"bool": "bool", "int": "i32", "long": "i64", "float": "f32", "double": "f64"}
_RANKS = {kind: rank for rank, kind in enumerate(_TYPES)}
_INTEGERS = ("int", "long")
_FLOATS = ("float", "double")
_NUMBERS = _INTEGERS + _FLOATS
_BITS = ("bool", *_INTEGERS)

_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
# How each operator is written, and the kinds that it takes.
_OPERATORS = {
    "add": ("{} + {}", tuple(_TYPES)),
    "mul": ("{} * {}", tuple(_TYPES)),
    "sub": ("{} - {}", _NUMBERS),
    "floordiv": ("{} // {}", _NUMBERS),
    "mod": ("{} % {}", _NUMBERS),
    "pow": ("{} ** {}", _NUMBERS),
    "neg": ("-{}", _NUMBERS),
    "lshift": ("{} << {}", _INTEGERS),
    "rshift": ("{} >> {}", _INTEGERS),
    "and": ("{} & {}", _BITS),
    "or": ("{} | {}", _BITS),
    "xor": ("{} ^ {}", _BITS),
    "invert": ("~{}", _BITS),
}
_TWO_OPERANDS = ("arctan2", "fmod", "hypot", "nextafter", "copysign", "maximum", "minimum")
# numexpr leaves functions of constants to NumPy, where these keep integers, as int64.
_WHOLE_ON_CONSTANTS = frozenset("abs ceil floor trunc round sign fmod maximum minimum conj".split())
# The functions that roundonce's language lacks. `{t}` is the type. A `where` with equal arms has
# the shape of its condition.
_RECIPES = {
    "copy": "{0}",
    "real": "{0}",
    "conj": "{0}",
    "imag": "where({0} == {0}, {t}(0), {t}(0))",
    "ones_like": "where({0} == {0}, {t}(1), {t}(1))",
    "sign": "where({0} > 0, {t}(1), where({0} < 0, {t}(-1), abs({0})))",
    "nextafter": (
        "where(isnan({0}) | isnan({1}), {t}(nan), where({0} == {1}, {1}, "
        "where({0} == 0, copysign({t}(0x1p-1074), {1}), "
        'bitcast(bitcast({0}, "i64") + where(({0} < {1}) == ({0} > 0), i64(1), i64(-1)), "{t}"))))'
    ),
}
_CHEAP_POWERS = {
    0: _RECIPES["ones_like"],
    1: "{0}",
    2: "{0} * {0}",
    -1: "1 / {0}",
    0.5: "sqrt({0})",
}


class Translation(NamedTuple):
    lines: list[str]
    arguments: list[str]
    constants: tuple[Any, ...]

    def text(self, casts: Sequence[str | None]) -> str:
        """`casts` has the kind that each argument must first be cast to, if any."""
        pairs = zip(self.arguments, casts, strict=True)
        return "\n".join([f"{v} = {_TYPES[kind]}({v})" for v, kind in pairs if kind] + self.lines)


class _Value(NamedTuple):
    kind: str
    name: str = ""
    literal: Any = None  # A constant has no name: it is written in the kind that each use needs.
    varies: bool = True


def translate(steps: Sequence[_Step], kinds: Mapping[str, str], optimization: str) -> Translation:
    """`kinds` has the kind of each variable, in the order of the arguments."""
    writer = _Writer(optimization)
    arguments = [f"v{place}" for place in range(len(kinds))]
    variables = {
        name: _Value(_real(kind), argument)
        for argument, (name, kind) in zip(arguments, kinds.items(), strict=True)
    }
    values: list[_Value] = []
    for op, places, value in steps:
        operands = [values[place] for place in places]
        if op == "variable":
            values.append(variables[value])
        elif op == "constant":
            values.append(_Value(_real(_kind_of_constant(value)), literal=value, varies=False))
        elif op in _REDUCTIONS:
            if len(values) != len(steps) - 1:
                raise RuntimeError(f"{op}() must come last: roundonce.evaluate allows it anywhere")
            values.append(writer.reduce(op, operands[0], value))
        else:
            result = writer.apply(op, operands)
            values.append(result._replace(varies=any(operand.varies for operand in operands)))
    last = values[-1]
    lines = [*writer.lines, writer.cast(last, last.kind)]
    return Translation(lines, arguments, tuple(writer.constants.values()))


def _real(kind: str) -> str:
    if kind not in _TYPES:
        raise NeedsNumexpr("complex numbers" if kind == "complex" else "strings")
    return kind


def _widest(*kinds: str) -> str:
    return max(kinds, key=_RANKS.__getitem__)


def _undefined(op: str, operands: Sequence[_Value]) -> NotImplementedError:
    return NotImplementedError(f"{op!r} is not defined for ({', '.join(x.kind for x in operands)})")


class _Writer:
    def __init__(self, optimization: str):
        self.optimization = optimization
        self.lines: list[str] = []
        self.constants: dict[str, Any] = {}

    def write(self, kind: str, text: str) -> _Value:
        name = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return _Value(kind, name)

    def cast(self, value: _Value, kind: str) -> str:
        if value.name:
            return value.name if value.kind == kind else f"{_TYPES[kind]}({value.name})"
        number = float(value.literal) if kind in _FLOATS else int(value.literal)
        if isinstance(number, int) and not -(2**63) <= number < 2**63:
            raise OverflowError("an integer constant does not fit in 64 bits")
        text = f"{_TYPES[kind]}({number.hex() if isinstance(number, float) else number})"
        self.constants[text] = number
        return text

    def compute(self, kind: str, form: str, operands: Sequence[_Value], result: str = "") -> _Value:
        """Fills `form` with the operands cast to `kind`."""
        texts = (self.cast(operand, kind) for operand in operands)
        return self.write(result or kind, form.format(*texts, t=_TYPES[kind]))

    def apply(self, op: str, operands: list[_Value]) -> _Value:
        kind = _widest(*(operand.kind for operand in operands))
        if op in _COMPARISONS:
            return self.compute(kind, f"{{}} {_COMPARISONS[op]} {{}}", operands, "bool")
        if op == "truediv":
            return self.compute(kind if kind in _FLOATS else "double", "{} / {}", operands)
        if op == "where":
            if operands[0].kind != "bool":
                raise _undefined(op, operands)
            return self.compute(kind, f"where({operands[0].name}, {{}}, {{}})", operands[1:])
        if op in functions:
            return self.call(op, kind, operands)
        if op == "pow" and (power := self.constant_power(*operands)):
            return power
        form, kinds = _OPERATORS[op]
        if kind not in kinds:
            raise _undefined(op, operands)
        return self.compute(kind, form, operands)

    def call(self, name: str, kind: str, operands: list[_Value]) -> _Value:
        if name in ("complex", "contains"):
            _real("complex" if name == "complex" else "bytes")
        if len(operands) != (2 if name in _TWO_OPERANDS else 1):
            raise _undefined(name, operands)
        form = _RECIPES.get(name) or f"{name}({', '.join(['{}'] * len(operands))})"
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

    def constant_power(self, base: _Value, exponent: _Value) -> _Value | None:
        """The powers that numexpr rewrites as products, and so types by the base alone."""
        power = exponent.literal
        if power is None:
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
        kind = base.kind if whole or base.kind in _FLOATS else "double"
        if kind == "bool" and power > 0:
            return base
        if power in _CHEAP_POWERS:
            return self.compute(kind, _CHEAP_POWERS[power], [base])
        return self.compute(kind, "{} ** {}", [base, exponent])

    def reduce(self, name: str, operand: _Value, axis: int | None) -> _Value:
        kind = operand.kind
        if not operand.varies:
            return operand
        if kind == "bool":
            raise _undefined(name, [operand])
        if kind in _FLOATS and name in ("min", "max"):
            return self.extreme(name, operand, axis)
        return self.compute(kind, f"{{t}}({name}({{}}, axis={axis}))", [operand])

    def extreme(self, name: str, operand: _Value, axis: int | None) -> _Value:
        """numexpr's `min` and `max` skip NaN, so compare integer keys among which NaN always loses."""
        kind, width = ("int", 32) if operand.kind == "float" else ("long", 64)
        top = 2 ** (width - 1) - 1
        # Turns the bits of floats into integers of the same order, and back.
        flip = f"{{0}} ^ (({{0}} >> {width - 1}) & {top})"
        loser = top if name == "min" else -top
        bits = self.write(kind, f'bitcast({operand.name}, "i{width}")')
        key = self.compute(kind, f"where(isnan({operand.name}), {loser}, {flip})", [bits])
        best = self.compute(kind, f"{name}({{}}, axis={axis})", [key])
        form = f'where({{0}} == {loser}, nan, bitcast({flip}, "f{width}"))'
        return self.compute(kind, form, [best], operand.kind)
