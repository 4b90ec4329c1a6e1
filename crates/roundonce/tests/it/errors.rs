//! Each mistake gets one error that says where it is and what to write.

use crate::support::{Random, error};
use roundonce::ErrorKind::{self, *};
use roundonce::{Arg, ArgType, Backend, DType, Expr, Options};

/// The text, then the error's kind, the text that it points at, and part of what it says.
#[rustfmt::skip]
const MISTAKES: &[(&str, ErrorKind, &str, &str)] = &[
    ("a^2", Type, "^", "write `**`"),
    ("a < a < a", Syntax, "<", "`(a < b) & (b < c)`"),
    ("a > 0 & a < 1", Syntax, "<", "parentheses"),
    ("t=0,3; a*t", Syntax, ",", "write `0.3`"),
    ("t=0,3", Syntax, ",", "write `0.3`"),
    ("a*(0,3)", Syntax, ",", "decimal point"),
    (" # nothing", Syntax, "", "empty"),
    ("a +", Syntax, "", "expected a value, found the end of the expression"),
    ("a\n+ a", Syntax, "a", "never used"),
    ("x = a", Syntax, "x", "end with `; x`"),
    ("a + 1 = 2", Syntax, "=", "write `==`"),
    ("sqrt(a", Syntax, "sqrt(", "never closed"),
    ("a)", Syntax, ")", "closes nothing"),
    ("()", Syntax, "()", "expected a value"),
    ("2 a", Syntax, "a", "`*`"),
    ("2a", Syntax, "2a", "write `2*a`"),
    ("a < 1j", Type, "<", "complex"),
    ("a > 0 and a < 1", Syntax, "and", "write `&`"),
    ("a if a else 0", Syntax, "if", "where("),
    ("np.sqrt(a)", Syntax, ".", "not `np.sum(x)`"),
    ("a[0", Syntax, "[", "never closed"),
    ("a[0)", Syntax, ")", "`]`"),
    ("a[]", Syntax, "]", "an index"),
    ("a[2]", Bounds, "a[2]", "index 2 is out of range for axis 0 of length 2"),
    ("a[0, 0]", Bounds, "a[0, 0]", "2 indices are too many"),
    ("a[::0]", Value, "a[::0]", "cannot be zero"),
    ("a[a > 0]", Type, "a > 0", "select with `where`"),
    ("a[:n/2]", Type, "n/2", "a plain whole number"),
    ("a + [1, 2]", Syntax, "[", "pass an array as a variable"),
    ("reshape(a, 3)", Shape, "reshape(a, 3)", "cannot be reshaped"),
    ("concatenate(a, a)", Type, "a", "takes a tuple"),
    ("a − 1", Syntax, "−", "write `-`"),
    ("a $ 1", Syntax, "$", "unexpected character"),
    ("bitcast(a, 'u32)", Syntax, "'u32)", "never closed"),
    ("sqr(a)", Name, "sqr", "did you mean `sqrt`?"),
    ("max(a, a)", Type, "a", "`maximum`"),
    ("a + wieght", Name, "wieght", "did you mean `weight`?"),
    ("delta = a; a + detla", Name, "detla", "did you mean `delta`?"),
    ("A + 1", Name, "A", "did you mean `a`?"),
    ("fma(a, a)", Type, "fma(a, a)", "takes 3 arguments, not 2"),
    ("sqrt()", Type, "sqrt()", "takes 1 argument, not 0"),
    ("floor(a, rounding='rtz')", Type, "rounding", "takes no keyword `rounding`"),
    ("sqrt(a, roundin='rtz')", Type, "roundin", "did you mean `rounding`?"),
    ("sqrt(a, rounding='up')", Value, "'up'", "did you mean `rup`?"),
    ("sqrt(a, rounding=rtz)", Syntax, "rtz", "rounding=\"rtz\""),
    ("sqrt(a, 'rtz')", Syntax, "'rtz'", "rounding=\"rtz\""),
    ("bitcast(a, 32)", Type, "32", "dtype=\"u16\""),
    ("bitcast(a, 'u16')", Type, "bitcast(a, 'u16')", "u16 (16 bits) from f32 (32 bits)"),
    ("~a", Type, "~", "does not take f32"),
    ("1.5 << 1", Type, "<<", "does not take float and int"),
    ("(a > 0) - (a < 0)", Type, "-", "i8("),
    ("u + 256", Range, "256", "256 does not fit u8 (0 to 255)"),
    ("u*(n - 4)", Range, "(n - 4)", "-1 does not fit u8"),
    ("i8(128)", Range, "128", "does not fit i8"),
    ("2**63", Range, "2**63", "does not fit i64"),
    ("a*10**40", Range, "10**40", "128 bits"),
    ("u**-1", Range, "u**-1", "negative power"),
    ("2**-n", Range, "2**-n", "negative power"),
    ("a + weight", Shape, "weight", "`a` of shape (2,) and `weight` of shape (3,)"),
];

fn args() -> [(&'static str, Arg<'static>); 4] {
    let (a, u, weight) = (&[1.0f32; 2], &[1u8; 2], &[1.0f64; 3]);
    [("a", a.into()), ("u", u.into()), ("n", 3.into()), ("weight", weight.into())]
}

#[test]
fn mistakes_are_pointed_at_and_explained() {
    for &(text, kind, place, advice) in MISTAKES {
        let error = error(text, &args());
        assert_eq!((error.kind(), &text[error.span().unwrap()]), (kind, place), "{text}: {error}");
        assert!(error.to_string().contains(advice), "{text}: {error}");
    }
    assert_eq!(error("a", &[("a", 1.into()), ("a", 2.into())]).message(), "`a` is given twice");
}

#[test]
fn limits_are_stated() {
    let variables: Vec<_> = (0..10_001).map(|i| format!("x{i}")).collect();
    for (text, limit) in [
        (" ".repeat(5 << 20), "4194304 bytes"),
        ("(".repeat(1 << 20), "10000 nested parentheses"),
        ("-".repeat(1 << 20), "100000 operations"),
        ("a+".repeat(1 << 20), "100000 operations"),
        (variables.join("+"), "10000 variables"),
        ("a,".repeat(129), "128 results"),
    ] {
        let error = Expr::parse(&text).unwrap_err();
        assert!(error.kind() == Limit && error.message().contains(limit), "{error}");
    }
    let deepest = format!("{}1{}", "(".repeat(10_000), ")".repeat(10_000));
    assert_eq!(Expr::parse(&deepest).unwrap().result_count(), 1);
    assert!(error(&"x".repeat(1 << 20), &args()).to_string().len() < 200);
}

#[test]
fn options_and_names_are_checked() {
    let kind = |options| Expr::parse("1").unwrap().compile(&[], &options).unwrap_err().kind();
    assert_eq!(kind(Options::new().compute(DType::Bf16)), Value);
    assert_eq!(kind(Options::new().threads(1 << 20)), Limit);
    assert_eq!("avx".parse::<Backend>().unwrap_err().help(), Some("did you mean `avx2`?"));
    assert_eq!("bf61".parse::<ArgType>().unwrap_err().help(), Some("did you mean `bf16`?"));
    assert_eq!("float32".parse(), Ok(ArgType::Array(DType::F32)));
}

#[test]
fn random_text_never_panics() {
    let pieces: Vec<_> =
        "a u n x 1 2.5 0 300 True ( ( ) ) ) , , = ; \n + - * / // % ** & ^ ~ << < == \
        sqrt( fma( where( bitcast( f16( u8( add( rounding= 'rtz' 'u8' é . \\ # \" 1e 0x"
            .split(' ')
            .collect();
    let (mut random, mut accepted) = (Random::new(3), 0);
    let options = Options::new().backend(Backend::Reference);
    for _ in 0..100_000 {
        let text: String = (0..=random.below(7)).map(|_| random.pick(&pieces)).collect();
        match Expr::parse(&text).and_then(|expr| expr.eval(&args(), &options)) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(text.get(error.span().unwrap()).is_some(), "{text}: {error}"),
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
