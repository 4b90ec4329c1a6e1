//! Results and flags that are known without computing. The oracle checks many more against MPFR.

use Rounding::{Down, NearestAway, NearestEven, TowardZero, Up};
use roundonce_math::{Bf16, Flags, Rounding, rounded};

const INEXACT: Flags = Flags::INEXACT;

#[test]
fn an_exact_result_is_the_same_in_every_mode_and_raises_nothing() {
    for mode in Rounding::ALL {
        assert_eq!(rounded::pow(-2.25_f64, 3.0, mode), (-11.390_625, Flags::NONE));
        assert_eq!(rounded::log10(1e22_f64, mode), (22.0, Flags::NONE));
        assert_eq!(rounded::hypot(3.0_f32, -4.0, mode), (5.0, Flags::NONE));
        assert_eq!(rounded::exp2(-149.0_f32, mode), (f32::from_bits(1), Flags::NONE));
        assert_eq!(rounded::tgamma(6.0_f64, mode), (120.0, Flags::NONE));
        assert_eq!(rounded::lgamma(2.0_f64, mode).0.to_bits(), 0);
        assert_eq!(rounded::log(0.0_f32, mode), (f32::NEG_INFINITY, Flags::DIVIDE_BY_ZERO));
        assert_eq!(rounded::tgamma(-1.0_f64, mode).1, Flags::INVALID);
    }
}

#[test]
fn a_tiny_term_decides_the_direction() {
    let tiny = 1e-200_f64;
    assert_eq!(rounded::sin(tiny, TowardZero), (tiny.next_down(), INEXACT));
    assert_eq!(rounded::tan(-tiny, Down), ((-tiny).next_down(), INEXACT));
    assert_eq!(rounded::exp(-tiny, Up), (1.0, INEXACT));
    assert_eq!(rounded::pow(3.0, tiny, Up), (1.0_f64.next_up(), INEXACT));
    assert_eq!(rounded::hypot(1.0, tiny, Up), (1.0_f64.next_up(), INEXACT));
}

/// By MPFR, this power is above 1 + 2^-51 by under 2^-180.
#[test]
fn a_power_that_only_looks_exact_is_not() {
    let [x, y] = [0x3fef_ffff_ffff_fff0, 0xbfcf_ffff_ffff_fff6].map(f64::from_bits);
    let results = [Down, Up]
        .map(|mode| rounded::pow(x, y, mode))
        .map(|(power, flags)| (power.to_bits(), flags));
    assert_eq!(results, [(0x3ff0_0000_0000_0002, INEXACT), (0x3ff0_0000_0000_0003, INEXACT)]);
}

#[test]
fn the_ends_of_the_range() {
    assert_eq!(rounded::exp(1000.0_f64, Down), (f64::MAX, Flags::OVERFLOW | INEXACT));
    assert_eq!(rounded::exp(f64::INFINITY, Down), (f64::INFINITY, Flags::NONE));
    assert_eq!(rounded::exp(-1000.0_f64, Up), (f64::from_bits(1), Flags::UNDERFLOW | INEXACT));
    assert_eq!(rounded::sin(f64::MIN_POSITIVE, NearestEven), (f64::MIN_POSITIVE, INEXACT));
}

#[test]
fn a_tie_goes_to_even_or_away() {
    // 10^23 lies halfway between two f64, and 8! = 40,320 between two bf16.
    assert_eq!(
        [NearestEven, NearestAway].map(|mode| rounded::exp10(23.0_f64, mode).0),
        [1e23, 1e23_f64.next_up()]
    );
    let gamma = |mode| rounded::tgamma(Bf16::from_f32(9.0), mode).0.to_f32();
    assert_eq!([NearestEven, NearestAway, Down].map(gamma), [40_448.0, 40_448.0, 40_192.0]);
}
