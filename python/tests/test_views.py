"""Views, against what NumPy makes of the same text."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import roundonce
import torch
import xarray as xr
from bits import assert_same

RANDOM = np.random.default_rng(18)
VALUES = {
    "u": RANDOM.normal(size=(12, 10)),
    "v": RANDOM.normal(size=10).astype("f4"),
    "c": RANDOM.integers(0, 99, (3, 4, 5)),
    "i": RANDOM.integers(-10, 10, 7),
    "j": RANDOM.integers(0, 4, (2, 3)).astype("u1"),
    "n": 3,
}
TEXTS = [
    "u[1:-1, 1:-1] + 0.1*(u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])",
    "u[::-2, 7:2:-1] * 2",
    "u[-100:100, 5:5]",
    "u[3] - u[:, -1][:10] + u[0, 0]",
    "v[:, None] * v[None]",
    "c[..., None, 1] + c[1, ..., 0][:, None]",
    "(u*u + v)[n:, :n + 1]",
    "u[:10].T + u[:10]",
    "transpose(c, (1, -1, 0))",
    "reshape(c, (5, -1)) + 1",
    "reshape(u.T, (n, 4, 10))",
    "roll(u, 1, 0) + roll(u, -n, axis=-1)",
    "roll(c, 7)",
    "roll(c, (1, 2), (0, 2))",
    "concatenate((u, v[None], u[:2]*2))",
    "concatenate([u, u.T[:, :1][:1] + u[:, :1]], axis=1)",
    "concatenate((c, v), axis=None)",
    "diff(u)",
    "diff(c, 2, axis=1)",
    "diff(v > 0)",
    "take(u, i, 1)",
    "take(c, j)",
    "take(c, j, axis=1)",
    "u[i] * v",
    "c[:, j] + 1",
    "u[2, i]",
    "sum(c[1:], 0).T",
    "u - max(u, 1)[:, None]",
]


def in_numpy(text, values):
    return eval(text, vars(np) | values)


def used(text, values):
    return {name: values[name] for name in roundonce.compile(text).args}


@pytest.mark.parametrize("text", TEXTS)
def test_text_traces_and_pickles(text):
    expected = in_numpy(text, VALUES)
    assert_same(roundonce.evaluate(text, VALUES), expected)
    assert_same(in_numpy(text, {**vars(roundonce), **VALUES}), expected)
    names = ", ".join(used(text, VALUES))
    for library in np, roundonce:
        kernel = roundonce.kernel(eval(f"lambda {names}: {text}", dict(vars(library))))
        assert_same(kernel(**used(text, VALUES)), expected)
        assert_same(pickle.loads(pickle.dumps(kernel))(**used(text, VALUES)), expected)


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("lazy, chunks", [("uvc", 3), ("uvcij", 2), ("vij", 4)])
def test_dask(text, lazy, chunks):
    values = VALUES | {name: da.from_array(VALUES[name], chunks) for name in lazy}
    result = roundonce.evaluate(text, values)
    assert result.shape == in_numpy(text, VALUES).shape
    assert_same(np.asarray(result), in_numpy(text, VALUES))


@pytest.mark.parametrize("text", TEXTS)
def test_tensors(text):
    values = used(text, VALUES | {name: torch.from_numpy(VALUES[name]) for name in "uvcij"})
    kernel = roundonce.compile(text)
    assert_same(kernel(**values).numpy(), in_numpy(text, VALUES))


@pytest.mark.parametrize("text", [TEXTS[0], TEXTS[6], TEXTS[20]])
def test_torch_compile(text):
    values = used(text, VALUES | {name: torch.from_numpy(VALUES[name]) for name in "uvcij"})
    kernel = roundonce.compile(text)
    compiled = torch.compile(lambda *args: kernel(*args), backend="aot_eager", fullgraph=True)
    assert_same(compiled(*values.values()).numpy(), in_numpy(text, VALUES))


@pytest.mark.parametrize("text", [text for text in TEXTS[:-2] if "u" in used(text, VALUES)])
def test_masks_move_with_their_values(text):
    mask = RANDOM.random((12, 10)) < 0.2
    result = roundonce.evaluate(text, VALUES | {"u": np.ma.array(VALUES["u"], mask=mask)})
    expected = in_numpy(text, VALUES | {"u": np.where(mask, np.nan, VALUES["u"])})
    assert_same(result.filled(np.nan), expected)


def test_numpys_integers_count():
    assert_same(roundonce.evaluate("v[:n]", v=VALUES["v"], n=np.int64(2)), VALUES["v"][:2])


def test_a_result_lies_in_memory_as_numpys_does():
    assert roundonce.evaluate("u.T * 2", VALUES).flags.f_contiguous


def test_an_index_out_of_range_is_named():
    v, message = VALUES["v"], "index 10 is out of range for axis 0 of length 10"
    for index in 10, [1, 10], da.arange(11, chunks=4):
        with pytest.raises(IndexError, match=message):
            np.asarray(roundonce.evaluate("v[k]", v=v, k=index))


@pytest.mark.parametrize("wrap", [pd.Series, xr.DataArray, np.asmatrix])
@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_labels_are_not_dropped(wrap):
    with pytest.raises(TypeError, match="labels|both dimensions"):
        roundonce.evaluate("v[1:]", v=wrap(VALUES["v"]))
