//! Results that follow from Annex F of the C standard, or from arithmetic on small integers.

use roundonce_math::*;
use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::from_bits(0x7ff8 << 48);

/// A cast leaves the bits of a NaN open.
fn single(value: f64) -> f32 {
    if value.is_nan() {
        f32::from_bits(0x7fc0_0000).copysign(1_f64.copysign(value) as f32)
    } else {
        value as f32
    }
}

/// Asserts a result in all four formats. No multiple of π here is near a tie of the narrow ones.
macro_rules! gives {
    ($name:ident($($arg:expr),*), $expected:expr) => {{
        let call = format!("{}{:?}", stringify!($name), [$($arg as f64),*]);
        gives!(f64, f64::from, $name($($arg),*), $expected, call);
        gives!(f32, single, $name($($arg),*), $expected, call);
        gives!(F16, F16::from_f64, $name($($arg),*), $expected, call);
        gives!(Bf16, Bf16::from_f64, $name($($arg),*), $expected, call);
    }};
    ($type:ident, $round:expr, $name:ident($($arg:expr),*), $expected:expr, $call:ident) => {
        let round: fn(f64) -> $type = $round;
        let actual = <$type as Elementary>::$name($(round($arg)),*);
        assert_eq!(actual.to_bits(), round($expected).to_bits(), "{} in {}", $call, stringify!($type));
    };
}

#[test]
fn special_values_of_one_argument() {
    macro_rules! rows {
        ($($($name:ident)*: $rows:expr;)*) => {$(
            let rows = $rows;
            $(for (x, expected) in rows.into_iter().chain([(NAN, NAN), (-NAN, NAN)]) {
                gives!($name(x), expected);
            })*
        )*};
    }
    rows! {
        sin tan asin atan sinh tanh asinh atanh expm1 log1p cbrt erf: [(0.0, 0.0), (-0.0, -0.0)];
        cos cosh exp exp2 exp10 erfc: [(0.0, 1.0), (-0.0, 1.0)];
        sin cos tan asin acos atanh: [(INF, NAN), (-INF, NAN)];
        asin acos atanh: [(1.5, NAN), (-1.5, NAN)];
        asin: [(1.0, FRAC_PI_2), (-1.0, -FRAC_PI_2)];
        acos: [(1.0, 0.0), (0.0, FRAC_PI_2), (-1.0, PI)];
        atan: [(1.0, FRAC_PI_4), (INF, FRAC_PI_2), (-INF, -FRAC_PI_2)];
        sinh asinh cbrt: [(INF, INF), (-INF, -INF)];
        cosh: [(INF, INF), (-INF, INF)];
        tanh erf: [(INF, 1.0), (-INF, -1.0)];
        erfc: [(INF, 0.0), (-INF, 2.0)];
        atanh: [(1.0, INF), (-1.0, -INF)];
        exp exp2 exp10: [(INF, INF), (-INF, 0.0), (2048.0, INF), (-2048.0, 0.0)];
        expm1: [(INF, INF), (-INF, -1.0)];
        acosh log log2 log10: [(1.0, 0.0), (INF, INF), (-1.0, NAN), (-INF, NAN)];
        acosh: [(0.5, NAN), (0.0, NAN)];
        log log2 log10: [(0.0, -INF), (-0.0, -INF)];
        log1p: [(-1.0, -INF), (-2.0, NAN), (INF, INF), (-INF, NAN)];
        rsqrt: [(0.0, INF), (-0.0, -INF), (INF, 0.0), (-1.0, NAN), (-INF, NAN), (4.0, 0.5)];
        sigmoid: [(0.0, 0.5), (-0.0, 0.5)];
        softplus: [(0.0, std::f64::consts::LN_2)];
        silu gelu: [(2048.0, 2048.0), (-2048.0, -0.0)];
    }
}

#[test]
fn special_powers() {
    for any in [0.0, -0.0, 0.5, -1.0, 3.0, INF, -INF, NAN] {
        gives!(pow(any, 0.0), 1.0);
        gives!(pow(any, -0.0), 1.0);
        gives!(pow(1.0, any), 1.0);
    }
    for (y, sign) in [(3.0, -1.0), (255.0, -1.0), (2.0, 1.0), (0.5, 1.0), (2048.0, 1.0), (INF, 1.0)]
    {
        for (x, sign) in [(1.0, 1.0), (-1.0, sign)] {
            gives!(pow(x * 0.0, y), sign * 0.0);
            gives!(pow(x * 0.0, -y), sign * INF);
            gives!(pow(x * INF, y), sign * INF);
            gives!(pow(x * INF, -y), sign * 0.0);
        }
    }
    for (x, up, down) in
        [(0.5, 0.0, INF), (-0.5, 0.0, INF), (-1.0, 1.0, 1.0), (2.0, INF, 0.0), (-2.0, INF, 0.0)]
    {
        gives!(pow(x, INF), up);
        gives!(pow(x, -INF), down);
        gives!(pow(x, NAN), NAN);
        gives!(pow(-NAN, x), NAN);
    }
    gives!(pow(-4.0, 0.5), NAN);
    gives!(pow(-2.0, 3.0), -8.0);
    assert_eq!([16_777_215.0, 16_777_216.0].map(|y| powf(-1.0, y)), [-1.0, 1.0]);
    assert_eq!([(1_u64 << 53) - 1, 1 << 53].map(|y| pow(-1.0, y as f64)), [-1.0, 1.0]);
}

#[test]
fn special_angles() {
    let three_eighths = 0.75 * PI;
    let rows = [
        (0.0, 0.0, 0.0),
        (0.0, -0.0, PI),
        (0.0, 2.0, 0.0),
        (0.0, -2.0, PI),
        (2.0, 0.0, FRAC_PI_2),
        (2.0, -0.0, FRAC_PI_2),
        (2.0, INF, 0.0),
        (2.0, -INF, PI),
        (INF, -2.0, FRAC_PI_2),
        (INF, INF, FRAC_PI_4),
        (INF, -INF, three_eighths),
    ];
    for (y, x, angle) in rows {
        gives!(atan2(y, x), angle);
        gives!(atan2(-y, x), -angle);
        gives!(atan2(y, NAN), NAN);
        gives!(atan2(NAN, x), NAN);
    }
}

#[test]
fn special_lengths() {
    for (x, y, length) in [
        (0.0, 0.0, 0.0),
        (3.0, 0.0, 3.0),
        (3.0, 4.0, 5.0),
        (INF, NAN, INF),
        (INF, 1.0, INF),
        (NAN, 1.0, NAN),
    ] {
        gives!(hypot(x, y), length);
        gives!(hypot(-y, -x), length);
    }
}

#[test]
fn limits_of_the_activations() {
    gives!(sigmoid(-INF), 0.0);
    gives!(sigmoid(INF), 1.0);
    gives!(softplus(-INF), 0.0);
    gives!(softplus(INF), INF);
    for (x, limit) in [(-INF, -0.0), (-0.0, -0.0), (0.0, 0.0), (INF, INF)] {
        gives!(silu(x), limit);
        gives!(gelu(x), limit);
    }
}

/// Each integer is exact in f64, and many are exact or halfway in the format.
fn whole_results<T: Elementary>(round: fn(f64) -> T, precision: u32) -> usize {
    let mut ties = 0;
    let mut check = |actual: T, exact: u64, scale: f64| {
        assert!(actual == round(exact as f64 * scale), "{exact} times {scale} in {precision} bits");
        ties += usize::from(exact.ilog2() - exact.trailing_zeros() == precision);
    };
    for base in 2..1_u64 << precision.min(13) {
        let (x, square) = (round(base as f64), round((base * base) as f64));
        for (count, exact) in
            (2..).map(|count| (count, base.pow(count))).take_while(|row| row.1 < 1 << 26)
        {
            check(T::pow(x, round(count.into())), exact, 1.0);
            check(
                T::pow(round(base as f64 / 16.0), round(count.into())),
                exact,
                1.0 / (1_u128 << (4 * count)) as f64,
            );
            if base * base < 1 << precision {
                check(T::pow(square, round(f64::from(count) / 2.0)), exact, 1.0);
            }
        }
    }
    for (a, b, c) in [(3, 4, 5), (5, 12, 13), (21, 20, 29)] {
        let first = (1_u64 << precision) / c;
        for k in (first..first + 500).filter(|k| (k * a).max(k * b / 4) < 1 << precision) {
            check(T::hypot(round((k * a) as f64), round((k * b) as f64)), k * c, 1.0);
        }
    }
    ties
}

#[test]
fn exact_and_halfway_results() {
    assert!(whole_results(|value| value as f32, 24) > 1000);
    assert!(whole_results(F16::from_f64, 11) > 100);
    assert!(whole_results(Bf16::from_f64, 8) > 10);
}

#[test]
fn reports_against_other_software() {
    let check = |function: fn(f32) -> f32, x, expected: u32| {
        assert_eq!(function(f32::from_bits(x)).to_bits(), expected, "{x:08x}");
    };
    // tenstorrent/tt-metal#55318
    check(sinf, 0x5015_02f9, 0xbef9_9a64);
    check(sinf, 0x5863_5fa9, 0x3f7e_933f);
    // NVIDIA/CUDALibrarySamples#201
    check(coshf, 0x3e00_0000, 0x3f81_0055);
    check(acoshf, 0x5904_4204, 0x4210_4e36);
    check(asinhf, 0xc080_2020, 0xc006_1f59);
    check(atanhf, 0xbf73_fbff, 0xbfee_9d93);
    // tracel-ai/burn#520
    check(tanhf, 0x4234_0000, 0x3f80_0000);
}
