//! The 16-bit types in `bytemuck`, `half` and `serde`.

#[cfg(feature = "bytemuck")]
mod plain_data {
    use crate::{Bf16, F16};

    // SAFETY: a transparent `u16`, and every pattern is a value.
    unsafe impl bytemuck::Zeroable for Bf16 {}
    // SAFETY: as above.
    unsafe impl bytemuck::Pod for Bf16 {}
    // SAFETY: as above.
    unsafe impl bytemuck::Zeroable for F16 {}
    // SAFETY: as above.
    unsafe impl bytemuck::Pod for F16 {}
}

#[cfg(feature = "half")]
mod same_bits {
    use crate::{Bf16, F16};

    macro_rules! same_bits {
        ($($from:ty => $to:ty),*) => {$(
            impl From<$from> for $to {
                #[inline]
                fn from(value: $from) -> Self {
                    Self::from_bits(value.to_bits())
                }
            }
        )*};
    }
    same_bits!(Bf16 => half::bf16, half::bf16 => Bf16, F16 => half::f16, half::f16 => F16);
}

#[cfg(feature = "serde")]
mod serial {
    use crate::Rounding::NearestEven;
    use crate::{Bf16, F16, Float, rounded};
    use core::{fmt, marker::PhantomData};
    use serde::de::{Deserialize, Deserializer, Error, Visitor};
    use serde::ser::{Serialize, Serializer};

    /// Takes a number as the data format has it: `f32`'s own visitor would round it first.
    struct Nearest<T>(PhantomData<T>);

    impl<T: Float> Visitor<'_> for Nearest<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a number")
        }

        fn visit_f64<E: Error>(self, value: f64) -> Result<T, E> {
            Ok(rounded::convert(value, NearestEven).0)
        }

        fn visit_i64<E: Error>(self, value: i64) -> Result<T, E> {
            Ok(rounded::from_integer(value, NearestEven).0)
        }

        fn visit_u64<E: Error>(self, value: u64) -> Result<T, E> {
            Ok(rounded::from_integer(value, NearestEven).0)
        }
    }

    macro_rules! as_f32 {
        ($($name:ty)*) => {$(
            /// As the `f32` with the same value.
            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    serializer.serialize_f32(self.to_f32())
                }
            }

            /// From any number, rounded to nearest.
            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    deserializer.deserialize_f32(Nearest(PhantomData))
                }
            }
        )*};
    }
    as_f32!(Bf16 F16);
}
