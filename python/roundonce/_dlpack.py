"""Arrays that speak DLPack, on the CPU or on an NVIDIA GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._adapting import Shape, as_plain, outputs, returned
from ._core import Foreign, Kernel
from ._libraries import Library, library_of


def call(kernel: Kernel, values: Sequence[Any], out: Any, order: Any, casting: Any) -> Any:
    outs = outputs(kernel, out)
    operands = list(map(_operand, kernel.args, values))
    targets = [_target(target) for target in outs]
    shared = [it for it in [*operands, *targets] if isinstance(it, Foreign)]
    gpus = {it.gpu for it in shared if it.gpu is not None}
    if len(gpus) > 1:
        raise ValueError(f"the arrays are on different GPUs, {sorted(gpus)}; move them to one")

    def compute() -> Any:
        described = kernel._results(operands)
        _check_gradients(kernel, values, outs, [dtype for dtype, _ in described])
        missing = [at for at, target in enumerate(outs) if target is None]
        like = _model(values, operands) if missing else None
        library = library_of(like)
        if like is None or not (gpus or library.makes_results(like)):
            return returned(
                outs, _fill(kernel, operands, outs, targets, order, casting).__getitem__
            )
        new = {}
        for at in missing:
            dtype, shape = described[at]
            new[at] = library.empty(like, dtype, shape, _memory_order(order, operands, shape))
            targets[at] = library_of(new[at]).share(new[at])
        _fill(kernel, operands, outs, targets, order, casting)
        return returned(outs, lambda at: library.finished(like, new[at]))

    return _core.on_gpu(min(gpus), compute) if gpus else compute()


def _is_foreign(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, (np.ndarray, np.generic))


def _operand(name: str, value: Any) -> Any:
    if _is_foreign(value):
        return library_of(value).share(value)
    return as_plain(name, value)


def _target(target: Any) -> Any:
    if not _is_foreign(target):
        return target
    library = library_of(target)
    library.check_writable(target)
    return library.share(target)


def _check_gradients(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], dtypes: Sequence[str]
) -> None:
    # Truth values and integers have no gradient to lose.
    has_floats = any(dtype.startswith(("f", "bf")) for dtype in dtypes)
    named = list(zip(kernel.args, values, strict=True)) if has_floats else []
    for name, value in [*named, *(("out", target) for target in outs)]:
        if _is_foreign(value):
            library_of(value).check_untracked(name, value)


def _fill(
    kernel: Kernel,
    operands: Sequence[Any],
    outs: Sequence[Any],
    targets: Sequence[Any],
    order: Any,
    casting: Any,
) -> tuple[Any, ...]:
    written = outs
    try:
        results = kernel._run(operands, tuple(targets), order, casting)
    except (TypeError, ValueError, OverflowError):
        # These come before any work, unlike an interrupt or a failure of the GPU.
        written = ()
        raise
    finally:
        for target in filter(_is_foreign, written):
            library_of(target).changed(target)
    return results if isinstance(results, tuple) else (results,)


def _model(values: Sequence[Any], operands: Sequence[Any]) -> Any:
    """The input whose kind and device the results take, unless all are NumPy's."""
    foreign = [pair for pair in zip(values, operands, strict=True) if isinstance(pair[1], Foreign)]
    if len(names := sorted({Library.name(value) for value, _ in foreign})) > 1:
        raise TypeError(
            f"arrays of {' and '.join(names)} leave the kind of the result open; "
            "convert them to one with `from_dlpack`, or pass `out`"
        )
    return max(foreign, key=lambda pair: pair[1].gpu is not None, default=(None, None))[0]


def _memory_order(order: Any, operands: Sequence[Any], shape: Shape) -> list[int]:
    """A result's axes, from the one with the longest stride."""
    forward = list(range(len(shape)))
    if order in ("C", "F") or len(shape) < 2:
        return forward[::-1] if order == "F" else forward
    layouts = {
        tuple(sorted(forward, key=[-abs(stride) for stride in operand.strides].__getitem__))
        for operand in operands
        if tuple(getattr(operand, "shape", ())) == shape and 0 not in operand.strides
    }
    common = list(layouts.pop()) if len(layouts) == 1 else forward
    return common if order == "K" or common == forward[::-1] else forward
