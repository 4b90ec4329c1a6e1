//! A float to a 64-bit whole power.

use super::narrowing::rounded_once;
use crate::{DType, Math, Op, Val};
use roundonce_math::large_power;

/// x^n, rounded once to `to`. It is `pow` wherever the format of `x` holds `n`.
pub(super) fn power<'b>(to: DType, x: Val<'b>, n: Val<'b>) -> Val<'b> {
    let rounded = n.cast(x.ty());
    let usual = rounded_once(Op::Math(Math::Pow), to, &[x, rounded]);

    let [high, low] = [u64::MAX << 32, u32::MAX.into()].map(|half| (n & half).cast(DType::F64));
    let is_rounded = (rounded.cast(DType::F64) - high).ne(low);
    usual.patch(is_rounded, || {
        // The rounded exponent is even, so `usual` is the magnitude for a zero, an infinity or a NaN.
        let magnitude = usual.patch(x.unary(Op::IsFinite) & x.ne(0.0), || {
            let (base, exponent) = (x.cast(DType::F64).typed(), [high.typed(), low.typed()]);
            match to {
                DType::F64 => large_power::nearest(x.builder, base, exponent).val(),
                _ => large_power::odd(x.builder, base, exponent).val().cast(to),
            }
        });
        let is_negative = x.unary(Op::SignBit) & (n & 1_u64).ne(0_u64);
        is_negative.select(-magnitude, magnitude).unary(Op::Canonicalize)
    })
}
