"""The stand-in for an array while a function is traced."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ._core import Builder, Kernel, Node
from ._dtypes import type_name

# The functions that NumPy names differently. Its `dot` is a matrix product, and ours is not.
_NUMPY_NAMES = {"remainder": "mod", "amin": "min", "amax": "max", "around": "round", "dot": ""}


def traced(
    function: Callable[..., Any],
    args: Sequence[str],
    defaults: tuple[Any, ...] = (),
    *,
    builder: Builder | None = None,
    backend: str = "auto",
    threads: int | None = None,
    fuse: str = "auto",
    compute: Any = None,
) -> Kernel:
    """The kernel of what a function returns for stand-ins of these arguments."""
    builder = builder or Builder()
    returned = function(*(Tracer(builder, name) for name in args))
    results = returned if isinstance(returned, (tuple, list)) else (returned,)
    if returned is None or not results:
        raise TypeError("a kernel's function must return its results")
    graph = builder.finish(tuple(_operand(builder, result) for result in results))
    return Kernel(graph, args, defaults, backend, threads, fuse, compute)


def record(name: str, *operands: Any, **keywords: Any) -> Tracer:
    """Adds a call to the graph that the operands belong to. Any `where` or `add` is last."""
    builder = next(operand._builder for operand in operands if isinstance(operand, Tracer))
    values = tuple(_operand(builder, operand) for operand in operands)
    keywords = {key: _keyword(builder, value) for key, value in keywords.items()}
    for key in keywords.keys() & {"where", "add"}:
        values, keywords[key] = values[:-1], values[-1]
    return Tracer(
        builder, builder.call(name, (values,) if name == "concatenate" else values, keywords)
    )


def _keyword(builder: Builder, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_keyword(builder, item) for item in value)
    if isinstance(value, slice):
        return slice(*_keyword(builder, (value.start, value.stop, value.step)))
    if value is None or value is ... or isinstance(value, (str, bool, Node)):
        return value
    is_integer = isinstance(value, numbers.Integral)
    return operator.index(value) if is_integer else _operand(builder, value)


def _operand(builder: Builder, value: Any) -> Any:
    if isinstance(value, Tracer):
        if value._builder is not builder:
            raise ValueError("a traced value was kept from another kernel")
        return builder.variable(value._term) if isinstance(value._term, str) else value._term
    if getattr(value, "shape", None) == () and type(value).__module__ in ("numpy", "ml_dtypes"):
        name = type_name(value.dtype)
        # NumPy's own widening obeys a flush-to-zero that another library has set.
        widest = "complex128" if "complex" in name else "f64" if "f" in name else None
        wide = traced(lambda x: record(widest, x), ["x"])(value) if widest else value
        return builder.call(name, (wide.item(),), {})
    if isinstance(value, (int, float, complex)):
        return value
    kind = type(value).__name__
    raise TypeError(f"a kernel can capture numbers but not a {kind}; pass it as an argument")


def call(kernel: Kernel, values: list[Any], out: Any, order: str, casting: str) -> Any:
    """A call of one kernel while another is traced."""
    function = getattr(kernel, "__wrapped__", None)
    if function is None or out is not None:
        raise TypeError("a traced function can call only traced kernels, and without `out`")
    if kernel.compute is not None:
        raise TypeError("a kernel with `compute` cannot be part of another; use `roundonce.cast`")
    return function(*values)


def _operator(name: str, arity: int) -> Callable[..., Tracer]:
    def apply(*operands: Any) -> Tracer:
        if len(operands) > arity:
            raise TypeError("`pow` takes no modulus in a kernel")
        return record(name, *operands)

    return apply


def _pair(symbol: str) -> tuple[Callable[..., Tracer], Callable[..., Tracer]]:
    return _operator(symbol, 2), lambda right, left: record(symbol, left, right)


def _method(name: str) -> Callable[..., Any]:
    return lambda *args, **keywords: _function(name)(*args, **keywords)


def _function(numpy_name: str) -> Any:
    import roundonce

    name = _NUMPY_NAMES.get(numpy_name, numpy_name)
    if name not in roundonce.__all__:
        raise TypeError(f"NumPy's `{numpy_name}` cannot be part of a kernel")
    return getattr(roundonce, name)


class Tracer:
    __slots__ = ("_builder", "_term")

    def __init__(self, builder: Builder, term: Node | str) -> None:
        """An argument is known by its name, and enters the graph only when it is used."""
        self._builder, self._term = builder, term

    __add__, __radd__ = _pair("+")
    __sub__, __rsub__ = _pair("-")
    __mul__, __rmul__ = _pair("*")
    __matmul__, __rmatmul__ = _pair("@")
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
    __eq__: Callable[..., Any] = _operator("==", 2)
    __ne__: Callable[..., Any] = _operator("!=", 2)
    __neg__, __pos__, __invert__ = (_operator(symbol, 1) for symbol in "-+~")
    __abs__, __round__ = _operator("abs", 1), _method("round")
    sum, mean, prod, min, max = map(_method, ("sum", "mean", "prod", "min", "max"))
    argmin, argmax, any, all, astype = map(_method, ("argmin", "argmax", "any", "all", "cast"))

    var, std, cumsum, clip = map(_method, ("var", "std", "cumsum", "clip"))
    round, take, conj, conjugate = map(_method, ("round", "take", "conj", "conj"))
    real, imag = property(_method("real")), property(_method("imag"))

    def __getitem__(self, index: Any) -> Tracer:
        return record("[]", self, index=index if isinstance(index, tuple) else (index,))

    def __iter__(self) -> NoReturn:
        raise TypeError("a traced value has no length yet; index it, as in `x[0]`")

    __len__ = __iter__

    def transpose(self, *axes: Any) -> Any:
        return _function("transpose")(self, axes[0] if len(axes) == 1 else axes or None)

    T = property(transpose)

    def reshape(self, first: Any, *others: Any) -> Any:
        return _function("reshape")(self, (first, *others) if others else first)

    def ravel(self) -> Any:
        return self.reshape(-1)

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
        if function.__name__ == "norm" and len(args) > 1:
            raise TypeError("`norm` takes no `ord` in a kernel; give any `axis` by its name")
        return _function(function.__name__)(*args, **keywords)

    def __repr__(self) -> str:
        return "<traced value>"
