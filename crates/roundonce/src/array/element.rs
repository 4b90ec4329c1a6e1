//! The Rust types that stand for element types.

use crate::{Bf16, DType, F16};

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A Rust type with the layout of a [`DType`].
///
/// With the `half` feature, `half::f16` and `half::bf16` are elements too, and with `num-complex`
/// so are its complex numbers of `f32` and `f64`.
pub trait Element: Copy + Send + Sync + 'static + sealed::Sealed {
    /// The element type.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($ty:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(bool => Bool, F16 => F16, Bf16 => Bf16, f32 => F32, f64 => F64);
elements!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64);
#[cfg(feature = "half")]
elements!(half::f16 => F16, half::bf16 => Bf16);
#[cfg(feature = "num-complex")]
elements!(num_complex::Complex<f32> => C64, num_complex::Complex<f64> => C128);
