//! Powers.

use super::exp::power_of_2;
use super::log::log2;
use super::{Number, Scaled};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::kit::clamp;
use crate::math::special::power_sign;

/// Every format has overflowed or underflowed at this exponent.
const SATURATED: f64 = 1100.0;
/// So has any base but 1 to this power.
const HUGE: f64 = (1_u128 << 64) as f64;

/// A power of two comes out exact, because its logarithm does.
pub fn pow<L: Lanes, N: Number<L>>(cx: L, x: L::F64, y: L::F64) -> Scaled<L, N> {
    let (value, k) = magnitude(cx, x, N::word(clamp(y, -HUGE, HUGE)));
    (value.scale(power_sign(cx, x, y)), k)
}

/// |x|^y, for |y| up to 2^64.
pub fn magnitude<L: Lanes, N: Number<L>>(cx: L, x: L::F64, y: N) -> Scaled<L, N> {
    let t = log2::<L, N>(cx, x.abs()).0 * y;
    let limit = N::word(cx.f64(SATURATED).copysign(t.hi()));
    power_of_2(cx, t.hi().abs().gt(SATURATED).select(limit, t))
}
