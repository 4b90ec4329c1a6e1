from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any, NoReturn, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._types import Casting, Compute, Fuse, Order

__all__ = [
    "Accumulator",
    "Builder",
    "DLPackArray",
    "DeviceArray",
    "Foreign",
    "Graph",
    "Kernel",
    "Node",
    "Stage",
    "__version__",
    "check_variable",
    "command",
    "evaluate",
    "get_num_threads",
    "memory_order",
    "on_cuda_stream",
    "outline",
    "set_num_threads",
    "variables",
    "with_axes",
]

__version__: str
TYPES: dict[str, str]

def check_variable(frame: FrameType, name: str, is_found: bool) -> None: ...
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
) -> Any:
    """Evaluates an expression over arrays and numbers, in one fused loop.

    Each variable is looked for among the keywords, then in `local_dict`, then in `global_dict`.
    Those two default to the caller's local and global variables. Types promote as in NumPy 2, and
    each operation is rounded once. A keyword that is no option must be a variable.

    `out` is an array to store the result in, or a tuple for several results, and `casting` says
    which types it may have. `order` is the layout of a new result. `fuse` says whether `mul_add`
    rounds once. `compute` says what each step is rounded to: by default f16 and bf16 are computed in
    f32, `"storage"` keeps each in its own type, and `"f32"` or `"f64"` widens narrower inputs.
    """

def on_cuda_stream(gpu: int, stream: int | None, call: Callable[[], Any]) -> Any: ...
def get_num_threads() -> int:
    """The most threads that a call uses by default.

    At first it is the number of processors that the affinity and the container's quota allow.
    """

def set_num_threads(threads: int | None) -> int:
    """Sets the most threads that a call uses by default, and gives the earlier number.

    `None` goes back to the number of processors. No result depends on it.
    """

def variables(text: str) -> list[str]: ...
def memory_order(
    order: str, shape: Sequence[int], inputs: Sequence[tuple[Sequence[int], Sequence[int]]]
) -> list[int]: ...
def outline(kernel: Kernel) -> tuple[list[tuple[Any, ...]], list[int]]: ...
def with_axes(kernel: Kernel, keywords: Sequence[tuple[Sequence[int] | None, bool]]) -> Kernel: ...

@final
class Node:
    def __new__(cls, position: int) -> Node: ...
    @property
    def position(self) -> int: ...

@final
class Graph: ...

@final
class Builder:
    def __new__(cls, kernel: Kernel | None = None) -> Builder: ...
    def variable(self, name: str) -> Node: ...
    def call(self, name: str, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Node: ...
    def finish(self, results: tuple[Any, ...]) -> Graph: ...

@final
class Kernel:
    """A compiled expression, from `roundonce.compile` or `roundonce.kernel`.

    Call it with a value for each of its `args`, by position or by name, and with `out`, `order`
    and `casting` as for `evaluate`. Any number of threads may call it at once.
    """

    def __new__(
        cls,
        expr: str | Graph,
        args: Sequence[str] | None,
        defaults: tuple[Any, ...],
        backend: str,
        threads: int | None,
        fuse: str,
        compute: Compute | None,
        /,
    ) -> Kernel: ...
    def __call__(
        self,
        *values: Any,
        out: Any = None,
        order: Order = "K",
        casting: Casting = "same_kind",
        **named: Any,
    ) -> Any: ...
    @property
    def expression(self) -> str:
        """The text of the expression."""
    @property
    def args(self) -> tuple[str, ...]:
        """The names of the arguments, in the order of a call."""
    @property
    def result_count(self) -> int:
        """How many results a call gives. Several come as a tuple."""
    @property
    def backend(self) -> str:
        """The back end that was asked for."""
    @property
    def threads(self) -> int | None:
        """The most threads that a call uses, or `None` for the default."""
    @property
    def fuse(self) -> Fuse:
        """Whether `mul_add` fuses: `"always"` or `"never"`, since `"auto"` is decided at once."""
    @property
    def compute(self) -> str | None:
        """What each step is rounded to: `"storage"`, `"f32"` or `"f64"`, or `None` for the default."""
    @property
    def _defaults(self) -> tuple[Any, ...]: ...
    @property
    def _reduces(self) -> bool: ...
    @property
    def _counts(self) -> list[int]: ...
    def _check(self, values: Sequence[Any], order: str, casting: str) -> None: ...
    def _run(self, values: Sequence[Any], out: Any, order: str, casting: str) -> Any: ...
    def _fill_tensors(
        self, values: Sequence[Any], outs: Sequence[Any] | None
    ) -> tuple[Any, ...]: ...
    def _results(
        self, values: Sequence[Any], order: str = "C"
    ) -> list[tuple[str, tuple[int, ...], list[int]]]: ...

@final
class Accumulator:
    """An exact sum of numbers and of products, which is rounded only when it is read.

    The order of its terms cannot show, so threads and machines can each fill one and merge them.
    """

    def __new__(cls) -> Accumulator: ...
    @classmethod
    def from_bytes(cls, data: bytes | bytearray, /) -> Accumulator:
        """Reads what `to_bytes` wrote."""
    def to_bytes(self) -> bytes:
        """Under 600 bytes that any machine and any later version can read, in Python or Rust."""
    def add(self, terms: ArrayLike, /) -> None:
        """Adds a number, or each element of an array."""
    def add_products(self, a: ArrayLike, b: ArrayLike, /) -> None:
        """Adds the unrounded products of two arrays that broadcast together, as `dot` does."""
    def merge(self, other: Accumulator, /) -> None:
        """Adds all the terms of another."""
    def sum(self, dtype: DTypeLike | None = None) -> Any:
        """The sum, rounded once to a float type, by default `float64`."""
    def mean(self, dtype: DTypeLike | None = None) -> Any:
        """The exact sum over the count, rounded once to a float type, by default `float64`."""
    @property
    def count(self) -> int:
        """How many numbers and products have been added."""

@final
class Stage:
    def __new__(cls, kernel: Kernel, args: Sequence[Any], index: int) -> Stage: ...
    @staticmethod
    def count(kernel: Kernel, args: Sequence[Any]) -> int: ...
    @property
    def sources(self) -> list[int]: ...
    @property
    def dependencies(self) -> list[list[int]]: ...
    @property
    def reduces(self) -> bool: ...
    @property
    def keeps_axes(self) -> bool: ...
    @property
    def needs_consecutive_terms(self) -> bool: ...
    @property
    def needs_all_terms(self) -> bool: ...
    @property
    def threads(self) -> int: ...
    @property
    def rearranges(self) -> bool: ...
    @property
    def multiplies(self) -> bool: ...
    def contraction(
        self, shapes: Sequence[Sequence[int]]
    ) -> tuple[list[int], int, list[list[list[tuple[int, int]]]]]: ...
    def reads(
        self, shapes: Sequence[Sequence[int]], ranges: Sequence[tuple[int, int]]
    ) -> list[list[tuple[int, int]]]: ...
    def multiply(
        self,
        shapes: Sequence[Sequence[int]],
        ranges: Sequence[tuple[int, int]],
        blocks: Sequence[NDArray[Any]],
    ) -> Any: ...
    def arrangement(self, shapes: Sequence[Sequence[int]]) -> tuple[list[int], str, Any]: ...
    def reduced_axes(self, rank: int) -> list[int]: ...
    def map(self, blocks: Sequence[Any], results: Sequence[int]) -> list[NDArray[Any]]: ...
    @property
    def dtype(self) -> Any: ...
    @property
    def sweep(self) -> tuple[str, int]: ...
    def reduce(self, blocks: Sequence[Any], earlier: bytes | None) -> NDArray[Any]: ...
    def fold(self, blocks: Sequence[Any], first: int) -> bytes: ...
    def merge(self, shards: Sequence[bytes], axis: int) -> bytes: ...
    def round(self, shard: bytes) -> NDArray[Any]: ...

@final
class Foreign:
    def __new__(cls, capsule: object) -> Foreign: ...
    @staticmethod
    def on_gpu(
        owner: object,
        data: tuple[int, bool],
        dtype: str,
        shape: Sequence[int],
        strides: Sequence[int] | None,
        stream: int | None,
    ) -> Foreign: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]: ...
    @property
    def gpu(self) -> int | None: ...

@final
class DeviceArray:
    """A copy of a NumPy array on a device, such as "opencl:0" or "cuda", packed in C order.

    A call that has one runs on that device, and its new results stay there too.
    """

    def __new__(cls, array: NDArray[Any], device: str) -> DeviceArray: ...
    def numpy(self) -> NDArray[Any]:
        """A copy in the host's memory."""
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def device(self) -> str:
        """The back end whose device holds it."""
    def __array__(self, dtype: object = None, copy: bool | None = None) -> NoReturn: ...
    def __bool__(self) -> bool: ...

@final
class DLPackArray:
    def __new__(cls, dtype: str, shape: Sequence[int], gpu: int | None) -> DLPackArray: ...
    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
