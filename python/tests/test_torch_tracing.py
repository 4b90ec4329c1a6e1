"""Calls under PyTorch's tracers. Each graph is replayed on values that it was not traced with."""

import io
import subprocess
import sys

import numpy as np
import pytest
import roundonce as ro
import roundonce.numexpr as ne
import torch
from torch.fx.experimental.proxy_tensor import make_fx

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore:torch.*as constants", "ignore:Dynamo does not know"
)

X, Y = torch.arange(12.0).reshape(3, 4), torch.arange(12.0).reshape(3, 4) * 3 - 7
ROW = np.float32([1, 2, 3, 4])
z = torch.full((3, 4), 1000.0)
centred = ro.compile("a*t - max(a, -1, keepdims=True), argmax(a, 0)")


@ro.kernel
def scaled(a, by=2):
    return a * by


def ours(x):
    shifted, index = centred(x, t=0.5)
    total = ro.evaluate("sum(a + row, 0) + n", a=shifted, row=ROW, n=index.float())
    wide = torch.empty(4, dtype=torch.float64)
    ro.add(scaled(total), 1, out=wide)
    return wide, ro.sum(x, (0, 1), dtype=torch.float64), ro.less(x, 2**70), ro.ulp_diff(x, x)


def theirs(x):
    shifted = x * 0.5 - x.amax(-1, keepdim=True)
    total = (shifted + torch.from_numpy(ROW)).sum(0) + x.argmax(0)
    return (total * 2 + 1).double(), x.sum().double(), x < 99, (x * 0).long()


class Model(torch.nn.Module):
    def forward(self, x):
        return ours(x)


def assert_same(results, expected):
    torch.testing.assert_close(tuple(results), tuple(expected), rtol=0, atol=0)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.mark.parametrize(
    "trace",
    [
        lambda: make_fx(ours)(X),
        lambda: make_fx(ours, pre_dispatch=True)(X),
        lambda: torch.jit.trace(ours, X),
        lambda: torch.compile(ours, fullgraph=True, backend="aot_eager"),
    ],
)
def test_a_trace_replays(trace):
    traced = trace()
    for x in X, Y:
        assert_same(traced(x), theirs(x))


@pytest.mark.filterwarnings("ignore:The given buffer is not writable")
def test_an_export_is_saved_and_takes_other_lengths():
    rows = {"x": {0: torch.export.Dim("rows", min=2)}}
    file = io.BytesIO()
    torch.export.save(torch.export.export(Model(), (X,), dynamic_shapes=rows), file)
    longer = torch.cat([X, Y])
    assert_same(torch.export.load(file).module()(longer), theirs(longer))


def test_a_number_stays_weak_and_may_vary():
    graphs = []

    @torch.compile(fullgraph=True, dynamic=True, backend=lambda it, _: graphs.append(it) or it)
    def function(x, kernel):
        return kernel(x, x.shape[0])

    for x in torch.cat([X, Y]), torch.cat([X, Y, X]):
        assert_same([function(x, scaled)], [x * len(x)])
    assert len(graphs) == 1
    assert_same([function(X, ro.compile("a - b"))], [X - 3])


def test_the_operator_agrees_with_its_fake():
    from roundonce.torch._operator import describe

    for x in X, X.T, X.bfloat16()[:, ::2]:
        args = describe(centred), "an--", [x, torch.tensor(0.5)], "K", "same_kind"
        torch.library.opcheck(torch.ops.roundonce.evaluate, args, test_utils="test_faketensor")


def local(x, evaluate=ro.evaluate):
    z = x + 1  # noqa: F841
    return evaluate("z + 1")


def reassigned(z, evaluate=ro.evaluate):
    z = z + 1
    return evaluate("z + 1")


def captured(x):
    z = x + 1

    def inner():
        nonlocal z
        return ro.evaluate("maximum(z, -inf) + 1")

    return inner()


def after_a_break(x, evaluate=ro.evaluate):
    z = x + 1  # noqa: F841
    torch._dynamo.graph_break()
    return evaluate("z + 1")


@pytest.mark.parametrize("function", [local, reassigned, captured, lambda x: local(x) * 1])
def test_compiled_code_reads_the_local(function):
    compiled = torch.compile(function, fullgraph=True, backend="eager")
    for x in X, Y:
        assert_same([compiled(x)], [x + 2])


def test_and_otherwise_the_global(monkeypatch):
    compiled = torch.compile(lambda x: ro.evaluate("x + z"), fullgraph=True, backend="eager")
    assert_same([compiled(X)], [X + 1000])
    monkeypatch.setitem(globals(), "z", Y)
    assert_same([compiled(X)], [X + Y])


@pytest.mark.parametrize("evaluate", [ro.evaluate, ne.evaluate])
def test_a_local_that_a_graph_break_loses_is_an_error(evaluate):
    for function, x in (after_a_break, X), (local, ROW), (reassigned, ROW):
        with pytest.raises(NameError, match="`z` is a local variable of a function under"):
            torch.compile(function, backend="eager")(x, evaluate)
    assert torch.compile(lambda z: evaluate("z + 1"), backend="eager")(ROW).tolist() == [2, 3, 4, 5]


def test_what_is_not_traced_runs_as_usual():
    def function(x):
        return x + ro.sum([1, 2]) + torch.from_numpy(scaled(ROW))

    assert_same([torch.compile(function, backend="eager")(X)], [X + 3 + torch.arange(2.0, 9, 2)])
    with pytest.raises(TypeError, match="`axis` is neither"):
        torch.compile(lambda x: ro.evaluate("sum(x)", x=x, axis=0), backend="eager")(X)


def test_nothing_is_lost_in_a_trace():
    weight = X.clone().requires_grad_()
    with pytest.raises(RuntimeError, match="`a` requires a gradient"):
        torch.compile(lambda x: scaled(x), backend="eager")(weight)
    with pytest.raises(RuntimeError, match="`a` requires a gradient"):
        make_fx(lambda x: scaled(x))(weight)
    with pytest.raises(RuntimeError, match="autograd formula"):
        make_fx(lambda x: scaled(x))(X)(weight).sum().backward()
    with pytest.raises(TypeError, match="torch.stack"):
        make_fx(lambda x: ro.sum([x, x]))(X)
    with pytest.raises(TypeError, match="`out` must be a tensor"):
        make_fx(lambda x: scaled(x, out=np.zeros((3, 4))))(X)


def test_a_subclass_sees_the_call():
    class Metres(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if "roundonce" in str(function):
                raise TypeError("no rule for the units")
            return super().__torch_function__(function, types, args, kwargs)

    with pytest.raises(TypeError, match="no rule for the units"):
        scaled(X.as_subclass(Metres))


def test_the_compiler_may_be_imported_first():
    script = """
import torch, torch._dynamo, roundonce
function = torch.compile(lambda x: roundonce.evaluate("-x", x=x), fullgraph=True, backend="eager")
assert function(torch.ones(1)).item() == -1
"""
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", script], check=True)
