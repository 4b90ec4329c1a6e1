"""Random tensors.

Each operation takes one seed from PyTorch's generator, which works with integers alone. An element
is then a function of that seed and of its index in C order, whatever the layout or the threads.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._kernels import stock
from .._plans import FLOATS, expression, working
from .._table import Function, Kind, RefusedOperation, enter, routine

aten = torch.ops.aten


def new_seed(generator: Any = None) -> Tensor:
    return torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator)


def _integers(op: Any, self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    if self.is_contiguous():
        return stock(op, self, *args, **kwargs)
    return self.copy_(stock(op, self.contiguous(), *args, **kwargs))


for _overload in ("default", "from", "to"):
    _function = functools.partial(_integers, getattr(aten.random_, _overload))
    _function.__doc__ = "PyTorch's own integers, in C order."
    enter(f"random_.{_overload}", Kind.ROUTINE, _function)


def _distribution(of_noise: Function, noise: Function = ro.random_uniform) -> Function:
    @expression
    def draw(seed: Any, first: Any, offset: Any, *parameters: Any, dtype: torch.dtype) -> Any:
        wide = working(dtype) if dtype in FLOATS else torch.float32
        return ro.cast(of_noise(noise(seed, first + offset, dtype=wide), *parameters), dtype)

    def fill(self: Tensor, generator: Any, *parameters: Any) -> Tensor:
        if self.is_complex():
            raise RefusedOperation("the reproducible mode draws no complex numbers")
        seed, rows = new_seed(generator), self if self.ndim else self.view(1)
        if self.numel():
            length = rows.shape[-1]
            first = torch.arange(0, self.numel(), length).view(*rows.shape[:-1], 1)
            draw(seed, first, torch.arange(length), *parameters, dtype=self.dtype, out=(rows,))
        return self

    return fill


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise RuntimeError(f"expected {what}")


def _require_floats(self: Tensor) -> None:
    _require(self.is_floating_point() or self.is_complex(), f"a float tensor, not {self.dtype}")


_uniform = _distribution(lambda u, low, width, last: ro.minimum(ro.fma(u, width, low), last))
_normal = _distribution(lambda z, mean, std: ro.fma(z, std, mean), ro.random_normal)
_log_normal = _distribution(lambda z, mean, std: ro.exp(ro.fma(z, std, mean)), ro.random_normal)
_bernoulli = _distribution(lambda u, p: u < p)
# The offset keeps the logarithm finite, and its result above zero.
_exponential = _distribution(lambda u, rate: -ro.log(ro.maximum(u, 2.0**-54)) / rate)
_geometric = _distribution(lambda u, p: ro.floor(ro.log1p(-u) / ro.log1p(-p)) + 1)
_cauchy = _distribution(lambda u, median, sigma: ro.fma(ro.tan((u - 0.5) * math.pi), sigma, median))


@routine("uniform_")
def _uniform_(self: Tensor, low: float = 0.0, high: float = 1.0, generator: Any = None) -> Any:
    """`fma(u, high - low, low)`, but at most the last value below `high`"""
    _require_floats(self)
    _require(low <= high and math.isfinite(high - low), f"a finite range, not {low} to {high}")
    ends = torch.tensor([low, high], dtype=self.real.dtype)
    return _uniform(self, generator, low, high - low, ends[1].nextafter(ends[0]).item())


@routine("normal_")
def _normal_(self: Tensor, mean: Any = 0.0, std: Any = 1.0, generator: Any = None) -> Any:
    """`fma(z, std, mean)`"""
    _require_floats(self)
    _require(torch.as_tensor(std >= 0).all(), "a standard deviation of at least 0")
    return _normal(self, generator, mean, std)


@routine("normal")
def _new_normal(mean: Any, std: Any = 1.0, generator: Any = None) -> Any:
    """As `normal_`."""
    tensors = [it for it in (mean, std) if isinstance(it, Tensor)]
    shape = torch.broadcast_shapes(*(it.shape for it in tensors))
    return _normal_(tensors[0].new_empty(shape), mean, std, generator)


@routine("log_normal_")
def _log_normal_(self: Tensor, mean: float = 1.0, std: float = 2.0, generator: Any = None) -> Any:
    """`exp(fma(z, std, mean))`"""
    _require_floats(self)
    _require(std > 0, "a standard deviation above 0")
    return _log_normal(self, generator, mean, std)


@routine("bernoulli_")
def _bernoulli_(self: Tensor, p: Any = 0.5, generator: Any = None) -> Any:
    """`u < p`"""
    _require(torch.as_tensor((p >= 0) & (p <= 1)).all(), "probabilities from 0 to 1")
    return _bernoulli(self, generator, p.expand_as(self) if isinstance(p, Tensor) else p)


@routine("bernoulli.out")
def _bernoulli_into(p: Tensor, generator: Any = None, *, out: Tensor) -> Any:
    """`u < p`"""
    return _bernoulli_(out.resize_(p.shape), p, generator)


@routine("exponential_")
def _exponential_(self: Tensor, rate: float = 1.0, generator: Any = None) -> Any:
    """`-log(maximum(u, 2**-54))/rate`"""
    _require_floats(self)
    _require(rate > 0, "a rate above 0")
    return _exponential(self, generator, rate)


@routine("geometric_")
def _geometric_(self: Tensor, p: float, generator: Any = None) -> Any:
    """`floor(log1p(-u)/log1p(-p)) + 1`"""
    _require(0 < p < 1, "a probability between 0 and 1")
    return _geometric(self, generator, p)


@routine("cauchy_")
def _cauchy_(self: Tensor, median: float = 0.0, sigma: float = 1.0, generator: Any = None) -> Any:
    """`fma(tan((u - 0.5)*pi), sigma, median)`"""
    _require_floats(self)
    _require(sigma > 0, "a scale above 0")
    return _cauchy(self, generator, median, sigma)


@routine("multinomial")
def _multinomial(p: Tensor, count: int, replacement: bool = False, generator: Any = None) -> Any:
    """The first index at which `cumsum(p)` exceeds `u*sum(p)`, in f64. Several without replacement
    are those with the greatest `p/e`, where each `e` is exponential."""
    _require_floats(p)
    _require(p.ndim in (1, 2) and p.shape[-1] and count > 0, "rows of probabilities and a count")
    _require(replacement or count <= p.shape[-1], "no more samples than there are classes")
    sums = p.cumsum(-1, dtype=torch.float64)
    total = sums[..., -1:]
    is_valid = (p >= 0).all() and ((total > 0) & (total < math.inf)).all()
    _require(is_valid, "probabilities that are finite, not negative and not all 0")
    if count > 1 and not replacement:
        return (p / torch.empty_like(sums).exponential_(generator=generator)).topk(count).indices
    shares = sums.new_empty(*p.shape[:-1], count).uniform_(generator=generator)
    return torch.searchsorted(sums, shares * total, right=True)
