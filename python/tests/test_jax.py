import jax
import jax.numpy as jnp
import numpy as np
import pytest
import roundonce
import torch
from numpy.testing import assert_array_equal

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
double = roundonce.compile("a*2")


def assert_same(result, expected):
    assert isinstance(result, jax.Array)
    assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.float16, jnp.bfloat16, np.float32])
@pytest.mark.parametrize("a", [GRID, GRID[1, 2, ...], GRID[:0]])
def test_the_result_is_a_jax_array(dtype, a):
    assert_same(double(jax.device_put(a.astype(dtype))), (a * 2).astype(dtype))


def test_wide_results_keep_their_bits_without_x64():
    assert not jax.config.jax_enable_x64
    big = jax.device_put(np.full(3, 2**31 - 1, np.int32))
    total, third = roundonce.evaluate("sum(a), f64(a)/3", a=big)
    assert_same(total, np.int64(3 * (2**31 - 1)))
    assert_same(third, np.full(3, (2**31 - 1) / 3))


def test_a_jax_array_is_never_written():
    a = jax.device_put(GRID)
    with pytest.raises(TypeError, match="immutable"):
        double(a, out=a)
    assert_array_equal(double(a, out=np.zeros_like(GRID)), GRID * 2)


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap, jax.jacfwd])
def test_a_tracer_is_refused(transform):
    with pytest.raises(TypeError, match="JAX tracer"):
        transform(lambda a: double(a))(jax.device_put(GRID))


def test_under_jit_through_a_callback_or_on_a_constant():
    constant = jax.device_put(GRID)

    def traced(a):
        return jax.pure_callback(lambda it: double(it), constant, a) + double(constant)

    assert_same(jax.jit(traced)(GRID), GRID * 4)


def test_two_libraries_need_out():
    arrays = {"a": jax.device_put(GRID), "b": torch.ones(6)}
    with pytest.raises(TypeError, match="jax and torch"):
        roundonce.evaluate("a + b", arrays)
    assert_array_equal(roundonce.evaluate("a + b", arrays, out=torch.zeros(4, 6)), GRID + 1)
