"""Matrix products and convolutions beside the fastest BLAS of NumPy and PyTorch."""

import importlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import roundonce
from native import Library
from programs import SAMPLE, repeat
from tables import Table, on_threads
from timing import Call, fastest, seconds

torch = importlib.import_module("torch")
#: The channels and the side of each of ResNet-50's 3 x 3 convolutions, and its stride.
RESNET = ((64, 56, 1), (128, 56, 2), (128, 28, 1), (256, 14, 1), (512, 7, 1))


class Product(NamedTuple):
    name: str
    a: Any
    b: Any
    #: The stride, if it is a convolution.
    stride: int = 0


def normal(*shape: int) -> Any:
    return torch.randn(shape, dtype=torch.float64)


def usual() -> Iterator[Product]:
    a, b = normal(2, 1024, 1024)
    for name in "float32", "float16", "bfloat16", "float64":
        yield Product(f"1024^3, {name}", a.to(getattr(torch, name)), b.to(getattr(torch, name)))
    for name in "float32", "bfloat16":
        w, x = normal(8192, 2048).to(getattr(torch, name)), normal(2048).to(getattr(torch, name))
        yield Product(f"8192 x 2048 by a vector, {name}", w, x)
        yield Product(f"the same by columns, {name}", w.T.contiguous().T, x)
    x, w = normal(8, 576).float(), normal(576, 1536).float()
    yield Product("8 x 576 by 576 x 1536", x, w)
    yield Product("the same by columns", x, w.T.contiguous().T)
    yield Product(
        "9 of 128 x 64 by 64 x 128", normal(9, 128, 64).float(), normal(9, 64, 128).float()
    )
    yield Product("1024^3, small integers", (3 * a).round().float(), (3 * b).round().float())
    q = torch.linalg.qr(a)[0].contiguous()
    yield Product("1024^3, Q'Q", q.float().T, q.float())
    for channels, side, stride in RESNET:
        x, w = (
            normal(1, channels, side, side).relu().float(),
            normal(channels, channels, 3, 3).float(),
        )
        yield Product(f"3 x 3 on {channels} x {side} x {side}, stride {stride}", x, w, stride)


def hard() -> Iterator[Product]:
    a, b = normal(2, 1024, 1024)
    q = torch.linalg.qr(a)[0].contiguous()
    yield Product("1024^3, triangles, float64", a.tril(), b.tril())
    yield Product("1024^3, Q'Q, float64", q.T, q)
    yield Product("1024^3, infinities, float64", a * torch.inf, b)
    for name, orders in ("float32", 60), ("float64", 1000):
        x, y = (it * 2 ** (orders * (2 * torch.rand_like(it) - 1)) for it in (a[:, :512], b[:512]))
        x, y = (it.to(getattr(torch, name)) for it in (torch.cat([x, -x], 1), torch.cat([y, y])))
        yield Product(f"1024^3, all scales cancel, {name}", x, y)


def ours(product: Product, threads: int) -> Call:
    text = f"conv(a, b, stride={product.stride}, padding=1)" if product.stride else "a @ b"
    return partial(roundonce.compile(text, threads=threads), product.a, product.b)


def peers(product: Product, dtype: Any) -> dict[str, Call]:
    """The same product in a type. The values make no difference to a peer unless they are subnormal."""
    a, b = (torch.randn_like(it, dtype=dtype) for it in (product.a, product.b))
    if product.stride:
        return {"torch": partial(torch.conv2d, a, b, None, product.stride, 1)}
    calls: dict[str, Call] = {"torch": partial(torch.matmul, a, b)}
    if dtype != torch.bfloat16:
        calls["numpy"] = partial(np.matmul, a.numpy(), b.numpy())
    return calls


def check(product: Product, found: Any) -> None:
    a, b = product.a.double(), product.b.double()
    right = torch.conv2d(a, b, None, product.stride, 1) if product.stride else a @ b
    if not torch.allclose(found.double(), right, 0.01, 1e-9):
        raise SystemExit(f"roundonce and torch disagree on {product.name}")


def run(title: str, products: Iterator[Product], threads: int, options: Namespace) -> None:
    library = Library()
    peak = partial(library.multiply_adds, 1 << 20)
    columns = ["ours, ms", "over f64", "over f32", "over bf16", "of peak"]
    table = Table(f"{title}, {on_threads(threads)}", "work", columns, width=38)
    for product in products:
        calls = {"ours": ours(product, threads)}
        result: Any = calls["ours"]()
        if "cancel" not in product.name and "infinities" not in product.name:
            check(product, result)
        is_vector = product.b.ndim == 1
        types = {"f64": torch.float64, "f32": torch.float32}
        types |= {"bf16": torch.bfloat16} if is_vector and result.dtype == torch.bfloat16 else {}
        for name, dtype in types.items():
            calls |= {f"{name} {peer}": call for peer, call in peers(product, dtype).items()}
        times = 1 + int(SAMPLE / seconds(calls["ours"]))
        calls = {name: partial(repeat, call, times) for name, call in calls.items()}
        least = fastest({**calls, "peak": peak}, options.rounds)
        best = [
            [time for name, time in least.items() if name.startswith(it)]
            for it in ("f64", "f32", "bf16")
        ]
        terms = result.numel() * (product.b[0].numel() if product.stride else product.a.shape[-1])
        share = terms * times / least["ours"] / (threads * peak() / least["peak"] or np.nan)
        ratios = [f"{least['ours'] / min(it):.2f}x" if it else "-" for it in best]
        table.row(product.name, [f"{least['ours'] / times * 1e3:.3f}", *ratios, f"{share:.0%}"])


if __name__ == "__main__":
    torch.manual_seed(0)
    options, threads = Namespace(**json.loads(sys.argv[1])), int(sys.argv[2])
    run("Products, in f32 unless stated", usual(), threads, options)
    run("Products that are hard to round", hard(), threads, options)
