"""FP8: every value and every tie, against a search among the values that `ml_dtypes` gives."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same, backends, rounded

pytestmark = [
    pytest.mark.parametrize("fp8", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]),
    pytest.mark.filterwarnings("ignore:(invalid value|overflow) encountered"),
]


def codes(fp8):
    return np.arange(256, dtype="u1").view(fp8)


def steps(fp8):
    """The finite magnitudes, and the one that would come next."""
    sizes = codes(fp8)[:128].astype("f8")
    sizes = sizes[np.isfinite(sizes)]
    return np.append(sizes, 2 * sizes[-1] - sizes[-2])


def expected_codes(x, fp8, mode, saturates):
    grid, size, is_negative = steps(fp8), np.abs(x), np.signbit(x)
    beyond = len(grid) - 1
    below = np.minimum(np.searchsorted(grid, size, "right") - 1, beyond - 1)
    middle = (grid[below] + grid[below + 1]) / 2
    is_inexact = size != grid[below]
    goes_up = {
        "rne": (size > middle) | (size == middle) & (below % 2 == 1),
        "rna": size >= middle,
        "rtz": False,
        "rup": is_inexact & ~is_negative,
        "rdn": is_inexact & is_negative,
    }[mode]
    code = np.minimum(np.where(np.isinf(x), beyond, below + goes_up), beyond - saturates)
    nan = 0x7F if fp8 is ml_dtypes.float8_e4m3fn else 0x7E
    return np.where(np.isnan(x) | (code == nan), nan, code | is_negative << 7).astype("u1")


def test_every_code_widens_exactly(fp8):
    for backend in backends():
        for wide in np.float64, np.float32, np.float16, ml_dtypes.bfloat16:
            assert_same(ro.cast(codes(fp8), wide, backend=backend), codes(fp8).astype(wide))


@pytest.mark.parametrize("mode", ["rne", "rna", "rtz", "rup", "rdn"])
@pytest.mark.parametrize("saturate", [False, True])
def test_every_value_and_tie_is_rounded_once(fp8, mode, saturate):
    grid = steps(fp8)
    marks = np.concatenate([grid, (grid[:-1] + grid[1:]) / 2, [1e30, np.inf, np.nan]])
    sources = [np.arange(1 << 16, dtype="u2").view(it) for it in (np.float16, ml_dtypes.bfloat16)]
    for wide in np.float32, np.float64:
        near = [np.nextafter(marks.astype(wide), wide(to)) for to in (0, np.inf)]
        sizes = np.concatenate([marks.astype(wide), *near])
        sources.append(np.concatenate([sizes, -sizes]))
    sources.append(
        codes(ml_dtypes.float8_e5m2 if fp8 is ml_dtypes.float8_e4m3fn else ml_dtypes.float8_e4m3fn)
    )
    for x in sources:
        expected = expected_codes(x.astype("f8"), fp8, mode, saturate)
        for backend in backends() if x.size < 1 << 16 else ["auto"]:
            got = ro.cast(x, fp8, rounding=mode, saturate=saturate, backend=backend)
            assert got.dtype == fp8
            assert got.view("u1").tolist() == expected.tolist(), (x.dtype, backend)


def test_operands_of_expressions_and_products(fp8):
    rng = np.random.default_rng(0)
    q, x = rng.normal(size=(12, 70)).astype(fp8), rng.normal(size=(70, 9)).astype("f4")
    assert_same(ro.evaluate("q * 0.3"), q.astype("f4") * np.float32(0.3))
    s = rng.normal(size=(12, 1)).astype(ml_dtypes.bfloat16)
    assert_same(ro.evaluate("q * s"), (q.astype("f4") * s.astype("f4")).astype(s.dtype))
    assert ro.evaluate("q.T[::2]").view("u1").tolist() == q.T[::2].view("u1").tolist()
    as_fractions = np.vectorize(lambda it: Fraction(float(it)), otypes=[object])
    exact = as_fractions(q.astype("f8")) @ as_fractions(x)
    assert_same(ro.matmul(q, x), np.vectorize(lambda it: rounded(it, "f4"))(exact).astype("f4"))


def test_an_output_and_a_tensor(fp8):
    x, out = np.array([0.3, -17, 1e-9], "f4"), np.empty(3, fp8)
    ro.add(x, 0, out=out)
    assert out.tobytes() == x.astype(fp8).tobytes()
    torch = pytest.importorskip("torch")
    theirs = getattr(torch, fp8.__name__)
    tensor = ro.cast(torch.from_numpy(x), theirs)
    assert (tensor.dtype, bytes(tensor.view(torch.uint8).tolist())) == (theirs, out.tobytes())
    assert ro.cast(tensor, torch.float32).tolist() == out.astype("f4").tolist()
