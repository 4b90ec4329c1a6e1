from collections.abc import Mapping, Sequence
from typing import Any, final

from ._types import Casting, Compute, Fuse, Order

__version__: str

def command(arguments: Sequence[str]) -> int: ...
def evaluate(
    expr: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: Any = None,
    order: Order = "K",
    casting: Casting = "same_kind",
    *,
    backend: str = "auto",
    threads: int | None = None,
    fuse: Fuse = "auto",
    compute: Compute | None = None,
    **arrays: Any,
) -> Any: ...
def get_num_threads() -> int: ...
def set_num_threads(threads: int | None) -> int: ...

@final
class Kernel:
    def __new__(
        cls,
        expr: str,
        args: Sequence[str] | None,
        defaults: tuple[Any, ...],
        backend: str,
        threads: int | None,
        fuse: str,
        compute: str | None,
        /,
    ) -> Kernel: ...
    def __call__(
        self,
        *values: Any,
        out: Any = None,
        order: str = "K",
        casting: str = "same_kind",
        **named: Any,
    ) -> Any: ...
    @property
    def expression(self) -> str: ...
    @property
    def args(self) -> tuple[str, ...]: ...
    @property
    def result_count(self) -> int: ...
    @property
    def backend(self) -> str: ...
    @property
    def threads(self) -> int | None: ...
    @property
    def fuse(self) -> Fuse: ...
    @property
    def compute(self) -> Compute | None: ...
    @property
    def _reduces(self) -> bool: ...
    def _run(self, values: Sequence[Any], out: Any, order: str, casting: str) -> Any: ...
    def _results(self, values: Sequence[Any]) -> list[tuple[str, tuple[int, ...]]]: ...

@final
class Foreign: ...
