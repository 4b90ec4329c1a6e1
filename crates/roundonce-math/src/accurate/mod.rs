//! The accurate path: Taylor series in double-word arithmetic, short rather than fast.
//!
//! Results are within about 2^-95, except that `erfc` and the trigonometric functions can cancel
//! down to 2^-70. A function of one f32 comes no nearer to a tie than about 2^-59, and one of two is
//! expected to stay 2^-85 away. Closer calls arise only where a tiny argument adds a tinier term to
//! an exact one, as in `log1p` and the activations, and a lower word holds that term however small.

mod erf;
mod exp;
mod log;
mod trig;

pub use erf::{erf, erfc};
pub use exp::{exp, exp2, expm1};
pub use log::{log1p, log2};
pub use trig::{atan, shifted_sine};

use roundonce_core::lanes::exact::{Double, fast_two_sum, two_sum};
use roundonce_core::lanes::{Lanes, Ordered, Real};

/// A number with 106 bits.
pub type Wide<L> = Double<<L as Lanes>::F64>;

pub fn word<R: Real<Scalar = f64>>(hi: R) -> Double<R> {
    Double { hi, lo: R::splat(hi.lanes(), 0.0) }
}

pub fn number<L: Lanes>(cx: L, value: f64) -> Wide<L> {
    word(cx.f64(value))
}

pub fn constant<L: Lanes>(cx: L, [hi, lo]: [f64; 2]) -> Wide<L> {
    Double { hi: cx.f64(hi), lo: cx.f64(lo) }
}

/// 1 + x·ρ(1)·(1 + x·ρ(2)·(…)) down to ρ(terms), where `ratio` gives each ρ as a fraction of
/// whole numbers. No partial sum may come near zero.
fn series<L: Lanes>(
    cx: L,
    x: Wide<L>,
    terms: L::F64,
    ratio: impl Fn(L::F64) -> (L::F64, L::F64),
) -> Wide<L> {
    let step = |(sum, n): (Wide<L>, L::F64)| {
        let (above, below) = ratio(n);
        let hi = above / below;
        let product = x * Double { hi, lo: (-hi).fma(below, above) / below } * sum;
        let head = two_sum(cx.f64(1.0), product.hi);
        ((fast_two_sum(head.hi, head.lo + product.lo), n - 1.0_f64), n.gt(1.0_f64))
    };
    cx.repeat((number(cx, 1.0), terms), step).0
}

/// atanh(s)/s in s², for |s²| ≤ 0.04. For a negative square it is atan(t)/t, with t² = -s².
fn odd_reciprocals<L: Lanes>(cx: L, square: Wide<L>) -> Wide<L> {
    cx.call("math.odd_reciprocals", square, |cx, square| {
        series(cx, square, cx.f64(22.0), |n| (n.fma(2.0_f64, -1.0_f64), n.fma(2.0_f64, 1.0_f64)))
    })
}
