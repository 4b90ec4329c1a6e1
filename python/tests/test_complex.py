"""Complex numbers, against rational arithmetic and mpmath."""

import cmath
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import roundonce as ro
from bits import assert_same, backends, rounded

FUNCTIONS = "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()


def numbers(seed, dtype, *shape, decades=0):
    rng = np.random.default_rng(seed)
    parts = rng.normal(size=(2, *shape)) * 10.0 ** rng.integers(-decades, decades + 1, (2, *shape))
    return (parts[0] + 1j * parts[1]).astype(dtype)


def parts(z):
    return Fraction(float(z.real)), Fraction(float(z.imag))


def product(z, w):
    (a, b), (c, d) = parts(z), parts(w)
    return a * c - b * d, a * d + b * c


def joined(pairs, dtype):
    return np.array([complex(*(rounded(it, dtype) for it in pair)) for pair in pairs], dtype)


def total(pairs):
    return [sum(side) for side in zip(*pairs, strict=True)]


@pytest.mark.parametrize(("dtype", "decades"), [("c8", 0), ("c8", 30), ("c16", 0), ("c16", 250)])
def test_arithmetic_is_correctly_rounded(dtype, decades):
    z, w = numbers(0, dtype, 2, 150, decades=decades)
    w[:50] = z[:50].conj() * 1j * 3  # A part of these products nearly cancels.
    pairs = list(zip(z, w, strict=True))
    square = [product(it, it.conjugate())[0] for it in w]
    quotients = [
        [it / size for it in product(x, y.conjugate())]
        for (x, y), size in zip(pairs, square, strict=True)
    ]
    expected = {
        "z * w": joined([product(*it) for it in pairs], dtype),
        "z / w": joined(quotients, dtype),
        "fma(z, w, z)": joined([total([product(x, y), parts(x)]) for x, y in pairs], dtype),
        "z - w": z - w,
        "abs(w)": np.array([rounded(it, dtype, root=True) for it in square], z.real.dtype),
    }
    for backend in backends():
        for text, value in expected.items():
            assert_same(ro.evaluate(text, {"z": z, "w": w}, backend=backend) + 0, value + 0)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_sums_and_products_are_rounded_once(dtype):
    a, b = numbers(1, dtype, 9, 40, decades=3), numbers(2, dtype, 40, 10, decades=3)
    assert_same(ro.sum(a, axis=1), joined([total(map(parts, row)) for row in a], dtype))
    assert_same(ro.mean(a), joined([[it / a.size for it in total(map(parts, a.flat))]], dtype)[0])
    assert_same(
        ro.cumsum(a[0]), joined([total(map(parts, a[0, : n + 1])) for n in range(40)], dtype)
    )
    cells = joined([total(map(product, row, column)) for row in a for column in b.T], dtype)
    assert_same(ro.matmul(a, b), cells.reshape(9, 10))
    assert_same(ro.einsum("ij,jk->ki", a, b), cells.reshape(9, 10).T)
    assert_same(ro.dot(a[0], b[:, 0]), cells[0])
    assert_same(ro.matmul(a[0], b), cells[:10])
    real = joined([total(map(product, row.real, b[:, 0])) for row in a], dtype)
    assert_same(ro.matmul(a.real, b[:, 0]), real)


@pytest.mark.parametrize("name", [*FUNCTIONS, "expm1", "log1p"])
def test_a_function_is_close_and_the_same_everywhere(name):
    z = np.concatenate([numbers(3, "c16", 60), numbers(4, "c16", 60, decades=2)])
    results = [getattr(ro, name)(z, backend=backend) for backend in backends()]
    with mpmath.workprec(200):
        for value, got in zip(z.tolist(), results[0].tolist(), strict=True):
            true = getattr(mpmath, name)(value)
            assert abs(got - true) <= 8 * 2.0**-53 * abs(true), value
    for other in results[1:]:
        assert_same(other, results[0])
    narrow = z.astype("c8")[:60]
    assert_same(getattr(ro, name)(narrow), getattr(ro, name)(narrow.astype("c16")).astype("c8"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_zero_chooses_the_side_of_a_branch_cut(name):
    sizes = [sign * it for it in (0.5, 2.0, 1e-300, 300.0) for sign in (1, -1)]
    points = [complex(*it) for x in sizes for zero in (0.0, -0.0) for it in ((x, zero), (zero, x))]
    got = getattr(ro, name)(np.array(points))
    expected = np.array([getattr(cmath, name)(it) for it in points])
    assert np.signbit(got.view("f8")).tolist() == np.signbit(expected.view("f8")).tolist()
    assert np.allclose(got, expected, rtol=1e-14, atol=0)


def test_types_follow_numpy():
    z, x = np.array([1 + 2j], "c8"), np.array([3], "f4")
    for text in "x * 1j", "z + 2.5", "z * x", "z + n", "z + d", "conj(z)", "real(z)", "z == x":
        values = {"z": z, "x": x, "n": np.array([4]), "d": np.array([0.5])}
        assert_same(ro.evaluate(text, values), eval(text, vars(np).copy(), values))
    assert_same(ro.evaluate("complex(x, 2) * k", x=x, k=2j), np.array([-4 + 6j], "c8"))
    assert ro.evaluate("(1 + 2j) * (3 - 1j)") == 5 + 5j
    assert_same(ro.evaluate("z**3 + z**-1 * 5", z=z), np.array([-10 - 4j], "c8"))


def test_layouts_and_outputs():
    z = numbers(5, "c16", 6, 8)
    assert_same(ro.evaluate("conj(z.T)[::2, ::-1]"), z.T.conj()[::2, ::-1])
    assert_same(ro.negative(z.astype(">c16")), -z)
    out = np.empty((6, 8), ">c8")
    ro.negative(z, out=out)
    assert out.tolist() == (-z).astype("c8").tolist()
    expected = z.imag + 1j * z.real
    ro.evaluate("complex(imag(z), real(z))", out=z)
    assert_same(z, expected)


def test_a_traced_kernel_and_its_pickle():
    kernel = ro.kernel(lambda z: z.conj() * (2 - 1j) + z.imag * np.complex64(1j))
    z = np.array([1 + 2j])
    assert kernel(z).tolist() == [-3j]
    assert pickle.loads(pickle.dumps(ro.compile(kernel.expression)))(z).tolist() == [-3j]


def test_tensors_and_their_lazy_conjugates():
    torch = pytest.importorskip("torch")
    z = torch.tensor([1 + 2j, 3 - 1j])
    assert ro.multiply(z.conj(), z).tolist() == [5, 10]
    with pytest.raises(ValueError, match="conjugated"):
        ro.negative(z, out=torch.empty_like(z).conj())


@pytest.mark.parametrize(
    "text", ["z < 1", "max(z)", "floor(z)", "f64(z)", "prod(z)", "exact(z*z)", "z % 2", "erf(z)"]
)
def test_what_needs_real_numbers_is_refused(text):
    with pytest.raises(TypeError, match="complex"):
        ro.evaluate(text, z=np.array([1j]))


def test_a_real_output_is_refused():
    with pytest.raises(TypeError):
        ro.negative(np.array([1j]), out=np.empty(1))
