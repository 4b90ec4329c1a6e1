//! Keywords, types, empty axes and mistakes, with the results written out.

use crate::support::{bits, check, error, eval};
use roundonce::{Arg, DType, Emit, ErrorKind, Expr, Options, View};

fn shaped<'a>(elements: &'a [f32], shape: &[usize]) -> [(&'static str, Arg<'a>); 1] {
    [("x", View::from(elements).reshape(shape).unwrap().into())]
}

#[test]
fn empty_axes_give_the_identity() {
    let cases = [
        ("sum(x, 0)", 0),
        ("sum(-x, 0)", 0),
        ("dot(x, -x, axis=0)", 0),
        ("prod(x, 0)", 0x3f80_0000),
        ("mean(x, 0)", 0x7fc0_0000),
        ("any(x, 0)", 0),
        ("all(x, 0)", 1),
    ];
    for (text, identity) in cases {
        assert_eq!(bits(&eval(text, &shaped(&[], &[0, 10]))), [identity; 10], "{text}");
    }
    check("sum(x)", &shaped(&[], &[0]), DType::F32, 0);
    for name in ["min", "max", "argmin", "argmax"] {
        assert_eq!(eval(&format!("{name}(x, 1)"), &shaped(&[], &[0, 10])).shape(), [0]);
        assert_eq!(
            error(&format!("{name}(x, 0)"), &shaped(&[], &[0, 10])).kind(),
            ErrorKind::Shape
        );
    }
    assert_eq!(eval("sum(x, axis=1)", &shaped(&[], &[0, 10])).shape(), [0]);
}

#[test]
fn an_axis_of_one_is_dropped() {
    let result = eval("sum(x, axis=1)", &shaped(&[1.0, 2.0], &[2, 1]));
    assert_eq!((result.shape(), result.as_slice::<f32>().unwrap()), (&[2][..], &[1.0, 2.0][..]));
}

#[test]
fn integers_widen_and_wrap_as_in_numpy() {
    let (small, large) = ([200u8, 100, 3], [i64::MAX, i64::MAX, 2]);
    let args = [("u", (&small).into()), ("n", (&large).into())];
    check("sum(u)", &args, DType::U64, 303);
    check("prod(u)", &args, DType::U64, 60_000);
    check("sum(u > 5)", &args, DType::I64, 2);
    check("sum(i8(u))", &args, DType::I64, 47);
    check("sum(u, dtype=u8)", &args, DType::U8, 47);
    check("dot(u, u)", &args, DType::U64, 50_009);
    check("dot(u, u, dtype=u8)", &args, DType::U8, 50_009 % 256);
    check("dot(u > 5, u > 5)", &args, DType::I64, 2);
    check("dot(u, i8(u))", &args, DType::I64, -1191i64 as u64);
    check("sum(n)", &args, DType::I64, 0);
    check("mean(n)", &args, DType::F64, (2f64.powi(64) / 3.0).to_bits());
    check("sum(x, dtype='int32')", &shaped(&[1.9, 2.9, -0.9], &[3]), DType::I32, 3);
}

#[test]
fn extremes_treat_zeros_and_nans_as_documented() {
    let zeros = shaped(&[0.0, -0.0, 0.0], &[3]);
    check("min(x)", &zeros, DType::F32, 0x8000_0000);
    check("max(-x)", &zeros, DType::F32, 0);
    check("argmin(x) + argmax(-x)", &zeros, DType::I64, 0);
    let nans = shaped(&[f32::INFINITY, 1.0, -f32::NAN, f32::NAN], &[2, 2]);
    for name in ["min", "max"] {
        check(&format!("{name}(x)"), &nans, DType::F32, 0x7fc0_0000);
        check(&format!("arg{name}(x)"), &nans, DType::I64, 2);
    }
}

#[test]
fn a_sum_takes_rounded_values_and_a_dot_does_not() {
    let args = [("a", (&[4097.0f32, 4096.0]).into()), ("b", (&[4097.0f32, -4098.0]).into())];
    check("sum(a*b)", &args, DType::F32, 0);
    check("dot(a, b)", &args, DType::F32, 1f32.to_bits().into());
}

#[test]
fn weak_numbers_take_part() {
    let args = [("x", (&[1.0f32, 2.0]).into()), ("t", 0.5.into())];
    check("dot(x, t, 0)", &args, DType::F32, 1.5f32.to_bits().into());
    check("sum(x*t) + t", &args, DType::F32, 2f32.to_bits().into());
    check("f64(sum(t))", &args, DType::F64, 0.5f64.to_bits());
    check("sum = sum(x); max = max(x); sum - max", &args, DType::F32, 1f32.to_bits().into());
}

#[test]
fn a_dot_of_different_ranks_needs_an_axis() {
    let [matrix] = shaped(&[1.0, 2.0, 3.0, 4.0], &[2, 2]);
    let args = [matrix, ("v", (&[10.0f32, 100.0]).into())];
    for text in ["dot(x, v)", "dot(i8(v), i8(x))", "dot(v + 1, 2)", "dot(x, sum(x, 0))"] {
        assert!(error(text, &args).message().contains("needs an `axis`"), "{text}");
    }
    assert_eq!(eval("dot(x, v, -1)", &args).as_slice::<f32>().unwrap(), [210.0, 430.0]);
    for text in ["dot(x, v, axis=None)", "dot(x, v + 0*x)", "dot(sum(x, 0), v)"] {
        check(text, &args, DType::F32, 640f32.to_bits().into());
    }
}

#[test]
fn bad_axes_are_errors_of_shape() {
    let args = shaped(&[0.0; 6], &[2, 3]);
    for call in
        ["sum(x, 2)", "max(x, -3)", "sum(x, (0, 0))", "any(x, (1, -1))", "sum(sum(x, 0), 1)"]
    {
        let error = error(&format!("1 + {call}"), &args);
        assert_eq!(error.kind(), ErrorKind::Shape, "{call}: {error}");
        assert!(error.message().contains("axis") && error.span().is_some(), "{call}: {error}");
    }
    for text in ["x - sum(x, 1)", "dot(x, sum(x, 1))"] {
        assert_eq!(error(text, &args).kind(), ErrorKind::Shape, "{text}");
    }
}

#[test]
fn mistakes_in_a_call_name_their_cause() {
    let cases = [
        ("sum()", "sum"),
        ("dot(x)", "dot"),
        ("sum(x, 0, axis=0)", "axis"),
        ("sum(x, axis=0, axis=1)", "axis"),
        ("sum(x, axis=0.5)", "axis"),
        ("sum(x, axis=x)", "axis"),
        ("sum(x, axis='0')", "axis"),
        ("sum(x, axis=99999999999999999999)", "axis"),
        ("max(x, x)", "maximum"),
        ("argmax(x, axis=(0, 1))", "axis"),
        ("sum(x, keepdims=x)", "True"),
        ("sum(x, dtype='f33')", "f33"),
        ("max(x, dtype='f64')", "dtype"),
        ("sum(x, rounding='rup')", "rounding"),
        ("sqrt(x, axis=0)", "axis"),
        ("x + None", "None"),
    ];
    for (text, cause) in cases {
        let error = error(text, &shaped(&[0.0; 6], &[2, 3]));
        let said = format!("{} {}", error.message(), error.help().unwrap_or(""));
        assert!(said.contains(cause) && error.span().is_some(), "{text}: {error}");
    }
}

#[test]
fn a_refused_call_writes_nothing() {
    let expr = Expr::parse("sum(x), max(x, 0)").unwrap();
    let kernel = expr.compile(&[("x", DType::F32.into())], &Options::new()).unwrap();
    for [(_, x)] in [shaped(&[], &[0, 2]), shaped(&[1.0; 6], &[2, 3])] {
        let (mut first, mut second) = ([7f32], [7f32; 2]);
        let outcome = kernel.run(&[x], &mut [(&mut first).into(), (&mut second).into()]);
        assert_eq!(
            (outcome.unwrap_err().kind(), first, second),
            (ErrorKind::Shape, [7.0], [7.0; 2])
        );
    }
}

#[test]
fn only_elementwise_code_is_emitted() {
    let (types, options) = ([("x", DType::F32.into())], Options::new());
    for (text, reduces) in [("x + 1", false), ("x / sum(x)", true), ("x, any(x)", true)] {
        let expr = Expr::parse(text).unwrap();
        assert_eq!(expr.compile(&types, &options).unwrap().reduces(), reduces, "{text}");
        let code = expr.emit(&types, &options, "x86-64-v3".parse().unwrap(), Emit::Object);
        assert_eq!(code.is_err_and(|error| error.message().contains("reduc")), reduces, "{text}");
    }
}
