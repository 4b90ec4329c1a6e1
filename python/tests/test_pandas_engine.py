"""`install_pandas`. numexpr computes 49 / 49.0 as 0.9999999999999999, which shows who ran."""

import subprocess
import sys

import mpmath
import numpy as np
import pandas as pd
import pytest
from roundonce import install_pandas


@pytest.fixture
def frame():
    install_pandas()
    yield pd.DataFrame(
        {
            "a": [49.0, 98.0, np.nan],
            "n": [1, 2, 3],
            "f": np.float32([0.1, 0.2, 0.3]),
            "two words": [True, False, True],
            "name": ["x", "y", "z"],
            "day": pd.to_datetime(["2020-01-01", "2021-01-01", None]),
        },
        index=[7, 5, 6],
    )
    install_pandas(False)


@pytest.mark.parametrize(
    "text",
    [
        "a / 49.0",
        "f * 2.5 + f",
        "sqrt(a) - n ** 2",
        "1 < n <= @limit and not `two words`",
        "name == 'y' or n in [3]",
        "(day > '2020-06-01') | (a < inf)",
        "index + n % 2",
    ],
)
def test_eval_matches_pandas_own_arithmetic(frame, text):
    scope = {"limit": 2}
    ours, theirs = (
        frame.eval(text, engine=engine, local_dict=scope) for engine in (None, "python")
    )
    pd.testing.assert_series_equal(ours, theirs, check_exact=True, check_names=False)


def test_query_assignment_and_top_level_eval(frame):
    assert frame.query("a / 49.0 == 1").index.tolist() == [7]
    assert frame.eval("b = a / 49.0\nc = b + n")["c"].tolist()[:2] == [2, 4]
    assert pd.eval("frame.a / 49.0", engine="numexpr")[7] == 1
    with pytest.raises(KeyError, match="Invalid engine"):
        frame.eval("a", engine="other")


def test_is_reversible_and_can_be_repeated(frame):
    install_pandas()
    assert frame.eval("a / 49.0")[7] == 1
    install_pandas(False)
    assert frame.eval("a / 49.0")[7] == 49 * (1 / 49) != 1


def test_respects_pandas_option(frame):
    frame["u"] = np.uint8(200)
    assert frame.eval("u + u")[7] == 400
    with pd.option_context("compute.use_numexpr", False):
        assert frame.eval("u + u")[7] == 144


@pytest.fixture
def hard(frame):
    """A frame whose float32 `x` has its correctly rounded powers and sines beside it."""
    x = np.linspace(0.1, 9, 300, dtype="f4")
    with mpmath.workprec(100):
        exact = [(mpmath.mpf(it) ** float(np.float32(2.7)), mpmath.sin(it)) for it in x.tolist()]
    with mpmath.workprec(24):
        power, sine = np.float32([[float(+it) for it in pair] for pair in exact]).T
    return pd.DataFrame({"x": x, "power": power, "sine": sine, "z": 1j, "n": pd.array(x)})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "(x**2.7).abs() == power",
        "sin(x).clip(-1, 1) == sine",
        "sine.sub(sin(x)) == 0",
        "x**2.7 * z == power * z",
        "sin(n) == sine",
        "n**2.7 == power",
        "sin(x) in sine",
    ],
)
def test_what_pandas_does_step_by_step_has_our_bits(hard, text, monkeypatch):
    # NumPy may be right on this machine, so it is made wrong.
    from pandas.core.computation import ops

    monkeypatch.setattr(np, "sin", np.cos)
    monkeypatch.setitem(ops._binary_ops_dict, "**", lambda x, y: x**y * 2)
    assert hard.eval(text).all()
    assert not hard.eval(text, engine="python").all()


def test_so_do_later_lines_and_whole_frames(hard):
    assert hard.eval("m = n + 1\nsame = sin(x) == sine")["same"].all()
    both = hard[["x"]].assign(n=hard["x"])
    exponents = pd.Series(np.float32(2.7), ["n", "x", "other"])
    result = pd.eval("(both**by).abs()", local_dict={"both": both, "by": exponents})
    assert result["x"].tolist() == result["n"].tolist() == hard["power"].tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "z * 2 + n",
        "abs(z)**2 * sin(z)",
        "name + name",
        "name.str.upper() == 'X'",
        "day - day",
        "day + (day - day) == day",
        "missing**2 + 1.0**missing",
        "sin(missing*0)",
        "(n**2).abs()",
        "(n.tail(2)**(n*1.0)).abs()",
        "-n in [-1]",
        "kind == 'p'",
        "huge // 2",
        "boxed * boxed",
        "max + 1",
        "n**2 + (2**2.0).real",
    ],
)
def test_what_pandas_can_compute_still_works(frame, text):
    frame = frame.assign(
        z=0j,
        missing=pd.array([1, None, 3]),
        kind=pd.Categorical(list("pqp")),
        huge=2**64 - 1,
        max=4,
    )
    frame["boxed"] = frame["n"].astype(object)
    ours, theirs = frame.eval(text), frame.eval(text, engine="python")
    pd.testing.assert_series_equal(ours, theirs, check_exact=True)


def test_small_integers_widen_beside_complex_numbers_too(frame):
    assert frame.assign(u=np.uint8(200), z=1j).eval("(u + u)*z")[7] == 400j


def test_without_numexpr():
    script = """
import sys
sys.modules["numexpr"] = None
import pandas as pd
from roundonce import install_pandas

frame = pd.DataFrame({"u": pd.Series([200], dtype="uint8")})
wraps = lambda **options: frame.query("u + u < 200", **options).size
assert wraps()
install_pandas()
assert not wraps() and not wraps(engine="numexpr") and wraps(engine="python")
install_pandas(False)
assert wraps()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
