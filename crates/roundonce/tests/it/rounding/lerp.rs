//! `lerp`.

use super::{HALVES, check_rows, nearest, negated, of_numbers, random_rows, storing};
use crate::exact::{Total, Value};
use crate::support::{Random, check, check_float};
use roundonce::DType::{self, *};
use roundonce::Options;

/// The exact result for finite operands. Either end and equal ends keep the sign of a zero.
fn oracle((dtype, [a, b]): (DType, [u64; 2]), (of_t, t): (DType, u64), to: DType) -> u64 {
    let (of, weight) = (|bits| Value::new(dtype, bits), Value::new(of_t, t));
    match t {
        _ if weight.is_zero() || a == b => of(a).rounded(to),
        _ if t == nearest(of_t, 1.0) => of(b).rounded(to),
        _ => {
            Total::of([of(a), weight.times(of(b)), weight.times(negated(dtype, a)), of(0)]).sum(to)
        }
    }
}

/// Finite rows: of any kind, with near ends, with ends far apart, and with results that cancel.
fn hard_rows(random: &mut Random, dtype: DType, count: usize) -> Vec<[u64; 3]> {
    let format = dtype.format().unwrap();
    let mut rows = random_rows(random, dtype, count);
    for [a, b, t] in &mut rows {
        let binade = format.fraction_mask() + 1;
        let power_of_two = format.one() - binade * (random.bits() % format.bias());
        let simple =
            nearest(dtype, random.pick(&[0.5, 0.25, 0.75, 0.3, 1.0, 2.0, -0.5, 1.0 / 3.0]));
        *t = random.pick(&[
            *t,
            *t,
            simple,
            simple,
            power_of_two,
            format.one() - 1,
            format.one() + 1,
        ]);
        let near = a.wrapping_add(random.bits() % random.pick(&[4, 40, 4 * binade]));
        let opposite = (near ^ format.sign_mask()).wrapping_add(binade * (random.bits() % 2));
        let far = a.wrapping_add(binade.wrapping_mul(random.bits() % 64));
        *b = random.pick(&[*b, *b, near, near, opposite, far]) & u64::MAX >> (64 - dtype.bits());
        if random.below(8) == 0 {
            // Then a + t·b is zero or nearly so, and only -t·a is left.
            let product = Value::new(dtype, *t).times(negated(dtype, *b));
            *a = product.rounded(dtype);
        }
    }
    rows.retain(|row| row.iter().all(|bits| bits & format.magnitude_mask() < format.infinity()));
    assert!(rows.len() > count / 3);
    rows
}

fn cases() -> usize {
    4 * std::env::var("ROUNDONCE_CASES").map_or(1500, |cases| cases.parse().unwrap())
}

#[test]
fn it_is_the_exact_value_rounded_once() {
    let random = &mut Random::new(4);
    for dtype in [Bf16, F16, F32, F64] {
        let rows = hard_rows(random, dtype, cases());
        let expected = |[a, b, t]: [u64; 3]| oracle((dtype, [a, b]), (dtype, t), dtype);
        check_rows("lerp(a, b, c)", (dtype, &rows), &[], &Options::new(), expected);
    }
}

#[test]
fn a_weight_that_is_a_number_has_the_bits_of_f32() {
    let random = &mut Random::new(5);
    for dtype in HALVES {
        let rows = hard_rows(random, dtype, cases() / 4);
        for t in [0.3, 0.5, 0.1, 0.999, 1.0, 0.0, -0.7, 1e-6, 1e-12, 1e-44, 3e38] {
            let expected =
                |[a, b, _]: [u64; 3]| oracle((dtype, [a, b]), (F32, nearest(F32, t)), dtype);
            check_rows(
                "lerp(a, b, t)",
                (dtype, &rows),
                &[("t", t.into())],
                &Options::new(),
                expected,
            );
        }
    }
}

#[test]
fn it_is_rounded_once_to_a_narrower_stored_type() {
    let random = &mut Random::new(6);
    for (from, to) in [(F64, F32), (F64, F16), (F32, Bf16), (F32, F16)] {
        let mut rows = hard_rows(random, from, cases() / 4);
        for [a, ..] in rows.iter_mut().step_by(2) {
            let below = random.bits() % (to.format().unwrap().infinity() - 1);
            *a = Total::of_elements(to, &[below, below + 1]).mean(from);
        }
        let expected = |[a, b, t]: [u64; 3]| oracle((from, [a, b]), (from, t), to);
        check_rows("lerp(a, b, c)", (from, &rows), &[], &storing(to, Options::new()), expected);
    }
}

#[test]
fn infinities_give_the_limit() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for dtype in [Bf16, F16, F32, F64] {
        for [a, b, t, expected] in [
            [1.0, 1e-6, 1.0, 1e-6],
            [inf, inf, 0.3, inf],
            [-inf, -inf, 2.0, -inf],
            [-inf, -inf, inf, -inf],
            [inf, 1.0, 0.3, inf],
            [inf, 1.0, 1.0, 1.0],
            [inf, 1.0, 2.0, -inf],
            [1.0, inf, 0.0, 1.0],
            [1.0, inf, -1.0, -inf],
            [-inf, inf, 0.5, nan],
            [-inf, inf, 2.0, inf],
            [2.0, 1.0, inf, -inf],
            [1.0, 1.0, inf, nan],
            [1.0, 1.0, nan, nan],
            [-nan, -nan, 0.5, nan],
            [1.0, nan, 0.0, nan],
        ] {
            let result = of_numbers("lerp(a, b, c)", dtype, &[a, b, t], &Options::new());
            assert_eq!(result, (dtype, nearest(dtype, expected)), "{a}, {b} and {t}");
        }
    }
}

#[test]
fn numbers_stay_weak_and_integers_become_f64() {
    check_float("lerp(-1e308, 1e308, 0.75)", 5e307);
    check_float("lerp(1, 2, 3)", 4.0);
    check("a*lerp(1, 3, t)", &[("a", (&[1.0f32]).into()), ("t", 0.5.into())], F32, 0x4000_0000);
    check("lerp(a, 0, 0.5)", &[("a", (&[255u8]).into())], F64, 127.5f64.to_bits());
}
