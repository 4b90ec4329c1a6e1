//! `exact`, complex numbers, FP8 and quantiles, which the planner builds from the native types, on each
//! back end and device. The operands are whole numbers, so integer arithmetic gives each result.

use crate::support::usable_backends;
use num_complex::Complex;
use roundonce::{Arg, Array, Backend, Expr, Options};

fn eval(text: &str, args: &[(&str, Arg<'_>)], backend: Backend) -> Array {
    let types = Vec::from_iter(args.iter().map(|(name, it)| (*name, it.arg_type().unwrap())));
    let kernel =
        Expr::parse(text).unwrap().compile(&types, &Options::new().backend(backend)).unwrap();
    kernel.eval(&Vec::from_iter(args.iter().map(|it| it.1.clone()))).unwrap().remove(0)
}

/// Neighbours just below 2^52, whose products cancel.
fn neighbours(step: i128) -> Vec<i128> {
    (0..70).map(|at| (1 << 52) - 12_345 - at * step % 11).collect()
}

fn floats(numbers: impl IntoIterator<Item = i128>) -> Vec<f64> {
    numbers.into_iter().map(|it| it as f64).collect()
}

#[test]
fn a_formula_that_cancels_or_overflows_on_the_way() {
    let (a, b) = (neighbours(3), neighbours(7));
    let expected = floats(a.iter().zip(&b).map(|(a, b)| a * a - b * b));
    let (a, b, huge) = (floats(a), floats(b), [1e300]);
    for backend in usable_backends() {
        let args = [("a", (&a).into()), ("b", (&b).into()), ("h", (&huge).into())];
        for text in ["exact(a*a - b*b)", "exact(a*a + h*h - b*b - h*h)"] {
            assert_eq!(
                eval(text, &args, backend).as_slice::<f64>().unwrap(),
                expected,
                "{backend}"
            );
        }
    }
}

#[test]
fn complex_products_and_their_sum() {
    let (a, b) = (neighbours(3), neighbours(7));
    let squares = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| [a * a - b * b, 2 * a * b]));
    let rounded = |[real, imaginary]: [i128; 2]| Complex::new(real as f64, imaginary as f64);
    let total = rounded([0, 1].map(|part| squares.iter().map(|it| it[part]).sum()));
    let z = Vec::from_iter(a.iter().zip(&b).map(|(&a, &b)| rounded([a, b])));
    let expected = Vec::from_iter(squares.into_iter().map(rounded));
    for backend in usable_backends() {
        let result = |text| eval(text, &[("z", (&z).into())], backend);
        assert_eq!(result("z*z").as_slice::<Complex<f64>>().unwrap(), expected, "{backend}");
        assert_eq!(result("z @ z").as_slice::<Complex<f64>>().unwrap(), [total], "{backend}");
    }
}

#[test]
fn fp8_and_a_median() {
    let x = [17.0_f32, 19.0, -0.0, 500.0];
    for backend in usable_backends() {
        let result = |text| eval(text, &[("x", (&x).into())], backend);
        assert_eq!(result("float8_e4m3fn(x, saturate=True)").as_bytes(), [0x58, 0x5a, 0x80, 0x7e]);
        assert_eq!(result("sum(float8_e5m2(x))").as_slice::<f32>().unwrap(), [548.0], "{backend}");
        assert_eq!(result("x - median(x)").as_slice::<f32>().unwrap(), [-1.0, 1.0, -18.0, 482.0]);
    }
}
