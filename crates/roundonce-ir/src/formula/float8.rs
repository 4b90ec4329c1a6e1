//! The codes of FP8, to and from floats. No back end has a type for them.

use crate::{DType, Op, Rounding, Val};

/// What tells the two formats apart.
struct Layout {
    fraction_bits: u64,
    /// The exponent of the least normal number.
    least_exponent: i64,
    /// The code of the largest finite number. The next is infinity, or else the only NaN.
    largest: u64,
    nan: u64,
}

fn layout(ty: DType) -> Layout {
    match ty {
        DType::F8E4M3 => Layout { fraction_bits: 3, least_exponent: -6, largest: 0x7e, nan: 0x7f },
        _ => Layout { fraction_bits: 2, least_exponent: -14, largest: 0x7b, nan: 0x7e },
    }
}

/// The f32 that a `u8` stands for.
pub(super) fn decoded(from: DType, code: Val<'_>) -> Val<'_> {
    let (Layout { fraction_bits, least_exponent, largest, nan }, code) =
        (layout(from), code.cast(DType::U32));
    // With its fraction in the place of an f16's, a code is that f16 but for the bias.
    let magnitude = code & 0x7f_u64;
    let half = (code & 0x80_u64) << 8_u64 | magnitude << (10 - fraction_bits);
    let value = half.cast(DType::U16).bitcast(DType::F16).cast(DType::F32);
    if nan != largest + 1 {
        return value;
    }
    magnitude.ne(nan).select(value * f64::from(1 << (least_exponent + 14)), value.format().nan())
}

/// The code of an f32 or an f64, rounded once.
pub(super) fn encoded(to: DType, mode: Rounding, saturates: bool, x: Val<'_>) -> Val<'_> {
    let (Layout { fraction_bits, least_exponent, largest, nan }, wide) = (layout(to), x.format());
    let (width, bits) = (u64::from(wide.fraction_bits()), x.peek());
    let least_normal = wide.bias().wrapping_add_signed(least_exponent) << width;
    // The number that the code after the largest would be, if that were finite.
    let beyond = least_normal + ((largest + 1 - (1 << fraction_bits)) << (width - fraction_bits));
    let magnitude = bits & wide.magnitude_mask();
    let limited = magnitude.min(beyond);
    let binade = (limited & wide.infinity()).max(least_normal);
    let scale =
        (bits.constant((2 * wide.bias() + fraction_bits) << width) - binade).bitcast(x.ty());
    let scaled = limited.bitcast(x.ty()) * scale;

    let is_negative = bits.signed().lt(0_u64);
    let whole = |mode| scaled.unary(Op::Round(mode));
    let (units, is_toward_zero) = match mode {
        Rounding::Up | Rounding::Down => {
            let is_toward_zero = if mode == Rounding::Up { is_negative } else { !is_negative };
            (is_toward_zero.select(whole(Rounding::Down), whole(Rounding::Up)), is_toward_zero)
        }
        _ => (whole(mode), is_negative.constant(u64::from(mode == Rounding::TowardZero))),
    };
    // A small whole number shows in the last bits of its sum with this.
    let units = (units + (1_u64 << width) as f64).peek() & 0xff_u64;
    let code = ((binade - least_normal) >> (width - fraction_bits)) + units;
    let stays_finite = match saturates {
        true => is_negative.constant(1_u64),
        false => is_toward_zero & magnitude.lt(wide.infinity()),
    };
    let code = stays_finite.select(code.min(largest), code);
    let is_nan = magnitude.gt(wide.infinity());
    let is_nan = if nan == largest + 1 && !saturates { is_nan | code.eq(nan) } else { is_nan };
    let signed = code | bits >> u64::from(wide.bits() - 8) & 0x80_u64;
    (!is_nan).select(signed, nan).cast(DType::U8)
}
