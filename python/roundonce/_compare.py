"""How far two arrays are apart."""

import functools
from typing import Any

from . import _functions as f
from ._apply import cast, scalar_if_single
from ._core import Kernel
from ._dtypes import type_name
from ._tracer import traced

_LARGEST = 2**63 - 1


@functools.cache
def distance_kernel(dtype: str) -> Kernel:
    """The steps between `a` and `b`, which both have this type."""

    def rank(x: Any) -> Any:
        """Neighbouring floats get neighbouring ranks, and the zeros the same one."""
        if "f" not in dtype:
            return x
        magnitude = cast(f.bitcast(f.abs(x), "int" + dtype.lstrip("bf")), "int64")
        return f.where(f.signbit(x), -1, 1) * magnitude

    def distance(a: Any, b: Any) -> Any:
        x, y = rank(a), rank(b)
        apart = cast(f.maximum(x, y), "uint64") - cast(f.minimum(x, y), "uint64")
        steps = cast(f.minimum(apart, _LARGEST), "int64")
        with_nan = f.where(f.isnan(a) & f.isnan(b), 0, _LARGEST)
        return f.where(f.isnan(a) | f.isnan(b), with_nan, steps)

    return traced(distance, ("a", "b"))


def _types_in(value: Any) -> list[Any]:
    """That of an array, or those of a DataFrame's columns or a Dataset's variables."""
    import numpy as np

    if hasattr(type(value), "dtypes") and not hasattr(type(value), "dtype"):
        dtypes = [dtype for _, dtype in value.dtypes.items()]
    else:
        dtypes = [value.dtype if hasattr(value, "dtype") else np.asarray(value).dtype]
    return [getattr(dtype, "numpy_dtype", dtype) for dtype in dtypes]


def ulp_diff(a: Any, b: Any, /) -> Any:
    """How many steps from one value of their type to the next lie between `a` and `b`, as int64.

    The two zeros are 0 apart, and so are two NaNs. A NaN and a number are 2**63 - 1 apart, which is
    also where the count saturates.
    """
    names = list(dict.fromkeys(map(type_name, [*_types_in(a), *_types_in(b)]))) or ["f64"]
    if len(names) > 1:
        raise TypeError(f"{' and '.join(names)} have different steps; cast them to one type")
    if names[0].startswith(("complex", "float8")):
        raise TypeError(f"steps are not counted in {names[0]}; compare real parts, or wider floats")
    return scalar_if_single(distance_kernel(names[0])(a, b))
