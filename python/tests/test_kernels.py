"""`compile` and the `kernel` decorator."""

import math
import pickle

import numpy as np
import pytest
import roundonce as ro
from bits import assert_same

A, B = np.array([1.5, -2, 0.1], "f4"), np.array([3, 0.7, 4], "f4")


def test_arguments_go_by_position_or_name():
    lerp = ro.compile("a + t*(b - a)")
    assert lerp.args == ("a", "t", "b")
    for result in (
        lerp(A, 0.3, B),
        lerp(A, b=B, t=0.3),
        ro.compile(lerp.expression, [*"abt"])(A, B, 0.3),
    ):
        assert_same(result, A + 0.3 * (B - A))


def test_one_kernel_takes_any_types():
    add = ro.compile("a + b", backend="reference")
    types = "i1 u1 i4 f2 f4 f8".split()
    for _ in range(2):
        for a, b in ((np.ones(2, x), np.ones(2, y)) for x in types for y in types):
            assert_same(add(a, b), a + b)


def test_constants_are_arguments_only_if_named():
    assert ro.compile("x*pi")(2.0) == 2 * math.pi
    assert ro.compile("x*pi", ["x", "pi"])(2, 3) == 6
    with pytest.raises(TypeError, match="`pi` is a constant unless"):
        ro.compile("x*pi")(2, 3)


def test_mistaken_calls():
    add = ro.compile("a + b")
    for call, kind, words in [
        (lambda: add(1), TypeError, "`b` has no value"),
        (lambda: add(1, 2, 3), TypeError, r"takes \(a, b\)"),
        (lambda: add(1, 2, a=3), TypeError, "`a` is given twice"),
        (lambda: add(1, b=2, c=3), TypeError, "`c` is unknown"),
        (lambda: ro.compile("a + b", ["a"]), NameError, "`b` has no value"),
        (lambda: ro.compile("a", ["a", "a"]), NameError, "twice"),
        (lambda: ro.compile("a +"), SyntaxError, "expected"),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_mistaken_arguments_and_options_are_named():
    with pytest.raises(TypeError, match="`pi` is a constant"):
        ro.compile("a*pi")(1, pi=2)
    with pytest.raises(TypeError, match="sequence of names"):
        ro.compile("a + b", "a, b")
    with pytest.raises(TypeError, match=r"^kernel\(\).*'thread'"):
        ro.kernel(thread=1)


def test_a_pickle_carries_the_options_and_the_choice_of_fusion():
    kernel = ro.compile("mul_add(a, 10, -1)", threads=1, compute="f64")
    copy = pickle.loads(pickle.dumps(kernel))
    assert copy.fuse == kernel.fuse in ("always", "never")
    assert (copy.threads, copy.compute, copy.backend) == (1, "f64", "auto")


def test_a_pickle_of_version_1_opens():
    stored = (
        b"cbuiltins\ngetattr\n(croundonce\nKernel\nV_unpickle\ntR"
        b"(I1\n(Vmul_add(a, k, -1)\n(Va\nVk\nt(I10\ntVauto\nNVnever\nNttR."
    )
    assert pickle.loads(stored)(0.1) == 0.1 * 10 - 1
    with pytest.raises(ValueError, match="format 3"):
        pickle.loads(stored.replace(b"(I1\n", b"(I3\n"))


@ro.kernel
def step(t0, velocity, dt=0.25):
    """One step."""
    velocity -= t0 * dt
    return t0 + velocity * dt, velocity


def test_a_traced_function_gives_what_numpy_does():
    for kernel in step, pickle.loads(pickle.dumps(step)):
        for args in (), (0.3,):
            for got, expected in zip(
                kernel(A, B, *args), step.__wrapped__(A, B.copy(), *args), strict=True
            ):
                assert_same(got, expected)
    assert (step.__name__, step.__doc__) == ("step", "One step.")


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: (2 - x) / y - 3 / x + (-2) ** (y > 1) * x**2,
        lambda x, y: 7 // x + y % -2 + abs(-x) * +y,
        lambda x, y: (x <= y) & ~(1 > y) | (x == y) ^ (x != 0.1),
        lambda x, y: (1 << x.astype(np.int16) + 2) >> 1,
        lambda x, y: np.where(x >= 0, np.sqrt(y), -math.inf) + np.float64(0.1) * x,
        lambda x, y: np.maximum(x, y) - np.max(x, axis=0, keepdims=True) + y.min(),
        lambda inf, nan: (
            np.maximum(inf, -math.inf) * np.isnan(nan + math.nan) + 1 / (inf + math.inf)
        ),
    ],
)
def test_operators_and_numpy_functions_trace(function):
    assert_same(ro.kernel(function)(A, B), function(A, B))


def test_our_functions_and_other_kernels_trace():
    @ro.kernel(fuse="never")
    def outer(x):
        return ro.mul_add(step(x, 1)[1], 10, -1), ro.sum(ro.add(x, 1e-30, rounding="rup"))

    first, second = outer(A)
    assert_same(first, (1 - A * 0.25) * 10 - 1)
    assert_same(second, np.float32(math.fsum(np.nextafter(A, np.float32(9)))))


def test_a_long_trace():
    assert ro.kernel(lambda x: sum([x] * 5000))(1) == 5000


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x > 0 else 1, "where"),
        (lambda x: math.sin(x), "functions of `roundonce`"),
        (lambda x: x + A, "pass it as an argument"),
        (lambda x: x + "y", "str"),
        (lambda x: np.sort(x), "sort"),
        (lambda x: np.dot(x, x), "dot"),
        (lambda x: ro.sin(x, threads=1), "whole kernel"),
        (lambda x: ro.evaluate("x", x=x), "only traced"),
        (lambda x: None, "return"),
        (lambda *x: x, "variadic"),
        (lambda out: out, "rename"),
    ],
)
def test_what_cannot_be_traced_says_so(function, words):
    with pytest.raises(TypeError, match=words):
        ro.kernel(function)
