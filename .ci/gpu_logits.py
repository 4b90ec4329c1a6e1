"""Checks that a language model's logits have the CPU's digest on the `cuda` back end.

Usage: gpu_logits.py [MODEL | stand-in | tiny]

The model is SmolLM2, from a folder or by default from the cache of the Hugging Face hub. Where that
or `transformers` is missing, a stand-in of the same layers and sizes runs, with seeded weights.
`tiny` is one that is small enough for the fake driver.
"""

import functools
import hashlib
import os
import sys
from collections.abc import Callable
from typing import NamedTuple

import torch
from roundonce.torch import reproducible
from torch import Tensor
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu


class Sizes(NamedTuple):
    words: int
    layers: int
    heads: int
    key_heads: int
    head_width: int
    inner_width: int
    tokens: int


STAND_INS = {"stand-in": Sizes(49152, 30, 9, 3, 64, 1536, 12), "tiny": Sizes(11, 1, 2, 1, 4, 12, 3)}


def stand_in_digest(sizes: Sizes, backend: str) -> str:
    width = sizes.heads * sizes.head_width

    def weights(rows: int, columns: int) -> Tensor:
        return torch.randint(-(2**20), 2**20, (rows, columns)) / 2**24

    def project(x: Tensor, outputs: int) -> Tensor:
        return linear(x, weights(outputs, x.shape[-1]))

    def split(x: Tensor, heads: int) -> Tensor:
        return project(x, heads * sizes.head_width).unflatten(-1, (heads, -1)).transpose(1, 2)

    def rotate(x: Tensor) -> Tensor:
        frequencies = 1e5 ** (-torch.arange(0, sizes.head_width, 2) / sizes.head_width)
        angles = torch.arange(sizes.tokens)[:, None] * frequencies
        (low, high), cos, sin = x.chunk(2, -1), angles.cos(), angles.sin()
        return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)

    with reproducible(backend), torch.no_grad():
        torch.manual_seed(0)
        embedding = weights(sizes.words, width)
        x = embedding[torch.randint(sizes.words, (1, sizes.tokens))]
        for _ in range(sizes.layers):
            y = rms_norm(x, [width], eps=1e-5)
            query, key = rotate(split(y, sizes.heads)), rotate(split(y, sizes.key_heads))
            y = scaled_dot_product_attention(
                query, key, split(y, sizes.key_heads), is_causal=True, enable_gqa=True
            )
            x = x + project(y.transpose(1, 2).flatten(2), width)
            y = rms_norm(x, [width], eps=1e-5)
            y = silu(project(y, sizes.inner_width)) * project(y, sizes.inner_width)
            x = x + project(y, width)
        logits = linear(rms_norm(x, [width], eps=1e-5), embedding)
    assert logits.isfinite().all()
    return hashlib.sha256(logits.numpy().astype("<f4").tobytes()).hexdigest()[:16]


def chosen(name: str) -> tuple[str, Callable[[str], str]]:
    """What runs, and the function from a back end to its digest."""
    if name in STAND_INS:
        described = f"a stand-in, not SmolLM2 itself, of {STAND_INS[name]}"
        return described, functools.partial(stand_in_digest, STAND_INS[name])
    os.environ.setdefault("HF_HUB_OFFLINE", "1")
    try:
        from smollm2_digest import MODEL, digest
        from transformers import AutoConfig

        AutoConfig.from_pretrained(name or MODEL)
    except (ImportError, OSError) as error:
        if name:
            raise
        print(f"SmolLM2 is not here ({type(error).__name__}); GPU_MODEL can name its folder")
        return chosen("stand-in")
    return name or MODEL, functools.partial(digest, name or MODEL)


if __name__ == "__main__":
    described, digest_on = chosen("".join(sys.argv[1:]))
    on_cpu, on_gpu = digest_on("auto"), digest_on("cuda")
    print(f"{described}: {on_cpu} on the CPU, {on_gpu} on the GPU")
    sys.exit(on_cpu != on_gpu)
