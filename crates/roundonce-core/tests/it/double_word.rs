//! Error-free transforms, double words and polynomials, against binary128.

use crate::inputs::Inputs;
use crate::paths::Subject;
use roundonce_core::lanes::{Lanes, Software, exact};
use roundonce_core::{DoubleWord, Format, NativeFloat};
use roundonce_core::{estrin, fast_two_sum, horner, two_product, two_sum};
use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

const ROUNDS: i64 = 10_000;

fn quad<A: FloatConvert<Quad>>(value: impl Subject) -> Quad {
    A::from_bits(value.bits().into()).convert(&mut false).value
}

fn transforms<T: Subject + NativeFloat, A: FloatConvert<Quad>>(format: Format) {
    let mut inputs = Inputs::new(format);
    for round in 0..ROUNDS {
        let [a, b] = [round % 23, -(round % 31)].map(|exponent| T::of(inputs.scaled(exponent)));
        let [x, y] = [a, b].map(quad::<A>);
        let check = |(hi, lo): (T, T), nearest: T, exact: Quad| {
            let error = (exact - quad::<A>(nearest)).value;
            assert!(hi.bits() == nearest.bits() && quad::<A>(lo) == error, "{a:?} {b:?}");
        };
        check(two_sum(a, b), a + b, (x + y).value);
        check(two_sum(b, a), a + b, (x + y).value);
        check(fast_two_sum(a, b), a + b, (x + y).value);
        check(two_product(a, b), a * b, (x * y).value);
    }
}

#[test]
fn transforms_are_exact() {
    transforms::<f64, Double>(Format::F64);
    transforms::<f32, Single>(Format::F32);
}

/// Binary128 has 7 bits more than a pair of `f64`s: enough to judge errors of whole units.
fn bounds<T: Subject + NativeFloat, A: FloatConvert<Quad>>(format: Format) {
    let (mut inputs, precision) = (Inputs::new(format), A::PRECISION as i64);
    let value = |word: DoubleWord<T>| (quad::<A>(word.hi()) + quad::<A>(word.lo())).value;
    for round in 0..ROUNDS {
        let first = inputs.scaled(0);
        let second = if round % 2 == 0 { inputs.near(first) } else { inputs.scaled(round % 5) };
        let [a, b] = [first, second]
            .map(|hi| DoubleWord::new(T::of(hi), T::of(inputs.scaled(-precision - 1))));
        let (x, y) = (value(a), value(b));
        let check = |name, ours: Quad, exact: Quad, units: u128| {
            let bound = (exact * Quad::from_u128(units).value).value.scalbn(-2 * precision as i32);
            assert!((ours - exact).value.abs() <= bound.abs(), "{name} {a:?} {b:?}");
        };
        check("add", value(a + b), (x + y).value, 4);
        check("sub", value(a - b), (x - y).value, 4);
        check("mul", value(a * b), (x * y).value, 5);
        check("div", value(a / b), (x / y).value, 16);
        let root = value(if x.is_negative() { -a } else { a }.sqrt());
        check("sqrt", (root * root).value, x.abs(), 2 * 4);
    }
}

#[test]
fn double_words_keep_their_bounds() {
    bounds::<f64, Double>(Format::F64);
    bounds::<f32, Single>(Format::F32);
}

#[test]
fn double_words_mix_with_floats() {
    let mut word = DoubleWord::from(1.0);
    word += 1e-30;
    word *= 4.0;
    word /= 2.0;
    assert!(word > 2.0.into());
    word -= 2.0;
    assert_eq!((word.hi(), word.lo()), (2e-30, 0.0));
    assert_eq!(DoubleWord::from(0.0_f32).sqrt(), 0.0.into());
    assert_eq!(DoubleWord::from(-1.0_f32).sqrt().hi().to_bits(), 0x7fc0_0000);
    assert_eq!(two_sum(f32::INFINITY, 1.0).1.to_bits(), 0x7fc0_0000);
}

#[test]
fn generic_code_runs_in_the_software_context() {
    let third = 1.0 / 3.0;
    let product = exact::two_product(Software.f64(third), Software.f64(3.0));
    assert_eq!((product.hi.0, product.lo.0), (1.0, -f64::EPSILON / 4.0));
}

#[test]
fn polynomials_of_every_length_use_each_coefficient() {
    macro_rules! lengths {
        ($($length:literal)*) => {$(
            let terms: [f64; $length] = std::array::from_fn(|i| (i * i % 7 + 1) as f64);
            let exact: i64 = (0..).zip(terms).map(|(i, term)| term as i64 * (-3_i64).pow(i)).sum();
            assert_eq!([horner(-3.0, &terms), estrin(-3.0, &terms)], [exact as f64; 2]);
        )*};
    }
    lengths!(0 1 2 3 4 5 6 7 8 9 12 16 17 23);
}

#[test]
fn polynomials_round_as_documented() {
    let mut inputs = Inputs::new(Format::F32);
    let fma = |a: Single, b, c| a.mul_add(b, c).value;
    for _ in 0..ROUNDS {
        let bits: [u64; 6] = std::array::from_fn(|_| inputs.scaled(0));
        let ([at, terms @ ..], [x, c0, c1, c2, c3, c4]) =
            (bits.map(f32::of), bits.map(|bits| Single::from_bits(bits.into())));
        let chain = fma(fma(fma(fma(c4, x, c3), x, c2), x, c1), x, c0);
        let square = (x * x).value;
        let tree = fma(c4, (square * square).value, fma(fma(c3, x, c2), square, fma(c1, x, c0)));
        let ours = [horner(at, &terms), estrin(at, &terms)].map(|sum| u128::from(sum.to_bits()));
        assert_eq!(ours, [chain.to_bits(), tree.to_bits()]);
    }
}
