//! Floats to whole powers that their format cannot hold.

use super::{nearest, of_numbers};
use crate::exact::Value;
use crate::support::{Data, bits, check, check_float, eval_with};
use num_bigint::BigUint;
use roundonce::DType::{self, *};
use roundonce::{Arg, Compute, Number, Options};

/// `x**n` with a constant exponent, once one passed as a number has given the same.
#[track_caller]
fn power(dtype: DType, x: u64, n: i128, compute: Compute) -> u64 {
    let x = Data::new(dtype, [x]);
    let args = [("x", x.arg()), ("n", Number::Int(n).into())];
    let [constant, passed] = [&format!("x**{n}"), "x**n"]
        .map(|text| bits(&eval_with(text, &args, &Options::new().compute(compute)))[0]);
    assert_eq!(constant, passed, "{dtype} to the power {n}");
    constant
}

#[test]
fn the_parity_of_an_exponent_is_kept() {
    for dtype in [Bf16, F16, F32, F64] {
        let of = |number| nearest(dtype, number);
        for n in [257, 2049, (1 << 24) + 1, (1 << 53) + 1, (1 << 100) + 1] {
            for compute in [Compute::Auto, Compute::Storage] {
                assert_eq!(power(dtype, of(-1.0), n, compute), of(-1.0), "{dtype} and {n}");
            }
        }
        let n = (1 << 60) + 1;
        for (x, n, expected) in [
            (-1.0, n + 1, 1.0),
            (-0.0, n, -0.0),
            (-0.0, -n, -f64::INFINITY),
            (-2.0, n, -f64::INFINITY),
            (-2.0, -n, -0.0),
            (-f64::INFINITY, n, -f64::INFINITY),
            (-f64::NAN, n, f64::NAN),
        ] {
            assert_eq!(power(dtype, of(x), n, Compute::Auto), of(expected), "{dtype} {x}**{n}");
        }
    }
    check_float("(-1.0)**(2**53 + 1)", -1.0);
    check_float("(-1)**-(2**70 + 1)", -1.0);
    let odd: [Arg; 2] = [(&[i64::MAX]).into(), (&[u64::MAX]).into()];
    for n in odd {
        check("x**n", &[("x", (&[-1.0f32]).into()), ("n", n)], F64, (-1f64).to_bits());
    }
    assert_eq!(of_numbers("a**257 + 3", Bf16, &[-1.0], &Options::new()).1, nearest(Bf16, 2.0));
}

/// The power by squaring, with 400 bits kept of each product. The error is below 2^-330.
fn oracle(dtype: DType, x: u64, n: u64) -> u64 {
    let Value::Finite { magnitude, exponent, .. } = Value::new(dtype, x) else { panic!() };
    let kept = |(value, scale): (BigUint, i64), bits: u64| {
        let excess = value.bits().saturating_sub(bits);
        (value >> excess, scale + excess as i64)
    };
    let mut power = (BigUint::from(1u8), 0);
    for digit in (0..64).rev() {
        power = (&power.0 * &power.0, 2 * power.1);
        if n >> digit & 1 == 1 {
            power = (power.0 * magnitude, power.1 + i64::from(exponent));
        }
        power = kept(power, 400);
    }
    let (top, scale) = kept(power, 120);
    let magnitude = u128::try_from(top).unwrap() | 1;
    Value::Finite { negative: false, magnitude, exponent: scale as i32 }.rounded(dtype)
}

#[test]
fn a_large_exponent_is_not_rounded() {
    for (dtype, compute, n) in [
        (Bf16, Compute::Storage, 257),
        (F16, Compute::Storage, 2049),
        (F32, Compute::Auto, (1 << 24) + 1),
        (F32, Compute::Auto, (1 << 27) + 7),
        (F64, Compute::Auto, (1 << 53) + 1),
        (F64, Compute::Auto, (1 << 59) + 63),
    ] {
        let one = dtype.format().unwrap().one();
        for x in [one - 3, one - 1, one + 1, one + 2] {
            assert_eq!(power(dtype, x, n.into(), compute), oracle(dtype, x, n), "{x:x}**{n}");
        }
    }
}
