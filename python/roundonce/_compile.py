"""Kernels from text."""

from collections.abc import Sequence

from ._core import Kernel, variables
from ._types import Compute, Fuse


def compile(
    expr: str,
    args: Sequence[str] | None = None,
    *,
    backend: str = "auto",
    threads: int | None = None,
    fuse: Fuse = "auto",
    compute: Compute | None = None,
) -> Kernel:
    """Parses an expression, and gives a kernel to call many times.

    `args` names its arguments in the order of a call. By default they are the variables in order
    of first use, without the constants `pi`, `inf` and `nan`. The options are those of
    `evaluate`. The kernel compiles itself once for each combination of types, and can be pickled.
    """
    if isinstance(args, str):
        raise TypeError(f"`args` is a sequence of names, not the one string {args!r}")
    if isinstance(expr, str) and "dtype" in expr:
        # This refuses a type that NumPy would read otherwise. A stored kernel keeps its meaning.
        variables(expr)
    return Kernel(expr, args, (), backend, threads, fuse, compute)
