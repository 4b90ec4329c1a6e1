"""The drop-in's interface, and its deliberate differences from numexpr."""

import contextvars
import gc
import os
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numexpr
import numpy as np
import pytest
import roundonce
import roundonce.numexpr as ne

GLOBAL = np.array([10, 20])
from roundonce.numexpr import _translate


@pytest.fixture
def compilations(monkeypatch):
    calls, real = [], _translate.traced
    monkeypatch.setattr(
        _translate, "traced", lambda *args, **named: calls.append(args) or real(*args, **named)
    )
    return calls


def test_has_numexprs_public_names():
    public = {name for name in vars(numexpr) if not name.startswith("_")}
    assert public - set(ne.__all__) <= {"interpreter", "test", "tests"}
    assert (ne.use_vml, ne.get_vml_version(), ne.set_vml_accuracy_mode("fast")) == (
        False,
        None,
        None,
    )
    assert ne.necompiler.getExprNames("b + sin(a) * b", {}) == (["a", "b"], False)


def test_small_integers_widen():
    a, b, u = np.array([1000], "u2"), np.array([3000], "u2"), np.array([200], "u1")
    assert ne.evaluate("(a-b)/(a+b)", {"a": a, "b": b}).tolist() == [-0.5]
    assert ne.evaluate("u+u", {"u": u}).tolist() == [400]


def test_scopes():
    x = np.array([1, 2])

    def wrapper(text):
        return ne.evaluate(text, _frame_depth=4)

    assert ne.evaluate("x + GLOBAL").tolist() == [11, 22]
    assert wrapper("x + GLOBAL").tolist() == [11, 22]
    assert ne.evaluate("x + GLOBAL", {"GLOBAL": 1}, {"x": x, "GLOBAL": 5}).tolist() == [2, 3]
    assert ne.validate("x - GLOBAL") is None
    assert ne.re_evaluate().tolist() == [-9, -18]


def test_a_class_body_keeps_its_variables():
    class Body:
        x = 2
        y = ne.evaluate("x + 1")

    assert (Body.x, Body.y) == (2, 3)


def test_keeps_no_array_alive():
    x, out = np.ones(3), np.empty(3)
    references = [weakref.ref(x), weakref.ref(out)]
    ne.evaluate("x + 1", out=out)
    del x, out
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_an_out_that_is_no_array_is_named():
    with pytest.raises(TypeError, match="out must be a NumPy array, not list"):
        ne.evaluate("1", out=[0])


def test_names_are_only_names():
    variables = {"f64": 1, "t0": 2, "v1": 4, "inf": 8, "größe": 16, "e": 32, "fma": 64}
    assert ne.evaluate(" + ".join(variables), variables) == 127


def test_errors_name_the_users_variables():
    with pytest.raises(ValueError, match="`price`"):
        ne.evaluate("count * price", {"count": np.ones(2), "price": np.ones(3)})


def test_re_evaluate_repeats_the_signature_and_out():
    out = np.zeros(2)
    ne.evaluate("x * 2", {"x": np.ones(2)}, out=out)
    assert ne.re_evaluate({"x": [3, 4]}) is out
    ne.evaluate("x * 5", {"x": 1}, disable_cache=True)
    assert ne.re_evaluate({"x": [5, 6]}).tolist() == [10, 12]
    ne.evaluate("x * 2", {"x": 1})
    with pytest.raises(TypeError, match="'x' from float64 to int64"):
        ne.re_evaluate({"x": 1.5})


def test_re_evaluate_is_per_thread_and_context():
    ne.evaluate("x + 1", {"x": 1})
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(ne.evaluate, "x + 2", {"x": 1}).result() == 3
    contextvars.copy_context().run(ne.evaluate, "x + 3", {"x": 1})
    assert ne.re_evaluate({"x": 10}) == 11
    with pytest.raises(RuntimeError, match="earlier evaluate"):
        contextvars.Context().run(ne.re_evaluate, {})


def test_validate_returns_the_error():
    assert isinstance(ne.validate("x +", {}), SyntaxError)
    assert isinstance(ne.validate("x", {}), KeyError)
    assert isinstance(ne.validate("x", {"x": "text"}), ValueError)
    assert isinstance(ne.validate(b"x", {"x": 1}), ValueError)
    assert isinstance(ne.validate("1", optimization="all"), ValueError)
    assert isinstance(ne.validate("x", x=1), ValueError)


def test_a_changing_scalar_compiles_once(compilations):
    x = np.arange(3.0)
    for step in range(1000):
        assert ne.evaluate("x * dt + 17", {"x": x, "dt": step / 4})[2] == step / 2 + 17
    assert len(compilations) == 1
    ne.evaluate("x * dt + 17", {"x": x, "dt": 1.0}, disable_cache=True)
    assert len(compilations) == 2


def test_the_cache_is_bounded(compilations):
    for number in [*range(300), 299, 0]:
        assert ne.validate(f"bounded + {number}", {"bounded": 1}) is None
    assert len(compilations) == 301


def test_compiled_expressions():
    ordered = ne.NumExpr("a - b", [("b", np.int32), ("a", float)])
    assert (ordered.input_names, ordered.signature) == (("b", "a"), b"if")
    result = pickle.loads(pickle.dumps(ordered))(np.int8(1), np.float32(3))
    assert (result, result.dtype) == (2, np.float32)
    assert ne.NumExpr(np.float64(2) * ne.E.b - ne.E.a**2).run([3], [5]).tolist() == [1.0]
    assert roundonce.evaluate("\n".join(ne.disassemble(ne.NumExpr("x + 2"))), v0=np.ones(1)) == 3
    with pytest.raises(ValueError, match="expected 2 inputs"):
        ordered(1)
    with pytest.raises(ValueError, match="signature"):
        ne.NumExpr("a - b", [("a", float)])


def test_a_shared_node_is_written_once():
    node = ne.E.x
    for _ in range(100):
        node = node + node
    assert ne.NumExpr(node)(1.0) == 2.0**100


def test_long_expressions():
    x = np.array([1, 3])
    assert ne.evaluate(" + ".join(["x"] * 5000), {"x": x}).tolist() == [5000, 15000]
    many = {f"a{n}": x for n in range(100)}
    assert ne.evaluate("+".join(many), many).tolist() == [100, 300]
    text = " | ".join(f"(x == {n})" for n in range(2, 1000))
    assert ne.evaluate(f"where({text},\r\n 1, 0)  # note: [x]\n", {"x": x}).tolist() == [0, 1]


def test_long_chains_keep_their_precedence():
    rng = np.random.default_rng(3)
    x = np.array([3, -5, 1001])
    for operators in (["+", "-", "*", "* -", "- -"], ["+", "-", "*", "^", "&", "|", "- ~"], ["*"]):
        chains = ["x" + "".join(f" {op} x" for op in rng.choice(operators, 150)) for _ in range(4)]
        text = "where({} < {}, {}, -({}) - x)".format(*chains)
        expected = eval(text, {"x": x, "where": np.where})
        assert ne.evaluate(text, {"x": x}).tolist() == expected.tolist()
    with pytest.raises(SyntaxError):
        ne.evaluate(text + "\n+ x", {"x": x})


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("(" * 5000 + "x" + ")" * 5000, SyntaxError),
        ("-" * 50000 + "x", ValueError),
        ("x" + " " * (4 << 20), ValueError),
        ("9 ** 9 ** 9", OverflowError),
        ("1 << 10 ** 12", OverflowError),
    ],
    ids=["parentheses", "signs", "length", "power", "shift"],
)
def test_limits(text, error):
    with pytest.raises(error):
        ne.evaluate(text, {"x": 1})


@pytest.mark.parametrize(
    "text", ["f()", "f.__call__()", "(lambda: f())()", "where(1, 1j, f())", "f'{f()}'"]
)
@pytest.mark.parametrize("sanitize", [True, False])
def test_no_expression_runs_python(text, sanitize):
    calls = []
    with pytest.raises((TypeError, ValueError)):
        ne.evaluate(text, {"f": lambda: calls.append(1)}, sanitize=sanitize)
    assert not calls


def test_sanitize_is_not_cached():
    assert ne.evaluate("__x__", {"__x__": 1}, sanitize=False) == 1
    with pytest.raises(ValueError, match="forbidden"):
        ne.evaluate("__x__", {"__x__": 1})


def test_nothing_is_rewritten_inexactly():
    x = np.linspace(1, 50, 99)
    exact = [Fraction(value) for value in x.tolist()]
    assert ne.evaluate("x / 49.0").tolist() == [float(value / 49) for value in exact]
    assert ne.evaluate("x ** 5").tolist() == [float(value**5) for value in exact]
    assert ne.evaluate("x % 0.1").tolist() == [value % 0.1 for value in x.tolist()]
    assert ne.evaluate("x // 0.1").tolist() == [value // 0.1 for value in x.tolist()]
    assert ne.evaluate("x / 0.0").tolist() == [np.inf] * 99
    assert ne.evaluate("n ** k", {"n": 3, "k": 41}) == 3**41 % 2**64 - 2**64
    assert ne.evaluate("sum(y)", {"y": [1e308, 1e308, 0.1, -1e308, -1e308]}) == 0.1


def test_accepts_more_than_numexpr():
    variables = {"i": np.array([2, 3]), "none": np.zeros((0, 2))}
    assert ne.evaluate("  7 // i + (6 & i)", variables).tolist() == [5, 4]
    assert ne.evaluate("sum(none, axis=0)", variables).tolist() == [0, 0]
    assert ne.evaluate("3", out=np.zeros((2, 2))).tolist() == [[3, 3], [3, 3]]
    assert ne.evaluate("conj(i)", variables).dtype == np.float64
    assert ne.evaluate("i ** -1.0", variables, optimization="moderate").tolist() == [1 / 2, 1 / 3]


OTHERS = {"z": np.array([1 + 2j]), "s": np.array([b"ab", b"c"]), "x": np.array([2.0])}


@pytest.mark.parametrize(
    "text",
    [
        *[
            "z * x",
            "x * 1j",
            "complex(x, x)",
            "abs(3 + 4j*x/2)",
            "z**3",
            "sum(z*z)",
            "z.imag",
            "z == 1",
        ],
        *["prod(where(s > 'b', z, 1j))", "s == 'c'", "contains(s, b'a') | (x < 0)", "s"],
    ],
)
def test_complex_numbers_and_strings(text):
    ours, theirs = ne.evaluate(text, OTHERS), numexpr.evaluate(text, OTHERS)
    assert (ours.dtype, ours.tolist()) == (theirs.dtype, theirs.tolist())
    assert ne.re_evaluate(OTHERS).tolist() == theirs.tolist()


def test_threads():
    previous = ne.set_num_threads(3)
    try:
        with pytest.warns(RuntimeWarning, match="NUMEXPR_MAX_THREADS"):
            assert ne.set_num_threads(ne.MAX_THREADS + 1) == -1
        assert ne.get_num_threads() == roundonce.get_num_threads() == 3
    finally:
        ne.set_num_threads(previous)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"NUMEXPR_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, "3 3"),
        (
            {"NUMEXPR_NUM_THREADS": "", "OMP_NUM_THREADS": "5,2", "NUMEXPR_MAX_THREADS": "4"},
            "4 4",
        ),
        ({"NUMEXPR_MAX_THREADS": "1"}, "1 1"),
    ],
)
def test_environment(settings, expected):
    script = "import roundonce.numexpr as ne; print(ne.nthreads, ne.get_num_threads())"
    inherited = {name: value for name, value in os.environ.items() if "NUMEXPR" not in name}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=inherited | settings, text=True
    )
    assert printed.strip() == expected
