"""Dask arrays: the bits of one machine, whatever the chunks."""

import math
import pickle
import runpy
import subprocess
import sys
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from operator import mul

import dask
import dask.array as da
import ml_dtypes
import numpy as np
import pytest
import roundonce
from bits import assert_same
from dask.callbacks import Callback

BF16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype(name) for name in ("f2", "f4", "f8")] + [BF16]
TYPES = FLOATS + [np.dtype(name) for name in ("?", "i1", "u2", "i4", "i8", "u8")]
REDUCTIONS = ["sum", "mean", "dot", "prod", "min", "max", "argmin", "argmax", "any", "all"]


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def several(results):
    return results if isinstance(results, tuple) else (results,)


def check(expr, whole, chunked, **options):
    # A failure shows the last of these.
    print(expr, {name: getattr(it, "chunks", None) for name, it in chunked.items()})
    lazy = several(roundonce.evaluate(expr, chunked, **options))
    expected = several(roundonce.evaluate(expr, whole, **options))
    for array, got, wanted in zip(lazy, dask.compute(*lazy), expected, strict=True):
        assert isinstance(array, da.Array)
        assert (array.dtype, array.ndim) == (wanted.dtype, wanted.ndim)
        assert math.isnan(array.size) or array.shape == wanted.shape
        assert_same(got, wanted)


def chunked(rng, array, most=4):
    """In random chunks, of which some may be empty."""
    cuts = [[0, *sorted(rng.integers(0, n + 1, rng.integers(most))), n] for n in array.shape]
    return da.from_array(array, tuple(tuple(int(b - a) for a, b in pairwise(it)) for it in cuts))


def sample(rng, shape, dtype):
    """Values with ties, wide ranges or special values."""
    style = rng.integers(4)
    if style == 0 or dtype.kind == "b":
        return np.asarray(rng.integers(-1, 3, shape)).astype(dtype)
    if dtype not in FLOATS:
        return np.asarray(rng.integers(0, 2**64, shape, np.uint64)).astype(dtype)
    if style == 1:
        values = rng.choice(
            [0.0, -0.0, 1.0, np.inf, -np.inf, np.nan], shape, p=[0.45] * 2 + [0.025] * 4
        )
    else:
        span = ml_dtypes.finfo(dtype).maxexp - 3 if style == 2 else 1
        values = rng.uniform(-2, 2, shape) * 2.0 ** rng.integers(-span, span, shape)
    return np.asarray(values).astype(dtype)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_reduction_in_random_chunks(name):
    rng = np.random.default_rng(REDUCTIONS.index(name))
    for _ in range(40):
        shape = tuple(rng.integers(1, 9, rng.integers(0, 4)))
        x = sample(rng, shape, TYPES[rng.integers(len(TYPES))])
        narrow = tuple(n if rng.integers(3) else 1 for n in shape[rng.integers(2) :])
        y = sample(rng, narrow, x.dtype)
        axes = tuple(int(it) for it in rng.permutation(x.ndim)[: rng.integers(4)])
        choices = [None, *(it - x.ndim for it in axes), *([] if "arg" in name else [axes] * 2)]
        keywords = f"axis={choices[rng.integers(len(choices))]}, keepdims={rng.random() < 0.5}"
        if name in REDUCTIONS[:4] and rng.integers(3) == 0:
            keywords += f", dtype={rng.choice(['f16', 'bf16', 'f32', 'f64'])}"
        expr = f"{name}({'x, y' if name == 'dot' else 'x'}, {keywords})"
        check(expr, {"x": x, "y": y}, {"x": chunked(rng, x), "y": chunked(rng, y)})


@pytest.mark.parametrize(
    "expr",
    [
        "fma(x, w, y) * a + n",
        "p = exp(x - max(x, -1, keepdims=True)); p / sum(p, -1, keepdims=True)",
        "x * rsqrt(mean(x*x, -1, keepdims=True) + 1e-6) * w",
        "mean((x - mean(x))**2)",
        "sum(max(x * a, 0) * w) + prod(y), argmin(sum(x, 1))",
        "x + y, x * y, w * a, y > 0, sum(w), a + n, sum(a)",
    ],
)
@pytest.mark.parametrize(("dtype", "compute"), [("f8", None), (BF16, None), ("f2", "f32")])
def test_expressions_of_mixed_operands(expr, dtype, compute):
    rng = np.random.default_rng(1)
    shapes = {"x": (9, 13), "y": (9, 1), "w": (13,)}
    whole = {name: rng.normal(size=shape).astype(dtype) for name, shape in shapes.items()}
    for lazy in ["x", "xy", "xyw"]:
        parts = {name: chunked(rng, whole[name]) for name in lazy}
        numbers = {"a": 0.3, "n": 2}
        check(expr, whole | numbers, whole | numbers | parts, compute=compute)


def test_sums_are_the_exact_ones():
    rng = np.random.default_rng(2)
    large = rng.normal(size=300) * 2.0 ** rng.integers(-500, 500, 300)
    x = rng.permutation(np.concatenate([large, -large, rng.normal(size=100)]))
    y = rng.normal(size=x.size)
    exact = [Fraction(it) for it in x]
    dot = sum(map(mul, exact, map(Fraction, y)))
    for size in (3, 64, 699):
        parts = {"x": da.from_array(x, size), "y": da.from_array(y, 100)}
        got = dask.compute(*roundonce.evaluate("sum(x), mean(x), dot(x, y)", parts))
        assert_same(got, [math.fsum(x), float(sum(exact) / x.size), float(dot)])


def test_positions_are_numpys():
    rng = np.random.default_rng(3)
    for _ in range(10):
        x = (rng.random((5, 6, 20)) < 0.02).astype("f4")
        lazy = roundonce.evaluate("argmax(x), argmin(-x, 2)", {"x": da.from_array(x, (2, 4, 1))})
        assert_same(lazy[0].compute(), np.int64(x.argmax()))
        assert_same(lazy[1].compute(), x.argmax(2).astype("i8"))


def product_in_order(terms):
    while len(terms) > 1:
        terms = [reduce(mul, terms[start : start + 256]) for start in range(0, len(terms), 256)]
    return terms[0]


@pytest.mark.parametrize(
    ("shape", "chunks", "axes"),
    [
        ((70_000,), 9_001, (0,)),
        ((1024,), 256, (0,)),
        ((600,), ((1, 0, 254, 1, 1, 300, 43),), (0,)),
        ((700, 3), (11, 2), (0,)),
        ((30, 2, 50), (7, 1, 20), (0, 2)),
        ((2, 900), (2, 100), (0, 1)),
        ((9, 8, 7), (4, 8, 3), (0, 1, 2)),
    ],
)
def test_a_product_keeps_its_order(shape, chunks, axes):
    x = 1 + np.random.default_rng(4).normal(size=shape) / 100
    rows = np.moveaxis(x, axes, range(-len(axes), 0))
    rows = rows.reshape(-1, math.prod(shape[axis] for axis in axes))
    got = roundonce.evaluate(f"prod(x, {axes})", {"x": da.from_array(x, chunks)}).compute()
    assert_same(got.ravel(), [product_in_order(row.tolist()) for row in rows])


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_empty_arrays(axis):
    x = np.zeros((0, 5), "f4")
    parts = {"x": da.from_array(x, ((0, 0), (2, 3))), "y": da.from_array(x, ((0,), (4, 1)))}
    names = ["sum", "mean", "prod", "any", "all"] + ["min", "argmax"] * (axis == 1)
    check(", ".join(f"{name}(x + y, {axis})" for name in names), {"x": x, "y": x}, parts)
    with pytest.raises(ValueError, match="no least or greatest"):
        roundonce.evaluate("min(x, 0)", parts)


def test_other_byte_orders_and_strides():
    x = np.arange(60, dtype=">f4").reshape(6, 10)
    check("x - mean(x, 0)", {"x": x.T[::-1]}, {"x": da.from_array(x, 4).T[::-1]})


def test_functions_and_compiled_kernels():
    x = np.array([1e30, 1.0, -1e30, 0.5])
    lazy = da.from_array(x, 1)
    assert roundonce.sum(lazy).compute() == 1.5
    assert_same(roundonce.compile("x * k")(lazy, [1, 2, 3, 4]).compute(), x * [1, 2, 3, 4])


def test_unknown_chunk_sizes():
    x = np.random.default_rng(5).normal(size=(40, 3))
    x[8:16, 0] = -1
    lazy = da.from_array(x, (8, 2))
    whole, parts = {"x": x[x[:, 0] > 0], "w": x[0]}, {"x": lazy[lazy[:, 0] > 0], "w": x[0]}
    check("x * w - mean(x, 0), argmax(x), argmin(x, 0), min(x), sum(x, 1)", whole, parts)
    check("prod(x, 1), dot(x, x + 1)", whole, parts)
    for expr in ["prod(x)", "x + y"]:
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            roundonce.evaluate(expr, parts | {"y": whole["x"]})
    with pytest.raises(ValueError, match="no least or greatest"):
        roundonce.max(lazy[lazy[:, 0] > 99]).compute()


def test_unknown_chunks_do_not_broadcast_by_accident():
    x = da.arange(6, chunks=3)
    parts = {"a": x[x != 4], "b": x[x > 1]}
    with pytest.raises(ValueError, match="chunks of 1 and 3 elements"):
        roundonce.evaluate("a + b", parts).blocks[0].compute()
    a, b = dask.compute(*roundonce.evaluate("a + 1, b + 1", parts))
    assert (a.tolist(), b.tolist()) == ([1, 2, 3, 4, 6], [3, 4, 5, 6])


def test_nothing_is_computed_until_asked():
    def fail(block):
        raise RuntimeError("computed")

    x = da.ones((10**6, 10**6), chunks=10**5).map_blocks(fail, meta=np.empty((0, 0)))
    lazy = roundonce.evaluate("x / sum(x, 0), prod(x, 1), argmax(x)", {"x": x})
    assert [it.shape for it in lazy] == [x.shape, (10**6,), ()]
    assert lazy[0].chunks == x.chunks


@pytest.mark.parametrize(
    "expr", ["sum(x, 0)", "argmin(x, 0)", "prod(x, 0)", "prod(x)", "x - max(x)"]
)
def test_no_task_outgrows_a_chunk(expr):
    x = da.from_array(np.random.default_rng(6).uniform(0.9, 1.1, (100, 600)), (2, 300))
    sizes, fan_ins = [], []

    def measure(key, result, graph, state, worker):
        sizes.append(len(result) if isinstance(result, bytes) else result.nbytes)
        fan_ins.append(len(state["dependencies"][key]))

    lazy = roundonce.evaluate(expr, {"x": x})
    with Callback(posttask=measure):
        dask.get(dict(lazy.dask), lazy.__dask_keys__())
    assert len(sizes) > x.npartitions
    assert max(sizes) <= 3 * x.blocks[0, 0].nbytes
    assert max(fan_ins) <= 8


NAMES = """
import dask.array as da, numpy as np, roundonce
operands = {"x": da.arange(600.0, chunks=100), "w": np.ones(600, "f4"), "a": 0.5}
lazy = roundonce.evaluate("x * a - mean(x * w), prod(x)", operands)
names = sorted(str(key) for array in lazy for key in array.dask)
"""


def test_names_are_the_same_in_another_process(tmp_path):
    script = tmp_path / "names.py"
    script.write_text(NAMES + "print(names)")
    there = subprocess.check_output([sys.executable, script], text=True)
    assert there.strip() == str(runpy.run_path(str(script))["names"])


def test_names_differ_with_whatever_changes_a_result():
    x = da.ones(4, dtype="f2", chunks=2)
    calls = [("x * a", {"x": x, "a": a}, {}) for a in (0.0, -0.0, 1, 1.0, True, np.float32(1))]
    calls += [("x * a", {"x": x, "a": np.full(4, a, BF16)}, {}) for a in (1, 2)]
    calls += [("x + a", {"x": it, "a": 1}, {}) for it in (x, x + 1, x.rechunk(1))]
    options = [{"fuse": "always"}, {"fuse": "never"}, {"compute": "f32"}]
    calls += [("mul_add(x, x, x)", {"x": x}, it) for it in options]
    names = {roundonce.evaluate(expr, values, **options).name for expr, values, options in calls}
    assert len(names) == len(calls)


@pytest.mark.parametrize(("fuse", "expected"), [("always", -(2.0**-60)), ("never", 0.0)])
def test_a_pickled_graph_keeps_the_choice_of_fusion(fuse, expected):
    x = da.full(4, 2.0**-30, chunks=2)
    lazy = roundonce.evaluate("max(mul_add(1 + x, 1 - x, -1))", {"x": x}, fuse=fuse)
    assert pickle.loads(pickle.dumps(lazy)).compute() == expected


@pytest.mark.parametrize(("threads", "expected"), [(None, 1), (3, 3)])
def test_a_task_has_one_thread_unless_asked(threads, expected):
    kernel = pickle.loads(pickle.dumps(roundonce.compile("sum(x)", threads=threads)))
    assert roundonce._core.Stage(kernel, [np.zeros(())], 0).threads == expected


def test_mistakes_are_reported_before_computing():
    x = da.ones((4, 6), chunks=2)
    masked = np.ma.masked_equal(np.ones(6), 0)
    for error, message, expr, y in [
        (ValueError, r"`x` of shape \(4, 6\) and `y` of shape \(5,\)", "x + y", da.ones(5)),
        (ValueError, r"no axis 2 in shape \(4, 6\)", "sum(x, 2)", 0),
        (OverflowError, "300", "i8(x) + y", 300),
        (TypeError, "complex", "x + y", da.ones(6, dtype=complex)),
        (TypeError, "masked", "x + y", masked),
        (TypeError, "MaskedArray", "x + y", da.ma.masked_equal(x, 0)),
        (TypeError, "not an array", "x + y", dask.delayed(1)),
    ]:
        with pytest.raises(error, match=message):
            roundonce.evaluate(expr, {"x": x, "y": y})
    with pytest.raises(TypeError, match="`out` cannot be used"):
        roundonce.evaluate("x + 1", {"x": x}, out=np.empty(x.shape))


def test_a_chunk_of_another_type_than_declared_is_an_error():
    x = da.ones(4, chunks=2).map_blocks(np.float32, dtype="f8", meta=np.empty(0))
    with pytest.raises(TypeError, match="a block of an array of f64 is f32"):
        roundonce.sum(x).compute()


def test_a_warning_comes_once_and_points_at_the_caller():
    with pytest.warns(RuntimeWarning) as caught:
        roundonce.add(da.ones(4, dtype="f2", chunks=2), 1e60).compute()
    assert [it.filename for it in caught] == [__file__]
