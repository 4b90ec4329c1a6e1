//! The exact a + t·(b - a), rounded once.
//!
//! Real data is full of exact ties, as in any average of two neighbours, so each quick path decides
//! those itself. It leaves in doubt only operands of very different sizes, results that are zero or
//! tiny, and what is not finite.

use crate::lanes::exact::{two_product, two_sum};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::accurate;
use crate::math::double::settle::round;
use crate::math::kit::two_to;
use crate::math::special::Float;
use crate::odd;

/// An f32 that rounds to the right f16 or bf16.
pub fn for_16_bits<L: Lanes>(cx: L, a: L::F32, b: L::F32, t: L::F32) -> L::F32 {
    // A tie of either format has at most 12 bits.
    let (value, doubtful) = with_spare_bits(cx, [a, b, t], cx.u32(!0xfff), two_to(-30) as f32);
    cx.patch(value, doubtful, || odd::narrow(cx, of_any_f32(cx, [a, b, t].map(|x| cx.widen(x)))))
}

/// The result in f32, or some NaN.
pub fn in_f32<L: Lanes>(cx: L, a: L::F32, b: L::F32, t: L::F32) -> L::F32 {
    let args = [a, b, t].map(|x| cx.widen(x));
    // A tie has 25 bits, and nothing underflows in f64.
    let (value, doubtful) = with_spare_bits(cx, args, cx.u64(!0xfff_ffff), f32::MIN_POSITIVE);
    cx.narrow(cx.patch(value, doubtful, || of_any_f32(cx, args)))
}

/// The result in f64, or some NaN.
///
/// With b - a = d + d', one `fma` is right where d' is zero. Elsewhere the result is the rounded
/// a + t·d plus three small terms. Their sum is exact, or else within 2^-53 of each step's size.
pub fn in_f64<L: Lanes>(cx: L, a: L::F64, b: L::F64, t: L::F64) -> L::F64 {
    let (zero, least) = (cx.f64(0.0), two_to(-900));
    let difference = two_sum(b, -a);
    let (upper, lower) = (two_product(t, difference.hi), two_product(t, difference.lo));
    let head = two_sum(a, upper.hi);
    let cross = two_sum(upper.lo, lower.hi);
    let tail = two_sum(head.lo, cross.hi);

    let is_exact =
        (lower.lo.abs() + cross.lo.abs() + tail.lo.abs()).eq(zero) & lower.hi.abs().ge(least);
    let size = tail.hi.abs() + cross.hi.abs() + lower.hi.abs();
    let error = is_exact.select(zero, size.fma(two_to(-51), two_to(-1000)));
    let (below, above) = (head.hi + (tail.hi - error), head.hi + (tail.hi + error));

    let is_short = difference.lo.eq(zero);
    let value = is_short.select(t.fma(difference.hi, a), below);
    let is_sure = (is_short | below.eq(above)) & value.abs().ge(least);
    let (value, is_sure) = keeping_equals(cx, [a, b, t], value, is_sure);
    cx.patch(value, !is_sure, || {
        cx.call("math.lerp", [a, b, t], |cx, args @ [a, b, t]| {
            unless_special(cx, args, || {
                let (sum, k) = accurate::lerp::lerp(cx, a, b, t);
                round(cx, [sum.hi, sum.lo, k])
            })
        })
    })
}

/// The result rounded to odd in f64, for a result in f32 or a narrower format.
pub fn odd_of_f64<L: Lanes>(cx: L, a: L::F64, b: L::F64, t: L::F64) -> L::F64 {
    unless_special(cx, [a, b, t], || accurate::to_odd(cx, accurate::lerp::lerp(cx, a, b, t)))
}

/// A value that narrows rightly to any format whose ties have only the bits in `kept`, and whether
/// it is in doubt.
///
/// Where b - a is exact, an `fma` gives the nearest value. That can mislead only by being a tie,
/// and then it equals its own `kept` bits, whose difference from `a` is exact too. A second `fma`
/// so has the sign of the error, if it cannot underflow: t is at least `tiny`, and the value its
/// square. Away from a tie that sign may be wrong, but it only moves the value to an odd neighbour.
fn with_spare_bits<L: Lanes, R: Float<L>>(
    cx: L,
    [a, b, t]: [R; 3],
    kept: R::Bits,
    tiny: f32,
) -> (R, L::Mask) {
    let is_difference = |d: R, x: R, y: R| (d + y).eq(x) & (x - d).eq(y);
    let (zero, tiny) = (R::of(cx, 0.0), R::of(cx, tiny));
    let difference = b - a;
    let nearest = t.fma(difference, a);
    let short = R::from_bits(nearest.to_bits() & kept);
    let rest = a - short;
    let value = odd::make_odd_by_error(nearest, t.fma(difference, rest), zero);

    let is_exact = is_difference(difference, b, a) & is_difference(rest, a, short);
    let is_large = nearest.abs().ge(tiny * tiny) & (t.abs().ge(tiny) | t.eq(zero));
    let (value, is_sure) = keeping_equals(cx, [a, b, t], value, is_exact & is_large);
    (value, !is_sure)
}

/// Settles equal ends on the quick path, since whole tensors are zeros or a mask's infinities.
fn keeping_equals<L: Lanes, R: Float<L>>(
    cx: L,
    [a, b, t]: [R; 3],
    value: R,
    is_sure: L::Mask,
) -> (R, L::Mask) {
    let stays = a.to_bits().eq(b.to_bits()) & t.abs().lt(R::of(cx, f32::INFINITY));
    (stays.select(a, value), is_sure | stays)
}

/// The result for f32 operands, rounded to odd. Both products are exact in f64, and the three terms
/// are added by Boldo and Melquiond's method.
fn of_any_f32<L: Lanes>(cx: L, args @ [a, b, t]: [L::F64; 3]) -> L::F64 {
    unless_special(cx, args, || {
        let step = two_sum(t * b, -t * a);
        let sum = two_sum(a, step.hi);
        odd::sum(cx, sum.hi, odd::sum(cx, sum.lo, step.lo))
    })
}

/// The result at either end, for equal ends and for what is not finite, or else the `ordinary` one.
/// An infinite end gives the limit of the formula.
fn unless_special<L: Lanes>(
    cx: L,
    [a, b, t]: [L::F64; 3],
    ordinary: impl FnOnce() -> L::F64,
) -> L::F64 {
    let is_infinite = |x: L::F64| x.abs().eq(f64::INFINITY);
    let if_infinite = |x: L::F64| is_infinite(x).select(x, cx.f64(0.0));
    let rules = [
        (is_infinite(a) | is_infinite(b), (cx.f64(1.0) - t) * if_infinite(a) + t * if_infinite(b)),
        (is_infinite(t), t * (b - a)),
        (a.to_bits().eq(b.to_bits()) & (is_infinite(a) | !is_infinite(t)), a),
        (t.eq(0.0_f64), a),
        (t.eq(1.0_f64), b),
        (a.ne(a) | b.ne(b) | t.ne(t), cx.f64(f64::NAN)),
    ];
    // A later rule overrides an earlier one.
    let (found, value) = rules.into_iter().fold((cx.mask(false), a), |(found, value), rule| {
        (found | rule.0, rule.0.select(rule.1, value))
    });
    cx.branch(found, || value, ordinary)
}
