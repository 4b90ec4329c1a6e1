//! The right results in f64, and the inputs to try there.

#[cfg(test)]
mod bounds;
pub mod families;
pub mod hard;
pub mod inputs;
mod midpoints;

use crate::{oracle, precise};
use roundonce_check::math::{Operands, Subject};
use roundonce_ir::Math;
use rug::Float;

/// A function of one argument ignores the second.
pub type Args = [f64; 2];

/// `x`·2^`exponent`, for any exponent. It is exact if the result is an f64.
pub fn scaled(x: f64, exponent: i32) -> f64 {
    let third = exponent.clamp(-3000, 3000) / 3;
    let steps = [third, third, exponent.clamp(-3000, 3000) - 2 * third];
    steps.into_iter().fold(x, |x, step| x * crate::format::power_of_two(step))
}

/// The f64 that lies `steps` further from zero.
pub fn stepped(x: f64, steps: i64) -> f64 {
    f64::from_bits(x.to_bits().wrapping_add_signed(steps))
}

fn canonical(x: f64) -> u64 {
    if x.is_nan() { 0x7ff8 << 48 } else { x.to_bits() }
}

/// CORE-MATH rounds some powers that lie just above half the least subnormal number to zero.
fn is_power_at_the_edge_of_zero(function: Math, [x, y]: Args) -> bool {
    function == Math::Pow && (y * x.abs().log2() + 1075.0).abs() < 1e-6
}

/// The bits of the correctly rounded result: CORE-MATH's, where it has the function and is right.
pub fn quick(function: Math, args: Args) -> u64 {
    if precise::is_activation(function) || is_power_at_the_edge_of_zero(function, args) {
        return by_mpfr(function, args);
    }
    canonical(oracle::estimate(function, args.map(|arg| f64::from_bits(canonical(arg)))))
}

/// The same from MPFR, at the least of a series of precisions that leaves no doubt.
pub fn by_mpfr(function: Math, args: Args) -> u64 {
    for precision in [96, 256, 1280] {
        let (value, exact) = precise::evaluate(function, args, precision);
        if exact || !value.is_normal() {
            return canonical(value.to_f64());
        }
        let wide = precision + 8;
        if !precise::is_activation(function) {
            // It was rounded toward zero, so a little more is on the same side of every tie.
            return Float::with_val(wide, &value + &(value.clone() >> (precision + 2)))
                .to_f64()
                .to_bits();
        }
        let error = value.clone() >> (precision - 16);
        let inner = Float::with_val(wide, &value - &error).to_f64().to_bits();
        if inner == Float::with_val(wide, &value + &error).to_f64().to_bits() {
            return inner;
        }
    }
    panic!("{function:?} of {args:?} needs more precision")
}

pub fn operands(subject: Subject, rows: &[Args]) -> Operands {
    let mut operands = Operands::default();
    for (i, column) in operands.iter_mut().enumerate().take(subject.function.arity()) {
        *column = subject.pack(&rows.iter().map(|args| args[i].to_bits()).collect::<Vec<_>>());
    }
    operands
}

/// Fills in what `right` gives for each row of operands.
pub fn fill(
    subject: Subject,
    operands: [&[u32]; 2],
    results: &mut [u32],
    right: fn(Math, Args) -> u64,
) {
    let [first, second] = [0, subject.function.arity() - 1].map(|i| subject.unpack(operands[i]));
    let result = |(x, y)| right(subject.function, [x, y].map(f64::from_bits));
    results.copy_from_slice(
        &subject.pack(&first.into_iter().zip(second).map(result).collect::<Vec<_>>()),
    );
}
