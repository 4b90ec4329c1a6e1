"""Runs PyTorch's own samples of an operation in the reproducible mode.

PyTorch's results say what an operation means: its shape, its type and roughly its values. The bits
are then compared between our own forms of it, and between machines.
"""

import hashlib
import json
import os
import random
import sys
import warnings

import torch
from roundonce.torch import RefusedOperation, reproducible
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

OPERATIONS = {
    it.full_name: it
    for it in op_db
    # The others need a GPU, or memory outside their operand.
    if torch.float32 in it.supported_dtypes("cpu")
    and not it.full_name.startswith(("jiterator", "as_strided.partial_views"))
}
UNINITIALISED = {
    *"empty empty_like empty_permuted empty_strided new_empty new_empty_strided".split(),
    *"resize_ resize_as_".split(),
}
RANDOM = (
    *"bernoulli cauchy exponential geometric log_normal multinomial normal uniform rand".split(),
    *(f"nn.functional.{it}" for it in "dropout alpha_dropout feature_alpha_dropout rrelu".split()),
)
NEED_A_LAYOUT = {
    "view",
    "view_as",
    "view_as_complex",
    "take_along_dim",
    *(f"nn.functional.max_unpool{n}d" for n in (2, 3)),
}
#: Of equal elements, PyTorch's own kernels choose any.
TIED = {"sort", "argsort", "msort", "topk", "kthvalue", "median", "nanmedian"}
#: In bf16, PyTorch's own kernels round a position so coarsely that they choose another bin or pixel.
COARSE = {"histc", "grid_sampler_2d"}


def tensors(value):
    return [it for it in tree_leaves(value) if isinstance(it, torch.Tensor)]


def bits(value):
    def of(tensor):
        packed = tensor.detach().resolve_conj().resolve_neg().reshape(-1).clone()
        packed = torch.empty(packed.shape, dtype=packed.dtype).copy_(packed)
        return tensor.dtype, tensor.shape, packed.view(torch.uint8).numpy().tobytes()

    return [of(it) for it in tensors(value)]


def samples(info, dtype, count):
    """They are drawn in the mode, so that they are the same on every machine."""
    torch.manual_seed(0)
    tracked = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
    try:
        with reproducible():
            found = list(info.sample_inputs("cpu", dtype, requires_grad=tracked))
    except RefusedOperation:
        found = list(info.sample_inputs("cpu", dtype, requires_grad=tracked))
    return found[:: -(-len(found) // count) or 1]


def copied(sample, copy):
    def of(it):
        if not isinstance(it, torch.Tensor) or it.layout != torch.strided:
            return it
        return copy(it.detach()).requires_grad_(it.requires_grad)

    return tree_map(of, (sample.input, sample.args, sample.kwargs))


def reversed_layout(tensor):
    axes = list(reversed(range(tensor.ndim)))
    return tensor.permute(axes).clone(memory_format=torch.contiguous_format).permute(axes)


def run(function, operands, with_gradients=False, **more):
    torch.manual_seed(1)
    with torch.set_grad_enabled(with_gradients):
        results = function(operands[0], *operands[1], **operands[2], **more)
    if not with_gradients:
        return results, []
    inputs = [it for it in tensors(operands) if it.requires_grad]
    outputs = [it for it in tensors(results) if it.requires_grad]
    if not (inputs and outputs):
        return results, []
    slopes = [(torch.arange(it.numel()) % 5 - 1).to(it.dtype).view(it.shape) for it in outputs]
    return results, torch.autograd.grad(outputs, inputs, slopes, materialize_grads=True)


def assert_near(ours, theirs, dtype, has_values):
    ours, theirs = tensors(ours), tensors(theirs)
    assert [it.shape for it in ours] == [it.shape for it in theirs]
    share = {torch.float64: 1e-7, torch.float32: 3e-4, torch.float16: 2e-2}.get(dtype, 8e-2)
    for a, b in zip(ours, theirs, strict=True):
        # The statistics of a normalisation stay in f32.
        assert a.dtype == b.dtype or (a.dtype, b.dtype.itemsize) == (torch.float32, 2)
        if has_values and b.numel():
            size = b.abs().nan_to_num(0, 0, 0).max().item() if b.is_floating_point() else 1
            near = {"rtol": share, "atol": share * max(size, 1), "equal_nan": True}
            torch.testing.assert_close(a.to(b.dtype), b, **near)


def check(name, dtype, count):
    """Gives a digest of the results, or raises `RefusedOperation`."""
    info, digest = OPERATIONS[name], hashlib.sha256()
    cases = samples(info, dtype, count)
    assert cases
    with reproducible():
        found = [run(info.op, copied(sample, torch.clone), True) for sample in cases]
        for sample, ours in zip(cases, found, strict=True):
            if name not in UNINITIALISED:
                check_forms(info, sample, ours)
            # The samples of `meshgrid` come in the order of a set of strings.
            if name not in UNINITIALISED and info.name != "meshgrid":
                digest.update(repr(bits(ours)).encode())
    for sample, ours in zip(cases, found, strict=True):
        if name in COARSE and dtype == torch.bfloat16:
            wide = run(info.op, copied(sample, torch.Tensor.float), True)
            theirs = [it.bfloat16() for it in tensors(wide)]
        else:
            theirs = run(info.op, copied(sample, torch.clone), True)
        drops = sample.kwargs.get("dropout_p") or name.endswith("multi_head_attention_forward")
        has_values = not (name in UNINITIALISED or name.startswith(RANDOM) or drops)
        if name in TIED:
            ours, theirs = (
                [it for it in tensors(x[0]) if it.is_floating_point()] for x in (ours, theirs)
            )
        assert_near(ours, theirs, dtype, has_values)
    return digest.hexdigest()


def check_forms(info, sample, expected):
    """Another layout, `out` and the form in place all give the same bits."""
    if "strided" not in info.name and info.name not in NEED_A_LAYOUT:
        assert bits(run(info.op, copied(sample, reversed_layout), True)) == bits(expected), "layout"
    results = tensors(expected[0])
    if info.supports_out and results and not sample.kwargs.get("as_tuple"):
        out = [torch.empty(it.shape, dtype=it.dtype) for it in results]
        given = out[0] if isinstance(expected[0], torch.Tensor) else tuple(out)
        run(info.op, copied(sample, torch.clone), out=given)
        assert bits(out) == bits(results), "out"
    operands = copied(sample, torch.clone)
    is_like = lambda x: isinstance(x, torch.Tensor) and bits(x)[0][:2] == bits(results)[0][:2]
    if (
        info.inplace_variant
        and not info.name.startswith(RANDOM)
        and len(results) == 1
        and is_like(operands[0])
    ):
        assert bits(run(info.inplace_variant, operands)[0]) == bits(results), "in place"


def outcome(name, dtype, count):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return check(name, dtype, count)
        except RefusedOperation:
            return "refused"


def outcomes(dtype, count, share=1):
    """Those of one operation in `share`. `CHECK_TURN` says which, or else `CHECK_SEED` draws it."""
    drawn = random.Random(os.environ.get("CHECK_SEED", "")).randrange(share)
    turn = int(os.environ.get("CHECK_TURN", drawn)) % share
    names = [name for name, it in OPERATIONS.items() if dtype in it.supported_dtypes("cpu")]
    return {name: outcome(name, dtype, count) for name in names[turn::share]}


if __name__ == "__main__":
    print(json.dumps(outcomes(getattr(torch, sys.argv[1]), *map(int, sys.argv[2:]))))
