//! `Bf16` and `F16` on all 65,536 values, against APFloat and the processor's `f64`.

use crate::inputs::{Inputs, edges};
use crate::oracle::{self, Oracle};
use roundonce_core::{Bf16, F16, Rounding};
use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};
use std::num::FpCategory;

fn widen<T: FloatConvert<Double>>(bits: u16) -> f64 {
    f64::from_bits(T::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64)
}

fn narrow(oracle: Oracle, value: f64) -> u16 {
    oracle.round(oracle::F64.exact(value.to_bits()), Rounding::NearestEven).0 as u16
}

fn read<T: Float>(text: &str) -> u16 {
    T::from_str(text).unwrap().to_bits() as u16
}

/// Every significant digit of a positive number, and the exponent of the first.
fn expansion(value: f64) -> (String, i32) {
    let text = format!("{value:.120e}").replace('.', "");
    let (digits, exponent) = text.split_once('e').unwrap();
    (digits.to_owned(), exponent.parse().unwrap())
}

/// The decimal with the fewest digits that APFloat reads as `bits`: the nearest, then the even.
fn shortest<T: FloatConvert<Double>>(bits: u16) -> f64 {
    let (digits, exponent) = expansion(widen::<T>(bits));
    let candidates = (1..=5).flat_map(|length| {
        let (below, rest) = (digits[..length].parse::<u32>().unwrap(), &digits[length..]);
        let up = (rest.trim_end_matches('0'), below % 2) > ("5", 0);
        let order = if up { [below + 1, below] } else { [below, below + 1] };
        order.map(|digits| format!("{digits}e{}", exponent + 1 - length as i32))
    });
    candidates.into_iter().find(|text| read::<T>(text) == bits).unwrap().parse().unwrap()
}

macro_rules! suite {
    ($module:ident, $ours:ident, $theirs:ty, $oracle:expr, finite: $finite:expr) => {
        mod $module {
            use super::*;
            type Ours = $ours;

            fn wide(value: Ours) -> f64 {
                widen::<$theirs>(value.to_bits())
            }

            fn parse(text: &str) -> u16 {
                text.parse::<Ours>().unwrap().to_bits()
            }

            fn for_all(check: impl FnMut(Ours)) {
                assert_eq!((0..=u16::MAX).map(Ours::from_bits).map(check).count(), 65_536);
            }

            fn for_positive_finite(check: impl FnMut(Ours)) {
                let values = (0..Ours::INFINITY.to_bits()).map(Ours::from_bits);
                assert_eq!(values.map(check).count(), $finite);
            }

            /// `f64` has over twice the precision and two bits, so rounding twice is harmless.
            #[track_caller]
            fn same(ours: Ours, expected: f64) {
                assert_eq!(ours.to_bits(), narrow($oracle, expected), "{expected:e}");
            }

            #[test]
            fn constants() {
                let bits = |value: $theirs| value.to_bits() as u16;
                assert_eq!(Ours::MAX.to_bits(), bits(Float::largest()));
                assert_eq!(Ours::MIN.to_bits(), bits(-<$theirs>::largest()));
                assert_eq!(Ours::MIN_POSITIVE.to_bits(), bits(Float::smallest_normalized()));
                assert_eq!(Ours::MANTISSA_DIGITS as usize, <$theirs>::PRECISION);
                assert_eq!(Ours::MIN_EXP, <$theirs>::MIN_EXP + 1);
                assert_eq!(Ours::MAX_EXP, <$theirs>::MAX_EXP + 1);
                assert_eq!(Ours::DIGITS, -wide(Ours::EPSILON).log10() as u32);
                assert_eq!(Ours::MIN_10_EXP, wide(Ours::MIN_POSITIVE).log10() as i32);
                assert_eq!(Ours::MAX_10_EXP, wide(Ours::MAX).log10() as i32);
                same(Ours::EPSILON, wide(Ours::from_bits(Ours::ONE.to_bits() + 1)) - 1.0);
                same(Ours::ZERO, 0.0);
                same(Ours::default(), 0.0);
                same(Ours::ONE, 1.0);
                same(Ours::INFINITY, f64::INFINITY);
                same(Ours::NEG_INFINITY, f64::NEG_INFINITY);
                same(Ours::NAN, f64::NAN);
            }

            #[test]
            fn classification_and_bits() {
                for_all(|x| {
                    let (bits, w) = (x.to_bits(), wide(x));
                    let subnormal = <$theirs>::from_bits(bits.into()).is_denormal();
                    let class = if subnormal { FpCategory::Subnormal } else { w.classify() };
                    assert_eq!((x.classify(), x.is_subnormal()), (class, subnormal));
                    assert_eq!(x.is_normal(), w.is_normal() && !subnormal);
                    assert_eq!((x.is_nan(), x.is_finite()), (w.is_nan(), w.is_finite()));
                    assert_eq!(x.is_infinite(), w.is_infinite());
                    assert_eq!(x.is_sign_negative(), w.is_sign_negative());
                    assert_eq!(x.is_sign_positive(), w.is_sign_positive());
                    assert_eq!([-x, -&x].map(Ours::to_bits), [bits ^ 0x8000; 2]);
                    assert_eq!(x.abs().to_bits(), bits & 0x7fff);
                    assert_eq!(x.copysign(-x).to_bits(), bits ^ 0x8000);
                    let (low_first, high_first) = (bits.to_le_bytes(), bits.to_be_bytes());
                    assert_eq!((x.to_le_bytes(), x.to_be_bytes()), (low_first, high_first));
                    assert_eq!(Ours::from_le_bytes(low_first).to_bits(), bits);
                    assert_eq!(Ours::from_be_bytes(high_first).to_bits(), bits);
                });
            }

            #[test]
            fn conversions() {
                let mut inputs = Inputs::new(oracle::F64.format);
                for_all(|x| {
                    let (w, nan) = (wide(x), x.is_nan());
                    let single = if nan { 0x7fc0_0000 } else { (w as f32).to_bits() };
                    assert_eq!(f32::from(x).to_bits(), single);
                    assert_eq!(
                        f64::from(x).to_bits(),
                        if nan { 0x7ff8 << 48 } else { w.to_bits() }
                    );
                    let awkward = f64::from_bits(inputs.value($oracle.format));
                    same(Ours::from_f64(awkward), awkward);
                    same(Ours::from_f32(awkward as f32), (awkward as f32).into());
                });
                (0..=u8::MAX).for_each(|n| same(n.into(), n.into()));
                (i8::MIN..=i8::MAX).for_each(|n| same(n.into(), n.into()));
                same(true.into(), 1.0);
            }

            #[test]
            fn functions_of_one_number() {
                for_all(|x| {
                    let w = wide(x);
                    same(x.sqrt(), w.sqrt());
                    same(x.floor(), w.floor());
                    same(x.ceil(), w.ceil());
                    same(x.trunc(), w.trunc());
                    same(x.round(), w.round());
                    same(x.round_ties_even(), w.round_ties_even());
                    same(x.signum(), w.signum());
                });
            }

            fn check_pair(x: Ours, y: Ours) {
                let (v, w) = (wide(x), wide(y));
                same(x + y, v + w);
                same(x - y, v - w);
                same(x * y, v * w);
                same(x / y, v / w);
                same(x % y, v % w);
                assert_eq!((x == y, x.partial_cmp(&y)), (v == w, v.partial_cmp(&w)));
                let numbers = || [v, w].into_iter().filter(|value| !value.is_nan());
                same(x.min(y), numbers().min_by(f64::total_cmp).unwrap_or(f64::NAN));
                same(x.max(y), numbers().max_by(f64::total_cmp).unwrap_or(f64::NAN));
            }

            #[test]
            fn operators() {
                let edges = edges($oracle.format).into_iter().map(|x| Ours::from_bits(x as u16));
                edges.clone().for_each(|x| edges.clone().for_each(|y| check_pair(x, y)));
                let mut inputs = Inputs::new($oracle.format);
                for_all(|x| {
                    let y = Ours::from_bits(inputs.addend(x.to_bits().into()) as u16);
                    check_pair(x, y);
                    let z = Ours::from_bits(inputs.addend((x * y).to_bits().into()) as u16);
                    let [a, b, c] = [x, y, z].map(|value| $oracle.exact(value.to_bits().into()));
                    let mode = Rounding::NearestEven;
                    let (expected, _) = $oracle.round(a.mul(b).add(c, mode), mode);
                    assert_eq!(u64::from(x.mul_add(y, z).to_bits()), expected);
                });
            }

            #[test]
            #[allow(clippy::op_ref)]
            fn operators_take_references_and_assign() {
                let (seven, two) = (Ours::from(7_u8), Ours::from(2_u8));
                [&seven - two, seven - &two, &seven - &two].into_iter().for_each(|x| same(x, 5.0));
                let mut x = seven;
                x *= seven;
                x -= &two;
                x %= seven;
                x /= &two;
                x += seven;
                same(x, 9.5);
            }

            #[test]
            fn total_order() {
                let mut values: Vec<_> = (0..=u16::MAX).map(Ours::from_bits).collect();
                values.sort_by(Ours::total_cmp);
                let expected = (0x8000..=u16::MAX).rev().chain(0..0x8000);
                assert!(values.into_iter().map(Ours::to_bits).eq(expected));
            }

            #[test]
            fn parsing_on_and_beside_every_midpoint() {
                for_positive_finite(|x| {
                    let (below, above) = (x.to_bits(), x.to_bits() + 1);
                    let next = wide(Ours::from_bits(above)).min(2_f64.powi(Ours::MAX_EXP));
                    let midpoint = (wide(x) + next) / 2.0;
                    let (digits, exponent) = expansion(midpoint);
                    let digits = digits.trim_end_matches('0');
                    let (head, last) = digits.split_at(digits.len() - 1);
                    let (less, scale) = (last.parse::<u8>().unwrap() - 1, exponent + 1);
                    let (zeros, nines) = ("0".repeat(130), "9".repeat(130));
                    assert_eq!(parse(&format!("0.{digits}{zeros}e{scale}")), above & !1);
                    assert_eq!(parse(&format!("-.{digits}{zeros}1E{scale:+}")), above | 0x8000);
                    assert_eq!(parse(&format!("+00.0{head}{less}{nines}e{}", scale + 1)), below);
                    // These reach an `f64` on the midpoint, or one step from it.
                    for near in [midpoint.next_down(), midpoint, midpoint.next_up()] {
                        let text = format!("{near}");
                        assert_eq!(parse(&text), read::<$theirs>(&text), "{text}");
                    }
                });
            }

            #[test]
            fn parsing_takes_the_syntax_of_f64() {
                let huge = "9".repeat(40);
                let extremes = [format!("1e{huge}"), format!("-1e-{huge}"), format!("0e{huge}")];
                let words = ["inf", "-Infinity", "+INF", "NaN", "-nan", "-0", "0.0e5", "1e400"];
                let numbers = ["5.", ".5", "1e-400", "120.e-1", "1e+000000000000000000000002"];
                for text in
                    words.into_iter().chain(numbers).chain(extremes.each_ref().map(|s| &**s))
                {
                    same(text.parse().unwrap(), text.parse().unwrap());
                }
                for text in
                    ["", "-", ".", "e5", "1e", "1e+", " 1", "1 ", "1_0", "0x1", "1.2.3", "１"]
                {
                    assert_eq!(text.parse::<Ours>().unwrap_err(), text.parse::<f64>().unwrap_err());
                }
            }

            #[test]
            fn parsing_a_million_digits() {
                let zeros = "0".repeat(1_000_000);
                same(format!("0.{zeros}15e1000001").parse().unwrap(), 1.5);
                same(format!("-15{zeros}e-1000001").parse().unwrap(), -1.5);
                let midpoint = 1.0 + wide(Ours::EPSILON) / 2.0;
                assert_eq!(parse(&format!("{midpoint}{zeros}")), Ours::ONE.to_bits());
                assert_eq!(parse(&format!("{midpoint}{zeros}1")), Ours::ONE.to_bits() + 1);
            }

            #[test]
            fn printing_is_shortest_and_reads_back() {
                for_positive_finite(|x| {
                    let short = shortest::<$theirs>(x.to_bits());
                    for (x, short, exact) in [(x, short, wide(x)), (-x, -short, -wide(x))] {
                        assert_eq!(format!("{x} {x:?}"), format!("{short} {short:?}"));
                        assert_eq!(format!("{x:.3} {x:.9e}"), format!("{exact:.3} {exact:.9e}"));
                        assert_eq!(parse(&format!("{x:e}")), x.to_bits());
                    }
                });
            }

            #[test]
            fn printing_honours_flags() {
                let x = Ours::from_f32(0.1);
                assert_eq!(format!("{x:5}|{x:<5}|{x:*^7}|{x:+06}"), "  0.1|0.1  |**0.1**|+000.1");
                assert_eq!(format!("{x:6e}|{x:E}|{x:7.2?}"), "  1e-1|1E-1|   0.10");
                assert_eq!(format!("{:?} {}", Ours::ONE, -Ours::ZERO), "1.0 -0");
                for_all(|x| {
                    if !x.is_finite() {
                        assert_eq!(format!("{x:+6} {x:?}"), format!("{0:+6} {0:?}", wide(x)));
                    }
                });
            }
        }
    };
}
suite!(bf16, Bf16, BFloat, oracle::BF16, finite: 255 * 128);
suite!(f16, F16, Half, oracle::F16, finite: 31 * 1024);
