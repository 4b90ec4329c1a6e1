"""Kernels from Python functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from ._core import Kernel
from ._tracer import traced
from ._types import Compute, Fuse

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._types import Settings

_Function = Callable[..., Any]


@overload
def kernel(function: _Function, /, **settings: Unpack[Settings]) -> Kernel: ...
@overload
def kernel(**settings: Unpack[Settings]) -> Callable[[_Function], Kernel]: ...
def kernel(
    function: _Function | None = None,
    /,
    *,
    backend: str = "auto",
    threads: int | None = None,
    fuse: Fuse = "auto",
    compute: Compute | None = None,
) -> Any:
    """A decorator that turns a function into a kernel, with the options of `compile`.

    The function runs once, now, on stand-ins for its arguments. It may use operators, the functions
    of this package or NumPy's of the same names, and other such functions, and may return a tuple.
    """
    decorate = functools.partial(
        _decorated, backend=backend, threads=threads, fuse=fuse, compute=compute
    )
    return decorate if function is None else decorate(function)


def _decorated(function: _Function, **settings: Any) -> Kernel:
    import inspect

    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
            raise TypeError(
                f"a kernel's parameter cannot be {parameter.kind.description}: `{name}`"
            )
        if name in ("out", "order", "casting"):
            raise TypeError(f"`{name}` is a keyword of every kernel; rename the parameter")
    defaults = tuple(it.default for it in parameters.values() if it.default is not it.empty)
    compiled = traced(function, list(parameters), defaults, **settings)
    functools.update_wrapper(compiled, function)
    return compiled
