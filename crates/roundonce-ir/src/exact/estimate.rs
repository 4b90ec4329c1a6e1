//! The first try: an interval around the value, which settles the result if both its ends round alike.
//!
//! It leaves in doubt every result that is zero or NaN, or that came through an infinity.

use super::Exact;
use super::fractions::{Fraction, Fractions};
use super::ring::two_to;
use super::steps::{self, Outcome};
use super::words::{Number, Quanta, U, Words};
use crate::{DType, Op, Val};

/// A value with fewer bits to spare than this is so often a tie that the first try must tell.
const SPARE_BITS: i64 = 16;
/// A radius has this added, to cover what underflows in a quotient or a root.
const LEAST_RADIUS: i32 = -1000;

/// The sum of one or two words, which is within the radius of a value.
struct Interval<'b> {
    words: Vec<Val<'b>>,
    radius: Val<'b>,
}

/// The result, and whether it is sure.
pub(super) fn estimate<'b>(formula: &Exact, to: DType, args: &[Val<'b>]) -> (Val<'b>, Val<'b>) {
    // A truth value may rest on differences of f64, which a second word holds exactly.
    let is_wide = |ty: DType| ty == DType::F64;
    let count =
        1 + usize::from(is_wide(to) || to == DType::Bool && args.iter().any(|it| is_wide(it.ty())));
    let ring = Words::new(args[0].builder, count, Quanta::Rough);
    let fraction = match steps::evaluate(&formula.steps, &Fractions(&ring), args) {
        Outcome::Truth(truth) => return (truth.holds, truth.is_sure),
        Outcome::Number(fraction) => fraction,
    };
    let Fraction { numerator, denominator, is_sure: were_sure } = &fraction;
    let is_plain = denominator.is_none() && !formula.is_rooted;
    let interval = |number: &Number<'b>| Interval {
        words: if is_plain { number.values() } else { number.normalised() },
        radius: number.radius(count),
    };
    let divisor = denominator.as_ref().map(interval);
    let value = match &divisor {
        Some(divisor) => quotient(&interval(numerator), divisor, count),
        None => interval(numerator),
    };
    let Interval { words, radius } = if formula.is_rooted { root(&value, count) } else { value };
    let [below, above] = [-radius, radius].map(|offset| match (count, words.get(1)) {
        (1, _) => (words[0] + offset).cast(to),
        (_, lo) => words[0] + lo.map_or(offset, |&lo| lo + offset),
    });
    let are_alike = below.eq(above) & below.ne(0.0);

    let precision = i64::from(to.format().expect("a float").fraction_bits()) + 1;
    let divisor_bits = denominator.as_ref().map_or(0, |it| it.extent.usual_bits);
    let has_ties =
        divisor_bits <= SPARE_BITS && numerator.extent.usual_bits <= precision + SPARE_BITS;
    if formula.is_rooted || !has_ties {
        return (below, *were_sure & are_alike);
    }
    // The ends differ only if a tie lies between them. The numerator less that tie times the denominator
    // is a multiple of the lesser of their quanta, so if it is below both, the value is that tie.
    let size = if words.len() > 1 { words[0] + words[1] } else { words[0] }.abs();
    let (mut distance, mut quantum) = (radius * 4.0, size * two_to(-2 - precision as i32));
    if let Some((divisor, denominator)) = divisor.zip(denominator.as_ref()) {
        (distance, quantum) = (distance * divisor.words[0].abs(), quantum * denominator.quantum);
    }
    let is_close = distance.lt(numerator.quantum) & distance.lt(quantum);
    let even = (below.peek() & 1_u64).eq(0_u64).select(below, above);
    (even, *were_sure & (are_alike | is_close))
}

/// The bound on what the few roundings of a quotient or a root lose, and on those of the interval's ends.
fn rounding_error(count: usize) -> f64 {
    if count == 1 { 16.0 * U } else { 256.0 * U * U }
}

/// If the divisor may be zero, the interval holds zero. Its radius is three times its error, which leaves
/// room for dividing by the estimate and not by the divisor itself.
fn quotient<'b>(a: &Interval<'b>, b: &Interval<'b>, count: usize) -> Interval<'b> {
    let (inverse, least) = (b.words[0].constant(1.0) / b.words[0], two_to(LEAST_RADIUS));
    let hi = a.words[0] * inverse;
    let mut words = vec![hi];
    if count > 1 {
        let rest = (-hi).fma(b.words[0], a.words[0]);
        let rest = a.words.get(1).map_or(rest, |&lo| rest + lo);
        words.push(b.words.get(1).map_or(rest, |&lo| (-hi).fma(lo, rest)) * inverse);
    }
    let inherited = hi.abs().fma(b.radius, a.radius + least);
    let radius = inherited.fma(inverse.abs(), hi.abs().fma(rounding_error(count), least));
    Interval { words, radius }
}

/// If the operand may be negative, the interval holds zero or is NaN.
fn root<'b>(a: &Interval<'b>, count: usize) -> Interval<'b> {
    let hi = a.words[0].unary(Op::SQRT);
    if count == 1 {
        // An operand that is known to this share has a root known to half of it, and needs no division.
        let share = two_to(-38);
        let is_close = (a.radius + two_to(LEAST_RADIUS)).le(a.words[0] * share);
        return Interval { words: vec![hi], radius: is_close.select(hi * share, f64::INFINITY) };
    }
    let (inverse, rest) = (hi.constant(1.0) / hi, (-hi).fma(hi, a.words[0]));
    let lo = a.words.get(1).map_or(rest, |&lo| rest + lo) * (inverse * 0.5);
    let radius = (a.radius + two_to(LEAST_RADIUS)).fma(inverse, hi * rounding_error(count));
    Interval { words: vec![hi, lo], radius }
}
