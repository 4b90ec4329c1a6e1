//! Powers, as exp(y·log |x|).
//!
//! **Error.** The [logarithm](super::log) is within 2^-70.5·|z| + 2^-84·|log x|, and y times that is the
//! relative error that it causes. The second part is below 2^-74, and joins the 2^-69.7 of the
//! [exponential](super::exp). An exact tie is always in doubt, and the cold path settles it.

use super::exp::{self, Exponential, LARGEST};
use super::log::{self, Logarithm, is_unusual};
use crate::lanes::exact::{Double, fast_two_sum, two_product};
use crate::lanes::{Lanes, Ordered, Real};
use crate::math::estimate::Estimate;
use crate::math::kit::{at_most, two_to};

#[inline(always)]
pub fn pow<L: Lanes>(cx: L, x: L::F64, y: L::F64) -> Estimate<L::F64> {
    let reduced = Logarithm::of(cx, x.abs());
    let logarithm = reduced.value();
    let logarithm = fast_two_sum(logarithm.hi, logarithm.lo);
    let Double { hi, lo } = two_product(y, logarithm.hi);
    let exponential = Exponential::of_pair(cx, Double { hi, lo: y.fma(logarithm.lo, lo) });
    let value = exponential.significand();
    let error = (y * reduced.z).abs().fma(log::ERROR, exp::ERROR) * value.hi;

    // A negative base is served here for a whole exponent up to 2^51.
    let units = at_most(y.abs(), two_to(51)) + two_to(52);
    let sign = x.to_bits() & units.to_bits() << 63_u64;
    let unserved = x.lt(0.0_f64) & (units - two_to(52)).ne(y.abs());
    Estimate::absolute(value, error)
        .times(L::F64::from_bits(exponential.power.to_bits() | sign))
        .unless(is_unusual::<L>(x.abs()) | hi.abs().gt(LARGEST) | unserved)
}
