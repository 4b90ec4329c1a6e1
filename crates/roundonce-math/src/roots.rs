//! Cube root, reciprocal square root and hypotenuse.
//!
//! | function | estimate | error |
//! |---|---|---|
//! | `cbrt` | x·r²·(1 - h)^(-⅔), for a rough r ≈ x^(-⅓) and h = 1 - x·r³, by the minimax polynomial `CBRT` | 2^-42 |
//! | `rsqrt` | r·(1 + h/2), for r within 2^-23 from f32 arithmetic and h = 1 - x·r² | 2^-45 |
//! | `hypot` | the formula itself, in f64 | 2^-52 |

use crate::accurate::{number, word};
use crate::coefficients::CBRT;
use crate::kit::{is_edge, polynomial};
use crate::target::Target;
use roundonce_core::lanes::exact::{two_product, two_sum};
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real};

#[inline(always)]
pub fn cbrt<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    // A bit pattern is nearly a logarithm. This is 4/3 of the bias, less 0.066 to centre the error.
    const OFFSET: u64 = (1364 << 52) - (1 << 52) / 1000 * 66;
    let (cx, wide) = (to.cx, to.cx.widen(x));
    let third = (wide.abs().to_bits() >> 32_u64) * 0x5555_5555_u64;
    let r = L::F64::from_bits(cx.u64(OFFSET) - third);
    let rough = wide * r * r;
    let estimate = polynomial((-rough.abs()).fma(r, 1.0_f64), &CBRT) * rough;
    // Halley's step triples the right bits.
    let accurate = |_: L, (x, root): (L::F64, L::F64)| {
        let cube = two_product(root, root).mul_word(root);
        word(root) + (word(x) - cube).mul_word(root) / (cube + cube + word(x))
    };
    is_edge::<L>(x.abs()).select(x, to.settle(estimate, ("math.cbrt", (wide, estimate), accurate)))
}

#[inline(always)]
pub fn rsqrt<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let rough = to.cx.f32(1.0) / x.sqrt();
    let (wide, r) = (to.cx.widen(x), to.cx.widen(rough));
    let estimate = (r * r).fma(wide * -0.5_f64, 1.5_f64) * r;
    let accurate = |cx: L, x| number(cx, 1.0) / word(x).sqrt();
    is_edge::<L>(x).select(rough, to.settle(estimate, ("math.rsqrt", wide, accurate)))
}

#[inline(always)]
pub fn hypot<L: Lanes>(to: Target<L>, x: L::F32, y: L::F32) -> L::F32 {
    let args @ (a, b) = (to.cx.widen(x), to.cx.widen(y));
    // The sum of squares is exact, so the root's lower word is zero or has the right sign.
    let accurate = |_: L, (a, b): (L::F64, L::F64)| two_sum(a * a, b * b).sqrt();
    let value = to.settle_tiny(a.fma(a, b * b).sqrt(), ("math.hypot", args, accurate));
    (x.abs().eq(f32::INFINITY) | y.abs().eq(f32::INFINITY)).select(to.cx.f32(f32::INFINITY), value)
}
