//! Activation functions.
//!
//! For a subnormal x, `silu` and `gelu` are just above x/2, which can be a tie. The next term of the
//! series decides that. `sigmoid` meets exact ties only from |x| = 2^-53 up, where the next term is
//! 2^-164 of the result and four words hold it.

use super::erf::complement;
use super::exp::exp;
use super::log::logarithm;
use super::{NEGLIGIBLE, NEXT_TERM_ONLY, Number, Scaled, confine, plain, weight};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::coefficients::FRAC_1_SQRT_2;
use crate::math::kit::at_least;

pub fn sigmoid<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let ((e, k), one) = (exp::<L, N>(cx, -x.abs()), N::exactly(cx, 1.0));
    let (above, exponent) = x.lt(0.0_f64).select((e, k), plain(one));
    (above / (e.scale(weight::<L>(k)) + one), exponent)
}

pub fn silu<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (x, exponent) = confine(cx, x, NEXT_TERM_ONLY, NEGLIGIBLE);
    let (value, k) = sigmoid::<L, N>(cx, x);
    (value * N::word(x), k + exponent)
}

pub fn gelu<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (x, exponent) = confine(cx, x, NEXT_TERM_ONLY, NEGLIGIBLE);
    let (value, k) = complement(cx, N::constant(cx, FRAC_1_SQRT_2) * N::word(-x));
    (value * N::word(x), k + exponent - 1.0_f64)
}

/// max(x, 0) + log1p(exp -|x|). Far below zero the logarithm is linear, and takes the exponent along.
pub fn softplus<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    let (e, k) = exp::<L, N>(cx, -x.abs());
    let rest = logarithm(cx, e.scale(weight::<L>(k)), cx.f64(0.0));
    x.lt(0.0_f64).select((rest, k - at_least(k, -NEGLIGIBLE)), plain(N::word(x) + rest))
}
