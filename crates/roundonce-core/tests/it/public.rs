//! The public functions, on the hardware and the software path, against the oracle.

use crate::inputs::{Inputs, edges};
use crate::oracle::{self, Exact, Expected, Oracle};
use crate::paths::{Subject, answers};
use roundonce_core::Rounding::{self, Down, NearestAway, NearestEven, TowardZero, Up};
use roundonce_core::{Bf16, F16, FMA_IS_FAST, Flags, fma_is_fast, mul_add_relaxed, rounded};

const ROUNDS: usize = 4_000;

#[track_caller]
fn check<T: Subject>(operation: &str, mode: Rounding, operands: &[u64], (bits, flags): Expected) {
    let answers = answers::<T>(operation, mode, operands);
    assert!(!answers.is_empty());
    for (path, our_bits, our_flags) in answers {
        let ours = (our_bits, our_flags.map_or(flags, u64::from));
        assert!(
            ours == (bits, flags),
            "{path} {operation} {mode} {operands:x?}: {ours:x?}, not {bits:x}"
        );
    }
}

fn raw<T: Subject>((value, flags): (T, Flags)) -> Expected {
    (value.bits(), flags.bits().into())
}

fn exact_fma(oracle: Oracle, operands: [u64; 3], mode: Rounding) -> Exact {
    let [a, b, c] = operands.map(|bits| oracle.exact(bits));
    a.mul(b).add(c, mode)
}

fn awkward_fma(oracle: Oracle, inputs: &mut Inputs, to: Oracle) -> [u64; 3] {
    let [a, b] = inputs.factors(to.format, 1);
    [a, b, inputs.addend(oracle.round(oracle.exact(a).mul(oracle.exact(b)), NearestEven).0)]
}

fn fma<T: Subject>(oracle: Oracle) {
    let (edges, mut inputs) = (&edges(oracle.format), Inputs::new(oracle.format));
    let pairs = edges.iter().step_by(2).flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    let at_edges = pairs.flat_map(|(a, b)| edges.iter().step_by(3).map(move |&c| [a, b, c]));
    let awkward = (0..50 * ROUNDS).map(|_| awkward_fma(oracle, &mut inputs, oracle));
    let checked = at_edges.chain(awkward).map(|operands| {
        let expected = oracle.round(exact_fma(oracle, operands, NearestEven), NearestEven);
        check::<T>("fma", NearestEven, &operands, expected);
    });
    assert_eq!(checked.fold(0, |count, ()| count + 1), 40 * 80 * 27 + 50 * ROUNDS);
}

fn every_mode<T: Subject>(oracle: Oracle) {
    let mut inputs = Inputs::new(oracle.format);
    for mode in Rounding::ALL.into_iter().cycle().take(ROUNDS) {
        let operands @ [a, b, c] = awkward_fma(oracle, &mut inputs, oracle);
        let [x, y, z] = operands.map(|bits| oracle.exact(bits));
        let check = |name, operands: &[u64], exact| {
            check::<T>(name, mode, operands, oracle.round(exact, mode));
        };
        check("add", &[a, c], x.add(z, mode));
        check("sub", &[a, c], x.sub(z, mode));
        check("mul", &[a, b], x.mul(y));
        check("div", &[a, b], x.div(y));
        check("sqrt", &[a], x.sqrt());
        check("fma", &operands, exact_fma(oracle, operands, mode));
    }
}

fn conversions<T: Subject>(oracle: Oracle) {
    let sources = [oracle::F64, oracle::F32, oracle::F16, oracle::BF16];
    for (name, from) in ["from_f64", "from_f32", "from_f16", "from_bf16"].into_iter().zip(sources) {
        let mut inputs = Inputs::new(from.format);
        for a in (0..ROUNDS).map(|_| inputs.value(oracle.format)).chain(edges(from.format)) {
            for mode in Rounding::ALL {
                check::<T>(name, mode, &[a], oracle.round(from.exact(a), mode));
            }
        }
    }
}

fn narrowing<T: Subject>(oracle: Oracle) {
    let mut inputs = Inputs::new(oracle::F32.format);
    for mode in Rounding::ALL.into_iter().cycle().take(ROUNDS) {
        let operands = awkward_fma(oracle::F32, &mut inputs, oracle);
        let [a, b, c] = operands.map(f32::of);
        let expected = oracle.round(exact_fma(oracle::F32, operands, mode), mode);
        assert_eq!(raw(rounded::fma_narrowing::<f32, T>(a, b, c, mode)), expected);
    }
}

fn integers<T: Subject>(oracle: Oracle) {
    let mut inputs = Inputs::new(oracle.format);
    for (mode, width) in Rounding::ALL.into_iter().cycle().zip((1..=64).cycle()).take(ROUNDS) {
        let (word, a) = (inputs.word(width), inputs.value(oracle.format));
        macro_rules! both_ways {
            ($($integer:ty)*) => {$(
                let expected = oracle.round(Exact::integer(word as $integer as i128), mode);
                assert_eq!(raw::<T>(rounded::from_integer(word as $integer, mode)), expected);
                let (ours, flags): ($integer, _) = rounded::to_integer(T::of(a), mode);
                let expected = oracle.exact(a).to_integer(<$integer>::MIN != 0, <$integer>::BITS, mode);
                assert_eq!((ours as u64, flags.bits().into()), expected);
            )*};
        }
        both_ways!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
    }
}

fn whole_numbers_and_roots<T: Subject>(oracle: Oracle) {
    let mut inputs = Inputs::new(oracle.format);
    let names = ["rint", "round_away", "floor", "ceil", "trunc"];
    for a in (0..ROUNDS).map(|_| inputs.value(oracle.format)).chain(edges(oracle.format)) {
        for (name, mode) in names.into_iter().zip([NearestEven, NearestAway, Down, Up, TowardZero])
        {
            let expected = oracle.round(oracle.exact(a).round_to_integral(mode), mode);
            check::<T>(name, mode, &[a], expected);
            assert_eq!(raw(rounded::round_to_integral(T::of(a), mode)), expected);
        }
        check::<T>("sqrt", NearestEven, &[a], oracle.round(oracle.exact(a).sqrt(), NearestEven));
    }
}

fn minima_and_maxima<T: Subject>(oracle: Oracle) {
    let (format, edges) = (oracle.format, edges(oracle.format));
    let value = |&bits: &u64| f64::of(oracle::F64.round(oracle.exact(bits), NearestEven).0);
    for pair in edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])) {
        let mut numbers: Vec<u64> = pair.into_iter().filter(|bits| !value(bits).is_nan()).collect();
        numbers.sort_by(|a, b| value(a).total_cmp(&value(b)));
        for (skips, spreads, number) in
            [("fmin", "minimum", numbers.first()), ("fmax", "maximum", numbers.last())]
        {
            let or_nan = |number: Option<&u64>| (number.copied().unwrap_or(format.nan()), 0);
            check::<T>(skips, NearestEven, &pair, or_nan(number));
            check::<T>(spreads, NearestEven, &pair, or_nan(number.filter(|_| numbers.len() == 2)));
        }
    }
}

fn relaxed<T: Subject>(oracle: Oracle) {
    let (mut inputs, mut telling) = (Inputs::new(oracle.format), 0);
    for _ in 0..ROUNDS {
        let operands = awkward_fma(oracle, &mut inputs, oracle);
        let [a, b, c] = operands.map(|bits| oracle.exact(bits));
        let product = oracle.exact(oracle.round(a.mul(b), NearestEven).0);
        let [once, twice] = [a.mul(b), product]
            .map(|product| oracle.round(product.add(c, NearestEven), NearestEven).0);
        let [a, b, c] = operands.map(T::of);
        if !oracle.format.is_nan(once) {
            assert_eq!(mul_add_relaxed(a, b, c).bits(), if FMA_IS_FAST { once } else { twice });
        }
        telling += usize::from(once != twice);
    }
    assert!(telling > ROUNDS / 20);
}

macro_rules! in_each_format {
    ($($test:ident)*) => {$(
        mod $test {
            use super::*;
            in_each_format!($test: double f64 F64, single f32 F32, half F16 F16, brain Bf16 BF16);
        }
    )*};
    ($test:ident: $($name:ident $type:ident $oracle:ident),*) => {$(
        #[test]
        fn $name() {
            $test::<$type>(oracle::$oracle);
        }
    )*};
}
in_each_format! {
    fma every_mode conversions narrowing integers whole_numbers_and_roots minima_and_maxima relaxed
}

/// The software path changes method where a product's error would underflow or a step overflow.
#[test]
fn double_fma_across_the_ends_of_the_quick_range() {
    let (oracle, mut inputs) = (oracle::F64, Inputs::new(oracle::F64.format));
    for product in (-1080..-940).chain(990..1026) {
        for first in [-1070, -1022, -960, -500, 0, 40, 500, 995, 996, 997, 1023].repeat(20) {
            let (a, b) = (inputs.scaled(first), inputs.scaled(product - first));
            let nearest = oracle.round(oracle.exact(a).mul(oracle.exact(b)), NearestEven).0;
            for c in [nearest ^ 1 << 63, inputs.addend(nearest)] {
                let expected = oracle.round(exact_fma(oracle, [a, b, c], NearestEven), NearestEven);
                check::<f64>("fma", NearestEven, &[a, b, c], expected);
            }
        }
    }
}

#[test]
fn the_instruction_is_found_where_it_exists() {
    #[cfg(target_arch = "x86_64")]
    let exists = std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    let exists = cfg!(any(target_arch = "aarch64", target_arch = "riscv64"));
    assert_eq!([fma_is_fast(), fma_is_fast()], [exists; 2]);
    assert!(exists || !FMA_IS_FAST);
}

#[test]
fn flags_combine_and_print() {
    let mut flags = Flags::default();
    assert_eq!((flags.is_empty(), format!("{flags:?}")), (true, "NONE".into()));
    flags |= rounded::mul(f32::MAX, 2.0, NearestEven).1;
    flags |= rounded::div(1.0, 0.0, NearestEven).1;
    assert_eq!(format!("{flags:?}"), "DIVIDE_BY_ZERO | OVERFLOW | INEXACT");
    assert!(flags.contains(Flags::OVERFLOW | Flags::INEXACT));
    assert!(!flags.contains(Flags::OVERFLOW | Flags::INVALID));
    assert_eq!(flags & (Flags::UNDERFLOW | Flags::INEXACT), Flags::INEXACT);
}
