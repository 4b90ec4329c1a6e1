"""Checks that a merged bf16 checkpoint loads in `safetensors` and has the right bits.

Usage: check_merge.py FOLDER_A FOLDER_B T MERGED, for `lerp(a, b, t)`.
"""

import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

Tensor = NDArray[Any]


def load_folder(folder: Path) -> dict[str, Tensor]:
    shards = folder.glob("*.safetensors")
    return {name: tensor for shard in shards for name, tensor in load_file(shard).items()}


def metadata(path: Path) -> dict[str, str]:
    with safe_open(path, framework="numpy") as file:
        return dict(file.metadata() or {})


def nearest(exact: Fraction, dtype: np.dtype[Any]) -> float:
    """Rounds once, ties to even, within the finite range."""
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    if abs(exact) < Fraction(2) ** exponent:
        exponent -= 1
    unit = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    return float(round(exact / unit) * unit)


def merge(a: Tensor, b: Tensor, t: float) -> Tensor:
    if a.dtype.kind in "biu":
        return a
    starts, ends = (map(Fraction, it.astype(float).ravel().tolist()) for it in (a, b))
    weight = Fraction(float(np.float32(t)))
    merged = [nearest(x + weight * (y - x), a.dtype) for x, y in zip(starts, ends, strict=True)]
    return np.array(merged).astype(a.dtype).reshape(a.shape)


def main(folder_a: Path, folder_b: Path, t: float, path: Path) -> None:
    a, b, merged = load_folder(folder_a), load_folder(folder_b), load_file(path)
    assert merged.keys() == a.keys() == b.keys(), "the names differ"
    assert any(tensor.dtype == ml_dtypes.bfloat16 for tensor in merged.values())
    for name, actual in merged.items():
        expected = merge(a[name], b[name], t)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
        assert actual.tobytes() == expected.tobytes(), name
    for shard in folder_a.glob("*.safetensors"):
        assert metadata(shard).items() <= metadata(path).items(), "metadata is lost"
    print(f"{len(merged)} tensors load and have the expected bits")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]), Path(sys.argv[4]))
