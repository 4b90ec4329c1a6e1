//! What expressions mean.

use crate::support::{Data, bits, check, check_float, check_int, error, eval, eval_with};
use roundonce::DType::*;
use roundonce::{Arg, Compute, Expr, Fusion, Number, Options, View};

fn f32_bits(value: f32) -> u64 {
    value.to_bits().into()
}

#[test]
fn division_by_a_constant_stays_a_division() {
    check("a/49.0", &[("a", (&[49.0]).into())], F64, 1f64.to_bits());
}

#[test]
fn weak_numbers_take_the_arrays_type_and_typed_scalars_do_not() {
    let a = ("a", Arg::from(&[1.5f32]));
    check("a*2.0", std::slice::from_ref(&a), F32, f32_bits(3.0));
    check("a*sqrt(t)", &[a.clone(), ("t", 4.into())], F32, f32_bits(3.0));
    check("a*t", &[a, ("t", View::scalar(&2.0f64).into())], F64, 3f64.to_bits());
}

#[test]
fn operators_bind_as_in_python() {
    check("-a**2", &[("a", (&[3.0f32]).into())], F32, f32_bits(-9.0));
    check_float("2**-1.0", 0.5);
    check_float("2**-1*8", 4.0);
    check_float("8/4/2", 1.0);
    check_int("2**3**2", 512);
    check_int("10 - 3 - 2", 5);
    check_int("1 + 2*3 << 1", 14);
    check_int("4 | 6 ^ 3 & 5", 7);
    check_int("~-5*2 % 5", 3);
    check("1 | 2 == 3", &[], Bool, 1);
}

#[test]
fn a_variable_wins_over_a_constant() {
    check("pi + e", &[("pi", 3.into()), ("e", (&[1u8]).into())], U8, 4);
    check_int("inf = 7; inf", 7);
}

#[test]
fn a_forgotten_e_is_not_eulers_number() {
    let args = ["a", "b", "c", "d"].map(|name| (name, 1.into()));
    assert!(error("(a+b+c+d+e)/5", &args).to_string().contains("`exp(1)`"));
    check_float("exp(1)", std::f64::consts::E);
}

#[test]
fn names_are_compared_as_in_python() {
    let (micro, mu) = ("\u{b5}", "\u{3bc}");
    for (written, given) in
        [(micro, mu), (mu, micro), ("e\u{301}", "\u{e9}"), ("\u{212b}1", "\u{c5}1")]
    {
        check(&format!("{written} + {given}"), &[(given, 2.into())], I64, 4);
    }
    check_int(&format!("{micro} = 3; {mu}"), 3);
    assert!(error(mu, &[(micro, 1.into()), (mu, 2.into())]).message().contains("twice"));
}

#[test]
fn integers_compare_by_value() {
    let numbers = [i128::MIN, -(1 << 63) - 1, -129, -1, 0, 255, 256, 1 << 63, 1 << 64];
    let columns: [(Arg, [i128; 2]); 4] = [
        ((&[0u8, 255]).into(), [0, 255]),
        ((&[i64::MIN, i64::MAX]).into(), [i64::MIN.into(), i64::MAX.into()]),
        ((&[0, u64::MAX]).into(), [0, u64::MAX.into()]),
        ((&[false, true]).into(), [0, 1]),
    ];
    for ((x, values), n) in columns.iter().flat_map(|column| numbers.map(|n| (column, n))) {
        let args = [("x", x.clone()), ("n", Number::Int(n).into())];
        let text = format!(
            "u8(x < n) + 2*u8(n <= x) + 4*u8(x == n) + 8*u8(x != n) + 16*u8({} > x)",
            n + 1
        );
        let expected = values.map(|x| {
            [x < n, n <= x, x == n, x != n, n + 1 > x]
                .iter()
                .rfold(0, |sum, &bit| 2 * sum + u64::from(bit))
        });
        assert_eq!(bits(&eval(&text, &args)), expected, "{values:?} and {n}");
    }
}

#[test]
fn blanks_and_comments_are_ignored() {
    let texts = ["  1 + 2", "1 + 2\n", "\u{feff}x = 1\r\n\r\nx + 2\r\n", "# sum\n1 + 2 # three; 4"];
    for text in texts.into_iter().chain(["(1 + # one\n 2)", "1 + \\\r\n 2;", "add(1,\u{a0}2,)"]) {
        check_int(text, 3);
    }
}

#[test]
fn statements_name_values_and_tuples_give_several() {
    check("a = a + 1; θ = a*a\na = θ - a; a", &[("a", (&[2i16]).into())], I16, 6);
    for text in ["a + 1, a > 1, 0.5", "(a + 1, a > 1, 0.5,)"] {
        let results =
            Expr::parse(text).unwrap().eval(&[("a", (&[1u8, 2]).into())], &Options::new());
        let results = results.unwrap();
        assert_eq!(results[0].as_slice::<u8>().unwrap(), [2, 3]);
        assert_eq!(results[1].as_slice::<bool>().unwrap(), [false, true]);
        assert_eq!((results[2].shape(), bits(&results[2])), (&[][..], vec![0.5f64.to_bits()]));
    }
    let expr = Expr::parse("d = b - a; d*pi + b").unwrap();
    assert_eq!(expr.variables().collect::<Vec<_>>(), ["b", "a", "pi"]);
}

#[test]
fn floor_division_modulo_and_round_are_numpys() {
    check_int("-7 // 2", -4);
    check_float("-7.0 % 2", 1.0);
    check_float("round(2.5)", 2.0);
    check_float("round_away(2.5)", 3.0);
    check("i8(-7) // 2", &[], I8, 0xfc);
    check("f32(-7) % 2", &[], F32, f32_bits(1.0));
    check("round(f32(2.5))", &[], F32, f32_bits(2.0));
    check("round_away(f32(-2.5))", &[], F32, f32_bits(-3.0));
    for (text, value) in
        [("7 % -2", -1), ("7 // 0", 0), ("7 % 0", 0), ("fmod(-7, 2)", -1), ("-1 >> 500", -1)]
    {
        check_int(text, value);
    }
}

#[test]
fn a_computed_nan_is_canonical_and_sign_operations_move_bits() {
    check("signbit(a - a)", &[("a", (&[f32::INFINITY]).into())], Bool, 0);
    check("-(a/a)", &[("a", (&[0.0f32]).into())], F32, 0xffc0_0000);
    let payload = Data::new(F32, [0xff80_0001]);
    let args = [("a", payload.arg())];
    for (text, expected) in
        [("a", 0xff80_0001), ("abs(a)", 0x7f80_0001), ("where(True, a, 0)", 0xff80_0001)]
    {
        check(text, &args, F32, expected);
    }
    for text in ["a*1", "f32(a)", "minimum(a, a)"] {
        check(text, &args, F32, 0x7fc0_0000);
    }
}

#[test]
fn minimum_of_the_zeros_is_negative_at_every_length_and_position() {
    check_float("minimum(0.0, -0.0)", -0.0);
    for dtype in [F16, Bf16, F32, F64] {
        let sign = dtype.format().unwrap().sign_mask();
        for len in 0..=70 {
            let [a, b] =
                [0, 1].map(|phase| Data::new(dtype, (0..len).map(|i| (i + phase) % 2 * sign)));
            for text in ["minimum(a, b)", "minimum(b, a)", "minimum(a, -0.0)"] {
                let result = eval(text, &[("a", a.arg()), ("b", b.arg())]);
                assert_eq!(bits(&result), vec![sign; len as usize], "{text} in {dtype}");
            }
        }
    }
}

#[test]
fn a_weak_number_that_collapses_draws_a_warning() {
    let warnings = |text: &str, dtype, t: f64, compute: Compute| -> Vec<String> {
        let (a, options) = (Data::new(dtype, [0]), Options::new().compute(compute));
        let result = eval_with(text, &[("a", a.arg()), ("t", t.into())], &options);
        let line = |w: &roundonce::Warning| format!("{}: {w}", &text[w.span().unwrap()]);
        result.warnings().iter().map(line).collect()
    };
    let advice = "set `compute` to f32 to keep it";
    assert_eq!(
        warnings("a*0.999", Bf16, 0.0, Compute::Storage),
        [format!("0.999: 0.999 became 1 in bf16; {advice}")]
    );
    assert_eq!(
        warnings("a/524288", F16, 0.0, Compute::Storage),
        [format!("524288: 524288 became infinity in f16; {advice}")]
    );
    assert_eq!(
        warnings("a*t + t", F16, -1e-8, Compute::Storage),
        [format!("t: `t`, which is -1e-8, became -0 in f16; {advice}")]
    );
    assert!(
        warnings("a + 1e-60", Bf16, 0.0, Compute::Auto)[0].ends_with("`compute` to f64 to keep it")
    );
    assert_eq!(warnings("a < t", F16, 1e-8, Compute::Auto).len(), 1);
    for text in ["a*1.0 + 0 + inf + nan", "a*0.3", "a*bf16(0.999)", "a*t"] {
        assert_eq!(warnings(text, Bf16, 1.0, Compute::Storage), [""; 0], "{text}");
    }
    assert_eq!(warnings("a*0.999", Bf16, 0.0, Compute::Auto), [""; 0]);
}

#[test]
fn weak_numbers_combine_first_and_are_rounded_once() {
    let one = Data::new(Bf16, [0x3f80]);
    // 1 - 0.999 is 1.024 / 1024, or 131.07 / 2^17; rounding 0.999 first would give 0.
    check("a*(1 - t)", &[("a", one.arg()), ("t", 0.999.into())], Bf16, 0x3a83);
    check("a*(1 - 0.999)", &[("a", one.arg())], Bf16, 0x3a83);
    // Each is just above a tie, which a first rounding to f32 or f64 would make exact.
    for (number, expected) in [
        ("0x1.010000001p0", 0x3f81),
        ("(2**60 + 2**52 + 1)", 0x5d81),
        ("-(2**100 + 2**92 + 1)", 0xf181),
        ("-(2**100 + 2**92)", 0xf180),
    ] {
        let storage = Options::new().compute(Compute::Storage);
        assert_eq!(
            bits(&eval_with(&format!("a*{number}"), &[("a", one.arg())], &storage)),
            [expected]
        );
    }
    check("f16(2**100, rounding='rtz')", &[], F16, 0x7bff);
    check("f64(n)", &[("n", i128::MIN.into())], F64, (i128::MIN as f64).to_bits());
    check("u64(1) * (2**64 - n)", &[("n", 1.into())], U64, u64::MAX);
    check("where(c, 1, 2.5)", &[("c", true.into())], F64, 1f64.to_bits());
    check("~c & (n < 2**70)", &[("c", false.into()), ("n", Number::Int(1 << 69).into())], Bool, 1);
    check_int("True + True", 2);
}

#[test]
fn exact_powers_and_those_of_integers() {
    for (text, value) in
        [("10**-3", 1e-3), ("10.0**22", 1e22), ("10.0**30", 1e30), ("0.1**2", 0.1 * 0.1)]
    {
        check_float(text, value);
    }
    check_float("2.0**-1074", 5e-324);
    check_float("(-2.0)**-3", -0.125);
    check_float("2**0.5", std::f64::consts::SQRT_2);
    check_float("nan**0", 1.0);
    check_int("(-1)**(10**30 + 1)", -1);
    check("a**b", &[("a", (&[3u8]).into()), ("b", (&[6u8]).into())], U8, 729 % 256);
    check("a**2.0", &[("a", (&[100i8]).into())], F64, 1e4f64.to_bits());
    check("t**2", &[("t", 1.5.into())], F64, 2.25f64.to_bits());
}

#[test]
fn each_rounding_mode_reaches_its_operation() {
    // Every exact result is 1 + 2^-24, a tie, and then its negation.
    let texts = ["add(a, a*h, R)", "sub(a, -a*h, R)", "fma(a, h, a, R)", "f32(f64(a)*(1 + h), R)"];
    let modes = [("rne", 0, 0), ("rna", 1, 1), ("rtz", 0, 0), ("rup", 1, 0), ("rdn", 0, 1)];
    for (mode, above, below) in modes {
        let keyword = format!("rounding=\"{mode}\"");
        for text in texts.map(|text| format!("h = 2.0**-24; {}", text.replace('R', &keyword))) {
            let result = eval(&text, &[("a", (&[1.0f32, -1.0]).into())]);
            assert_eq!(bits(&result), [0x3f80_0000 + above, 0xbf80_0000 + below], "{text}");
        }
    }
    check("div(f32(1), 3, rounding='rdn')", &[], F32, 0x3eaa_aaaa);
    check("mul(bf16(255), 3, rounding='rup')", &[], Bf16, 0x4440);
    check("sqrt(f32(2), rounding='rup')", &[], F32, 0x3fb5_04f4);
    check("f16(t, rounding='rup')", &[("t", 0.1.into())], F16, 0x2e67);
    check("add(i8(1), 2, rounding='rup')", &[], I8, 3);
    check_float("add(1.0, 1e-300, rounding='rup')", 1.0 + f64::EPSILON);
}

#[test]
fn casts_truncate_saturate_and_wrap() {
    let args = [("a", Arg::from(&[-2.7f32, 2.5, 1e9, f32::NAN]))];
    let cast = |text| eval(text, &args).into_vec::<i8>().unwrap();
    assert_eq!(cast("i8(a)"), [-2, 2, 127, 0]);
    assert_eq!(cast("int8(a, rounding='rna')"), [-3, 3, 127, 0]);
    assert_eq!(cast("i8(i32(a) + 256)"), [-2, 2, 0, 0]);
    assert_eq!(cast("i8(bool(a))"), [1; 4]);
    check("i32(-2.7)", &[], I32, -2i32 as u32 as u64);
    check("bitcast(f32(1), 'u32')", &[], U32, 0x3f80_0000);
    check("bitcast(0x3f80, \"bf16\")", &[], Bf16, 0x3f80);
    check("fma(i8(100), 3, i8(1))", &[], I8, 301 % 256);
}

#[test]
fn compute_widens_the_inputs_and_narrows_the_result() {
    let (a, b) = (Data::new(Bf16, [0x4380]), Data::new(Bf16, [0x3f80]));
    let args = [("a", a.arg()), ("b", b.arg()), ("c", (&[0.1f64]).into())];
    let run = |text, compute| {
        let result = eval_with(text, &args, &Options::new().compute(compute));
        (result.dtype(), bits(&result)[0])
    };
    // 256 + 1 is a tie in bf16.
    assert_eq!(run("a + b - a", None), (Bf16, 0x3f80));
    assert_eq!(run("a + b - a", Some(F32)), (Bf16, 0x3f80));
    assert_eq!(run("bf16(a + b) - a", Some(F32)), (Bf16, 0));
    assert_eq!(run("a + b > a", Some(F32)), (Bool, 1));
    assert_eq!(run("c", Some(F32)), (F64, 0.1f64.to_bits()));
    // The last cast rounds again: f32 loses the 2^-20 that breaks the tie, and f64 keeps it.
    assert_eq!(run("a + b + 2.0**-20", Some(F32)), (Bf16, 0x4380));
    assert_eq!(run("a + b + 2.0**-20", Some(F64)), (Bf16, 0x4381));
}

#[test]
fn only_fma_and_mul_add_fuse() {
    // (1 + 2^-30)(1 - 2^-30) - 1 is -2^-60, or 0 if the product is rounded.
    let x = [0.5f64.powi(30)];
    for (fusion, fused) in [(Fusion::Always, true), (Fusion::Never, false)] {
        let calls = [("fma(1 + x, 1 - x, -1)", true), ("mul_add(1 + x, 1 - x, -1)", fused)];
        for (text, fused) in calls.into_iter().chain([("(1 + x)*(1 - x) - 1", false)]) {
            for arg in [Arg::from(&x), x[0].into()] {
                let result = eval_with(text, &[("x", arg)], &Options::new().fusion(fusion));
                let expected = if fused { -x[0] * x[0] } else { 0.0 };
                assert_eq!(bits(&result), [expected.to_bits()], "{text} under {fusion:?}");
            }
        }
    }
}

#[test]
fn long_expressions_work_on_a_small_stack() {
    let work = || {
        for count in [100, 1000] {
            let names: Vec<_> = (0..count).map(|i| format!("x{i}")).collect();
            let data: Vec<_> = (0..count).map(|i| [i as f32; 37]).collect();
            let args: Vec<_> =
                names.iter().zip(&data).map(|(n, x)| (n.as_str(), x.into())).collect();
            let sum = (count * (count - 1) / 2) as f32;
            assert_eq!(bits(&eval(&names.join(" + "), &args)), [f32_bits(sum); 37]);
        }
        let a = [("a", Arg::from(&[1.0f32]))];
        check(&["a"; 5000].join("+"), &a, F32, f32_bits(5000.0));
        check(&format!("{}a{}", "(a + ".repeat(4999), ")".repeat(4999)), &a, F32, f32_bits(5000.0));
        check(&format!("{}a", "a = a + 1\n".repeat(4999)), &a, F32, f32_bits(5000.0));
        check(&format!("{}a", "-".repeat(5001)), &a, F32, f32_bits(-1.0));
        check(&["t"; 5000].join("+"), &[("t", 2.into())], I64, 10_000);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}
