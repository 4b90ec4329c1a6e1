//! What each value of an expression is rounded to, against sums of big integers.

mod halves;
mod lerp;
mod modes;
mod powers;
mod stored;

use crate::exact::{Total, Value};
use crate::support::{Data, Random, bits, eval_with, random_element};
use roundonce::foreign::Storage;
use roundonce::{Arg, DType, Options};

const HALVES: [DType; 2] = [DType::Bf16, DType::F16];

/// The pattern of `dtype` that is nearest to a number.
fn nearest(dtype: DType, number: f64) -> u64 {
    Value::new(DType::F64, number.to_bits()).rounded(dtype)
}

fn negated(dtype: DType, bits: u64) -> Value {
    Value::new(dtype, bits ^ dtype.format().unwrap().sign_mask())
}

/// Options that store the result as `dtype`, as an `out` of that type does in Python.
fn storing(dtype: DType, options: Options) -> Options {
    options.storage(Storage { swapped: Vec::new(), results: vec![(dtype, false)] })
}

/// The type and the bits of `text`, where each variable is one element near the given number.
#[track_caller]
fn of_numbers(text: &str, dtype: DType, numbers: &[f64], options: &Options) -> (DType, u64) {
    let data = Vec::from_iter(numbers.iter().map(|&it| Data::new(dtype, [nearest(dtype, it)])));
    let args = Vec::from_iter(["a", "b", "c"].into_iter().zip(data.iter().map(Data::arg)));
    let result = eval_with(text, &args, options);
    (result.dtype(), bits(&result)[0])
}

/// Checks `text` of the columns `a`, `b` and `c` and of any further arguments, row by row.
#[track_caller]
fn check_rows(
    text: &str,
    (dtype, rows): (DType, &[[u64; 3]]),
    further: &[(&str, Arg<'_>)],
    options: &Options,
    expected: impl Fn([u64; 3]) -> u64,
) {
    let columns = [0, 1, 2].map(|column| Data::new(dtype, rows.iter().map(|row| row[column])));
    let mut args = Vec::from_iter(["a", "b", "c"].into_iter().zip(columns.iter().map(Data::arg)));
    args.extend_from_slice(further);
    let results = bits(&eval_with(text, &args, options));
    assert_eq!(results.len(), rows.len());
    for (&row, result) in rows.iter().zip(results) {
        assert_eq!(result, expected(row), "{text} of {dtype} {row:x?} and {further:?}");
    }
}

/// Rows of every kind of element, kept to the bits of their types.
fn random_rows(random: &mut Random, dtype: DType, count: usize) -> Vec<[u64; 3]> {
    let element =
        |random: &mut Random| random_element(random, dtype) & u64::MAX >> (64 - dtype.bits());
    Vec::from_iter((0..count).map(|_| [0; 3].map(|_| element(random))))
}

/// The exact value of a formula, from the bits of its three operands.
type Exact<'a> = &'a dyn Fn([u64; 3]) -> Total;
