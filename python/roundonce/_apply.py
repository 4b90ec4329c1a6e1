"""Calls one function of the expression language, on arrays or within a trace."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ._core import Kernel
from ._dtypes import type_name
from ._tracer import Tracer, record, traced
from ._types import OPTIONS

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._types import Axis, Options, Rounding

#: A function's own keywords, each with its value.
Keywords = tuple[tuple[str, Any], ...]
_MODES = ("rne", "rna", "rtz", "rup", "rdn")


def given(**keywords: Any) -> Keywords:
    """The keywords that do not have their default, with values as the language takes them."""
    return tuple(
        (name, keyword_value(name, value))
        for name, value in keywords.items()
        if value is not None and (value is not False or name not in ("keepdims", "saturate"))
    )


def keyword_value(name: str, value: Any) -> Any:
    if name == "rounding" and value not in _MODES:
        raise ValueError(f"`rounding` is one of {', '.join(_MODES)}, not {value!r}")
    if name == "dtype":
        return type_name(value)
    if name in ("keepdims", "saturate"):
        return bool(value)
    if name == "q" and not isinstance(value, Tracer):
        if hasattr(value, "__len__"):
            raise TypeError("`q` is one number; call `quantile` once for each")
        return float(value)
    if isinstance(value, (tuple, list)):
        return tuple(keyword_value(name, item) for item in value)
    if isinstance(value, (str, Tracer)):
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"`{name}` is a whole number, a name or a tuple of those, not {value!r}")
    return operator.index(value)


@functools.lru_cache(maxsize=256)
def kernel_of(name: str, arity: int, keywords: Keywords, **settings: Any) -> Kernel:
    """The kernel that calls one function."""
    args = ("x", "y", "z")[:arity] if arity <= 3 else tuple(f"x{at}" for at in range(arity))
    return traced(lambda *operands: record(name, *operands, **dict(keywords)), args, **settings)


def with_last(
    operands: tuple[Any, ...], keywords: Keywords, where: Any, add: Any
) -> tuple[tuple[Any, ...], Keywords]:
    """Makes the value of either keyword, if it is given, the last operand."""
    if where is None and add is None:
        return operands, keywords
    name, value = ("add", add) if where is None else ("where", where)
    return (*operands, value), (*keywords, (name, None))


def apply(
    name: str,
    operands: tuple[Any, ...],
    keywords: Keywords,
    options: Mapping[str, Any],
    where: Any = None,
    add: Any = None,
) -> Any:
    if where is not None or add is not None:
        operands, keywords = with_last(operands, keywords, where, add)
    if options and not OPTIONS.issuperset(options):
        from ._keywords import not_for_function

        raise TypeError(not_for_function(name, min(options.keys() - OPTIONS)))
    for operand in operands:
        if isinstance(operand, Tracer):
            if options:
                raise TypeError(f"`{next(iter(options))}` belongs to the whole kernel")
            return record(name, *operands, **dict(keywords))
    if name == "exact":
        raise TypeError(
            "Python has rounded this formula already; write it inside `roundonce.evaluate`, "
            "or in a function under `@roundonce.kernel`"
        )
    kind: type = type(operands[0])
    if _is_grouping(kind):
        from ._grouped import summarised

        return summarised(name, operands[0], keywords, options)
    if options:
        settings = dict(options)
        to = {key: settings.pop(key) for key in ("out", "order", "casting") if key in settings}
        try:
            kernel = kernel_of(name, len(operands), keywords, **settings)
        except TypeError:
            # The cache refuses a list or an array without saying which option has it.
            kernel = kernel_of.__wrapped__(name, len(operands), keywords, **settings)
        result = kernel(*operands, **to)
    else:
        result = kernel_of(name, len(operands), keywords)(*operands)
    return result if options.get("out") is not None else scalar_if_single(result)


@functools.lru_cache(maxsize=256)
def _is_grouping(kind: type) -> bool:
    """Whether it is what `groupby`, `resample` or `rolling` gives in pandas or xarray."""
    theirs = (it for it in kind.__mro__ if it.__module__.startswith(("pandas.", "xarray.")))
    return any(base.__name__ in ("GroupBy", "Rolling") for base in theirs)


def scalar_if_single(result: Any) -> Any:
    """As from NumPy's own functions, an array of no dimensions comes as a scalar."""
    is_numpys = type(result).__module__ in ("numpy", "numpy.ma", "numpy.ma.core")
    return result[()] if is_numpys and not result.ndim else result


def cast(
    x: Any,
    dtype: Any,
    /,
    *,
    rounding: Rounding | None = None,
    saturate: bool = False,
    **options: Unpack[Options],
) -> Any:
    """`x` as another type. A float is rounded once, and saturates if it becomes an integer.

    With `saturate`, what is too large for FP8 becomes its largest number.
    """
    return apply(type_name(dtype), (x,), given(rounding=rounding, saturate=saturate), options)


def concatenate(arrays: Iterable[Any], /, axis: Axis = 0, **options: Unpack[Options]) -> Any:
    """The arrays, joined along an axis. With `axis=None` each is flattened first."""
    if not (operands := tuple(arrays)):
        raise ValueError("`concatenate` needs an array")
    return apply("concatenate", operands, given(axis=axis) or (("axis", None),), options)


def clip(x: Any, low: Any = None, high: Any = None, /, **options: Unpack[Options]) -> Any:
    """`minimum(maximum(x, low), high)`, where either limit may be None."""
    if high is None:
        return apply("maximum", (x, x if low is None else low), (), options)
    return apply("clip", (x, x if low is None else low, high), (), options)


def einsum(
    subscripts: str,
    /,
    *operands: Any,
    add: Any = None,
    dtype: Any = None,
    **options: Unpack[Options],
) -> Any:
    """The exact sums of products of two arrays, over the axes that the subscripts name."""
    if not isinstance(subscripts, str) or len(operands) != 2:
        raise TypeError("`einsum` takes subscripts and two arrays, as in `einsum('ij,jk', a, b)`")
    return apply("einsum", operands, given(subscripts=subscripts, dtype=dtype), options, add=add)
