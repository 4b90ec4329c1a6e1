"""Matrix products."""

from __future__ import annotations

from typing import Any

import roundonce as ro
import torch
from torch import Tensor

from .._plans import equals
from .._table import formula, steps

aten = torch.ops.aten


def check_types(*operands: Any) -> None:
    if len(dtypes := {it.dtype for it in operands if it is not None}) > 1:
        names = " and ".join(sorted(map(str, dtypes)))
        raise RuntimeError(f"the operands of a product must have the same dtype, not {names}")


@formula("mm bmm mv dot vdot")
def _product(a: Any, b: Any, out_dtype: Any = None) -> Any:
    """`a @ b`"""
    check_types(a, b)
    return ro.matmul(a, b, dtype=out_dtype)


def _scaled(product: Any, x: Any, beta: Any, alpha: Any) -> Any:
    bias = None if equals(beta, 0) else x if equals(beta, 1) else beta * x
    if equals(alpha, 1):
        return product(bias)
    return alpha * product(None) if bias is None else ro.fma(alpha, product(None), bias)


@formula("addmm baddbmm addmv")
def _biased_product(x: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    """`matmul(a, b, add=beta*x)`, or `fma(alpha, a @ b, beta*x)` unless `alpha` is 1"""
    check_types(x, a, b)
    return _scaled(lambda bias: ro.matmul(a, b, bias), x, beta, alpha)


@formula("addbmm")
def _summed_products(x: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    """As `addmm`, with the batch in the one sum."""
    check_types(x, a, b)
    return _scaled(lambda bias: ro.einsum("bij,bjk->ik", a, b, add=bias), x, beta, alpha)


@steps("linear")
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`matmul(x, weight.T, add=bias)`, in any layout."""
    if bias is None:
        return x.matmul(weight.t())
    if weight.ndim != 2 or bias.ndim > 1:
        return x.matmul(weight.t()) + bias
    rows = x.reshape(x.shape[:-1].numel(), x.shape[-1])
    return aten._unsafe_view(torch.addmm(bias, rows, weight.t()), (*x.shape[:-1], len(weight)))
