"""`install_pandas`. numexpr computes 49 / 49.0 as 0.9999999999999999, which shows who ran."""

import subprocess
import sys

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
    frame["z"] = 1j
    with pytest.raises(TypeError, match="complex numbers"):
        frame.eval("z * 2")
    with pd.option_context("compute.use_numexpr", False):
        assert frame.eval("z * 2")[7] == 2j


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
