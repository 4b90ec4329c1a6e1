"""Entering and leaving the reproducible mode, what it refuses, and the corners of its definitions."""

import math
import subprocess
import sys
import threading
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import roundonce as ro

torch = pytest.importorskip("torch")
from roundonce.torch import RefusedOperation, disable, enable, is_enabled, reproducible
from roundonce.torch._operations import attention_blocks
from torch.nn import functional

attend = functional.scaled_dot_product_attention
#: Only an exact sum of these is 1.
CANCELLING = torch.tensor([1e30, 1.0, -1e30])


def is_exact():
    return CANCELLING.double().cumsum(0)[-1].item() == 1


@pytest.fixture
def mode():
    with reproducible():
        torch.manual_seed(0)
        yield


def test_an_exception_restores_pytorch():
    def state():
        switches = torch.backends.mkldnn.enabled, torch.are_deterministic_algorithms_enabled()
        return is_enabled(), is_exact(), switches, torch.nn.init.math, torch.eye(2).det().item()

    before = state()
    with pytest.raises(KeyError), reproducible():
        with reproducible(threads=1):
            assert is_exact()
        assert is_exact()
        raise KeyError
    assert state() == before and not is_exact()


def test_enable_holds_until_disable():
    enable()
    enable()
    assert is_enabled() and is_exact()
    disable()
    assert not is_enabled() and not is_exact()
    assert reproducible()(is_exact)()


def test_a_wrong_option_changes_nothing():
    with pytest.raises(ValueError, match="avx3"):
        enable("avx3")
    assert not is_enabled() and not is_exact()


def test_other_threads_see_the_mode_and_survive_its_end():
    seen, stop = set(), threading.Event()

    def work():
        while not stop.is_set():
            seen.add(is_exact())

    thread = threading.Thread(target=work)
    with reproducible():
        thread.start()
        thread.join(0.1)
        assert seen == {True}
    for _ in range(10):
        with reproducible():
            thread.join(0.002)
    thread.join(0.05)
    assert thread.is_alive()
    stop.set()
    thread.join()
    assert seen == {True, False}


def test_what_is_not_defined_is_refused_by_name(mode):
    x = torch.eye(2)
    for name, call in {
        "digamma": x.digamma,
        "linalg_inv_ex": x.inverse,
        "complex64": lambda: x.cfloat() * x.cfloat(),
        "sparse": lambda: torch.sparse.mm(torch.sparse_coo_tensor([[0], [0]], [1.0], (2, 2)), x),
    }.items():
        with pytest.raises(RefusedOperation, match=name):
            call()


def test_a_librarys_own_operation_is_refused_while_it_lasts():
    with reproducible():
        library = torch.library.Library("elsewhere", "FRAGMENT")
        library.define("twice(Tensor x) -> Tensor")
        twice = torch.ops.elsewhere.twice
        library.impl("twice", lambda x: torch.from_numpy(2 * x.numpy()), "CPU")
        with pytest.raises(RefusedOperation, match=r"elsewhere\.twice"):
            twice(CANCELLING)
    assert twice(CANCELLING)[1] == 2
    with reproducible():
        with pytest.raises(RefusedOperation, match=r"elsewhere\.twice"):
            twice(CANCELLING)
        library._destroy()
    assert reproducible()(is_exact)() and not is_exact()


def test_another_compiler_is_not_let_in(mode):
    def careless(graph, _):
        return lambda *_: (torch.tensor(0.0),)

    assert torch.compile(lambda x: x.sum(), backend=careless)(CANCELLING) == 1


def test_inference_mode_autocast_and_scripts_are_inside(mode):
    ones = torch.ones(2, 3)
    with torch.inference_mode():
        assert functional.linear(CANCELLING, ones).tolist() == [1, 1]
    with torch.autocast("cpu"):
        found = functional.linear(CANCELLING, ones)
    assert (found.dtype, found.tolist()) == (torch.bfloat16, [1, 1])
    assert torch.jit.CompilationUnit("def f(x):\n  return x.sum()\n").f(CANCELLING) == 1
    assert torch.vmap(torch.sum)(CANCELLING.expand(2, 3)).tolist() == [1, 1]


def test_fusing_respects_a_write_between_two_steps(mode):
    def steps(x):
        y = x.exp() * 3
        x.add_(1)
        return (y + x).bfloat16() * 0.3

    x = torch.randn(99)
    assert torch.equal(torch.compile(steps, backend="roundonce")(x.clone()), steps(x.clone()))


def test_a_number_is_divided_by_and_alpha_is_fused(mode):
    x, y = torch.randn(2, 99).double()
    assert (x / 3).tolist() == [it / 3 for it in x.tolist()]
    exact = [Fraction(a) + Fraction(0.1) * Fraction(b) for a, b in zip(x.tolist(), y.tolist())]
    assert x.add(y, alpha=0.1).tolist() == list(map(float, exact))


def test_values_that_meet_in_one_element_are_one_sum(mode):
    place, right = torch.tensor([1, 1, 1]), [0, 1, 0]
    assert torch.zeros(3).index_add(0, place, CANCELLING).tolist() == right
    assert torch.zeros(3).scatter_add(0, place, CANCELLING).tolist() == right
    assert torch.zeros(3).index_put((place,), CANCELLING, accumulate=True).tolist() == right
    table = torch.zeros(3, 1, requires_grad=True)
    functional.embedding(place, table).backward(CANCELLING[:, None])
    assert table.grad[:, 0].tolist() == right


def test_of_equal_elements_the_first_comes_first(mode):
    x = (torch.arange(5000) * 7 % 3).float()
    twos, zeros = ([at for at in range(5000) if at * 7 % 3 == it] for it in (2, 0))
    assert x.topk(40).indices.tolist() == x.argsort(descending=True)[:40].tolist() == twos[:40]
    assert x.topk(40, largest=False).indices.tolist() == x.sort()[1][:40].tolist() == zeros[:40]
    assert (x.argmax(), x.max(0)[1], x.argmin(), x.kthvalue(3)[1]) == (2, 2, 0, 6)


@pytest.mark.parametrize("shape", [(), (7,), (3, 4, 5)])
def test_random_tensors_are_the_languages_numbers(mode, shape):
    seeds = torch.empty(3, dtype=torch.int64).random_(generator=torch.manual_seed(5)).tolist()
    index = np.arange(math.prod(shape)).reshape(shape)
    torch.manual_seed(5)
    assert torch.rand(shape).tolist() == ro.random_uniform(seeds[0], index, "float32").tolist()
    assert torch.randn(shape).tolist() == ro.random_normal(seeds[1], index, "float32").tolist()
    crosswise = torch.empty(shape[::-1]).permute([*reversed(range(len(shape)))]).bernoulli_(0.25)
    assert crosswise.tolist() == (ro.random_uniform(seeds[2], index, "float32") < 0.25).tolist()


def test_random_tensors_have_their_distributions(mode):
    count = 200_000
    x, shares = torch.empty(count), torch.tensor([0.2, 0, 0.5, 0.3])
    for draw, mean, deviation in [
        (lambda: x.uniform_(1, 4), 2.5, 0.75**0.5),
        (lambda: x.normal_(1, 2), 1, 2),
        (lambda: x.exponential_(2), 0.5, 0.5),
        (lambda: x.geometric_(0.25), 4, 12**0.5),
        (lambda: x.log_normal_(1, 0.5).log(), 1, 0.5),
        (lambda: x.cauchy_(1, 2).sub(1).div(2).atan(), 0, math.pi / 12**0.5),
        (lambda: torch.nn.init.trunc_normal_(x), 0, 0.8796),
        (lambda: functional.dropout(x.fill_(1), 0.2), 1, 0.5),
        (lambda: shares.multinomial(count, True).float(), 1.9, 1.09**0.5),
        (lambda: shares.expand(count, 4).multinomial(2)[:, 0].float(), 1.9, 1.09**0.5),
    ]:
        found = draw()
        assert abs(found.mean() - mean) < 0.01 * deviation
        assert abs(found.std() - deviation) < 0.015 * deviation
    assert torch.rand(count, dtype=torch.bfloat16).max() < 1


def test_erfinv_is_correctly_rounded_on_a_sample(mode):
    x = torch.cat([torch.rand(50), 1 - 0.5 ** torch.arange(1.0, 24), 0.1 ** torch.arange(30.0)[1:]])
    assert (-x).erfinv().tolist() == [-float(np.float32(mpmath.erfinv(it))) for it in x.tolist()]


@pytest.mark.parametrize("how", [{"is_causal": True}, {"dropout_p": 0.3}, {}], ids=str)
def test_the_blocks_of_attention_do_not_show(mode, monkeypatch, how):
    inputs = [torch.randn(3, heads, 23, 8, requires_grad=True) for heads in (4, 2, 2)]
    inputs += [] if "is_causal" in how else [torch.randn(3, 1, 23, 23, requires_grad=True)]

    def results():
        torch.manual_seed(1)
        out = attend(*inputs, enable_gqa=True, **how)
        return [
            it.numpy(force=True).tobytes() for it in (out, *torch.autograd.grad(out, inputs, out))
        ]

    whole = results()
    monkeypatch.setattr(attention_blocks, "_BLOCK", 1)
    monkeypatch.setattr(attention_blocks, "_LEAST_LINES", 5)
    assert results() == whole


def test_the_gradient_of_attention_drops_what_its_result_did(mode):
    def dropping(*inputs):
        torch.manual_seed(1)
        return attend(*inputs, dropout_p=0.4)

    inputs = [torch.randn(2, 4, 3, dtype=torch.float64, requires_grad=True) for _ in range(3)]
    assert torch.autograd.gradcheck(dropping, inputs)


def test_attention_has_one_derivative_under_any_transform(mode):
    def loss(x):
        return attend(x, x, x).square().sum()

    x = torch.randn(2, 4, 3, requires_grad=True)
    [slope] = torch.autograd.grad(loss(x), x, create_graph=True)
    assert torch.equal(torch.vmap(torch.func.grad(loss))(x), slope)
    with pytest.raises(RefusedOperation, match="second derivative"):
        slope.sum().backward()
    with pytest.raises(RefusedOperation, match="forward derivative"):
        torch.func.jvp(loss, (x,), (x,))


def test_masked_keys_do_not_count_whatever_they_hold(mode):
    q, k, v = torch.randn(3, 2, 6, 4)
    v[0, 0, 0] = math.inf
    right = attend(q, k[:, :4], v[:, :4])
    k[:, 4:], v[:, 4], v[:, 5] = math.nan, math.nan, -math.inf
    mask = (torch.arange(6) < 4).expand(6, 6)
    for given in mask, torch.where(mask, 0.0, -math.inf):
        assert torch.equal(attend(q, k, v, given), right)
    assert right[0, :, 0].isposinf().all() and not attend(q, k, v, mask & False).any()


def test_compiling_works_again_after_the_mode():
    script = """if True:
        import torch, roundonce.torch
        for backend in "roundonce", "aot_eager":
            assert torch.compile(lambda x: x.clone() * 2, backend=backend)(torch.ones(1)) == 2
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_attention_needs_no_square_of_memory():
    script = """if True:
        import torch, roundonce.torch
        roundonce.torch.enable()
        for length in 512, 8192:
            x = torch.randn(1, 1, length, 8, requires_grad=True)
            torch.nn.functional.scaled_dot_product_attention(x, x, x).sum().backward()
            print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
    """
    short, long = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert 1024 * (long - short) < 8192**2
