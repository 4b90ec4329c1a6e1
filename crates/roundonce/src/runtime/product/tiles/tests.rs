//! Sums whose every addition errs the same way, which come within a factor of the error bounds.

use super::Bound;
use crate::{DType, Expr, Options, View};
use std::cell::Cell;

thread_local! {
    static TIGHTENING: Cell<f64> = const { Cell::new(1.0) };
}

pub(super) fn tightened(bound: Bound) -> Bound {
    Bound { error: bound.error * TIGHTENING.get(), ..bound }
}

/// The one value of a product whose rows all have the first factors of these terms, and whose columns the second.
fn product(terms: &[[f64; 2]], dtype: DType, tightening: f64) -> f64 {
    let [a, b] = [0, 1].map(|side| Vec::from_iter(terms.iter().map(|term| term[side])).repeat(8));
    let [a, b] = [&a, &b].map(|it| View::from(&it[..]).reshape(&[8, terms.len()]).unwrap().into());
    TIGHTENING.set(tightening);
    let expr = Expr::parse(&format!("f64({dtype}(a) @ {dtype}(b).T)")).unwrap();
    let results = expr.eval(&[("a", a), ("b", b)], &Options::new().threads(1)).unwrap();
    let results = results[0].as_slice::<f64>().unwrap();
    assert_eq!(results, [results[0]; 64]);
    results[0]
}

fn two_to(exponent: i32) -> f64 {
    2_f64.powi(exponent)
}

/// One word comes to 200·2^-53 below a tie, and then loses 253 terms that are each just under 2^-53.
#[test]
fn a_smaller_bound_for_one_word_gives_wrong_bits() {
    let mut terms = vec![[1.0; 2], [two_to(-12); 2], [-100.0 * two_to(-26), two_to(-26)]];
    terms.resize(256, [two_to(-27) - two_to(-37), two_to(-26)]);
    assert_eq!(product(&terms, DType::F32, 1.0), 1.0 + two_to(-23));
    assert_eq!(product(&terms, DType::F32, 0.75), 1.0);
}

/// Each term misses the upper word, and from the 129th on the lower word loses a tail of nearly 2^-97.
/// The last puts the true sum 12 such tails above a tie.
#[test]
fn a_smaller_bound_for_two_words_gives_wrong_bits() {
    // In units of 2^-103.
    let each: i128 = (1 << 52) - (1 << 42) + 63;
    let tie = ((254 * each) >> 51 << 51) + (1 << 50);
    let term = |units: i128| [units as f64 * two_to(-78), two_to(-25)];
    let terms =
        [vec![[1.0; 2]], vec![term(each); 254], vec![term(tie - 254 * each + 12 * 64)]].concat();
    let [below, above] = [-1, 1].map(|side| 1.0 + (tie + (side << 50)) as f64 * two_to(-103));
    assert_eq!(product(&terms, DType::F64, 1.0), above);
    assert_eq!(product(&terms, DType::F64, 0.3), below);
}
