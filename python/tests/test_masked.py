import numpy as np
import pytest
import roundonce

A = np.ma.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], mask=[[0, 1, 0], [0, 0, 0]])
B = np.ma.array([10.0, 20.0, 30.0], mask=[0, 0, 1])


def assert_same(result, expected):
    assert type(result) is np.ma.MaskedArray
    assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())


def test_each_result_has_the_masks_of_what_it_depends_on():
    results = roundonce.evaluate("a*b + c, a > 2, -b, c*2", a=A, b=B, c=[1, 2, 3])
    expected = A * B + [1, 2, 3], A > 2, -B, np.ma.array([2, 4, 6])
    for pair in zip(results, expected, strict=True):
        assert_same(*pair)


def test_a_result_has_a_mask_of_its_own():
    roundonce.evaluate("-b", b=B)[0] = np.ma.masked
    assert B.mask.tolist() == [False, False, True]


def test_the_masked_constant():
    assert roundonce.evaluate("a + m", a=np.ones(2), m=np.ma.masked).tolist() == [None, None]


def test_out():
    out = A.copy()
    assert roundonce.evaluate("a + b", a=out, b=B, out=out) is out
    assert_same(out, A + B)
    roundonce.evaluate("b", b=B.data, out=out)
    assert out.tolist() == [[10, 20, 30]] * 2
    with pytest.raises(TypeError, match="mask would be lost"):
        roundonce.evaluate("-a", a=A, out=np.zeros((2, 3)))


def test_a_reduction_never_counts_a_masked_element():
    assert roundonce.sum(A) == A.sum()
    assert roundonce.sum(A[1]) == 15
