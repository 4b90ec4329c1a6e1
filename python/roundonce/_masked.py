"""Masked arrays: a result is masked wherever an array that it depends on is, and reductions skip."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._adapting import outputs, returned, run
from ._core import Kernel
from ._missing import masking


class Nullable(np.ma.MaskedArray):
    """The elements of one of pandas' nullable types, whose sum is 0 if all are missing."""


def call(kernel: Kernel, values: Sequence[Any], out: Any, order: Any, casting: Any) -> Any:
    outs, data = outputs(kernel, out), list(map(_data, values))
    masks: list[Any] = [np.ma.nomask] * kernel.result_count
    if masked := tuple(at for at, value in enumerate(values) if np.ma.is_masked(value)):
        plan = masking(kernel, masked, all(isinstance(values[at], Nullable) for at in masked))
        with_masks = [*data, *(np.ma.getmaskarray(values[at]) for at in masked)]
        found = () if plan.masks is None else run(plan.masks, with_masks, (), "K", "no")
        for result, mask in zip(plan.masked, found, strict=True):
            masks[result] = mask
        if plan.values is not None:
            kernel, data = plan.values, with_masks
    for target, mask in zip(outs, masks, strict=True):
        if mask is not np.ma.nomask and not isinstance(target, np.ma.MaskedArray | None):
            raise TypeError("`out` is not a masked array, so the result's mask would be lost")
    results = run(kernel, data, [_data(it) for it in outs], order, casting)
    for target, mask in zip(outs, masks, strict=True):
        if isinstance(target, np.ma.MaskedArray):
            target.mask = np.broadcast_to(mask, target.shape)
    return returned(outs, lambda at: _masked(results[at], masks[at]))


def _data(value: Any) -> Any:
    # The data keeps its class, so that the next call checks it.
    return value.data if isinstance(value, np.ma.MaskedArray) else value


def _masked(result: Any, mask: Any) -> Any:
    if mask is not np.ma.nomask:
        mask = np.broadcast_to(mask, result.shape).copy()
    return np.ma.MaskedArray(result, mask)
