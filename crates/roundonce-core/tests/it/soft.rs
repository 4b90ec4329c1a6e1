//! Every soft float operation, in every mode, bits and flags.

use crate::inputs::{Inputs, edges};
use crate::oracle::{BF16, Exact, Expected, F16, F32, F64, Oracle};
use roundonce_core::Rounding;
use roundonce_core::lanes::{Plain, Scalar};
use roundonce_core::soft::{self, Outcome, flag};
use std::collections::HashMap;

const FORMATS: [Oracle; 4] = [F64, F32, F16, BF16];
const E4M3: Oracle = Oracle::new::<4, 3>();
const TINY: [Oracle; 3] = [E4M3, Oracle::new::<5, 2>(), Oracle::new::<2, 1>()];
const ROUNDS: usize = 20_000;

/// Counts the comparisons made, and the flags that they expected.
#[derive(Default)]
struct Tally {
    cases: usize,
    flags: u64,
}

impl Tally {
    #[inline]
    fn compare(&mut self, ours: Outcome<Scalar>, expected: Expected, case: impl Fn() -> String) {
        let ours = (ours.bits.0, ours.flags.0);
        assert!(ours == expected, "{}: got {ours:x?}, expected {expected:x?}", case());
        self.cases += 1;
        self.flags |= expected.1;
    }

    fn in_each_mode(
        &mut self,
        (name, oracle, operands): (&str, Oracle, &[u64]),
        ours: impl Fn(Rounding) -> Outcome<Scalar>,
        expected: impl Fn(Rounding) -> Expected,
    ) {
        for mode in Rounding::ALL {
            let case = || format!("{name} {:?} {mode} {operands:x?}", oracle.format);
            self.compare(ours(mode), expected(mode), case);
        }
    }

    /// Adds 21 cases.
    fn binary(&mut self, oracle: Oracle, a: u64, b: u64) {
        type Operation = fn(Scalar, roundonce_core::Format, Rounding, U64, U64) -> Outcome<Scalar>;
        type U64 = Plain<u64>;
        let (format, x, y) = (oracle.format, oracle.exact(a), oracle.exact(b));
        let (product, quotient) = (x.mul(y), x.div(y));
        let mut check = |name, ours: Operation, exact: &dyn Fn(Rounding) -> Exact| {
            self.in_each_mode(
                (name, oracle, &[a, b]),
                |mode| ours(Scalar, format, mode, Plain(a), Plain(b)),
                |mode| oracle.round(exact(mode), mode),
            );
        };
        check("add", soft::add, &|mode| x.add(y, mode));
        check("sub", soft::sub, &|mode| x.sub(y, mode));
        check("mul", soft::mul, &|_| product);
        check("div", soft::div, &|_| quotient);
        self.compare(
            soft::fmod(Scalar, format, Plain(a), Plain(b)),
            oracle.round(x.fmod(y), Rounding::NearestEven),
            || format!("fmod {format:?} {a:x} {b:x}"),
        );
    }

    /// Adds 5 cases.
    fn fma(&mut self, from: Oracle, to: Oracle, operands: [u64; 3]) {
        let [a, b, c] = operands.map(|bits| from.exact(bits));
        let product = a.mul(b);
        self.in_each_mode(
            ("fma", to, &operands),
            |mode| soft::fma_narrowing(Scalar, from.format, to.format, mode, operands.map(Plain)),
            |mode| to.round(product.add(c, mode), mode),
        );
    }

    /// Adds 70 cases.
    fn unary(&mut self, oracle: Oracle, a: u64) {
        let (format, x) = (oracle.format, oracle.exact(a));
        let root = x.sqrt();
        self.in_each_mode(
            ("sqrt", oracle, &[a]),
            |mode| soft::sqrt(Scalar, format, mode, Plain(a)),
            |mode| oracle.round(root, mode),
        );
        self.in_each_mode(
            ("round_to_integral", oracle, &[a]),
            |mode| soft::round_to_integral(Scalar, format, mode, Plain(a)),
            |mode| oracle.round(x.round_to_integral(mode), mode),
        );
        for to in FORMATS {
            self.in_each_mode(
                ("convert", oracle, &[a, to.format.one()]),
                |mode| soft::convert(Scalar, format, to.format, mode, Plain(a)),
                |mode| to.round(x, mode),
            );
        }
        for (signed, bits) in [8, 16, 32, 64].into_iter().flat_map(|n| [(false, n), (true, n)]) {
            self.in_each_mode(
                ("to_integer", oracle, &[a, signed.into(), bits.into()]),
                |mode| soft::to_integer(Scalar, format, signed, bits, mode, Plain(a)),
                |mode| x.to_integer(signed, bits, mode),
            );
        }
    }
}

fn every(oracle: Oracle) -> std::ops::Range<u64> {
    0..1 << oracle.format.bits()
}

fn nearest_product(oracle: Oracle, a: u64, b: u64) -> u64 {
    oracle.round(oracle.exact(a).mul(oracle.exact(b)), Rounding::NearestEven).0
}

#[test]
fn two_operands_at_the_edges() {
    for oracle in FORMATS {
        let (mut tally, edges) = (Tally::default(), edges(oracle.format));
        edges.iter().for_each(|&a| edges.iter().for_each(|&b| tally.binary(oracle, a, b)));
        assert_eq!((tally.cases, tally.flags), (80 * 80 * 21, 31));
    }
}

#[test]
fn two_operands_on_ties_and_cancellations() {
    for oracle in FORMATS {
        let (mut tally, mut inputs) = (Tally::default(), Inputs::new(oracle.format));
        for _ in 0..ROUNDS / 4 {
            let [a, b] = inputs.factors(oracle.format, 1);
            let [dividend, divisor] = inputs.factors(oracle.format, -1);
            tally.binary(oracle, a, b);
            tally.binary(oracle, dividend, divisor);
            tally.binary(oracle, inputs.near(nearest_product(oracle, a, b)), b);
            tally.binary(oracle, dividend, inputs.addend(dividend));
        }
        assert_eq!(tally.cases, ROUNDS * 21);
    }
}

#[test]
fn two_operands_exhaustively_in_tiny_formats() {
    let mut tally = Tally::default();
    for oracle in TINY {
        every(oracle).for_each(|a| every(oracle).for_each(|b| tally.binary(oracle, a, b)));
    }
    assert_eq!(tally.cases, (2 * 256 * 256 + 16 * 16) * 21);
}

#[test]
fn fma_at_the_edges() {
    for oracle in FORMATS {
        let (mut tally, edges) = (Tally::default(), edges(oracle.format));
        // The sign of one factor is enough to give the product either.
        for &a in edges.iter().step_by(2) {
            for &b in &edges {
                edges.iter().step_by(3).for_each(|&c| tally.fma(oracle, oracle, [a, b, c]));
            }
        }
        assert_eq!((tally.cases, tally.flags), (40 * 80 * 27 * 5, 31 - flag::DIVIDE_BY_ZERO));
    }
}

#[test]
fn fma_on_ties_and_cancellations_between_any_two_formats() {
    for from in FORMATS {
        let (mut tally, mut inputs) = (Tally::default(), Inputs::new(from.format));
        for to in FORMATS.into_iter().chain([from; 2]) {
            for _ in 0..ROUNDS {
                let [a, b] = inputs.factors(to.format, 1);
                tally.fma(from, to, [a, b, inputs.addend(nearest_product(from, a, b))]);
            }
        }
        assert_eq!(tally.cases, 6 * ROUNDS * 5);
    }
}

#[test]
fn fma_exhaustively_in_eight_bits() {
    let mut tally = Tally::default();
    for mode in Rounding::ALL {
        // Few products differ, and the oracle is the slow side.
        let mut sums = HashMap::new();
        for (a, b) in every(E4M3).flat_map(|a| every(E4M3).map(move |b| (a, b))) {
            let product = E4M3.exact(a).mul(E4M3.exact(b));
            let sums: &Vec<_> = sums.entry(product.key()).or_insert_with(|| {
                every(E4M3).map(|c| E4M3.round(product.add(E4M3.exact(c), mode), mode)).collect()
            });
            for (c, &expected) in every(E4M3).zip(sums) {
                let ours = soft::fma(Scalar, E4M3.format, mode, Plain(a), Plain(b), Plain(c));
                tally.compare(ours, expected, || format!("fma {mode} {a:x} {b:x} {c:x}"));
            }
        }
    }
    assert_eq!(tally.cases, 5 << 24);
}

#[test]
fn one_operand_exhaustively_up_to_sixteen_bits() {
    let mut tally = Tally::default();
    for oracle in TINY.into_iter().chain([F16, BF16]) {
        every(oracle).for_each(|a| tally.unary(oracle, a));
    }
    assert_eq!(tally.cases, (2 * 65_536 + 2 * 256 + 16) * 70);
}

#[test]
fn one_operand_on_edges_ties_and_near_squares() {
    for oracle in [F64, F32] {
        let (mut tally, mut inputs) = (Tally::default(), Inputs::new(oracle.format));
        edges(oracle.format).into_iter().for_each(|a| tally.unary(oracle, a));
        for _ in 0..ROUNDS / 5 {
            FORMATS.into_iter().for_each(|to| tally.unary(oracle, inputs.value(to.format)));
            let exponent = inputs.exponent(oracle.format) / 2;
            let root = inputs.scaled(exponent);
            tally.unary(oracle, inputs.near(nearest_product(oracle, root, root)));
        }
        assert_eq!(tally.cases, (80 + ROUNDS) * 70);
    }
}

#[test]
fn integers_of_every_length() {
    for to in FORMATS.into_iter().chain(TINY) {
        let (mut tally, mut inputs) = (Tally::default(), Inputs::new(to.format));
        for width in (1..=64).cycle().take(ROUNDS / 4) {
            let word = inputs.word(width);
            for a in [word, word.wrapping_neg()] {
                for (signed, value) in [(false, a.into()), (true, (a as i64).into())] {
                    tally.in_each_mode(
                        ("from_integer", to, &[a, signed.into()]),
                        |mode| soft::from_integer(Scalar, signed, to.format, mode, Plain(a)),
                        |mode| to.round(Exact::integer(value), mode),
                    );
                }
            }
        }
        assert_eq!(tally.cases, ROUNDS * 5);
    }
}
