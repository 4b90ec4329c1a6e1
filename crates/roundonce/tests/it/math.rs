//! Math functions in f64 and on weak numbers. Expected values are MPFR's.

use crate::support::{bits, check, check_float, eval_with};
use roundonce::DType::*;
use roundonce::{Arg, Backend, Expr, Options};

/// At x = 0.7 and y = 2.3.
const VALUES: [(&str, u64); roundonce_ir::Math::ALL.len()] = [
    ("sin(x)", 0x3fe4_9d6e_6946_19b8),
    ("cos(x)", 0x3fe8_7996_529f_9d93),
    ("tan(x)", 0x3fea_f406_c2fc_78ae),
    ("asin(x)", 0x3fe8_d00e_692a_fd95),
    ("acos(x)", 0x3fe9_73e8_3f5d_5c9b),
    ("atan(x)", 0x3fe3_8b11_2d7b_d4ad),
    ("atan2(x, y)", 0x3fd2_e880_af5b_d953),
    ("sinh(x)", 0x3fe8_4651_53d5_bdbd),
    ("cosh(x)", 0x3ff4_152c_1862_342f),
    ("tanh(x)", 0x3fe3_56fb_17af_2e91),
    ("asinh(x)", 0x3fe4_e2a4_fe90_85dd),
    ("acosh(x + 1)", 0x3ff1_f8c1_0d01_0fe6),
    ("atanh(x)", 0x3feb_c0ed_0947_fbe8),
    ("exp(x)", 0x4000_1c2a_6126_8987),
    ("exp2(x)", 0x3ff9_fdf8_bcce_533d),
    ("exp10(x)", 0x4014_0c28_4300_12e6),
    ("expm1(x)", 0x3ff0_3854_c24d_130d),
    ("log(x)", 0xbfd6_d3c3_24e1_3f50),
    ("log2(x)", 0xbfe0_7762_2896_7d13),
    ("log10(x)", 0xbfc3_d3d3_d21c_cf04),
    ("log1p(x)", 0x3fe0_fae8_1914_a991),
    ("cbrt(x)", 0x3fec_69b5_a72f_1a99),
    ("hypot(x, y)", 0x4003_3bb9_d71f_593a),
    ("erf(x)", 0x3fe5_b08c_2117_1646),
    ("erfc(x)", 0x3fd4_9ee7_bdd1_d374),
    ("tgamma(x)", 0x3ff4_c4d5_ab21_ea23),
    ("lgamma(x)", 0x3fd0_b20c_891c_de73),
    ("pow(x, y)", 0x3fdc_2d7d_6da7_91da),
    ("rsqrt(x)", 0x3ff3_1fa8_08c5_5b44),
    ("sigmoid(x)", 0x3fe5_61cb_52a1_9475),
    ("silu(x)", 0x3fdd_ef4f_da15_6971),
    ("gelu(x)", 0x3fe0_fae2_35c0_89dc),
    ("softplus(x)", 0x3ff1_a6a6_6a15_dd2e),
];

/// The conformance suite compares the other back ends with the interpreter on each function.
#[test]
fn each_function_takes_f64_arrays_weak_arguments_and_literals() {
    let options = Options::new().backend(Backend::Reference);
    let arrays = [("x", Arg::from(&[0.7f64])), ("y", Arg::from(&[2.3f64]))];
    let weak = [("x", Arg::from(0.7)), ("y", Arg::from(2.3))];
    for (call, expected) in VALUES {
        for (start, args) in [("", &arrays[..]), ("", &weak), ("x = 0.7; y = 2.3; ", &[])] {
            let text = format!("{start}{call}");
            let result = Expr::parse(&text).unwrap().eval(args, &options).unwrap().remove(0);
            assert_eq!((result.dtype(), bits(&result)), (F64, vec![expected]), "{text}");
        }
    }
}

#[test]
fn wide_integers_become_f64() {
    check("log(a)", &[("a", (&[10i32]).into())], F64, 0x4002_6bb1_bbb5_5516);
    check("sin(a)", &[("a", (&[u64::MAX]).into())], F64, 0x3f98_2a35_3118_793d);
    check("a**0.3", &[("a", (&[7u8]).into())], F64, 0x3ffc_af44_8719_fef8);
}

#[test]
fn a_function_of_weak_numbers_stays_weak() {
    let one = ("a", Arg::from(&[1.0f32]));
    check("a*log(2)", std::slice::from_ref(&one), F32, 0x3f31_7218);
    check("a*t**n", &[one, ("t", 0.9.into()), ("n", 10.into())], F32, 0x3eb2_85fb);
    check("0.9**10", &[], F64, 0x3fd6_50bf_6043_2fd9);
    check("sin(10**22)", &[], F64, 0xbfeb_453a_b76b_f397);
    check("exp(True)", &[], F64, 0x4005_bf0a_8b14_5769);
    check("(-8)**(1/3)", &[], F64, 0x7ff8_0000_0000_0000);
    check_float("log(0)", f64::NEG_INFINITY);
    check_float("10**-23", 1e-23);
    check_float("10.0**400", f64::INFINITY);
}

#[test]
fn a_power_in_f64_is_rounded_once() {
    // Two products give 0x3ffb_a5e3_53f7_ced9.
    check("a**3", &[("a", (&[1.2f64]).into())], F64, 0x3ffb_a5e3_53f7_ced8);
}

#[test]
fn compute_takes_a_function_to_f64() {
    let args = [("a", Arg::from(&[1e-5f32]))];
    let result = eval_with("exp(a) - 1", &args, &Options::new().compute(F64));
    assert_eq!((result.dtype(), bits(&result)), (F32, vec![0x3727_c5e3]));
}

/// The scalar `pow` knows nothing of constant exponents, and is checked against MPFR.
#[test]
fn a_constant_whole_exponent_changes_no_bit() {
    let mut state = 1_u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state
    };
    for n in [-64, -7, -2, 3, 4, 5, 10, 33, 63, 64] {
        let mut xs = vec![0.0, 1.0, f64::INFINITY, f64::NAN, f64::MAX, 5e-324];
        // Odd numbers whose powers are ties, and values whose powers are near each limit.
        for bits in [25.0, 54.0] {
            let root = f64::exp2((bits - 0.5) / f64::from(n).abs()) as u64;
            xs.extend((root..root + 8).map(|odd| (odd | 1) as f64));
        }
        for limit in [-1075, -1022, -900, -150, -126, 0, 128, 900, 1024] {
            let spread = |word: u64| f64::from(limit) + (word >> 11) as f64 / 2e15 - 2.0;
            xs.extend((0..40).map(|_| f64::exp2(spread(random()) / f64::from(n))));
        }
        xs.extend(xs.clone().iter().map(|x| -x));
        let singles = Vec::from_iter(xs.iter().map(|&x| x as f32));
        let power = |x: Arg<'_>| bits(&eval_with(&format!("x**{n}"), &[("x", x)], &Options::new()));
        let expected = xs.iter().map(|&x| roundonce_math::pow(x, n.into()).to_bits());
        assert_eq!(power((&xs).into()), Vec::from_iter(expected), "{n}");
        let expected = singles.iter().map(|&x| roundonce_math::powf(x, n as f32).to_bits().into());
        assert_eq!(power((&singles).into()), Vec::<u64>::from_iter(expected), "{n}");
    }
}
