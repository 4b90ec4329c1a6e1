"""`exact`, complex numbers and FP8, each beside what it is measured against, on one thread."""

import importlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from programs import Race, normal, ours, run

COUNT = 1 << 22
FORMULAS = {
    "discriminant": ("b*b - 4*a*c", 3),
    "orientation": ("(a - e)*(d - f) - (b - f)*(c - e)", 6),
    "quotient": ("(a*b + c*d) / (c*c + d*d)", 4),
    "length": ("sqrt(a*a + b*b + c*c)", 3),
}


def formulas() -> Iterator[Race]:
    for dtype in "f4", "f8":
        ordinary, out = normal(6, COUNT, dtype=dtype), np.empty(COUNT, dtype)
        # On so coarse a grid, about one orientation in ten is exactly zero.
        for data, values in ("", ordinary), (" on a grid", np.floor(ordinary * 2) / 8 + 0.0625):
            for name, (text, count) in FORMULAS.items():
                arrays = dict(zip("abcdef", values[:count], strict=False))
                exact, plain = (ours(it, **arrays, out=out) for it in (f"exact({text})", text))
                yield Race(f"{name}{data}, {out.dtype}", exact, "plain", plain)


def types() -> Iterator[Race]:
    numexpr, ml_dtypes = map(importlib.import_module, ("numexpr", "ml_dtypes"))
    for count in COUNT, 1 << 14:
        arrays: dict[str, Any] = dict(zip("abc", normal(3, 2 * count).view("c16"), strict=True))
        arrays["out"] = np.empty(count, "c16")
        theirs = partial(
            numexpr.NumExpr("a*b + c", [(it, complex) for it in "abc"]),
            *map(arrays.get, "abc"),
            out=arrays["out"],
            ex_uses_vml=False,
        )
        yield Race(f"a*b + c of {count:,} complex128", ours("a*b + c", **arrays), "numexpr", theirs)
    fp8 = ml_dtypes.float8_e4m3fn
    for wide in np.float32, ml_dtypes.bfloat16:
        # Each is a number of FP8, so that a plain copy is the same array.
        codes = normal(4 * COUNT).astype(fp8)
        x, name = codes.astype(wide), np.dtype(wide).name
        copy = partial(copied, x, np.empty_like(x))
        yield Race(
            f"{name} to FP8", ours("float8_e4m3fn(x)", x, out=codes), "copy of the wide", copy
        )
        yield Race(
            f"FP8 to {name}",
            ours(f"{name}(x)", codes, out=np.empty_like(x)),
            "copy of the wide",
            copy,
        )


def copied(source: Any, target: Any) -> Any:
    np.copyto(target, source)
    return target


if __name__ == "__main__":
    rounds = Namespace(**json.loads(sys.argv[1])).rounds
    run(f"`exact` on {COUNT:,} elements, beside the plain formula", formulas(), rounds)
    run("Complex numbers, and casts of 2^24 elements", types(), rounds)
