"""Attention, in blocks of scores, so that its memory grows as the sequence does.

A block holds whole rows of scores, or for the keys' gradients whole columns. Each sum therefore
lies within one block, and the blocks' size cannot show.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import roundonce as ro
import torch
from torch import Tensor

from .._plans import expression, working

#: A block of this many scores stays in the cache.
_BLOCK = 1 << 19
#: Fewer lines would spend their time on packing the other factor.
_LEAST_LINES = 64
_ALL = slice(None)


def _scores(q: Any, keys: Any, scale: Any, mask: Any, lag: Any, lead: Any, **fixed: Any) -> Any:
    scores = ro.matmul(q, keys, dtype=fixed["wide"]) * scale
    if mask is not None and fixed["is_boolean"]:
        scores = ro.where(mask, scores, -math.inf)
    elif mask is not None:
        scores = ro.where(mask == -math.inf, -math.inf, scores + mask)
    return scores if lag is None else ro.where(lead <= lag, scores, -math.inf)


def _dropped(x: Any, seed: Any, share: Any, first: Any, offset: Any) -> Any:
    if seed is None:
        return x
    is_kept = ro.random_uniform(seed, first + offset, dtype="float32") >= share
    return ro.where(is_kept, x / (1 - share), 0)


_block_of_scores = expression(_scores)


@expression
def _powers(scores: Any) -> Any:
    greatest = ro.max(scores, -1, keepdims=True)
    greatest = ro.where(greatest == -math.inf, 0, greatest)
    return ro.exp(scores - greatest), greatest


@expression
def _total(powers: Any) -> Any:
    # Only a row without keys sums to less than 1, and its result is to be 0.
    return ro.maximum(ro.sum(powers, -1, keepdims=True), 1)


_drop = expression(_dropped)


@expression
def _weighted(powers: Any, v: Any, total: Any, dtype: torch.dtype) -> Any:
    # Adding +0 hides the signs of the zeros that masked keys add.
    return ro.cast(ro.matmul(powers, v) / total + 0.0, dtype)


@expression
def _weighted_with_care(powers: Any, v: Any, total: Any, dtype: torch.dtype) -> Any:
    """A value that is not finite counts only where it has a weight."""
    result = ro.matmul(powers, ro.where(ro.isfinite(v), v, 0)) / total + 0.0
    for special, found in (math.inf, v > 0), (-math.inf, v < 0), (math.nan, ro.isnan(v)):
        is_met = ro.matmul(powers != 0, found & ~ro.isfinite(v))
        result = ro.where(is_met, result + special, result)
    return ro.cast(result, dtype)


@expression
def _shares(scores: Any, greatest: Any, total: Any) -> Any:
    return ro.exp(scores - greatest) / total


@expression
def _of_scores(shares: Any, g: Any, values: Any, lean: Any, *dropout: Any, wide: Any) -> Any:
    slope = _dropped(ro.matmul(g, values, dtype=wide), *dropout) - lean
    return ro.where(shares == 0, 0, shares * slope)


_lean = expression(lambda g, out, wide: ro.dot(g, out, -1, keepdims=True, dtype=wide))
_scaled_product = expression(
    lambda a, b, scale, dtype: ro.cast(ro.matmul(a, b) * scale + 0.0, dtype)
)


class _Inputs(NamedTuple):
    """All tensors have the axes of `q`, of which those before the last two broadcast to its."""

    q: Tensor
    k: Tensor
    v: Tensor
    mask: Tensor | None
    seed: Tensor | None
    share: float
    is_causal: bool
    scale: float

    def blocks(self, along_keys: bool = False) -> Iterator[_Block]:
        """They hold whole rows, or whole columns if they go along the keys."""
        queries, keys = self.q.shape[-2], self.k.shape[-2]
        count, length = (keys, queries) if along_keys else (queries, keys)
        line = max(self.q.shape[1:-2].numel() * length, 1)
        lines = _LEAST_LINES if self.is_causal else max(_BLOCK // line, _LEAST_LINES)
        items = max(_BLOCK // (line * max(min(lines, count), 1)), 1)
        if count <= lines and len(self.q) <= items and not self.is_causal:
            yield _Block(self, _ALL, _ALL, _ALL)
            return
        for item in range(0, len(self.q), items):
            for start in range(0, count, lines):
                part = slice(start, start + lines)
                if along_keys:
                    rows, columns = slice(start * self.is_causal, None), part
                else:
                    rows, columns = part, slice(part.stop) if self.is_causal else _ALL
                yield _Block(self, slice(item, item + items), rows, columns)


class _Block(NamedTuple):
    inputs: _Inputs
    items: slice
    rows: slice
    columns: slice

    def _part(self, x: Tensor, rows: slice, columns: slice = _ALL) -> Tensor:
        if self.items is _ALL:
            return x
        return x[self.items if len(x) > 1 else _ALL, ..., rows, columns]

    def by_query(self, x: Tensor) -> Tensor:
        return self._part(x, self.rows)

    def by_key(self, x: Tensor) -> Tensor:
        return self._part(x, self.columns)

    def by_score(self, x: Tensor) -> Tensor:
        return self._part(x, self.rows, self.columns)

    def scores(self) -> Any:
        q, k, _, mask, _, _, is_causal, scale = self.inputs
        lag = lead = None
        if is_causal:
            lag = torch.arange(q.shape[-2], dtype=torch.int32)[self.rows, None]
            lead = torch.arange(k.shape[-2], dtype=torch.int32)[self.columns]
        fixed = {
            "wide": working(q.dtype),
            "is_boolean": mask is not None and mask.dtype == torch.bool,
        }
        mask = None if mask is None else self.by_score(mask)
        keys = self.by_key(k).mT
        return _block_of_scores(self.by_query(q), keys, scale, mask, lag, lead, **fixed)

    def dropout(self) -> tuple[Any, ...]:
        """The operands of `_dropped`. A score's index is its place among all, in C order."""
        q, k, _, _, seed, share, *_ = self.inputs
        if seed is None:
            return None, None, None, None
        first = torch.arange(q.shape[:-1].numel()).view(*q.shape[:-1], 1) * k.shape[-2]
        return seed, share, self.by_query(first), torch.arange(k.shape[-2])[self.columns]

    def dropped(self, x: Tensor) -> Any:
        return x if self.inputs.seed is None else _drop(x, *self.dropout())


def allocate(q: Tensor, _: Tensor, v: Tensor, *__: Any) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and for each query its greatest score and the sum of its powers."""
    greatest = q.new_empty((*q.shape[:-1], 1), dtype=working(q.dtype))
    return q.new_empty((*q.shape[:-1], v.shape[-1])), greatest, torch.empty_like(greatest)


def forward(*given: Any) -> tuple[Tensor, Tensor, Tensor]:
    inputs = _Inputs(*given)
    out, greatest, totals = allocate(*inputs)
    if not inputs.k.shape[-2]:
        return out.zero_(), greatest.zero_(), totals.fill_(1)
    for block in inputs.blocks():
        powers, total, part = block.scores(), block.by_query(totals), block.by_query(out)
        _powers(powers, out=(powers, block.by_query(greatest)))
        _total(powers, out=(total,))
        operands = block.dropped(powers), block.by_key(inputs.v), total
        _weighted(*operands, dtype=out.dtype, out=(part,))
        if not part.equal(part):
            _weighted_with_care(*operands, dtype=out.dtype, out=(part,))
    return out, greatest, totals


def allocate_gradients(g: Tensor, *given: Any) -> tuple[Tensor, ...]:
    has_bias, q, k, v = given[3:7]
    scores = (*q.shape[:-1], k.shape[-2]) if has_bias else (0,)
    return *(it.new_zeros(it.shape) for it in (q, k, v)), q.new_zeros(
        scores, dtype=working(g.dtype)
    )


def backward(g: Tensor, *given: Any) -> Any:
    out, greatest, totals, has_bias = given[:4]
    inputs = _Inputs(*given[4:])
    q, k, v = inputs[:3]
    wide = working(q.dtype)
    lean = _lean(g, out, wide=wide)
    of_q, of_k, of_v, of_mask = allocate_gradients(g, *given)
    # What is masked or has no gradient gets a weight of 0, which must not meet an infinity.
    finite_q, finite_k = (it.nan_to_num(0, 0, 0) for it in (q, k))

    def gradients(block: _Block) -> tuple[Tensor, Tensor]:
        shares = _shares(block.scores(), block.by_query(greatest), block.by_query(totals))
        operands = block.by_query(g), block.by_key(v).mT, block.by_query(lean)
        return shares, _of_scores(shares, *operands, *block.dropout(), wide=wide)

    def product(a: Tensor, b: Tensor, scale: float, out: Tensor) -> None:
        _scaled_product(a, b, scale, dtype=out.dtype, out=(out,))

    def for_keys(block: _Block, shares: Tensor, of_scores: Tensor) -> None:
        product(of_scores.mT, block.by_query(finite_q), inputs.scale, block.by_key(of_k))
        product(block.dropped(shares).mT, block.by_query(g), 1.0, block.by_key(of_v))

    has_whole_columns = True
    for block in inputs.blocks():
        shares, of_scores = gradients(block)
        product(of_scores, block.by_key(finite_k), inputs.scale, block.by_query(of_q))
        if has_bias:
            block.by_score(of_mask).copy_(of_scores)
        if has_whole_columns := shares.shape[-2] == q.shape[-2]:
            for_keys(block, shares, of_scores)
    for block in () if has_whole_columns else inputs.blocks(along_keys=True):
        for_keys(block, *gradients(block))
    return of_q, of_k, of_v, of_mask
