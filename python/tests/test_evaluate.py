"""Variables, errors and the options of `evaluate`."""

import collections
import math
import subprocess
import sys
import weakref
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import roundonce as ro
import roundonce.numexpr as ne
from bits import assert_same

far = np.array([100.0])
shadowed = np.array([1000.0])


def test_variables_come_from_keywords_then_locals_then_globals():
    shadowed = near = np.array([1.0])
    assert_same(ro.evaluate("far + shadowed + near"), [102.0])
    assert_same(ro.evaluate("far + shadowed + near", near=5), [106.0])
    assert_same(ro.evaluate("far + shadowed", {}), [1100.0])
    assert_same(ro.evaluate("far + shadowed", global_dict={"far": 2}), shadowed + 2 * near)
    assert_same(ro.evaluate("x", collections.ChainMap({}, {"x": near})), near)


@pytest.mark.parametrize("ro", [ro, ne])
def test_looking_at_locals_neither_keeps_nor_loses_them(ro):
    a = np.ones(3)
    ro.evaluate("a + 1")
    alive = weakref.ref(a)
    del a
    assert alive() is None

    b = 2.0
    held = locals()
    ro.evaluate("b")
    assert held["b"] == b

    class Body:
        c = 3.0
        d = ro.evaluate("c + 1")

    assert (Body.c, Body.d) == (3.0, 4.0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a/49.0", 1.0),
        ("-a**2", -2401.0),
        ("2**-1.0", 0.5),
        ("1e-3 + .5", 1e-3 + 0.5),
        ("1_000", 1000),
        ("0x1.8p1", 3.0),
        ("inf", math.inf),
        ("nan", math.nan),
        ("pi", math.pi),
        ("  a # a comment\r\n", 49.0),
        ("-7 // 2", -4),
        ("-7.0 % 2", 1.0),
        ("round(2.5)", 2.0),
        ("signbit(b - b)", False),
    ],
)
def test_expressions_read_as_in_python(text, expected):
    assert_same(ro.evaluate(text, {"a": np.float64(49), "b": np.float64("inf")}), expected)


def test_a_variable_wins_over_a_constant():
    assert ro.evaluate("inf + pi", inf=1) == 1 + math.pi
    assert ro.evaluate("exp(1) + pi") == math.e + math.pi


def test_negating_the_one_nan_sets_its_sign():
    assert ro.evaluate("-(a/a)", a=np.zeros(1, "f4")).view("u4") == 0xFFC00000


def test_numbers_are_weak_and_numpy_scalars_are_not():
    a = np.ones(2, "f4")
    assert ro.evaluate("a*2.0").dtype == ro.evaluate("a*t", t=2.0).dtype == a.dtype
    assert ro.evaluate("a*t", t=np.float64(2)).dtype == np.float64


def test_lists_are_arrays():
    assert_same(ro.evaluate("a + b", a=[[1], [2]], b=(0.5, 1)), [[1.5, 2], [2.5, 3]])


def test_a_number_that_collapses_draws_a_warning():
    with pytest.warns(RuntimeWarning, match="compute"):
        ro.evaluate("a*0.999", a=np.ones(1, ml_dtypes.bfloat16), compute="storage")
    with pytest.warns(RuntimeWarning, match="inf"):
        ro.evaluate("a/t", a=np.ones(1, "f2"), t=1e39)


@pytest.mark.parametrize("kind", [np.asarray, np.ma.array])
@pytest.mark.parametrize("add", [ro.add, ro.compile("a + b")])
def test_a_warning_points_at_the_caller(kind, add):
    with pytest.warns(RuntimeWarning) as caught:
        add(kind(np.ones(1, "f2")), 1e39)
    assert [it.filename for it in caught] == [__file__]


def test_compute_widens_the_whole_expression():
    a = np.arange(1, 200).astype(ml_dtypes.bfloat16)
    expected = (a.astype("f4") * np.float32(0.999) + 1).astype(a.dtype)
    assert_same(ro.evaluate("a*0.999 + 1", compute="f32"), expected)


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_fuse_pins_mul_add(backend):
    a = np.array([0.1])
    fused = float(Fraction(0.1) * 10 - 1)
    assert_same(ro.evaluate("mul_add(a, 10, -1)", fuse="always", backend=backend), [fused])
    assert_same(ro.evaluate("mul_add(a, 10, -1)", fuse="never", backend=backend), a * 10 - 1)


def test_long_sums():
    arrays = {f"a{i}": np.full(3, float(i)) for i in range(100)}
    assert_same(ro.evaluate("+".join(arrays), arrays), np.full(3, 4950.0))
    assert_same(ro.evaluate("+".join(["a1"] * 5000), arrays), np.full(3, 5000.0))


def test_minimum_of_the_zeros_at_every_length():
    for length in range(70):
        a = np.zeros(length)
        assert_same(ro.evaluate("minimum(a, -a)"), -a)


def test_more_expressions_than_the_cache_holds():
    for addend in [*range(300), 0]:
        assert ro.evaluate(f"x + {addend}", x=1, backend="reference") == addend + 1


@pytest.mark.parametrize(
    ("text", "keywords", "kind", "words"),
    [
        ("a^2", {}, TypeError, r"\*\*"),
        ("a < a < a", {}, SyntaxError, "&"),
        ("alpha + 1", {"alpah": 1}, NameError, "did you mean `alpah`"),
        ("sine(a)", {}, NameError, "sin"),
        ("a + b", {"b": np.ones(4)}, ValueError, r"`a` of shape \(3,\) and `b`"),
        ("b + 300", {"b": np.ones(1, "u1")}, OverflowError, "300"),
        ("a + b", {"b": 10**40}, OverflowError, "128 bits"),
        ("b", {"b": np.ones(1, "M8[s]")}, TypeError, "datetime64"),
        ("b", {"b": np.ones(1, ml_dtypes.float8_e5m2fnuz)}, TypeError, "float8_e5m2fnuz"),
        ("b", {"b": "text"}, TypeError, "`b` is a str"),
        ("b", {"b": None}, TypeError, "`b` is a NoneType"),
        ("sum(a)", {"axis": 0}, TypeError, r"`axis` is neither an option .* `sum\(x, axis=0\)`"),
        ("sum(a)", {"where": True}, TypeError, "`where` is neither"),
        ("a + 1", {"rounding": "rup"}, TypeError, "`rounding` is neither"),
        ("a", {"comptue": "f32"}, TypeError, "did you mean `compute`"),
        ("t = 2; a*t", {"t": 3}, TypeError, "`t` is neither"),
        ("sum(a, dtype='i8')", {}, TypeError, "int64 to NumPy"),
        ("a", {"backend": "avx3"}, ValueError, "avx3"),
        ("a", {"threads": 0}, ValueError, "threads"),
        ("a", {"fuse": "yes"}, ValueError, "always"),
        ("a", {"compute": "f16"}, ValueError, "f32"),
        ("a", {"order": "Z"}, ValueError, "order"),
        ("a", {"casting": "any"}, ValueError, "casting"),
        ("a + b", {"b": np.broadcast_to(1.0, (2**55, 1))}, MemoryError, "allocate"),
    ],
)
def test_a_mistake_is_the_usual_exception(text, keywords, kind, words):
    with pytest.raises(kind, match=words):
        ro.evaluate(text, {"a": np.ones(3)}, **keywords)


def test_a_syntax_error_has_its_place():
    with pytest.raises(SyntaxError) as caught:
        ro.evaluate("é = 1\né + $")
    assert (caught.value.lineno, caught.value.offset, caught.value.text) == (2, 5, "é + $")


@pytest.mark.parametrize("text", ["call()", "call.real", "call[0]", "(lambda: 1)()", "call"])
def test_no_expression_runs_python(text):
    calls = []
    with pytest.raises((SyntaxError, NameError, TypeError)):
        ro.evaluate(text, call=lambda: calls.append(1))
    assert not calls


def test_importing_loads_no_optional_package():
    names = "{'torch', 'jax', 'pandas', 'dask', 'xarray', 'ml_dtypes', 'numexpr'}"
    code = f"import sys, roundonce; roundonce.sin([1.0]); print({names} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_command():
    command = [sys.executable, "-m", "roundonce", "eval"]
    assert subprocess.check_output([*command, "a/49.0", "a=98"], text=True).split() == ["2.0"]
    assert subprocess.run([*command, "1 +"], capture_output=True, check=False).returncode == 2
