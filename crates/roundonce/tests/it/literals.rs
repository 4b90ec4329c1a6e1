//! Literals, against the compiler's and the standard library's readings.

use crate::support::{Random, check_float, check_int};
use roundonce::{ErrorKind, Number};

#[track_caller]
fn parse(text: &str) -> u64 {
    match text.parse() {
        Ok(Number::Float(value)) => value.to_bits(),
        other => panic!("{text} gave {other:?}"),
    }
}

#[test]
fn literals_read_as_in_python() {
    for (text, value) in
        [("1e-3", 1e-3), (".5", 0.5), ("2.", 2.0), ("1.E+2", 100.0), ("1_0.2_5", 10.25)]
    {
        check_float(text, value);
    }
    check_float("0x1.8p1", 3.0);
    check_float("0X.4P-1 + 00.5", 0.625);
    check_float("inf", f64::INFINITY);
    check_float("nan", f64::from_bits(0x7ff8 << 48));
    check_float("pi", std::f64::consts::PI);
    for (text, value) in [("1_000", 1000), ("0x1e+2", 32), ("0o17", 15), ("0b_101", 5), ("00", 0)] {
        check_int(text, value);
    }
}

#[test]
fn malformed_numbers_are_refused() {
    for text in [
        "", "-", ".", "1__0", "1_", "_1", "1e", "1e+", "0x", "0b2", "0b1.1", "1.2.3", "010", "--1",
        "é1",
    ] {
        assert_eq!(text.parse::<Number>().unwrap_err().kind(), ErrorKind::Syntax, "{text}");
    }
    assert_eq!("0,3".parse::<Number>().unwrap_err().help(), Some("write `0.3`"));
    assert_eq!("9".repeat(40).parse::<Number>().unwrap_err().kind(), ErrorKind::Range);
    assert_eq!(" -12 ".parse(), Ok(Number::Int(-12)));
    assert_eq!(parse("-0.0"), 1 << 63);
    assert_eq!(parse("-Infinity"), f64::NEG_INFINITY.to_bits());
}

#[test]
fn decimals_round_once_over_the_whole_range() {
    let mut random = Random::new(1);
    for _ in 0..4000 {
        let digits: String = (0..=random.below(30)).map(|_| random.below(10).to_string()).collect();
        let text = format!("{}.{digits}e{}", random.below(100), random.below(680) as i32 - 350);
        assert_eq!(parse(&text), text.parse::<f64>().unwrap().to_bits(), "{text}");
    }
    let edges = ["1.7976931348623158e308", "1.7976931348623159e308", "2.2250738585072011e-308"];
    for text in edges.into_iter().chain(["1e99999999999999999999", "1e-99999999999", "0e999999"]) {
        assert_eq!(parse(text), text.parse::<f64>().unwrap().to_bits(), "{text}");
    }
}

/// The exact decimal halfway between the float of these bits and the next.
fn midpoint(bits: u64) -> String {
    let [low, high] = [bits, bits + 1].map(|bits| format!("{:01400.1080}", f64::from_bits(bits)));
    let digit = |text: &str, index: usize| u32::from(text.as_bytes()[index] - b'0');
    let places = (0..low.len()).filter(|&index| low.as_bytes()[index] != b'.');
    // (low + high) * 5, with the point one place further left.
    let (mut carry, mut digits) = (0, Vec::new());
    for index in places.rev() {
        carry += 5 * (digit(&low, index) + digit(&high, index));
        digits.push(char::from_digit(carry % 10, 10).unwrap());
        carry /= 10;
    }
    digits.insert(1081, '.');
    digits.into_iter().rev().collect()
}

#[test]
fn ties_go_to_even_unless_a_distant_digit_breaks_them() {
    let mut random = Random::new(2);
    let sample = (0..60).map(|_| random.bits() % (0x7fe << 52));
    for bits in [0, 1, (1 << 52) - 1, 1 << 52, 0x433f_ffff_ffff_ffff].into_iter().chain(sample) {
        let tie = midpoint(bits);
        assert_eq!(parse(&tie), bits + bits % 2, "{bits:x}");
        assert_eq!(parse(&format!("{tie}{}1", "0".repeat(900))), bits + 1, "{bits:x}");
    }
    assert_eq!(parse("0x1p-1075"), 0);
    assert_eq!(parse("0x1.8p-1074"), 2);
    assert_eq!(parse("0x1.00000000000008p0"), 1f64.to_bits());
    assert_eq!(parse(&format!("0x1.00000000000008{}1p0", "0".repeat(900))), 1f64.to_bits() + 1);
    assert_eq!(parse("0x1.fffffffffffff8p1023"), f64::INFINITY.to_bits());
}
