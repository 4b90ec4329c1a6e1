"""A stage of a kernel, in the form that travels to the workers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dask.base import tokenize
from numpy.typing import NDArray

from .. import _core

Block = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Stage:
    """It compiles only when used, so a scheduler that unpickles it does not."""

    kernel: _core.Kernel
    #: The numbers of the call, and a single value of each array's type.
    args: tuple[Any, ...]
    index: int
    token: str

    @classmethod
    def all(cls, kernel: _core.Kernel, args: Sequence[Any]) -> list[Stage]:
        # As text, 1, 1.0 and True differ, and so do the zeros.
        kinds = [str(arg.dtype) if hasattr(arg, "dtype") else repr(arg) for arg in args]
        options = kernel.backend, kernel.threads, kernel.fuse, kernel.compute
        call = tokenize(_core.__version__, kernel.expression, kernel.args, options, kinds)
        count = _core.Stage.count(kernel, args)
        return [cls(kernel, tuple(args), index, tokenize(call, index)) for index in range(count)]

    def __dask_tokenize__(self) -> str:
        return self.token

    def native(self) -> _core.Stage:
        return _core.Stage(self.kernel, self.args, self.index)

    def map(self, results: Sequence[int], blocks: Sequence[Block]) -> tuple[Block, ...]:
        return tuple(self.native().map(blocks, results))

    def one_of_map(self, result: int, blocks: Sequence[Block]) -> Block:
        return self.map([result], blocks)[0]

    def reduce(self, blocks: Sequence[Block]) -> Block:
        return self.native().reduce(blocks, None)

    def reduce_after(self, blocks: Sequence[Any]) -> Block:
        """The last block is the shard of all that comes before the others, or else None."""
        return self.native().reduce(blocks[:-1], blocks[-1])

    def fold(self, blocks: Sequence[Block]) -> bytes:
        return self.native().fold(blocks, 0)

    def fold_from(self, blocks: Sequence[Block]) -> bytes:
        """The last block is one number: how many terms come before those of the others."""
        return self.native().fold(blocks[:-1], blocks[-1].item())

    def merge(self, axis: int, *shards: bytes) -> bytes:
        return self.native().merge(shards, axis)

    def round(self, shard: bytes) -> Block:
        return self.native().round(shard)
