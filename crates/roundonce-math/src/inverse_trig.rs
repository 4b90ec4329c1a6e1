//! Inverse sine, cosine and tangent.
//!
//! **Reduction.** Above ½, asin x = π/2 - 2·asin √((1 - x)/2). The angle of a point is a multiple
//! of π/2, plus or minus the inverse tangent of its smaller coordinate over its larger one.
//!
//! **Error.** The minimax polynomials `ASIN` (2^-44) and `ATAN` (2^-41.9), under 2^-48 from
//! rounding, and a difference that at most doubles the first: 2^-42 and 2^-41.

use crate::accurate::{self, Wide, constant, number, word};
use crate::coefficients::{ASIN, ATAN, PI};
use crate::kit::{negate_if, polynomial, times_sign};
use crate::target::{Fallback, Target};
use roundonce_core::lanes::exact::two_sum;
use roundonce_core::lanes::{Lanes, Mask, Ordered, Real, Word};

const QUARTER_TURN: f64 = PI[0] / 2.0;

/// For 0 ≤ a: asin a up to ½, and acos a above; and whether it is above.
#[inline(always)]
fn arc<L: Lanes>(a: L::F64) -> (L::F64, L::Mask) {
    let large = a.gt(0.5_f64);
    let square = large.select(a.fma(-0.5_f64, 0.5_f64), a * a);
    (polynomial(square, &ASIN) * large.select(square.sqrt() * 2.0_f64, a), large)
}

fn accurate_asin<L: Lanes>(cx: L, x: L::F64) -> Wide<L> {
    let cosine = two_sum(cx.f64(1.0), -(x * x)).sqrt();
    accurate::atan(cx, word(x) / (cosine + number(cx, 1.0))).mul_word(cx.f64(2.0))
}

#[inline(always)]
pub fn asin<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let a = to.cx.widen(x.abs());
    let (arc, large) = arc::<L>(a);
    let estimate = large.select(to.cx.f64(QUARTER_TURN) - arc, arc);
    times_sign::<L>(to.settle(estimate, ("math.asin", a, accurate_asin)), x.to_bits())
}

#[inline(always)]
pub fn acos<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (cx, x) = (to.cx, to.cx.widen(x));
    let (arc, large) = arc::<L>(x.abs());
    let of_magnitude = large.select(arc, cx.f64(QUARTER_TURN) - arc);
    let estimate = x.lt(0.0_f64).select(cx.f64(PI[0]) - of_magnitude, of_magnitude);
    let accurate = |cx: L, x| constant(cx, PI).mul_word(cx.f64(0.5)) - accurate_asin(cx, x);
    to.settle(estimate, ("math.acos", x, accurate))
}

/// quarters·π/2 + atan(small/large), for |small| ≤ large.
#[inline(always)]
fn angle<L: Lanes>(cx: L, args: [L::F32; 3]) -> (L::F64, Fallback<L, [L::F64; 3]>) {
    let args @ [quarters, small, large] = [cx.widen(args[0]), cx.widen(args[1]), cx.widen(args[2])];
    let t = small / large;
    let accurate = |cx: L, [quarters, small, large]: [L::F64; 3]| {
        constant(cx, PI).mul_word(quarters * 0.5_f64)
            + accurate::atan(cx, word(small) / word(large))
    };
    (polynomial(t * t, &ATAN).fma(t, quarters * QUARTER_TURN), ("math.angle", args, accurate))
}

#[inline(always)]
pub fn atan<L: Lanes>(to: Target<L>, x: L::F32) -> L::F32 {
    let (a, zero, one) = (x.abs(), to.cx.f32(0.0), to.cx.f32(1.0));
    let (estimate, accurate) =
        angle(to.cx, a.gt(one).select([one, to.cx.f32(-1.0), a], [zero, a, one]));
    times_sign::<L>(to.settle(estimate, accurate), x.to_bits())
}

#[inline(always)]
pub fn atan2<L: Lanes>(to: Target<L>, y: L::F32, x: L::F32) -> L::F32 {
    let (cx, one) = (to.cx, to.cx.f32(1.0));
    let (steep, left) = (x.abs().lt(y.abs()), x.to_bits().lt_signed(0_u32));
    let (small, large) = steep.select((x.abs(), y.abs()), (y.abs(), x.abs()));
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let diagonal = small.eq(f32::INFINITY) & large.eq(f32::INFINITY);
    let (small, large) =
        (diagonal.select(one, small), (diagonal | large.eq(0.0_f32)).select(one, large));
    let quarters = steep.select(one, left.select(cx.f32(2.0), cx.f32(0.0)));
    let (estimate, accurate) = angle(cx, [quarters, negate_if::<L>(steep ^ left, small), large]);
    times_sign::<L>(to.settle_tiny(estimate, accurate), y.to_bits())
}
