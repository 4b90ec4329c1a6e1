"""How far two arrays are apart."""

import functools
from typing import Any

from ._apply import scalar_if_single, type_name
from ._compile import compile
from ._core import Kernel

_LARGEST = 2**63 - 1


@functools.cache
def _distance(dtype: str) -> Kernel:
    if "f" in dtype:
        bits = dtype.lstrip("bf")
        # Neighbouring floats get neighbouring ranks, and the zeros the same one.
        rank = f'where(signbit({{0}}), -1, 1) * i64(bitcast(abs({{0}}), "i{bits}"))'
    else:
        rank = "{0}"
    return compile(
        f"""
        x = {rank.format("a")}; y = {rank.format("b")}
        steps = i64(minimum(u64(maximum(x, y)) - u64(minimum(x, y)), {_LARGEST}))
        where(isnan(a) | isnan(b), where(isnan(a) & isnan(b), 0, {_LARGEST}), steps)
        """,
        ("a", "b"),
    )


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
    return scalar_if_single(_distance(names[0])(a, b))
