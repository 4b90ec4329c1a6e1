"""A small transformer, against the manual's definitions in exact arithmetic.

The same model, as one expression, is stored for a Rust test that runs on other processors.
`UPDATE_MODEL=1` stores it again.
"""

import math
import os
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
import roundonce as ro

torch = pytest.importorskip("torch")
from roundonce._tracer import traced
from roundonce.torch import _plans, _table, reproducible
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

REPOSITORY = Path(os.environ.get("ROUNDONCE_REPOSITORY", Path(__file__).parents[2]))
STORED = REPOSITORY / "crates/roundonce/tests/it/products/transformer"
LENGTH, WIDTH, HEADS, HEAD, WORDS, EPS = 5, 12, 2, 6, 11, 1e-5
TOKENS = [3, 1, 4, 1, 9]
LAYER = {"gain": (WIDTH,), "bias": (WIDTH,)} | dict.fromkeys(
    "q k v o gate up down".split(), (WIDTH, WIDTH)
)


def weights(dtype):
    """Whole numbers over 251, which fill every type's digits."""
    shapes = {"words": (WORDS, WIDTH)} | {(n, key): it for n in (0, 1) for key, it in LAYER.items()}
    found = {}
    for seed, (name, shape) in enumerate(shapes.items()):
        numbers = ((np.arange(math.prod(shape)) + 7 * seed) ** 3 % 251 - 125) / 251
        found[name] = torch.from_numpy(numbers.reshape(shape).astype("f")).to(dtype)
    return found


def transformer(w, is_fused):
    """With `is_fused`, it calls PyTorch's layers where there are any."""

    def norm(x, n):
        if is_fused:
            return functional.layer_norm(x, [WIDTH], w[n, "gain"], w[n, "bias"], EPS)
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + EPS) * w[n, "gain"]

    def turned(x):
        return x * angles.cos() + x.flip(-1) * angles.sin()

    x = w["words"][torch.tensor(TOKENS)]
    angles = torch.arange(LENGTH)[:, None].to(x.dtype) / torch.arange(1, HEAD + 1).to(x.dtype)
    for n in (0, 1):
        y = norm(x, n)
        q, k, v = ((y @ w[n, it]).view(LENGTH, HEADS, HEAD).transpose(0, 1) for it in "qkv")
        if is_fused:
            y = functional.scaled_dot_product_attention(turned(q), turned(k), v, is_causal=True)
        else:
            mask = torch.full((LENGTH, LENGTH), -math.inf, dtype=x.dtype).triu(1)
            y = (turned(q) @ turned(k).mT * (1 / math.sqrt(HEAD)) + mask).softmax(-1) @ v
        x = x + functional.linear(y.transpose(0, 1).reshape(LENGTH, WIDTH), w[n, "o"], w[n, "bias"])
        y = norm(x, n)
        gate = (functional.gelu if is_fused else functional.silu)(y @ w[n, "gate"])
        x = x + (gate * (y @ w[n, "up"])) @ w[n, "down"]
    return x @ w["words"].T


def rounding(digits):
    def nearest(x):
        if not x:
            return Fraction(0)
        exponent = x.numerator.bit_length() - x.denominator.bit_length()
        unit = Fraction(2) ** (exponent + (abs(x) >= Fraction(2) ** exponent) - digits)
        return round(x / unit) * unit

    return np.vectorize(lambda x: nearest(Fraction(x)), otypes=[object])


def exactly(function):
    def of(x):
        with mpmath.workprec(200):
            y = function(mpmath.mpf(x.numerator) / x.denominator)
            return Fraction(int(mpmath.ldexp(y, 300)), 2**300)

    return np.vectorize(of, otypes=[object])


def reference(w, is_fused, digits):
    """`out` rounds to the model's type, and `f32` a step within an operation."""
    out, f32 = rounding(digits), rounding(24)
    w = {name: f32(it.double().numpy()) for name, it in w.items()}
    cos, sin, exp = map(exactly, (mpmath.cos, mpmath.sin, mpmath.exp))
    rsqrt = exactly(lambda x: 1 / mpmath.sqrt(x))
    activation = exactly(lambda x: x * mpmath.ncdf(x) if is_fused else x / (1 + mpmath.exp(-x)))
    eps, scale, is_seen = f32(EPS), f32(1 / math.sqrt(HEAD)), np.tri(LENGTH, dtype=bool)

    def mean(x):
        return x.sum(-1, keepdims=True) / WIDTH

    def norm(x, n):
        if is_fused:
            factor = f32(rsqrt(f32(f32(mean((x - mean(x)) ** 2)) + eps)))
            return out(f32(f32(x - f32(mean(x))) * factor) * w[n, "gain"] + w[n, "bias"])
        return out(out(x * out(rsqrt(out(out(mean(out(x * x))) + eps)))) * w[n, "gain"])

    def turned(x):
        return out(out(x * out(cos(angles))) + out(x[..., ::-1] * out(sin(angles))))

    x = w["words"][TOKENS]
    angles = out(
        f32(np.arange(LENGTH).astype(object))[:, None] / np.arange(1, HEAD + 1).astype(object)
    )
    for n in (0, 1):
        y = norm(x, n)
        q, k, v = (out(y @ w[n, it]).reshape(LENGTH, HEADS, HEAD).swapaxes(0, 1) for it in "qkv")
        step = f32 if is_fused else out
        scores = step(step(turned(q) @ turned(k).swapaxes(1, 2)) * scale)
        greatest = np.where(is_seen, scores, -math.inf).max(-1, keepdims=True)
        powers = np.where(is_seen, f32(exp(f32(scores - greatest))), 0)
        total = f32(powers.sum(-1, keepdims=True))
        y = out(f32(f32(powers @ v) / total) if is_fused else out(f32(powers / total)) @ v)
        x = out(x + out(y.swapaxes(0, 1).reshape(LENGTH, WIDTH) @ w[n, "o"].T + w[n, "bias"]))
        y = norm(x, n)
        gated = out(out(activation(out(y @ w[n, "gate"]))) * out(y @ w[n, "up"]))
        x = out(x + out(gated @ w[n, "down"]))
    return out(x @ w["words"].T).astype(float)


@pytest.mark.parametrize("is_fused", [False, True])
@pytest.mark.parametrize(("dtype", "digits"), [(torch.float32, 24), (torch.bfloat16, 8)])
def test_the_logits_are_those_of_exact_arithmetic(dtype, digits, is_fused):
    w = weights(dtype)
    right = reference(w, is_fused, digits)
    with reproducible():
        assert transformer(w, is_fused).tolist() == right.tolist()
    assert dtype != torch.float32 or transformer(w, is_fused).tolist() != right.tolist()


class Exporter(TorchDispatchMode):
    """Traces a model's formulas into one expression, of one array that holds all its constants."""

    def __init__(self, constants):
        super().__init__()
        self.constants, self.numbers, self.traced = constants, [], {}

    def constant(self, tensor):
        start = len(self.numbers)
        self.numbers += tensor.flatten().tolist()
        return self.constants[start : len(self.numbers)].reshape(tuple(tensor.shape))

    def operand(self, tensor):
        if tensor not in self.traced:
            self.traced[tensor] = self.constant(tensor)
        return _plans.Operand(self.traced[tensor], tensor.to("meta"))

    def __torch_dispatch__(self, op, _, args=(), kwargs=None):
        result, definition = op(*args, **kwargs or {}), _table.TABLE[_table.row_of(op.name())]
        given = [it for it in tree_leaves(args) if isinstance(it, torch.Tensor)]
        if definition.kind in (_table.Kind.ELEMENTWISE, _table.Kind.FORMULA):
            if all(it.is_floating_point() for it in given):
                operands = tree_map_only(torch.Tensor, self.operand, args)
                self.traced[result] = _plans.apply(op, definition, operands, kwargs or {})
        elif given and given[0] in self.traced:
            assert definition.kind is _table.Kind.MOVES
            places = op(
                torch.arange(given[0].numel()).view(given[0].shape), *args[1:], **kwargs or {}
            )
            self.traced[result] = ro.take(
                self.traced[given[0]], ro.cast(self.constant(places), "int32")
            )
        return result


def test_the_stored_model_is_this_one():
    w, exporters = weights(torch.float32), []

    def export(constants):
        exporters.append(Exporter(constants))
        with reproducible(), exporters[0]:
            logits = transformer(w, is_fused=False)
        return exporters[0].traced[logits]

    text, right = traced(export, ["w"]).expression, reference(w, False, 24).astype("<f4")
    files = {
        ".txt": f"{text}\n".encode(),
        ".f32": np.append(right, exporters[0].numbers).astype("<f4").tobytes(),
    }
    for suffix, content in files.items():
        if os.environ.get("UPDATE_MODEL"):
            STORED.with_suffix(suffix).write_bytes(content)
        assert STORED.with_suffix(suffix).read_bytes() == content
    found = ro.evaluate(text, w=np.array(exporters[0].numbers, "f"))
    assert found.tobytes() == right.tobytes()
