//! Matrix products of whole numbers, against sums in 128-bit integers.
//!
//! A product is many kernels and the code that joins them, so this part takes a whole multiplication.

use crate::{Failure, Random, Report};
use roundonce_ir::{DType, Op, Rounding, evaluate};

/// Rows, terms and columns: with remainders of every tile, with a vector on either side, and tiny.
const SHAPES: [[usize; 3]; 5] =
    [[29, 300, 137], [8, 70, 19], [1, 600, 300], [11, 600, 1], [2, 3, 2]];
/// The type of the factors, the bits of their significands, the most that those are shifted by, and the result's type.
const TYPES: [(DType, u32, u32, DType); 5] = [
    (DType::F64, 53, 4, DType::F64),
    (DType::F32, 24, 30, DType::F32),
    (DType::F16, 11, 4, DType::F32),
    (DType::Bf16, 8, 40, DType::Bf16),
    (DType::I16, 15, 0, DType::I32),
];

/// Two matrices to multiply.
pub struct Product {
    /// The type of both.
    pub dtype: DType,
    /// The type to round or wrap to.
    pub result: DType,
    /// The rows of the first, the terms of each sum, and the columns of the second.
    pub shape: [usize; 3],
    /// The bits of each matrix, in C order.
    pub factors: [Vec<u64>; 2],
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Ordinary,
    /// With ties and zeros.
    Short,
    /// The later half of the terms takes the earlier away, but for the first.
    Cancelling,
}

/// Checks the bits that `multiply` gives, in C order, for each product of at most so many terms in all.
pub fn run(most_terms: usize, multiply: impl Fn(&Product) -> Result<Vec<u64>, String>) -> Report {
    let (mut random, mut report) = (Random::new(1), Report::default());
    for shape in SHAPES.into_iter().filter(|shape| shape.iter().product::<usize>() <= most_terms) {
        for (dtype, bits, shift, result) in TYPES {
            for kind in [Kind::Ordinary, Kind::Short, Kind::Cancelling] {
                let numbers = factors(&mut random, shape, [bits, shift], kind);
                let factors = numbers
                    .each_ref()
                    .map(|it| it.iter().map(|&number| converted(number.into(), dtype)).collect());
                let right = exact(&numbers, shape).map(|sum| converted(sum, result));
                let test = format!("{kind:?} product of {dtype}, {shape:?}");
                report.absorb(compare(
                    test,
                    multiply(&Product { dtype, result, shape, factors }),
                    right.collect(),
                ));
            }
        }
    }
    report
}

fn factors(
    random: &mut Random,
    [m, k, n]: [usize; 3],
    [bits, shift]: [u32; 2],
    kind: Kind,
) -> [Vec<i64>; 2] {
    let (bits, shift) =
        if let Kind::Short = kind { (random.pick(&[2, bits / 2]), 0) } else { (bits, shift) };
    let mut number = |_| (random.bits() as i64 >> (63 - bits)) << random.below(shift as usize + 1);
    let [mut a, mut b] = [m * k, k * n].map(|count| Vec::from_iter((0..count).map(&mut number)));
    for term in (1..k / 2).filter(|_| matches!(kind, Kind::Cancelling)) {
        (0..m).for_each(|row| {
            (a[row * k], a[row * k + k - 1], a[row * k + k - 1 - term]) = (1, 0, -a[row * k + term])
        });
        b.copy_within(term * n..(term + 1) * n, (k - 1 - term) * n);
    }
    // No sum is then -0, which an integer cannot be.
    (0..m).for_each(|row| a[row * k] |= i64::from(a[row * k] == 0));
    b[..n].iter_mut().for_each(|first| *first |= i64::from(*first == 0));
    [a, b]
}

fn exact([a, b]: &[Vec<i64>; 2], [m, k, n]: [usize; 3]) -> impl Iterator<Item = i128> {
    (0..m * n).map(move |at| {
        (0..k).map(|term| i128::from(a[at / n * k + term]) * i128::from(b[term * n + at % n])).sum()
    })
}

/// A whole number, rounded once to a float that has the range for it, or else wrapped.
fn converted(number: i128, dtype: DType) -> u64 {
    let Some(format) = dtype.format() else {
        return number as u64 & u64::MAX >> (64 - dtype.bits());
    };
    // The bits that are dropped leave a trace in the lowest, far below where the float rounds.
    let dropped = (128 - number.unsigned_abs().leading_zeros()).saturating_sub(62);
    let short = (number >> dropped) as i64 | i64::from(number.trailing_zeros() < dropped);
    evaluate(Op::Cast(dtype, Rounding::NearestEven), DType::I64, &[short as u64])
        + (u64::from(dropped) << format.fraction_bits())
}

fn compare(test: String, found: Result<Vec<u64>, String>, right: Vec<u64>) -> Report {
    let mut report = Report { kernels: 1, results: right.len() as u64, ..Report::default() };
    let problem = match found {
        Ok(found) if found.len() == right.len() => {
            let wrong = Vec::from_iter((0..right.len()).filter(|&at| found[at] != right[at]));
            report.wrong = wrong.len() as u64;
            wrong
                .first()
                .map(|&at| format!("element {at} is {:#x}, not {:#x}", found[at], right[at]))
        }
        Ok(found) => Some(format!("it has {} elements, not {}", found.len(), right.len())),
        Err(error) => Some(error),
    };
    report.failures.extend(problem.map(|problem| Failure { test, problem, module: String::new() }));
    report
}
