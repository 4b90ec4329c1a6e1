"""The names of element types."""

from typing import Any

from ._core import TYPES

# The language counts bits, and NumPy counts bytes. This is what each of these means to NumPy.
_IN_NUMPY = {"i8": "int64", "u8": "uint64", "f16": "float128"}


def long_name(name: str) -> str:
    """What NumPy and PyTorch call one of the language's types."""
    return TYPES[name]


_BY_LONG_NAME = {long_name(name): name for name in TYPES}


def check_spelling(name: str) -> None:
    """Refuses a string that names one type in the language and another in NumPy."""
    if name in _IN_NUMPY:
        ours, theirs = long_name(name), _IN_NUMPY[name]
        choices = " or ".join(f'"{it}"' for it in (ours, theirs) if it in _BY_LONG_NAME)
        raise TypeError(
            f'"{name}" is {theirs} to NumPy but {ours} in the expression language; write {choices}'
        )


def type_name(dtype: Any) -> str:
    """The language's name for one of its own names, or for a type of NumPy, PyTorch or JAX."""
    if isinstance(dtype, str):
        check_spelling(dtype)
        if dtype in TYPES:
            return dtype
    name = str(dtype).removeprefix("torch.")
    if name not in _BY_LONG_NAME and not str(dtype).startswith("torch."):
        import numpy as np

        described = np.dtype(dtype)
        if not described.isnative:
            raise TypeError(f"{dtype!r} is in the other byte order; pass such an array as `out`")
        name = described.name
    if name not in _BY_LONG_NAME:
        raise TypeError(f"{dtype!r} is not supported; choose one of {', '.join(_BY_LONG_NAME)}")
    return _BY_LONG_NAME[name]
