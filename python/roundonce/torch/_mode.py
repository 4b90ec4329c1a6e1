"""Entering and leaving the reproducible mode."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from .._compile import compile
from ._settings import ACTIVE, Settings

_lock = threading.RLock()
#: What undoes the mode, when its last block ends.
_restore = contextlib.ExitStack()
#: The block that `enable` began.
_enabled = contextlib.ExitStack()


@contextlib.contextmanager
def reproducible(backend: str = "auto", threads: int | None = None) -> Iterator[None]:
    """Gives PyTorch's operations the same bits everywhere, on all threads, until the block ends.

    An operation without such a definition raises `RefusedOperation`. Neither option changes a bit.
    `threads` is by default `torch.get_num_threads()`. It also serves as a decorator.
    """
    # This refuses a wrong option before anything has changed.
    compile("x", backend=backend, threads=threads)(0.0)
    with _block(Settings(backend, threads)):
        yield


@contextlib.contextmanager
def _block(settings: Settings) -> Iterator[None]:
    with _lock:
        if not ACTIVE:
            from ._takeover import take_over

            with contextlib.ExitStack() as undo:
                take_over(undo)
                _restore.push(undo.pop_all())
        ACTIVE.append(settings)
    try:
        yield
    finally:
        with _lock:
            ACTIVE.remove(settings)
            if not ACTIVE:
                _restore.close()


def as_it_is_set() -> contextlib.AbstractContextManager[None]:
    """A block of the mode that keeps any settings which hold already."""
    return _block(
        Settings(ACTIVE[-1].backend, ACTIVE[-1].threads) if ACTIVE else Settings("auto", None)
    )


def enable(backend: str = "auto", threads: int | None = None) -> None:
    """Begins the reproducible mode, until `disable` is called."""
    _enabled.enter_context(reproducible(backend, threads))


def disable() -> None:
    """Undoes every call of `enable`."""
    _enabled.close()


def is_enabled() -> bool:
    """Whether the reproducible mode holds."""
    return bool(ACTIVE)
