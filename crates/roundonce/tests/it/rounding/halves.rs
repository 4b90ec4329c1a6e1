//! Expressions of f16 and bf16.

use super::Exact;
use super::{HALVES, check_rows, nearest, negated, of_numbers, random_rows};
use crate::exact::{Total, Value};
use crate::support::{Data, Random, bits, check, eval};
use roundonce::DType::*;
use roundonce::{Compute, Fusion, Options, View};

fn storage() -> Options {
    Options::new().compute(Compute::Storage)
}

#[test]
fn a_running_average_of_equal_weights_stays() {
    let run = |options| of_numbers("0.998*a + 0.002*a", Bf16, &[100.0], &options);
    assert_eq!(run(Options::new()), (Bf16, nearest(Bf16, 100.0)));
    assert_eq!(run(storage()), (Bf16, nearest(Bf16, 99.5)));
}

#[test]
fn rms_norm_does_not_overflow() {
    let (x, w) = (Data::new(F16, [nearest(F16, 300.0); 8]), Data::new(F16, [0x3c00]));
    let text = "x * rsqrt(mean(x*x, -1, keepdims=True) + 1e-6) * w";
    let result = eval(text, &[("x", x.arg()), ("w", w.arg())]);
    assert_eq!((result.dtype(), bits(&result)), (F16, vec![0x3c00; 8]));
    assert_eq!(result.warnings(), []);
}

#[test]
fn each_step_rounds_to_f32_and_the_result_to_16_bits() {
    let random = &mut Random::new(1);
    let single = |value: Total| Value::new(F32, value.sum(F32));
    for dtype in HALVES {
        let (rows, number) = (random_rows(random, dtype, 3000), Value::new(F32, nearest(F32, 0.3)));
        let expected = |[a, b, c]: [u64; 3]| {
            let sum = single(Total::of([Value::new(dtype, a), negated(dtype, b)]));
            let product = single(Total::of([sum.times(number)]));
            single(Total::of([product, Value::new(dtype, c)])).rounded(dtype)
        };
        for text in ["(a - b)*0.3 + c", "(a - b)*t + c"] {
            check_rows(text, (dtype, &rows), &[("t", 0.3.into())], &Options::new(), expected);
        }
    }
}

#[test]
fn a_single_operation_with_a_number_is_rounded_once() {
    let random = &mut Random::new(2);
    for dtype in HALVES {
        let format = dtype.format().unwrap();
        let (rows, mut decided) = (random_rows(random, dtype, 400), 0);
        let of = |bits| Value::new(dtype, bits);
        for round in 0..24 {
            // With the first row, this number comes within f32's rounding of a tie.
            let a = format.one() | random.bits() & format.fraction_mask();
            let ulp = 0.5f64.powi(format.fraction_bits() as i32);
            let (tie, of_a) = (
                1.0 + (random.below(99) as f64 + 0.5) * ulp,
                1.0 + (a - format.one()) as f64 * ulp,
            );
            let t = [tie / of_a, ulp / 2.0 * (1.0 + 1e-7), 1.5, 1e-38][round % 4] as f32;
            let rows = Vec::from_iter([[a, 0, 0]].into_iter().chain(rows.iter().copied()));
            let number = Value::new(F32, t.to_bits().into());
            let cases: [(&str, Exact<'_>); 4] = [
                ("a*t", &|[a, ..]| Total::of([of(a).times(number)])),
                ("t + a", &|[a, ..]| Total::of([of(a), number])),
                ("t - a", &|[a, ..]| Total::of([number, negated(dtype, a)])),
                ("fma(a, t, b)", &|[a, b, _]| Total::of([of(a).times(number), of(b)])),
            ];
            for (text, exact) in cases {
                let twice = Value::new(F32, exact(rows[0]).sum(F32)).rounded(dtype);
                decided += usize::from(twice != exact(rows[0]).sum(dtype));
                let args = [("t", f64::from(t).into())];
                check_rows(text, (dtype, &rows), &args, &Options::new(), |row| {
                    exact(row).sum(dtype)
                });
            }
        }
        assert!(decided >= 4, "only {decided} cases of {dtype} tell one rounding from two");
    }
}

#[test]
fn what_counts_as_a_single_operation() {
    // 259 is a tie of bf16, and f32 loses the 2^-20 that breaks it.
    let (numbers, once, twice) = ([37.0, 7.0, -(0.5f64.powi(20))], 258.0, 260.0);
    let fused = Options::new().fusion(Fusion::Always);
    for (text, expected) in [
        ("fma(a, b, c)", once),
        ("mul_add(a, b, c)", once),
        ("fma(a, 7, c)", once),
        ("fma(bf16(a + 0), b, c)", once),
        ("bf16(fma(a, b, c)) + 0", once),
        ("fma(a + 0, b, c, rounding='rne') + 0", once),
        ("bitcast(bitcast(fma(a, b, c), 'u16'), 'bf16')", once),
        ("fma(a + 0, b, c)", twice),
        ("fma(a, b, c) + 0", twice),
    ] {
        assert_eq!(
            of_numbers(text, Bf16, &numbers, &fused),
            (Bf16, nearest(Bf16, expected)),
            "{text}"
        );
    }
    let widened = fused.clone().compute(F32);
    assert_eq!(of_numbers("fma(a, b, c)", Bf16, &numbers, &widened).1, nearest(Bf16, twice));
    assert_eq!(of_numbers("f32(a*b)", Bf16, &numbers, &fused), (F32, nearest(F32, 259.0)));
    assert_eq!(of_numbers("f16(a*b)", Bf16, &numbers, &fused), (F16, nearest(F16, 259.0)));
    assert_eq!(
        of_numbers("bf16(a + c, rounding='rdn')", Bf16, &numbers, &fused).1,
        nearest(Bf16, 36.75)
    );
}

#[test]
fn a_reduction_is_rounded_once_as_a_result_and_to_f32_inside() {
    let x = Data::new(Bf16, [256.0, 1.0, 0.5f64.powi(20)].map(|it| nearest(Bf16, it)));
    let args = [("x", x.arg())];
    for (text, expected) in [
        ("sum(x)", 258.0),
        ("dot(x, x*0 + 1)", 258.0),
        ("bf16(sum(x)) - 256", 2.0),
        ("sum(x, dtype=bf16) - 256", 2.0),
        ("sum(x) - 256", 1.0),
        ("s = sum(x); s - 256, s", 1.0),
        ("s = sum(x); s, s - 256", 258.0),
    ] {
        check(text, &args, Bf16, nearest(Bf16, expected));
    }
    let factors = Data::new(F16, [300.0, 300.0, 0.25].map(|it| nearest(F16, it)));
    check("prod(x)", &[("x", factors.arg())], F16, nearest(F16, 22500.0));
}

#[test]
fn a_number_takes_the_type_of_an_input_that_it_is_compared_with() {
    for dtype in HALVES {
        let a = Data::new(dtype, [nearest(dtype, 0.1)]);
        let args = [("a", a.arg()), ("t", 0.1.into()), ("x", View::scalar(&0.1f32).into())];
        for text in
            ["a == 0.1", "t == a", "(a <= t) & (a >= t)", &format!("{dtype}(x) == t"), "a*1 != t"]
        {
            check(text, &args, Bool, 1);
        }
    }
}

#[test]
fn what_only_moves_bits_keeps_a_nan() {
    for dtype in HALVES {
        let format = dtype.format().unwrap();
        let (sign, nan) = (format.sign_mask(), format.infinity() | 5);
        let a = Data::new(dtype, [sign | nan]);
        let args = [("a", a.arg()), ("t", 0.1.into())];
        for (text, expected) in [
            ("a", sign | nan),
            ("-a", nan),
            ("-abs(a)", sign | nan),
            ("where(a != a, a, t)", sign | nan),
            ("where(a == a, a*t + 1, -a)", nan),
            ("copysign(1, a)", sign | format.one()),
            ("a*1", format.nan()),
            ("minimum(a, a)", format.nan()),
            (&format!("{dtype}(a)"), format.nan()),
        ] {
            check(text, &args, dtype, expected);
        }
        check("signbit(a)", &args, Bool, 1);
        check("bitcast(-a, 'u16')", &args, U16, nan);
    }
}

#[test]
fn a_long_chain_of_moves_is_narrowed_once() {
    let text = format!("n = u16(0)\n{}n", "a = -a; n = n + bitcast(a, 'u16')\n".repeat(2000));
    assert_eq!(of_numbers(&text, Bf16, &[0.0], &Options::new()), (U16, 0));
}
