//! The careful evaluation, which follows every special case and decides every tie.
//!
//! An approximation finds the nearest point of a grid that holds all values and ties of the format. The
//! sign of one more sum of products then says on which side of that point the value lies.

use super::Exact;
use super::extent::Extent;
use super::fractions::{Fraction, Fractions};
use super::ring::{Approximation, Measured};
use super::signs::{Classified, WithClass, is_ordinary};
use super::steps::{self, Outcome};
use crate::control::{always, when};
use crate::{DType, Format, Op, Rounding, Val};
use roundonce_core::lanes::exact::Double;
use roundonce_core::soft;

/// The result, and whether the ring is sure of it.
pub(super) fn settled<'b, R: Measured<'b>>(
    formula: &Exact,
    ring: &R,
    to: DType,
    args: &[Val<'b>],
) -> (Val<'b>, Val<'b>) {
    let WithClass { fraction, class } =
        match steps::evaluate(&formula.steps, &Classified(Fractions(ring)), args) {
            Outcome::Truth(truth) => return (truth.holds, truth.is_sure),
            Outcome::Number(number) => number,
        };
    let class = if formula.is_rooted { class.unary(Op::SQRT) } else { class };
    let mut result = [class.unary(Op::Cast(to, Rounding::NearestEven)), always(class.builder)];
    when(is_ordinary(class), &mut result, |result| {
        let (size, is_sure) = rounded_magnitude(ring, &fraction, formula.is_rooted, to);
        result.copy_from_slice(&[class.lt(0.0).select(-size, size), is_sure]);
    });
    (result[0], result[1] & fraction.is_sure)
}

fn rounded_magnitude<'b, R: Measured<'b>>(
    ring: &R,
    fraction: &Fraction<'b, R::Number>,
    is_rooted: bool,
    to: DType,
) -> (Val<'b>, Val<'b>) {
    let numerator = ring.magnitude(&fraction.numerator);
    let denominator = fraction.denominator.as_ref().map(|it| ring.magnitude(it));
    let double = |[hi, lo]: [Val<'b>; 2]| Double { hi: hi.typed::<f64>(), lo: lo.typed() };
    let Approximation { words, mut scale, mut is_sure } = ring.approximation(&numerator);
    let mut near = double(words);
    if let Some(below) = denominator.as_ref().map(|it| ring.approximation(it)) {
        (near, scale, is_sure) =
            (near / double(below.words), scale - below.scale, is_sure & below.is_sure);
    }
    let near = if is_rooted { near.sqrt() } else { near };

    // The grid's unit is a quarter of the last place of `hi`, since ties lie closer below a power of two.
    let (hi, bits) = (near.hi.val(), near.hi.val().peek());
    let unit = ((bits & Format::F64.infinity()) - (54_u64 << 52)).bitcast(DType::F64);
    let units = (near.lo.val() / unit).unary(Op::Round(Rounding::NearestEven));
    let [high, low] =
        [hi, units * unit].map(|it| ring.leaf(it, Extent::of_type(DType::F64, false)));
    let point = ring.sum(&high, &low);
    let power = if is_rooted { ring.product(&point, &point) } else { point };
    let multiple = ring.scaled(Fractions(ring).times(&power, &denominator), scale);
    let side = ring.sign_of_sum(&numerator, &ring.negative(&multiple));

    // Half a unit to that side lies between the same ties as the value.
    let halves =
        units * 2.0 + side.value.ne(0.0).select(hi.constant(1.0).copysign(side.value), 0.0);
    let significand = bits & Format::F64.fraction_mask() | (Format::F64.fraction_mask() + 1);
    let whole = (significand << 3_u64) + halves.cast(DType::I32).cast(DType::I64).unsigned();
    let scale = (scale >> u64::from(is_rooted)).cast(DType::I64).unsigned();
    let exponent = (bits >> 52_u64) + scale - (1023_u64 + 55);
    let (builder, format) = (hi.builder, to.format().expect("a float"));
    let (is_negative, mode) = ((!always(builder)).typed(), Rounding::NearestEven);
    let rounded =
        soft::from_scaled(builder, format, mode, is_negative, whole.typed(), exponent.typed());
    (rounded.bits.val().cast(to.unsigned()).bitcast(to), is_sure & side.is_sure)
}
