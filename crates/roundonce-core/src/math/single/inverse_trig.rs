//! Inverse sine, cosine and tangent.
//!
//! **Reduction.** Above ½, asin x = π/2 - 2·asin √((1 - x)/2). The angle of a point is a multiple
//! of π/2, plus or minus the inverse tangent of its smaller coordinate over its larger one.
//!
//! **Error.** The minimax polynomials `ASIN` (2^-44) and `ATAN` (2^-41.9), under 2^-48 from
//! rounding, and a difference that at most doubles the first: 2^-42 and 2^-41.

use super::steps::times_sign;
use super::target::{Fallback, Target};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate::inverse_trig as accurate;
use crate::math::coefficients::{ASIN, ATAN, PI};
use crate::math::kit::{at_least, at_most, polynomial};
use crate::math::special::octant;

const QUARTER_TURN: f64 = PI[0] / 2.0;

/// For 0 ≤ a: asin a up to ½, and acos a above; and whether it is above.
#[inline(always)]
fn arc<L: Lanes>(a: L::F64) -> (L::F64, L::Mask) {
    // These cross at ½. Comparing them, and not the argument, makes the first choice one instruction.
    let (falling, rising) = (a.fma(-0.5_f64, 0.5_f64), a * a);
    let large = falling.lt(rising);
    let square = large.select(falling, rising);
    (polynomial(square, &ASIN) * large.select(square.sqrt() * 2.0_f64, a), large)
}

#[inline(always)]
pub fn asin<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(x.abs());
    let (arc, large) = arc::<L>(a);
    let estimate = large.select(to.cx.f64(QUARTER_TURN) - arc, arc);
    times_sign::<L>(to.settle(estimate, ("math.asin", a, accurate::asin)), x.to_bits())
}

#[inline(always)]
pub fn acos<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (cx, x) = (to.cx, to.cx.widen(x));
    let (arc, large) = arc::<L>(x.abs());
    let (sign, quarter) =
        (cx.f64(1.0).copysign(L::F64::from_bits(x.to_bits())), cx.f64(QUARTER_TURN));
    let estimate =
        large.select(sign.fma(arc, sign.fma(-QUARTER_TURN, quarter)), (-sign).fma(arc, quarter));
    to.settle(estimate, ("math.acos", x, accurate::acos))
}

/// quarters·π/2 + atan(small/large), for |small| ≤ large.
#[inline(always)]
fn angle<L: Lanes>(cx: L, args: [L::F32; 3]) -> (L::F64, Fallback<L, [L::F64; 3]>) {
    let args @ [quarters, small, large] = [cx.widen(args[0]), cx.widen(args[1]), cx.widen(args[2])];
    let t = small / large;
    (
        polynomial(t * t, &ATAN).fma(t, quarters * QUARTER_TURN),
        ("math.angle", args, accurate::angle),
    )
}

#[inline(always)]
pub fn atan<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    // -1 above 1, and otherwise 1. Without a choice, scalar code has no branch to mispredict.
    let (a, one) = (x.abs(), to.cx.f32(1.0));
    let side = one.copysign(L::F32::from_bits((one - a).to_bits()));
    let (estimate, accurate) =
        angle(to.cx, [side.fma(-0.5_f32, 0.5_f32), at_most(a, 1.0) * side, at_least(a, 1.0)]);
    times_sign::<L>(to.settle(estimate, accurate), x.to_bits())
}

#[inline(always)]
pub fn atan2<L: Lanes>(to: Target<L>, y: L::F32, x: L::F32) -> L::F32 {
    let (estimate, accurate) = angle(to.cx, octant(to.cx, y, x));
    times_sign::<L>(to.settle_tiny(estimate, accurate), y.to_bits())
}
