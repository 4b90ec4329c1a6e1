"""Arrays that speak DLPack, on the CPU or on an NVIDIA GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._adapting import outputs, returned
from ._core import Foreign, Kernel
from ._libraries import Library, is_foreign, library_of
from ._streams import queued


def call(kernel: Kernel, values: Sequence[Any], out: Any, order: Any, casting: Any) -> Any:
    outs = outputs(kernel, out)
    for value in (*values, *outs):
        if is_foreign(value) and library_of(value).is_intercepted(value):
            from .torch import _operator

            return _operator.call_kernel(kernel, values, outs, order, casting)
    return run_now(kernel, values, outs, order, casting)


def run_now(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], order: Any, casting: Any
) -> Any:
    """Computes on the arrays' memory, unseen by their libraries."""
    operands = list(map(_operand, values))
    targets = [_target(target) for target in outs]
    described = kernel._results(operands, order)
    _check_gradients(kernel, values, outs, [dtype for dtype, _, _ in described])
    missing = [at for at, target in enumerate(outs) if target is None]
    like = _model(values, operands) if missing else None
    library = library_of(like)
    is_on_gpu = any(isinstance(it, Foreign) and it.gpu is not None for it in (*operands, *targets))
    # A new result needs no place here, since it takes after one of the inputs.
    arrays = list(zip((*values, *outs), (*operands, *targets), strict=True))

    def fill() -> Any:
        return queued(arrays, lambda: _fill(kernel, operands, outs, targets, order, casting))

    if like is None or not (is_on_gpu or library.makes_results(like)):
        return returned(outs, fill().__getitem__)
    new = {at: library.empty(like, *described[at]) for at in missing}
    for at, array in new.items():
        targets[at] = library_of(array).share(array)
    fill()
    return returned(outs, lambda at: library.finished(like, new[at]))


def _operand(value: Any) -> Any:
    return library_of(value).share(value) if is_foreign(value) else value


def _target(target: Any) -> Any:
    if not is_foreign(target):
        return target
    library = library_of(target)
    library.check_writable(target)
    return library.share(target)


def _check_gradients(
    kernel: Kernel, values: Sequence[Any], outs: Sequence[Any], dtypes: Sequence[str]
) -> None:
    # Truth values and integers have no gradient to lose.
    has_floats = any(dtype.startswith(("f", "bf", "complex")) for dtype in dtypes)
    named = list(zip(kernel.args, values, strict=True)) if has_floats else []
    for name, value in [*named, *(("out", target) for target in outs)]:
        if is_foreign(value):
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
    except (TypeError, ValueError, OverflowError, IndexError):
        # These come before any work, unlike an interrupt or a failure of the GPU.
        written = ()
        raise
    finally:
        for target in filter(is_foreign, written):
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
