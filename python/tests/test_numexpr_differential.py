"""The drop-in against numexpr itself: types, shapes, errors and bits."""

import itertools
import random

import mpmath
import numexpr
import numpy as np
import pytest
import roundonce.numexpr as ne
from bits import assert_same

DTYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 >f4 >i2".split()
# One variable of each of numexpr's kinds.
KINDS = {"b": "?", "i": "i4", "l": "i8", "f": "f4", "d": "f8"}
SMOOTH = {
    **{name: name for name in "sin cos tan sinh cosh tanh exp expm1 log log1p log10".split()},
    **{"arc" + name: "a" + name for name in "sin cos tan sinh cosh tanh".split()},
}
EXACT_UNARY = "sqrt abs ceil floor trunc round sign copy real imag isnan isinf isfinite".split()
EXACT_BINARY = "fmod nextafter".split()
SPECIALS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 1e-45, -5e-324, 3e38, np.finfo("f8").max]
SPECIALS += [np.inf, -np.inf, np.nan]


def outcome(module, text, variables, **options):
    try:
        with np.errstate(all="ignore"):
            return module.evaluate(text, variables, {}, **options)
    except Exception as error:  # noqa: BLE001
        return type(error)


def bits(array):
    """The bytes, with one NaN for all: numexpr's NaNs are the machine's."""
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), np.nan, array)
    return array.tobytes()


def agree(text, variables, values=True, **options):
    """Asserts the same error or result, and tells whether it was a result."""
    ours, theirs = (outcome(module, text, variables, **options) for module in (ne, numexpr))
    if isinstance(theirs, type) or isinstance(ours, type):
        assert ours is theirs, text
        return False
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape), text
    assert not values or bits(ours) == bits(theirs), (text, ours, theirs)
    return True


def one_of_each_kind():
    return {name: np.array([-7, 0, 3, 12, 1]).astype(dtype) for name, dtype in KINDS.items()}


def random_expression(rng, names, depth):
    """Only operations that numexpr rounds once too."""
    if depth == 0:
        return rng.choice(names)
    x, y, z = (random_expression(rng, names, rng.randrange(depth)) for _ in range(3))
    constant = rng.choice(
        ["2", "-3", "0.1", "2.0", "True", "2**40", "(1 + 2.5)", "7 // 2", "abs(-2)"]
    )
    other = rng.choice([y, y, f"({constant})"])
    comparison = rng.choice(["<", "<=", "==", "!=", ">", ">="])
    return rng.choice(
        [
            f"({x} {rng.choice('+-*')} {other})",
            f"({other} {rng.choice('+-*/')} {x})",
            f"({x} {comparison} {other})",
            f"({x} {rng.choice('&|^')} {other})",
            f"({x} {rng.choice(['<<', '>>'])} ({y} & 31))",
            f"({rng.choice('-~+')}{x})",
            f"({x} ** {rng.choice(['2', '2.0', '-1.0', '1'])})",
            f"where({x} {comparison} {z}, {other}, {x})",
            f"{rng.choice(EXACT_UNARY)}({x})",
            f"{rng.choice(EXACT_BINARY)}({x}, {other})",
        ]
    )


def test_random_expressions():
    rng, numbers = random.Random(1), np.random.default_rng(1)
    results = 0
    for _ in range(400):
        variables = {
            "s": rng.choice([3, -2.5, True, np.float32(0.1), np.int8(-4), [1, 2, 3, 4, 5]])
        }
        for name, shape in [("a", (3, 5)), ("b", (5,)), ("c", (3, 1))]:
            dtype = np.dtype(rng.choice(DTYPES))
            drawn = numbers.normal(0, 60, shape)
            variables[name] = (drawn if dtype.kind == "f" else drawn.astype("i8")).astype(dtype)
        results += agree(random_expression(rng, list(variables), 3), variables)
    assert 250 < results < 400


@pytest.mark.parametrize("dtype", [*DTYPES, "g"])
def test_inputs_widen(dtype):
    assert agree("x + x", {"x": np.array([1, 100, 200]).astype(dtype)})


@pytest.mark.parametrize("op", "+ - * / // % ** << >> & | ^ < ==".split())
def test_operators_on_every_pair_of_kinds(op):
    variables = one_of_each_kind()
    for x, y in itertools.product(KINDS, repeat=2):
        inexact = op == "**" or (op in ("//", "%") and {x, y} & {"f", "d"})
        # Before 2.14.2, numexpr leaves a negative count to the machine.
        right = f"({y} * {y} % 32)" if op in ("<<", ">>") and y != "b" else y
        agree(f"{x} {op} {right}", variables, values=not inexact)


@pytest.mark.parametrize("optimization", ["none", "moderate", "aggressive"])
def test_types_of_constant_powers(optimization):
    variables = one_of_each_kind()
    for base, power in itertools.product("ilfd", "0 1 2 3 -2 2.0 3.0 0.5 -2.5 0.3 51.0".split()):
        agree(f"{base} ** {power}", variables, values=False, optimization=optimization)


def test_every_function_is_there_with_its_type():
    assert set(ne.expressions.functions) == set(numexpr.expressions.functions)
    variables = one_of_each_kind()
    for name, x in itertools.product([*SMOOTH, "log2", *EXACT_UNARY, "signbit"], KINDS):
        assert agree(f"{name}({x})", variables, values=name in EXACT_UNARY)
    for name in [*EXACT_BINARY, "copysign", "maximum", "minimum", "hypot", "arctan2"]:
        for pair in ["b, b", "i, l", "f, f", "f, l", "d, 2", "3, 2"]:
            assert agree(f"{name}({pair})", variables, values=name not in ("hypot", "arctan2"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_special_values(dtype):
    with np.errstate(over="ignore"):
        x = np.array(SPECIALS).astype(dtype)
    variables = {"x": x[:, None], "y": x}
    for name in [*EXACT_UNARY, "signbit", "ones_like"]:
        assert agree(f"{name}(y)", variables)
    for text in [
        "nextafter(x, y)",
        "copysign(x, y)",
        "fmod(x, y)",
        "y ** 0.5",
        "y ** 0",
        "y ** -1",
    ]:
        assert agree(text, variables)
    # Adding 0 hides which zero numexpr's C library picks.
    assert agree("maximum(x, y) + 0", variables)
    assert agree("minimum(x, y) + 0", variables)


def test_a_nan_keeps_its_sign_unless_widened():
    variables = {"d": np.array([np.nan, -np.nan]), "f": np.float32([np.nan, -np.nan])}
    for text in ["signbit(d)", "signbit(f)", "copysign(1, d)"]:
        assert agree(text, variables)


@pytest.mark.parametrize("name", SMOOTH)
def test_math_is_correctly_rounded(name):
    x = np.linspace(0.05, 0.95, 20) + (name == "arccosh")
    with mpmath.workprec(200):
        expected = [float(getattr(mpmath, SMOOTH[name])(mpmath.mpf(v))) for v in x.tolist()]
    assert ne.evaluate(f"{name}(x)", {"x": x}).tolist() == expected


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max"])
def test_reductions(name):
    # Small whole numbers, so that no order of summation rounds.
    x = np.random.default_rng(2).choice([-2, -1, 1, 2, 3], (2, 3, 2))
    for dtype, axis in itertools.product(["?", "i4", "i8", "f4", "f8"], [None, 0, "axis=2", 3, -1]):
        text, variables = f"{name}(x, {axis})", {"x": x.astype(dtype)}
        if dtype == "i4" and axis not in (3, -1):  # numexpr's min and max fail on int32.
            expected = getattr(np, name)(x, 2 if axis == "axis=2" else axis)
            assert_same(ne.evaluate(text, variables), np.int32(expected))
        else:
            agree(text, variables)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", ["min", "max"])
def test_extremes_skip_nan(name, dtype):
    rows = itertools.product([np.nan, -np.nan, -np.inf, -2, -1, 1e-40, 3, np.inf], repeat=3)
    assert agree(f"{name}(x, axis=1)", {"x": np.array(list(rows), dtype)})


@pytest.mark.parametrize(
    "text",
    "2; 2**40; 2**70; d + 2**70; 1/0; 7/2; 1 < 2; True + True; -7 // 2; 1e400; f * 2; f * 2.0; "
    "f == 0.1; where(1, i, d); where(b, 1, 2); where(i, d, d); abs(-1) + i; sqrt(4) * f; d.real; "
    "i.imag; i // 0; i % 0; d / 0; i ** -1; 2 ** i; b ** 2; b ** -1; -b; sum(d) + 1; sum(a=d); "
    "sum(d, (0,)); sum(d, 1.0); sum(d, i); foo(d); sin; sin(); sin(d, d); sin(x=d); where(b, d); "
    "missing; pi; 2 +; ; d if b else d; not b; b and b; 1 < d < 2; d @ d; d in d; (d, d); None; "
    "d[0]; d.T; d.sum(); __name__; [d]; lambda: d; a = 1".split("; "),
)
def test_corners_and_errors(text):
    agree(text, one_of_each_kind())


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe", "other"])
def test_casting(casting):
    for source, target in itertools.product(
        ["u1", "u8", "f8", ">f8"], ["i4", "i8", "f4", "f8", "c16"]
    ):
        x = {"x": np.arange(3).astype(source)}
        ours, theirs = (
            outcome(module, "x + x", x, out=np.zeros(3, target), casting=casting)
            for module in (ne, numexpr)
        )
        if isinstance(theirs, type):
            assert ours is theirs, (source, target)
        else:
            assert bits(ours) == bits(theirs), (source, target)


@pytest.mark.parametrize("order", [*"KCFAf", None])
def test_order(order):
    x = np.arange(6.0).reshape(2, 3)
    for variables in ({"x": x}, {"x": x.T}):
        ours, theirs = (
            module.evaluate("x + 1", variables, order=order) for module in (ne, numexpr)
        )
        assert ours.strides == theirs.strides
