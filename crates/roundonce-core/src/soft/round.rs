//! The one place where an exact result is rounded.

use super::unpacked::{POINT, Unpacked, shr_sticky, with_sign};
use super::{Outcome, flag};
use crate::lanes::{Lanes, Mask, Ordered, Word};
use crate::{Format, Rounding};

/// What to add to a magnitude so that dropping the bits in `dropped` rounds it.
///
/// `odd` is the lowest bit that stays.
#[inline(always)]
pub(super) fn increment<L: Lanes>(
    cx: L,
    mode: Rounding,
    negative: L::Mask,
    dropped: L::U64,
    odd: L::U64,
) -> L::U64 {
    match mode {
        Rounding::NearestEven => (dropped >> 1_u64) + odd,
        Rounding::NearestAway => (dropped >> 1_u64) + 1_u64,
        Rounding::TowardZero => cx.u64(0),
        Rounding::Up => negative.select(cx.u64(0), dropped),
        Rounding::Down => negative.select(dropped, cx.u64(0)),
    }
}

/// Rounds a finite value to `format`.
#[inline(always)]
pub(super) fn round<L: Lanes>(
    cx: L,
    format: Format,
    mode: Rounding,
    exact: Unpacked<L>,
) -> Outcome<L> {
    let Unpacked { negative, exponent, significand } = exact;
    let fraction_bits = u64::from(format.fraction_bits());
    let spare_bits = POINT - fraction_bits;
    let spare = cx.u64((1 << spare_bits) - 1);
    let bump = |value: L::U64| increment(cx, mode, negative, spare, (value >> spare_bits) & 1_u64);
    let flags_if_inexact =
        |value: L::U64, flags: L::U64| (value & spare).eq(0_u64).select(cx.u64(0), flags);

    // One less than the exponent field: adding the significand's leading one completes it, and
    // a carry out of the significand lands in the right place too.
    let field = exponent + (format.bias() - 1);
    let rounded = significand + bump(significand);
    let magnitude = (field << fraction_bits) + (rounded >> spare_bits);
    let normal = (magnitude, flags_if_inexact(significand, cx.u64(flag::INEXACT)));

    let top_field = 2 * format.bias() - 1;
    let extreme = field.ge(top_field) | significand.eq(0_u64);
    let (magnitude, flags) = cx.patch(normal, extreme, || {
        let field_after_rounding = field + (rounded >> (POINT + 1));

        let small = shr_sticky::<L>(significand, -field);
        let tiny = field_after_rounding.lt_signed(0_u64);
        let small_flags = tiny.select(cx.u64(flag::UNDERFLOW), cx.u64(0)) | flag::INEXACT;
        let subnormal = ((small + bump(small)) >> spare_bits, flags_if_inexact(small, small_flags));

        let stays_finite = L::U64::from_mask(bump(significand).eq(0_u64));
        let overflow =
            (cx.u64(format.infinity()) - stays_finite, cx.u64(flag::OVERFLOW | flag::INEXACT));
        let large = cx.u64(top_field).lt_signed(field_after_rounding).select(overflow, normal);
        (field.lt_signed(0_u64) | significand.eq(0_u64)).select(subnormal, large)
    });
    Outcome { bits: with_sign::<L>(format, negative, magnitude), flags }
}
