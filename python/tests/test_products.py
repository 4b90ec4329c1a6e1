"""Matrix products from each front end, against sums of Python's integers."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import roundonce as ro

RANDOM = np.random.default_rng(0)


def wide(*shape):
    """Whole numbers of many sizes, so that a rounded sum is seldom the exact one."""
    return np.ldexp(RANDOM.integers(-(2**52), 2**52, shape), RANDOM.integers(0, 30, shape))


def whole(array):
    return np.vectorize(int, otypes=[object])(array)


def same(found, exact):
    """Python rounds an integer to a float once."""
    right = np.vectorize(float, otypes=[float])(exact)
    found = np.asarray(found)
    assert (found.dtype, found.shape, found.tobytes()) == (
        right.dtype,
        right.shape,
        right.tobytes(),
    )


def exact_conv(x, w, stride, padding, groups):
    x = whole(np.pad(x, [(0, 0), (0, 0), *[(padding, padding)] * 2]))
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3))
    parts = zip(np.split(windows[:, :, ::stride, ::stride], groups, 1), np.split(whole(w), groups))
    return np.concatenate([np.einsum("nchwij,ocij->nohw", *part) for part in parts], 1)


A, B, C = wide(30, 70), wide(70, 20), wide(20) * 2.0**60
PRODUCT = whole(A) @ whole(B)
X, W, BIAS = wide(2, 6, 11, 9), wide(8, 3, 3, 2), wide(8) * 2.0**60
CONV = exact_conv(X, W, 2, 1, 2) + whole(BIAS)[:, None, None]


def test_text_functions_and_traces():
    same(ro.evaluate("A @ B"), PRODUCT)
    same(ro.matmul(A, B, C), PRODUCT + whole(C))
    same(ro.matmul(A[0], B[:, 0]), PRODUCT[0, 0])
    same(ro.matmul(np.asfortranarray(A), B.astype(">f8"), threads=1), PRODUCT)
    same(ro.einsum("ik,kj->ji", A, B), PRODUCT.T)
    same(ro.conv(X, W, BIAS, 2, 1, groups=2), CONV)
    for function in (
        lambda a, b, c: ro.matmul(a, b, add=c),
        lambda a, b, c: np.einsum("ik,kj", a, b, add=c),
    ):
        same(pickle.loads(pickle.dumps(ro.kernel(function)))(A, B, C), PRODUCT + whole(C))
    same(pickle.loads(pickle.dumps(ro.kernel(lambda a, b: np.matmul(b.T, a.T).T)))(A, B), PRODUCT)
    same(ro.kernel(lambda a, b: -a @ b)(A, B), -PRODUCT)


def test_types():
    small = RANDOM.integers(-128, 128, (40, 40), np.int8)
    assert ro.matmul(small, small).tobytes() == (small @ small).tobytes()
    assert (ro.matmul(small, small, dtype="int32") == whole(small) @ whole(small)).all()
    assert (ro.matmul(small > 99, small > 99) == (small > 99) @ (small > 99)).all()
    # Through f64, this sum would be a tie in f32.
    terms, out = np.array([[1, 2**-24, 2**-80]]), np.empty(1, np.float32)
    assert Fraction(float(ro.matmul(terms, np.ones(3), out=out)[0])) == 1 + Fraction(1, 2**23)


def test_in_place():
    square, right = A[:, :30].copy(), whole(A[:, :30]) @ whole(A[:, :30])
    same(ro.matmul(square, square, out=square), right)


def test_tensors_and_their_compiler():
    torch = pytest.importorskip("torch")
    a, b, c, x, w, bias = map(torch.from_numpy, (A, B, C, X, W, BIAS))

    def both(a, b, c, x, w, bias):
        return ro.matmul(a, b, add=c), ro.conv(x, w, bias, stride=2, padding=1, groups=2)

    for function in both, torch.compile(both, backend="aot_eager", fullgraph=True):
        product, conv = function(a, b, c, x, w, bias)
        same(product, PRODUCT + whole(C))
        same(conv, CONV)


@pytest.mark.parametrize("room", ["128MiB", "1B"])
@pytest.mark.parametrize("chunks", [-1, 7, (16, 33)])
def test_any_chunks_give_the_same_bits(chunks, room):
    dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    a, b, c = da.from_array(A, chunks), da.from_array(B, 9), da.from_array(C, 6)
    x, w = da.from_array(X, (1, 4, 5, 6)), da.from_array(W, (3, 2, 2, -1))
    with dask.config.set({"array.chunk-size": room}):
        product = ro.matmul(a, b, c)
        assert any("merge" in str(key) for key in product.dask) == (room == "1B")
        same(product, PRODUCT + whole(C))
        same(ro.evaluate("-a @ B[:, 0]", a=a, B=B), -PRODUCT[:, 0])
        same(ro.einsum("ik,kj->", a, b), PRODUCT.sum())
        same(ro.conv(x, w, BIAS, 2, 1, groups=2), CONV)
        same(ro.matmul(a[:, :0], b[:0], c), 0 * PRODUCT + whole(C))
        wrapped = ro.evaluate("i8(a > 0) @ (i8(b > 0) * 99)", a=a, b=b).compute()
        assert (wrapped == (A > 0).astype(np.int8) @ ((B > 0) * np.int8(99))).all()


def test_labels_and_masks_are_not_dropped():
    pd = pytest.importorskip("pandas")
    with pytest.raises(TypeError, match="would ignore the labels"):
        ro.matmul(pd.DataFrame(A), B)
    with pytest.raises(ValueError, match="masked elements"):
        ro.matmul(np.ma.masked_less(A, 0), B)
    with pytest.raises(ValueError, match="rows of 70 meet columns of 30"):
        ro.matmul(A, A)
    with pytest.raises(TypeError, match="two arrays"):
        ro.einsum("ij", A)
