"""Masked arrays: a result is masked wherever an array that it depends on is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._adapting import as_array, outputs, returned, run, shapes_if
from ._core import Kernel


def call(kernel: Kernel, values: Sequence[Any], out: Any, order: Any, casting: Any) -> Any:
    outs = outputs(kernel, out)
    values = [as_array(value) for value in values]
    masks = _result_masks(kernel, values)
    for target, mask in zip(outs, masks, strict=True):
        if mask is not np.ma.nomask and not isinstance(target, np.ma.MaskedArray | None):
            raise TypeError("`out` is not a masked array, so the result's mask would be lost")
    results = run(kernel, [_data(it) for it in values], [_data(it) for it in outs], order, casting)
    for target, mask in zip(outs, masks, strict=True):
        if isinstance(target, np.ma.MaskedArray):
            target.mask = np.broadcast_to(mask, target.shape)
    return returned(outs, lambda at: _masked(results[at], masks[at]))


def _data(value: Any) -> Any:
    return np.asarray(value.data) if isinstance(value, np.ma.MaskedArray) else value


def _masked(result: Any, mask: Any) -> Any:
    if mask is not np.ma.nomask:
        mask = np.broadcast_to(mask, result.shape).copy()
    return np.ma.MaskedArray(result, mask)


def _result_masks(kernel: Kernel, values: Sequence[Any]) -> list[Any]:
    masks: list[Any] = [np.ma.nomask] * kernel.result_count
    for index, value in enumerate(values):
        if not (isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)):
            continue
        if kernel._reduces:
            raise ValueError(
                f"`{kernel.args[index]}` has masked or missing elements, which a reduction "
                "does not skip; fill them or drop them first"
            )
        # The results that take this argument's shape are those that depend on it.
        shapes = shapes_if(kernel, values, [(2,) * (at == index) for at in range(len(values))])
        masks = [
            mask | np.ma.getmaskarray(value) if shape else mask
            for mask, shape in zip(masks, shapes, strict=True)
        ]
    return masks
