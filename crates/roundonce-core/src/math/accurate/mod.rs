//! The accurate path of every format: Taylor series, short rather than fast.
//!
//! Each function is written once over [`Number`], for finite arguments that are not
//! [edge cases](crate::math::double::edges). With two words a result is within 2^-[`DOUBLE_BITS`], and with
//! four within 2^-[`QUAD_BITS`]. Most are 2^15 better than that: `erfc` can lose so much in a
//! subtraction, and an exponential loses 2^10 in its argument.
//!
//! The narrow formats need only two words. A function of one f32 comes no nearer to a tie than about
//! 2^-59, and one of two is expected to stay 2^-85 away. Closer calls arise only where a tiny argument
//! adds a tinier term to an exact one, and a lower word holds that term however small.

/// The name of an out-of-line function in the precision `$number`.
macro_rules! named {
    ($number:ident, $name:literal) => {
        [concat!("math.", $name), concat!("math.quad_", $name)][$number::LEVEL]
    };
}

pub mod activation;
pub mod erf;
pub mod exp;
pub mod gamma;
pub mod hyperbolic;
pub mod inverse_trig;
pub mod lerp;
pub mod log;
mod number;
pub mod pow;
mod quad;
pub mod roots;
pub mod trig;

pub use number::Number;
pub use quad::Quad;

use crate::lanes::exact::Double;
use crate::lanes::{Lane, Lanes, Mask, Ordered, Real};
use crate::math::kit::{ROUNDER, clamp, power_of_two};
use crate::{Format, odd};

/// The precision of a result in two words.
pub const DOUBLE_BITS: i32 = 80;
/// The precision of a result in four words.
pub const QUAD_BITS: i32 = 180;

/// A number of two words.
pub type Wide<L> = Double<<L as Lanes>::F64>;

/// A number times 2 to a whole power, so that no word overflows or underflows.
pub type Scaled<L, N> = (N, <L as Lanes>::F64);

pub fn plain<L: Lanes, N: Number<L>>(value: N) -> Scaled<L, N> {
    (value, value.hi().lanes().f64(0.0))
}

/// The number rounded to odd, for a result in f32 or a narrower format. Far outside their range the
/// exact power of two does not matter.
pub fn to_odd<L: Lanes>(cx: L, (value, k): Scaled<L, Wide<L>>) -> L::F64 {
    odd::sum(cx, value.hi, value.lo) * power_of_two::<L>(clamp(k, -1000.0, 1000.0))
}

/// A term this many binary orders below another is lost in either precision.
const NEGLIGIBLE: f64 = 300.0;

/// 2^k, to be added to about 1. Far from 1 the exact power does not matter.
fn weight<L: Lanes>(k: L::F64) -> L::F64 {
    power_of_two::<L>(clamp(k, -NEGLIGIBLE, NEGLIGIBLE))
}

/// Moves the exponent of `x` into `low..=high`, and gives that number and the exponent that it lacks.
/// A zero counts as a number below all others.
fn confine<L: Lanes>(cx: L, x: L::F64, low: f64, high: f64) -> (L::F64, L::F64) {
    cx.call("math.confine", [x, cx.f64(low), cx.f64(high)], |cx, [x, low, high]| {
        let lifted = (x * (1_u128 << 64) as f64, cx.f64(ROUNDER + 1023.0 + 64.0));
        let usual = (x, cx.f64(ROUNDER + 1023.0));
        let (x, bias) = x.abs().lt(f64::MIN_POSITIVE).select(lifted, usual);
        let exponent = L::F64::from_bits(x.abs().to_bits() >> 52_u64 | ROUNDER.to_bits()) - bias;
        let significand = x.to_bits() & !Format::F64.infinity() | Format::F64.one();
        let kept = exponent.lt(low).select(low, exponent.gt(high).select(high, exponent));
        (L::F64::from_bits(significand) * power_of_two::<L>(kept), exponent - kept)
    })
}

/// Where f(x) is c·x plus a term in x² or x³, an argument below 2^this is raised to that size and
/// the result scaled back. The next term then stays far below the distance of c·x from any tie that
/// it misses, and decides by its sign one that it hits.
const NEXT_TERM_ONLY: f64 = -70.0;

/// 1 + x·ρ(1)·(1 + x·ρ(2)·(…)) down to ρ(terms), where `ratio` gives each ρ as a fraction of
/// whole numbers. No partial sum may come near zero.
fn series<L: Lanes, N: Number<L>>(
    cx: L,
    x: N,
    terms: L::F64,
    ratio: impl Fn(L::F64) -> (L::F64, L::F64),
) -> N {
    let one = N::exactly(cx, 1.0);
    let step = |(sum, n): (N, L::F64)| {
        let (above, below) = ratio(n);
        (((x * N::fraction(above, below)).mul_add(sum, one), n - 1.0_f64), n.gt(1.0_f64))
    };
    cx.repeat((one, terms), step).0
}

/// atanh(s)/s in s², for |s²| ≤ 0.04. For a negative square it is atan(t)/t, with t² = -s².
fn odd_reciprocals<L: Lanes, N: Number<L>>(cx: L, square: N) -> N {
    cx.call(named!(N, "odd_reciprocals"), square, |cx, square| {
        let ratio = |n: L::F64| (n.fma(2.0_f64, -1.0_f64), n.fma(2.0_f64, 1.0_f64));
        series(cx, square, cx.f64([21.0, 42.0][N::LEVEL]), ratio)
    })
}
