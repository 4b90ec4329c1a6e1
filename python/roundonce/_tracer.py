"""The stand-in for an array while a function is traced."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ._core import Kernel

# The functions that NumPy names differently. Its `dot` is a matrix product, and ours is not.
_NUMPY_NAMES = {"remainder": "mod", "amin": "min", "amax": "max", "around": "round", "dot": ""}


class Trace:
    """The statements so far. Their names start with a prefix that no parameter has."""

    def __init__(self, parameters: Sequence[str]) -> None:
        self.statements: list[str] = []
        self.prefix = "t"
        while any(name.startswith(self.prefix) for name in parameters):
            self.prefix += "_"

    def text_of(self, value: Any) -> str:
        if isinstance(value, Tracer):
            if value._trace is not self:
                raise ValueError("a traced value was kept from another kernel")
            return value._name
        if getattr(value, "shape", None) == () and type(value).__module__ in ("numpy", "ml_dtypes"):
            from ._apply import apply, type_name

            name = type_name(value.dtype)
            # NumPy's own widening obeys a flush-to-zero that another library has set.
            wide = apply("f64", (value,), "", {}) if "f" in name else value
            return f"{name}({self.text_of(wide.item())})"
        if isinstance(value, bool):
            return repr(value)
        if isinstance(value, int):
            return f"({int(value)})"
        if isinstance(value, float):
            return f"({_float_text(value)})"
        kind = type(value).__name__
        raise TypeError(f"a kernel can capture numbers but not a {kind}; pass it as an argument")


def _float_text(value: float) -> str:
    bits = int.from_bytes(struct.pack(">d", value), "big")
    sign, magnitude = "-" * (bits >> 63), bits & (2**63 - 1)
    # `repr` takes a subnormal for zero under flush-to-zero.
    if 0 < magnitude < 2**52:
        return f"{sign}0x0.{magnitude:013x}p-1022"
    if math.isfinite(value):
        return repr(float(value))
    # A parameter may be named `inf` or `nan`.
    return "0.0/0.0" if math.isnan(value) else f"{sign}1.0/0.0"


def record(template: str, *operands: Any) -> Tracer:
    """Adds a statement to the trace that the operands belong to."""
    trace = next(operand._trace for operand in operands if isinstance(operand, Tracer))
    name = f"{trace.prefix}{len(trace.statements)}"
    trace.statements.append(f"{name} = {template.format(*map(trace.text_of, operands))}")
    return Tracer(trace, name)


def call(kernel: Kernel, values: list[Any], out: Any, order: str, casting: str) -> Any:
    """A call of one kernel while another is traced."""
    function = getattr(kernel, "__wrapped__", None)
    if function is None or out is not None:
        raise TypeError("a traced function can call only traced kernels, and without `out`")
    if kernel.compute is not None:
        raise TypeError("a kernel with `compute` cannot be part of another; use `roundonce.cast`")
    return function(*values)


def _operator(template: str) -> Callable[..., Tracer]:
    return lambda *operands: record(template, *operands)


def _pair(symbol: str) -> tuple[Callable[..., Tracer], Callable[..., Tracer]]:
    return _operator(f"{{0}} {symbol} {{1}}"), _operator(f"{{1}} {symbol} {{0}}")


def _method(name: str) -> Callable[..., Any]:
    return lambda *args, **keywords: _function(name)(*args, **keywords)


def _function(numpy_name: str) -> Any:
    import roundonce

    name = _NUMPY_NAMES.get(numpy_name, numpy_name)
    if name not in roundonce.__all__:
        raise TypeError(f"NumPy's `{numpy_name}` cannot be part of a kernel")
    return getattr(roundonce, name)


class Tracer:
    __slots__ = ("_name", "_trace")

    def __init__(self, trace: Trace, name: str) -> None:
        self._trace, self._name = trace, name

    __add__, __radd__ = _pair("+")
    __sub__, __rsub__ = _pair("-")
    __mul__, __rmul__ = _pair("*")
    __truediv__, __rtruediv__ = _pair("/")
    __floordiv__, __rfloordiv__ = _pair("//")
    __mod__, __rmod__ = _pair("%")
    __pow__, __rpow__ = _pair("**")
    __lshift__, __rlshift__ = _pair("<<")
    __rshift__, __rrshift__ = _pair(">>")
    __and__, __rand__ = _pair("&")
    __or__, __ror__ = _pair("|")
    __xor__, __rxor__ = _pair("^")
    __lt__, __gt__ = _pair("<")
    __le__, __ge__ = _pair("<=")
    __eq__: Callable[..., Any] = _operator("{} == {}")
    __ne__: Callable[..., Any] = _operator("{} != {}")
    __neg__, __pos__, __invert__ = map(_operator, ("-{}", "+{}", "~{}"))
    __abs__, __round__ = map(_operator, ("abs({})", "round({})"))
    sum, mean, prod, min, max = map(_method, ("sum", "mean", "prod", "min", "max"))
    argmin, argmax, any, all, astype = map(_method, ("argmin", "argmax", "any", "all", "cast"))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a traced value is not known yet, so `if`, `and`, `or` and `max` cannot test it; "
            "use `roundonce.where`, `&`, `|` or `roundonce.maximum`"
        )

    def __float__(self) -> NoReturn:
        raise TypeError("a traced value is not known yet; use the functions of `roundonce`")

    __index__ = __float__

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _function(name)(*operands, **keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return _function(function.__name__)(*args, **keywords)

    def __repr__(self) -> str:
        return f"<traced {self._name}>"
