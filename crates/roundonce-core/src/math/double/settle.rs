//! The cold path: the result where an estimate leaves doubt.
//!
//! Edge cases come first. Then the [accurate](crate::math::accurate) path runs in two words, and, about
//! once in 2^26 inputs, again in four.

use super::edges::Edge;
use crate::lanes::exact::fast_two_sum;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::{DOUBLE_BITS, QUAD_BITS, Quad, Scaled, Wide};
use crate::math::kit::{clamp, nearest_whole, power_of_two, two_to};
use crate::{Format, odd};

pub fn settle<L: Lanes>(
    cx: L,
    edge: Edge<L>,
    double: impl FnOnce() -> Scaled<L, Wide<L>>,
    quad: impl FnOnce() -> Scaled<L, Quad<L>>,
) -> L::F64 {
    let accurate = || {
        let (Wide::<L> { hi, lo }, k) = double();
        let [below, above] =
            [-1.0, 1.0].map(|side| round(cx, [hi, hi.fma(side * two_to(-DOUBLE_BITS), lo), k]));
        cx.patch(below, below.ne(above), || round_quad(cx, quad(), edge.error_share))
    };
    // Only an edge case is a NaN, so the fast path need not look for one.
    let canonical =
        edge.value.ne(edge.value).select(cx.u64(Format::F64.nan()), edge.value.to_bits());
    cx.branch(edge.found, || L::F64::from_bits(canonical), accurate)
}

/// A result that is within its error of a tie is taken to be that tie. So `pow`, `exp2`, `exp10` and
/// `hypot` round their exact halfway cases to even.
pub fn round_quad<L: Lanes>(
    cx: L,
    (Quad([hi, second, third, _]), k): Scaled<L, Quad<L>>,
    error_share: L::F64,
) -> L::F64 {
    let error = hi.abs() * two_to(-QUAD_BITS) * error_share;
    let known = |word: L::F64| word.abs().lt(error).select(cx.f64(0.0), word);
    round(cx, [hi, odd::sum(cx, known(second), known(third)), k])
}

/// (hi + lo)·2^k, rounded once, also where it is subnormal.
pub fn round<L: Lanes>(cx: L, args: [L::F64; 3]) -> L::F64 {
    cx.call("math.round", args, |cx, [hi, lo, k]| {
        let (magnitude, lo) = (hi.abs(), lo * cx.f64(1.0).copysign(hi));
        // Adding the least normal number moves the rounding to the last place of the subnormals.
        let least = power_of_two::<L>(clamp(-k - 1022.0_f64, -1000.0, 400.0));
        let bias = magnitude.lt(least).select(least, cx.f64(0.0));
        let sum = fast_two_sum(bias, magnitude);
        let rounded = sum.hi + odd::sum(cx, sum.lo, lo) - bias;

        let k = clamp(k, -2000.0, 2000.0);
        let half = nearest_whole(k * 0.5_f64);
        (rounded * power_of_two::<L>(half) * power_of_two::<L>(k - half)).copysign(hi)
    })
}
