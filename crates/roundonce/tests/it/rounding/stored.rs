//! Results that are stored in another type, and directed results that are narrowed.

use super::Exact;
use super::{HALVES, check_rows, nearest, negated, of_numbers, random_rows, storing};
use crate::exact::{Total, Value};
use crate::support::{Random, bits, eval_with};
use roundonce::DType::{self, *};
use roundonce::{Compute, Options};

/// Each type, and one that is narrower.
const NARROWINGS: [(DType, DType); 5] =
    [(F64, F32), (F64, F16), (F64, Bf16), (F32, F16), (F32, Bf16)];

#[test]
fn a_single_operation_is_rounded_once_to_the_stored_type() {
    let random = &mut Random::new(3);
    for (from, to) in NARROWINGS {
        let (wide, narrow) = (from.format().unwrap(), to.format().unwrap());
        let mut rows = random_rows(random, from, 300);
        for _ in 0..300 {
            // A tie, normal or subnormal, with a factor near 1 and a term that is lost beside it.
            let below =
                random.bits() % random.pick(&[narrow.infinity() - 1, narrow.fraction_mask()]);
            let tie = Total::of_elements(to, &[below, below + 1]).mean(from);
            let sign = random.bits() & wide.sign_mask();
            let factor = wide.one() - 1 + random.below(3) as u64;
            rows.push([tie + wide.one() - factor, factor, sign | 1]);
            rows.push([tie, wide.one(), sign | 1]);
        }
        let of = |bits| Value::new(from, bits);
        let cases: [(&str, Exact<'_>); 4] = [
            ("a*b", &|[a, b, _]| Total::of([of(a).times(of(b))])),
            ("a + c", &|[a, _, c]| Total::of([of(a), of(c)])),
            ("c - a", &|[a, _, c]| Total::of([of(c), negated(from, a)])),
            ("fma(a, b, c)", &|[a, b, c]| Total::of([of(a).times(of(b)), of(c)])),
        ];
        for (text, exact) in cases {
            let twice = |row| of(exact(row).sum(from)).rounded(to);
            let decided = rows.iter().filter(|&&row| twice(row) != exact(row).sum(to)).count();
            assert!(decided > 20, "only {decided} rows of {text} tell one rounding from two");
            let options = storing(to, Options::new());
            check_rows(text, (from, &rows), &[], &options, |row| exact(row).sum(to));
        }
    }
}

#[test]
fn a_quotient_a_root_and_a_math_function_are_too() {
    // The tie between 1 and the next f32, and the tie after that, which rounds up.
    let (low, high) = (1.0 + 0.5f64.powi(24), 1.0 + 3.0 * 0.5f64.powi(24));
    let (tiny, between) = (0.5f64.powi(100), 1.0 + 0.5f64.powi(23));
    for (text, numbers, expected) in [
        // (t + 2^-52)/(1 + 2^-52) is t - (t - 1)·2^-52 and a little more.
        ("a/b", [high.next_up(), 1f64.next_up()], between),
        // √(t² + 2^-52) is just under t + 2^-53.
        ("sqrt(a)", [(low * low).next_up(), 0.0], between),
        ("hypot(a, b)", [low, tiny], between),
        ("hypot(a, b)", [low, 0.0], 1.0),
        ("a**b", [low * low, 0.5], 1.0),
        ("a**b", [high * high, 0.5], 1.0 + 0.5f64.powi(22)),
        ("sin(a)", [high * tiny, 0.0], between * tiny),
        ("tan(a)", [-low * tiny, 0.0], -between * tiny),
        ("expm1(a)", [-high * tiny, 0.0], -between * tiny),
        ("silu(a)", [high * 64.0, 0.0], between * 64.0),
        ("softplus(a)", [low * 64.0, 0.0], between * 64.0),
    ] {
        let result = of_numbers(text, F64, &numbers, &storing(F32, Options::new()));
        assert_eq!(result, (F32, nearest(F32, expected)), "{text} of {numbers:?}");
    }
    let [tie, below] = [259.0, 258.0].map(|it| it * tiny);
    let result = of_numbers("sin(a)", F32, &[tie], &storing(Bf16, Options::new()));
    assert_eq!(result, (Bf16, nearest(Bf16, below)));
}

#[test]
fn a_reduction_is_rounded_once_to_the_stored_type() {
    let (doubles, singles) = ([1.0, 0.5f64.powi(24), 0.5f64.powi(80)], [1.0, 0.5f32.powi(40)]);
    let args = [("x", (&doubles).into()), ("y", (&singles).into())];
    let run = |text, dtype| bits(&eval_with(text, &args, &storing(dtype, Options::new())))[0];
    assert_eq!(run("sum(x)", F32), 0x3f80_0001);
    assert_eq!(run("dot(x, x*0 + 1)", F32), 0x3f80_0001);
    assert_eq!(run("mean(3*x)", F32), 0x3f80_0001);
    assert_eq!(run("sum(y)", F64), (1.0 + 0.5f64.powi(40)).to_bits());
    assert_eq!(run("sum(y, dtype=f32)", F64), 1f64.to_bits());
}

#[test]
fn a_wider_result_does_not_pass_through_16_bits() {
    for dtype in HALVES {
        for compute in [Compute::Auto, F32.into()] {
            let options = storing(F32, Options::new().compute(compute));
            assert_eq!(of_numbers("a/3", dtype, &[1.0], &options).1, 0x3eaa_aaab);
            assert_eq!(of_numbers("(a + a)/6", dtype, &[1.0], &options).1, 0x3eaa_aaab);
            assert_eq!(
                of_numbers("div(a, 3, rounding='rdn')", dtype, &[1.0], &options).1,
                0x3eaa_aaaa
            );
        }
    }
    let options = storing(F32, Options::new().compute(Compute::Storage));
    assert_eq!(of_numbers("a/3", Bf16, &[1.0], &options).1, 0x3eab_0000);
}

#[test]
fn narrowing_keeps_the_direction() {
    let texts = [
        "UP",
        "-sub(-a, b, rounding='rdn')",
        "where(a > 0, UP, DOWN)",
        "maximum(DOWN, UP)",
        "abs(fmin(UP, 2))",
        "max(UP)",
    ];
    let texts = texts.map(|text| {
        text.replace("UP", "add(a, b, rounding='rup')").replace("DOWN", "sub(a, b, rounding='rdn')")
    });
    let next_up = |dtype: DType| (dtype, dtype.format().unwrap().one() + 1);
    for text in &texts {
        for compute in [Compute::Auto, Compute::Storage, F32.into(), F64.into()] {
            let options = Options::new().compute(compute);
            for dtype in [Bf16, F16, F32] {
                assert_eq!(
                    of_numbers(text, dtype, &[1.0, 1e-7], &options),
                    next_up(dtype),
                    "{text}"
                );
            }
            for (from, to) in NARROWINGS {
                let result = of_numbers(text, from, &[1.0, 1e-30], &storing(to, options.clone()));
                assert_eq!(result, next_up(to), "{text} of {from} under {compute}");
            }
        }
    }
    let of_weak = "add(1.0, 1e-30, rounding='rup')";
    assert_eq!(of_numbers(of_weak, F64, &[], &storing(F32, Options::new())), next_up(F32));
    assert_eq!(of_numbers(&format!("a*{of_weak}"), F32, &[1.0], &Options::new()), next_up(F32));
}
