"""Introduces roundonce to `torch.compile`, whichever of the two is imported first.

PyTorch must know our native calls before it meets one, and importing it here would take seconds.
"""

from __future__ import annotations

import sys
from typing import Any

_COMPILER = "torch._dynamo"
#: The calls of functions of `roundonce.torch._dynamo` that wait for the compiler to be imported.
_pending: list[tuple[str, tuple[Any, ...]]] = []


def when_imported(function: str, *args: Any) -> None:
    """Calls a function of `roundonce.torch._dynamo`, now or once the compiler is imported."""
    _pending.append((function, args))
    if sys.modules.get(_COMPILER) is not None:
        _call_pending()
    elif len(_pending) == 1:
        sys.meta_path.insert(0, _Finder())


def _call_pending() -> None:
    try:
        from .torch import _dynamo

        while _pending:
            function, args = _pending.pop(0)
            getattr(_dynamo, function)(*args)
    except Exception as error:  # noqa: BLE001
        import warnings

        # Neither import may fail for this: without it, a call only breaks the graph.
        message = f"torch.compile cannot trace roundonce in this version of PyTorch: {error!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


class _Finder:
    """Leaves every import to the other finders, and follows that of the compiler."""

    _is_asking = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # Another library's hook may ask all finders again.
        if name != _COMPILER or self._is_asking:
            return None
        import importlib.util

        self._is_asking = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _call_pending()
