"""The types of the options."""

from typing import Any, Literal, SupportsIndex, TypedDict

Order = Literal["K", "A", "C", "F"]
Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Fuse = Literal["auto", "always", "never"]
Compute = Literal["f32", "f64", "float32", "float64"]
Rounding = Literal["rne", "rna", "rtz", "rup", "rdn"]
Axis = SupportsIndex | tuple[SupportsIndex, ...] | None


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
