//! A first try at x^n for a small whole n that is known beforehand, by products alone.
//!
//! **Error.** That of a product at most doubles with each later squaring, so the result is within n
//! times a product's error, and a reciprocal's: 2^-46 in one f64, and 2^-97 in two.

use crate::lanes::exact::{Double, two_product};
use crate::lanes::{Lanes, Ordered, Real};
use crate::math::kit::two_to;
use core::ops::Mul;

/// `y` as an exponent that these functions take.
pub fn exponent(y: f64) -> Option<i32> {
    let n = y as i32;
    (f64::from(n) == y && (2..=64).contains(&n.unsigned_abs())).then_some(n)
}

/// x^|n| from x², by the binary digits of n.
fn raise<T: Copy + Mul<Output = T>>(square: T, times_x: impl Fn(T) -> T, n: i32) -> T {
    let (n, mut power) = (n.unsigned_abs(), square);
    for digit in (0..n.ilog2()).rev() {
        if n >> digit & 1 == 1 {
            power = times_x(power);
        }
        if digit > 0 {
            power = power * power;
        }
    }
    power
}

/// The result, and whether it is in doubt. What leaves the range of f64 is far outside that of f32.
pub fn of_f32<L: Lanes>(cx: L, x: L::F32, n: i32) -> (L::F32, L::Mask) {
    let x = cx.widen(x);
    let power = raise(x * x, |power| power * x, n);
    let power = if n < 0 { cx.f64(1.0) / power } else { power };
    let [inner, outer] = [-1.0, 1.0].map(|side| cx.narrow(power * (1.0 + side * two_to(-45))));
    (inner, inner.ne(outer))
}

/// The result, and whether it is in doubt.
pub fn of_f64<L: Lanes>(cx: L, x: L::F64, n: i32) -> (L::F64, L::Mask) {
    let a = x.abs();
    let power = raise(two_product(a, a), |power| power.mul_word(a), n);
    let Double { hi, lo } =
        if n < 0 { Double { hi: cx.f64(1.0), lo: cx.f64(0.0) } / power } else { power };
    let [inner, outer] = [-1.0, 1.0].map(|side| hi + hi.fma(side * two_to(-95), lo));
    // No lower word has underflowed then.
    let in_range = hi.gt(two_to(-900)) & hi.lt(two_to(900));
    let is_sure = inner.eq(outer) & if n < 0 { in_range } else { in_range | a.eq(0.0_f64) };
    (if n % 2 == 0 { inner } else { inner.copysign(x) }, !is_sure)
}
