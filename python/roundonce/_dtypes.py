"""The names of element types."""

from typing import Any

_TYPES = ("bool", "f64", "f32", "f16", "bf16", "i64", "i32", "i16", "i8", "u64", "u32", "u16", "u8")
_KINDS = {"float": "f", "bfloat": "bf", "int": "i", "uint": "u"}
_FAMILIES = {short: family for family, short in _KINDS.items()}
# The language counts bits, and NumPy counts bytes. This is what each of these means to NumPy.
_IN_NUMPY = {"i8": "int64", "u8": "uint64", "f16": "float128"}


def long_name(name: str) -> str:
    """What NumPy and PyTorch call one of the language's types."""
    kind = name.rstrip("0123456789")
    return _FAMILIES.get(kind, kind) + name[len(kind) :]


_BY_LONG_NAME = {long_name(name): name for name in _TYPES}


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
        if dtype in _TYPES:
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
