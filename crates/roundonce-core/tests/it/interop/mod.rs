//! The 16-bit types in other crates' traits.

#[cfg(all(feature = "serde", target_arch = "x86_64"))]
mod serial;

#[cfg(any(feature = "bytemuck", feature = "half", feature = "num-traits"))]
use roundonce_core::{Bf16, F16};

#[cfg(feature = "bytemuck")]
#[test]
fn slices_cast() {
    assert_eq!(bytemuck::cast_slice::<_, u16>(&[Bf16::ONE, Bf16::NAN]), [0x3f80, 0x7fc0]);
    assert_eq!(bytemuck::cast::<u16, F16>(0x3c00), F16::ONE);
}

#[cfg(feature = "half")]
#[test]
fn half_conversions_keep_every_bit() {
    for bits in 0..=u16::MAX {
        let (brain, half) =
            (half::bf16::from(Bf16::from_bits(bits)), half::f16::from(F16::from_bits(bits)));
        let back = [Bf16::from(brain).to_bits(), F16::from(half).to_bits()];
        assert_eq!([[brain.to_bits(), half.to_bits()], back], [[bits; 2]; 2]);
    }
}

#[cfg(feature = "num-traits")]
mod numeric {
    use super::*;
    use num_traits::float::FloatCore;
    use num_traits::{AsPrimitive, FloatConst, FromPrimitive, MulAdd, Num, NumCast, Signed, cast};

    #[test]
    fn long_integers_round_once() {
        for shift in 1..119 {
            let below = 0x4380 + 0x80 * shift as u16;
            for (offset, expected) in [(-1, below), (0, below), (1, below + 1)] {
                let value = (257_i128 << shift) + offset;
                let all = [cast(value), Bf16::from_i128(value), cast(-value).map(|x: Bf16| -x)];
                assert_eq!(all.map(|x| x.map(Bf16::to_bits)), [Some(expected); 3], "{value}");
            }
        }
        assert_eq!(Bf16::from_u128(0).map(Bf16::to_bits), Some(0));
        assert_eq!(<Bf16 as NumCast>::from(-f64::NAN).map(Bf16::to_bits), Some(0x7fc0));
        assert_eq!(cast(-1e300), Some(Bf16::NEG_INFINITY));
        assert_eq!(AsPrimitive::<Bf16>::as_((257_u64 << 55) + 1).to_bits(), 0x5f01);
        assert_eq!((cast::<_, u8>(F16::MAX), AsPrimitive::<u8>::as_(F16::MAX)), (None, 255));
    }

    /// What generic code sees.
    fn describe<T: FloatCore + Signed>(x: T) -> Vec<Option<f64>> {
        let (significand, exponent, sign) = x.integer_decode();
        let decoded = significand as f64 * 2_f64.powi(exponent.into()) * sign as f64;
        let exact = [x.floor(), x.ceil(), x.round(), x.trunc(), x.fract(), Signed::abs(&x)];
        let more = [x.max(T::one()), x.min(T::nan()), x.powi(1), x.abs_sub(&T::zero())];
        exact.into_iter().chain(more).map(|value| value.to_f64()).chain([Some(decoded)]).collect()
    }

    #[test]
    fn generic_code_sees_the_same_numbers_as_in_f32() {
        for bits in 0..=u16::MAX {
            let (brain, half) = (Bf16::from_bits(bits), F16::from_bits(bits));
            assert!(!brain.is_finite() || describe(brain) == describe(brain.to_f32()), "{brain}");
            assert!(!half.is_finite() || describe(half) == describe(half.to_f32()), "{half}");
        }
    }

    #[test]
    fn constants_text_and_angles() {
        assert_eq!(
            [<F16 as FloatConst>::PI().to_bits(), <Bf16 as FloatConst>::PI().to_bits()],
            [0x4248, 0x4049]
        );
        assert_eq!(F16::from_str_radix("1.5", 10).unwrap().to_bits(), 0x3e00);
        assert!(F16::from_str_radix("10", 2).is_err() && F16::from_str_radix("", 10).is_err());
        assert_eq!(<F16 as From<u8>>::from(180).to_radians(), <F16 as FloatConst>::PI());
        assert_eq!(<Bf16 as FloatConst>::PI().to_degrees().to_f32(), 180.0);
        assert_eq!(F16::from_f32(2.0).powi(-24).to_bits(), 1);
        assert_eq!(MulAdd::mul_add(F16::MAX, F16::ONE + F16::ONE, F16::MIN), F16::MAX);
    }
}

#[cfg(all(feature = "num-traits", feature = "alloc", target_arch = "x86_64"))]
#[test]
fn code_for_the_half_crate_needs_one_changed_import() {
    mod theirs {
        include!("written_for_half.rs");
    }
    mod ours {
        use roundonce_core::half_api as half;
        include!("written_for_half.rs");
    }
    assert_eq!(ours::run(), theirs::run());
}
