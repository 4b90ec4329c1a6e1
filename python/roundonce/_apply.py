"""Calls one function of the expression language, on arrays or within a trace."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ._compile import compile
from ._core import Kernel
from ._tracer import Tracer, record
from ._types import Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._types import Axis, Options, Rounding

    class Unary(Protocol):
        def __call__(self, x: Any, /, **options: Unpack[Options]) -> Any: ...

    class Binary(Protocol):
        def __call__(self, x: Any, y: Any, /, **options: Unpack[Options]) -> Any: ...

    class Arithmetic(Protocol):
        def __call__(
            self, x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]
        ) -> Any: ...

    class Reduction(Protocol):
        def __call__(
            self,
            x: Any,
            /,
            axis: Axis = None,
            *,
            keepdims: bool = False,
            **options: Unpack[Options],
        ) -> Any: ...

    class TypedReduction(Protocol):
        def __call__(
            self,
            x: Any,
            /,
            axis: Axis = None,
            *,
            keepdims: bool = False,
            dtype: Any = None,
            **options: Unpack[Options],
        ) -> Any: ...


_Function = TypeVar("_Function")
_MODES = ("rne", "rna", "rtz", "rup", "rdn")
_KINDS = {"float": "f", "bfloat": "bf", "int": "i", "uint": "u"}
_TYPES = ("bool", "f64", "f32", "f16", "bf16", "i64", "i32", "i16", "i8", "u64", "u32", "u16", "u8")


def type_name(dtype: Any) -> str:
    """The language's name for one of its own names, or for a type of NumPy, PyTorch or JAX."""
    name = str(dtype).removeprefix("torch.")
    # NumPy would read `i8` as eight bytes.
    if not (isinstance(dtype, str) and name in _TYPES):
        if not name.removeprefix("b").startswith(("float", "int", "uint")) or name in _KINDS:
            import numpy as np

            name = np.dtype(name if str(dtype).startswith("torch.") else dtype).name
        kind = name.rstrip("0123456789")
        name = _KINDS.get(kind, kind) + name[len(kind) :]
    if name not in _TYPES:
        raise TypeError(f"{dtype!r} is not supported; choose one of {', '.join(_TYPES)}")
    return name


def rounded(mode: str | None) -> str:
    """The keyword for a rounding mode."""
    if mode is not None and mode not in _MODES:
        raise ValueError(f"`rounding` is one of {', '.join(_MODES)}, not {mode!r}")
    return "" if mode is None else f', rounding="{mode}"'


@functools.lru_cache(maxsize=256)
def _kernel(name: str, arity: int, keywords: str, **settings: Any) -> Kernel:
    if unknown := settings.keys() - Settings.__annotations__:
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    args = ("x", "y", "z")[:arity]
    return compile(f"{name}({', '.join(args)}{keywords})", args, **settings)


def apply(name: str, operands: tuple[Any, ...], keywords: str, options: Mapping[str, Any]) -> Any:
    """Calls a function. `keywords` is the text that follows its operands."""
    for operand in operands:
        if type(operand) is Tracer:
            if options:
                raise TypeError(f"`{next(iter(options))}` belongs to the whole kernel")
            return record(f"{name}({', '.join(['{}'] * len(operands))}{keywords})", *operands)
    if options:
        settings = dict(options)
        to = {key: settings.pop(key) for key in ("out", "order", "casting") if key in settings}
        result = _kernel(name, len(operands), keywords, **settings)(*operands, **to)
    else:
        result = _kernel(name, len(operands), keywords)(*operands)
    return result if options.get("out") is not None else scalar_if_single(result)


def scalar_if_single(result: Any) -> Any:
    """As from NumPy's own functions, an array of no dimensions comes as a scalar."""
    return result[()] if type(result).__module__ == "numpy" and not result.ndim else result


def reduce(
    name: str,
    operands: tuple[Any, ...],
    axis: Axis,
    keepdims: bool,
    dtype: Any,
    options: Mapping[str, Any],
) -> Any:
    keywords = ""
    if axis is not None:
        index = operator.index
        keywords += f", axis={tuple(map(index, axis)) if isinstance(axis, tuple) else index(axis)}"
    if keepdims:
        keywords += ", keepdims=True"
    if dtype is not None:
        keywords += f", dtype={type_name(dtype)}"
    return apply(name, operands, keywords, options)


def _published(function: _Function, name: str) -> _Function:
    documentation = f"`{name}` of the expression language, with the options of `evaluate`."
    facts = {"name": name, "qualname": name, "module": "roundonce", "doc": documentation}
    for key, value in facts.items():
        setattr(function, f"__{key}__", value)
    return function


def unary(name: str) -> Unary:
    def function(x: Any, /, **options: Unpack[Options]) -> Any:
        return apply(name, (x,), "", options)

    return _published(function, name)


def binary(name: str) -> Binary:
    def function(x: Any, y: Any, /, **options: Unpack[Options]) -> Any:
        return apply(name, (x, y), "", options)

    return _published(function, name)


def arithmetic(name: str) -> Arithmetic:
    def function(
        x: Any, y: Any, /, *, rounding: Rounding | None = None, **options: Unpack[Options]
    ) -> Any:
        return apply(name, (x, y), rounded(rounding), options)

    return _published(function, name)


def reduction(name: str) -> Reduction:
    def function(
        x: Any, /, axis: Axis = None, *, keepdims: bool = False, **options: Unpack[Options]
    ) -> Any:
        return reduce(name, (x,), axis, keepdims, None, options)

    return _published(function, name)


def typed_reduction(name: str) -> TypedReduction:
    def function(
        x: Any,
        /,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        dtype: Any = None,
        **options: Unpack[Options],
    ) -> Any:
        return reduce(name, (x,), axis, keepdims, dtype, options)

    return _published(function, name)
