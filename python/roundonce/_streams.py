"""Orders a call on an NVIDIA GPU with the work of the arrays' libraries."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ._core import DeviceArray, Foreign, on_cuda_stream
from ._libraries import library_of


def queued(arrays: Iterable[tuple[Any, Any]], call: Callable[[], Any]) -> Any:
    """Makes a call that uses these arrays, each of which is given with what was borrowed of it.

    It goes on their current stream if they all have the same one. Otherwise it is waited for, since
    an owner could read or reuse its array on a stream that we do not know.
    """
    gpus, streams = set(), set()
    for array, borrowed in arrays:
        if isinstance(borrowed, Foreign) and (gpu := borrowed.gpu) is not None:
            gpus.add(gpu)
            streams.add(library_of(array).use_on_current_stream(array))
        elif isinstance(array, DeviceArray):
            streams.add(None)
    # The call itself refuses arrays on two GPUs.
    if len(gpus) != 1:
        return call()
    return on_cuda_stream(gpus.pop(), streams.pop() if len(streams) == 1 else None, call)
