//! A float to a 64-bit whole power.

use super::narrowing::rounded_once;
use crate::{DType, Math, Op, Rounding, Val};
use roundonce_core::math::large_power;

/// x^n, rounded once to `to`. It is `pow` wherever the format of `x` holds `n`.
pub(super) fn power<'b>(to: DType, mode: Rounding, x: Val<'b>, n: Val<'b>) -> Val<'b> {
    let (builder, rounded) = (x.builder, n.cast(x.ty()));
    let usual = rounded_once(Op::Math(Math::Pow, mode), to, &[x, rounded]);

    let [high, low] = [u64::MAX << 32, u32::MAX.into()].map(|half| (n & half).cast(DType::F64));
    let is_rounded = (rounded.cast(DType::F64) - high).ne(low);
    usual.patch(is_rounded, || {
        let is_negative = x.unary(Op::SignBit) & (n & 1_u64).ne(0_u64);
        // The rounded exponent is even, so `usual` is the magnitude for a zero, an infinity or a NaN.
        let special = is_negative.select(-usual, usual).unary(Op::Canonicalize);
        special.patch(x.unary(Op::IsFinite) & x.ne(0.0), || {
            let base = x.cast(DType::F64);
            let (exponent, sign) =
                ([high.typed(), low.typed()], is_negative.select(base, base.abs()));
            let power = large_power::power(builder, base.typed(), exponent, sign.typed());
            let bits = power.round(builder, to.format().expect("a float"), mode).bits.val();
            bits.cast(to.unsigned()).bitcast(to)
        })
    })
}
