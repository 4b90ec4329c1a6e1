"""The types of the options."""

from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypedDict

Order = Literal["K", "A", "C", "F"]
Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Fuse = Literal["auto", "always", "never"]
#: "auto", "storage", "f32" or "f64", or one of those two types as NumPy, PyTorch or JAX names it.
Compute = Any
Rounding = Literal["rne", "rna", "rtz", "rup", "rdn"]
Axis = SupportsIndex | str | Sequence[SupportsIndex | str] | None


class Settings(TypedDict, total=False):
    """The keywords that go into a kernel."""

    backend: str
    threads: int | None
    fuse: Fuse
    compute: Compute | None


class Options(Settings, total=False):
    """The keywords that every function takes."""

    out: Any
    order: Order
    casting: Casting


OPTIONS = frozenset(Options.__annotations__)
