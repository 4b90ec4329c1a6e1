//! The `rounding` keyword on the math functions. The scalar library, which the oracle checks, gives the values.

use super::{HALVES, of_numbers};
use crate::support::{bits, check, error, eval};
use roundonce::{Arg, Bf16, Compute, DType, F16, Options};
use roundonce_math::{Rounding, rounded};

#[test]
fn each_mode_reaches_arrays_of_every_format_and_weak_numbers() {
    for mode in Rounding::ALL {
        let (one, two) =
            (format!("exp(a, rounding='{mode}')"), format!("pow(a, b, rounding='{mode}')"));
        let expected = [
            (
                DType::F64,
                rounded::exp(1.5_f64, mode).0.to_bits(),
                rounded::pow(1.5_f64, -0.75, mode).0.to_bits(),
            ),
            (
                DType::F32,
                rounded::exp(1.5_f32, mode).0.to_bits().into(),
                rounded::pow(1.5_f32, -0.75, mode).0.to_bits().into(),
            ),
            (
                DType::F16,
                rounded::exp(F16::from_f32(1.5), mode).0.to_bits().into(),
                rounded::pow(F16::from_f32(1.5), F16::from_f32(-0.75), mode).0.to_bits().into(),
            ),
            (
                DType::Bf16,
                rounded::exp(Bf16::from_f32(1.5), mode).0.to_bits().into(),
                rounded::pow(Bf16::from_f32(1.5), Bf16::from_f32(-0.75), mode).0.to_bits().into(),
            ),
        ];
        for (dtype, of_one, of_two) in expected {
            for options in [Options::new(), Options::new().compute(Compute::Storage)] {
                assert_eq!(of_numbers(&one, dtype, &[1.5], &options), (dtype, of_one), "{one}");
                assert_eq!(
                    of_numbers(&two, dtype, &[1.5, -0.75], &options),
                    (dtype, of_two),
                    "{two}"
                );
            }
        }
        check(&one, &[("a", 1.5.into())], DType::F64, expected[0].1);
        check(&format!("a = 1.5; b = -0.75; {two}"), &[], DType::F64, expected[0].2);
    }
}

#[test]
fn whole_exponents_keep_the_mode() {
    for mode in [Rounding::Down, Rounding::Up] {
        for n in [2_i64, 3, -5] {
            let expected = rounded::pow(-1.1_f32, n as f32, mode).0.to_bits().into();
            let (x, exponents) = (("x", Arg::from(&[-1.1_f32])), [n]);
            check(
                &format!("pow(x, {n}, rounding='{mode}')"),
                std::slice::from_ref(&x),
                DType::F32,
                expected,
            );
            check(
                &format!("pow(x, n, rounding='{mode}')"),
                &[x, ("n", n.into())],
                DType::F32,
                expected,
            );
            let expected = rounded::pow(-1.1_f64, n as f64, mode).0.to_bits();
            let text = format!("pow(x, n, rounding='{mode}')");
            check(
                &text,
                &[("x", (&[-1.1_f64]).into()), ("n", (&exponents).into())],
                DType::F64,
                expected,
            );
            check(&text, &[("x", (-1.1).into()), ("n", n.into())], DType::F64, expected);
        }
    }
    // No f32 holds this exponent. The power is far below the least f32, and negative.
    let power = |mode| {
        bits(&eval(
            &format!("pow(x, 2**24 + 1, rounding='{mode}')"),
            &[("x", (&[-0.5_f32]).into())],
        ))
    };
    assert_eq!([power("rdn"), power("rup")], [[0x8000_0001], [0x8000_0000]]);
}

#[test]
fn a_cast_of_a_single_function_rounds_once_in_its_mode() {
    // The sine is below its argument by far less than an ulp of f32.
    let tiny = 2_f64.powi(-14);
    for dtype in HALVES {
        let (_, at) = of_numbers("a", dtype, &[tiny], &Options::new());
        let below = of_numbers(
            &format!("{dtype}(sin(a), rounding='rdn')"),
            dtype,
            &[tiny],
            &Options::new(),
        );
        assert_eq!(below, (dtype, at - 1));
    }
}

#[test]
fn a_complex_function_has_no_other_mode() {
    let refusal = error("exp(complex(x, x), rounding='rup')", &[("x", (&[1.0_f64]).into())]);
    assert!(refusal.to_string().contains("rounding"), "{refusal}");
}
