//! `Sum` and `Product` of the 16-bit types, against big integers and APFloat.

use num_bigint::{BigInt, Sign};
use roundonce_core::{Bf16, F16};
use rustc_apfloat::ieee::{BFloat, Half, Quad};
use rustc_apfloat::{Float, FloatConvert};

/// Every finite 16-bit number is a multiple of 2 to the minus this.
const SCALE: i32 = 133;

fn units<T: FloatConvert<Quad>>(bits: u16) -> BigInt {
    let value: Quad = T::from_bits(bits.into()).convert(&mut false).value;
    if value.is_zero() {
        return BigInt::ZERO;
    }
    let exponent = value.ilogb();
    BigInt::from(value.scalbn(10 - exponent).to_i128(128).value) << (exponent + SCALE) >> 10
}

/// The nearest number to `integer·2^exponent`, by way of 100 bits that are rounded to odd.
fn nearest<T: Float>(integer: &BigInt, exponent: i32) -> u16
where
    Quad: FloatConvert<T>,
{
    let dropped = integer.bits().saturating_sub(100);
    let sticky = integer.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let leading = u128::try_from(integer.magnitude() >> dropped).unwrap() | u128::from(sticky);
    let magnitude = Quad::from_u128(leading).value.scalbn(exponent + dropped as i32);
    let value = if integer.sign() == Sign::Minus { -magnitude } else { magnitude };
    value.convert(&mut false).value.to_bits() as u16
}

macro_rules! suite {
    ($module:ident, $ours:ident, $theirs:ty) => {
        mod $module {
            use super::*;
            const MAX: $ours = $ours::MAX;
            const ONE: $ours = $ours::ONE;
            const LEAST: $ours = $ours::from_bits(1);

            fn sum(terms: &[$ours]) -> u16 {
                let bits = terms.iter().sum::<$ours>().to_bits();
                assert_eq!(terms.iter().copied().rev().sum::<$ours>().to_bits(), bits);
                bits
            }

            fn product(factors: &[$ours]) -> u16 {
                let bits = factors.iter().product::<$ours>().to_bits();
                assert_eq!(factors.iter().copied().rev().product::<$ours>().to_bits(), bits);
                bits
            }

            fn check_sum(terms: &[$ours]) {
                let exact = terms.iter().map(|term| units::<$theirs>(term.to_bits())).sum();
                assert_eq!(sum(terms), nearest::<$theirs>(&exact, -SCALE), "{terms:?}");
            }

            fn check_product(factors: &[$ours]) {
                let exact = factors.iter().map(|x| units::<$theirs>(x.to_bits())).product();
                let expected = nearest::<$theirs>(&exact, -SCALE * factors.len() as i32);
                assert_eq!(product(factors), expected, "{factors:?}");
            }

            fn ordinary(random: &mut fastrand::Rng) -> $ours {
                let magnitude = $ours::from_bits(random.u16(1..=MAX.to_bits()));
                if random.bool() { magnitude } else { -magnitude }
            }

            #[test]
            fn long_sums_neither_stall_nor_overflow() {
                assert_eq!($ours::from_bits(sum(&[ONE; 1000])).to_f32(), 1000.0);
                assert_eq!($ours::from_bits(sum(&[ONE; 4096])).to_f32(), 4096.0);
                assert_eq!(sum(&[&[MAX; 1000][..], &[LEAST], &[-MAX; 1000]].concat()), 1);
                assert_eq!(sum(&[-MAX; 1000]), $ours::NEG_INFINITY.to_bits());
            }

            #[test]
            fn sums_that_cancel_round_once() {
                let random = &mut fastrand::Rng::with_seed(1);
                for _ in 0..2000 {
                    let mut terms: Vec<_> =
                        (0..random.u8(1..9)).map(|_| ordinary(random)).collect();
                    terms.extend(terms.clone().into_iter().filter(|_| random.bool()).map(|x| -x));
                    check_sum(&terms);
                }
            }

            #[test]
            fn any_small_term_breaks_a_tie() {
                let random = &mut fastrand::Rng::with_seed(2);
                for bits in (0..1000).map(|_| ordinary(random).to_bits()).chain([MAX.to_bits()]) {
                    let (value, inner) = ($ours::from_bits(bits), $ours::from_bits(bits - 1));
                    let half_step = (value - inner) / (ONE + ONE);
                    let power = $ours::from_f64(2_f64.powi(-i32::from(bits % 134)));
                    for small in [$ours::ZERO, LEAST, -LEAST, power, -power] {
                        check_sum(&[value, half_step, small]);
                    }
                }
            }

            #[test]
            fn products_round_once() {
                let random = &mut fastrand::Rng::with_seed(3);
                for _ in 0..2000 {
                    let mut factors: Vec<_> =
                        (0..random.u8(1..4)).map(|_| ordinary(random)).collect();
                    // These leave the range on the way, and come back.
                    let far: Vec<_> = (0..random.u8(..12)).map(|_| ordinary(random)).collect();
                    let far = far.into_iter().filter(|x| x.recip().is_finite());
                    factors.extend(far.clone().chain(far.map($ours::recip)));
                    check_product(&factors);
                }
                check_product(&[ONE + $ours::EPSILON; 1000]);
                check_product(&[-MAX; 99]);
                check_product(&[-LEAST; 99]);
            }

            #[test]
            fn special_values_combine_as_in_f64() {
                let values = [0.0, 1.0, 3.0, f64::INFINITY, f64::NAN].map(|x| [x, -x]).concat();
                let mut seen = 0;
                for length in 0..4 {
                    for choice in 0..10_usize.pow(length) {
                        let wide = (0..length).map(|i| values[choice / 10_usize.pow(i) % 10]);
                        let narrow: Vec<_> = wide.clone().map($ours::from_f64).collect();
                        let expected = [wide.clone().sum(), wide.product()].map($ours::from_f64);
                        let found = [sum(&narrow), product(&narrow)];
                        assert_eq!(found, expected.map($ours::to_bits), "{narrow:?}");
                        seen += 1;
                    }
                }
                assert_eq!(seen, 1111);
            }
        }
    };
}
suite!(bf16, Bf16, BFloat);
suite!(f16, F16, Half);
