//! The 16-bit types in `bytemuck` and `half`.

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
