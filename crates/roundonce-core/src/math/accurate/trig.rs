//! Sine, cosine and tangent.
//!
//! x/π is summed from the products of x with 48-bit digits of 1/π, starting at the first digit that
//! gives more than whole turns. The sum is exact for as long as it cancels, so the reduced argument
//! has full relative precision up to the largest f64, which all stay 2^-63 from a multiple of π/2.

use super::{Number, Scaled, plain, series};
use crate::lanes::exact::two_product;
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::coefficients::PI;
use crate::math::kit::{ROUNDER, at_least, nearest_whole, power_of_two};
use crate::math::tables::FRAC_1_PI_DIGITS;

const DIGIT_BITS: f64 = 48.0;
/// Rounds a product to a multiple of 2^51.
const COARSE_ROUNDER: f64 = (3_u128 << 102) as f64;

/// r, and a word whose lowest bit is that of k, where x/π + shift = k + r.
fn half_turns<L: Lanes, N: Number<L>>(cx: L, x: L::F64, shift: L::F64) -> (N, L::U64) {
    let field = L::F64::from_bits(x.abs().to_bits() >> 52_u64 | ROUNDER.to_bits()) - ROUNDER;
    // The last bit of x, halved, has so many places before the point.
    let places = at_least(field - (1023.0 + 53.0), 0.0);
    let first = nearest_whole((places - (DIGIT_BITS - 1.0) / 2.0) / DIGIT_BITS);
    let last = first + [5.0, 7.0][N::LEVEL];
    let step = |(r, parity, factor, digit): (N, L::U64, L::F64, L::F64)| {
        let entry = cx.lookup_u64(&FRAC_1_PI_DIGITS, (digit + ROUNDER).to_bits());
        let product = two_product(factor, L::F64::from_bits(entry));
        let turns = product.hi + COARSE_ROUNDER - COARSE_ROUNDER;
        let r = r + N::sum(product.hi - turns, product.lo);
        let rounded = r.hi() + ROUNDER;
        let (r, parity) = (r - N::word(rounded - ROUNDER), parity ^ rounded.to_bits());
        ((r, parity, factor / (1_u64 << 48) as f64, digit + 1.0_f64), digit.lt(last))
    };
    let factor = x * power_of_two::<L>((first + 1.0_f64) * -DIGIT_BITS);
    let (r, parity, ..) = cx.repeat((N::word(shift), cx.u64(0), factor, first), step);
    (r, parity)
}

/// sin(x + π·shift).
fn shifted_sine<L: Lanes, N: Number<L>>(cx: L, x: L::F64, shift: f64) -> N {
    cx.call(named!(N, "shifted_sine"), (x, cx.f64(shift)), |cx, (x, shift)| {
        let (r, parity) = half_turns::<L, N>(cx, x, shift);
        sine_of_half_turns(cx, r, parity)
    })
}

/// sin π(k + r), for |r| ≤ ½ and a word whose lowest bit is that of k.
pub fn sine_of_half_turns<L: Lanes, N: Number<L>>(cx: L, r: N, parity: L::U64) -> N {
    let r = r * N::constant(cx, PI);
    let ratio = |n: L::F64| (cx.f64(-1.0), n.fma(4.0_f64, 2.0_f64) * n);
    let sine = r * series(cx, r * r, cx.f64([16.0, 27.0][N::LEVEL]), ratio);
    (parity & 1_u64).eq(0_u64).select(sine, -sine)
}

pub fn sin<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    plain(shifted_sine(cx, x, 0.0))
}

pub fn cos<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    plain(shifted_sine(cx, x, 0.5))
}

pub fn tan<L: Lanes, N: Number<L>>(cx: L, x: L::F64) -> Scaled<L, N> {
    plain(shifted_sine::<L, N>(cx, x, 0.0) / shifted_sine(cx, x, 0.5))
}
