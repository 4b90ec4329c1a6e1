//! The 16-bit types under the names of the `half` crate, for code that was written for it.
//!
//! ```
//! use roundonce_core::half_api as half; // The only line that such a module needs.
//!
//! use half::prelude::*;
//!
//! let mut halves = [f16::ZERO; 2];
//! halves.convert_from_f32_slice(&[1.5, 65520.0]);
//! assert_eq!(halves, [f16::from_f32_const(1.5), f16::INFINITY]);
//! assert_eq!(halves.reinterpret_cast(), [0x3e00, 0x7c00]);
//! ```
//!
//! Results differ from that crate's only where it rounds twice or keeps the payload of a NaN. Serde's format
//! differs too, as the manual of the scalar library explains.

use crate::{Bf16, F16};

#[doc(no_inline)]
pub use crate::{Bf16 as bf16, F16 as f16};

/// The types and the traits of this module.
pub mod prelude {
    pub use super::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
    #[cfg(feature = "alloc")]
    pub use super::vec::{HalfBitsVecExt, HalfFloatVecExt};
    pub use super::{bf16, f16};
}

mod sealed {
    /// `F16` or `Bf16`: a type that is a `u16` in memory, and of which every `u16` is a value.
    pub trait Half: crate::Float + Into<f32> + Into<f64> {
        fn from_f32(value: f32) -> Self;
        fn from_f64(value: f64) -> Self;
    }
}
pub(crate) use sealed::Half;

macro_rules! halves {
    ($($name:ty)*) => {$(
        impl Half for $name {
            #[inline]
            fn from_f32(value: f32) -> Self {
                Self::from_f32(value)
            }

            #[inline]
            fn from_f64(value: f64) -> Self {
                Self::from_f64(value)
            }
        }

        /// The names that `half` has for conversions in constants.
        impl $name {
            /// The same as [`from_f32`](Self::from_f32).
            #[inline]
            pub const fn from_f32_const(value: f32) -> Self {
                Self::from_f32(value)
            }

            /// The same as [`from_f64`](Self::from_f64).
            #[inline]
            pub const fn from_f64_const(value: f64) -> Self {
                Self::from_f64(value)
            }

            /// The same as [`to_f32`](Self::to_f32).
            #[inline]
            pub const fn to_f32_const(self) -> f32 {
                self.to_f32()
            }

            /// The same as [`to_f64`](Self::to_f64).
            #[inline]
            pub const fn to_f64_const(self) -> f64 {
                self.to_f64()
            }
        }
    )*};
}
halves!(Bf16 F16);

/// Slices of the 16-bit types.
pub mod slice {
    use super::Half;
    #[cfg(feature = "alloc")]
    use alloc::vec::Vec;
    use core::slice::{from_raw_parts, from_raw_parts_mut};

    /// Conversions of a slice of 16-bit floats. Those between two slices panic if the lengths differ.
    pub trait HalfFloatSliceExt {
        /// The same memory as bit patterns.
        fn reinterpret_cast(&self) -> &[u16];
        /// The same memory as bit patterns that may be changed.
        fn reinterpret_cast_mut(&mut self) -> &mut [u16];
        /// Sets each element to the nearest number.
        fn convert_from_f32_slice(&mut self, source: &[f32]);
        /// Sets each element to the nearest number.
        fn convert_from_f64_slice(&mut self, source: &[f64]);
        /// Stores each element as an `f32`.
        fn convert_to_f32_slice(&self, target: &mut [f32]);
        /// Stores each element as an `f64`.
        fn convert_to_f64_slice(&self, target: &mut [f64]);
        /// Each element as an `f32`.
        #[cfg(feature = "alloc")]
        fn to_f32_vec(&self) -> Vec<f32>;
        /// Each element as an `f64`.
        #[cfg(feature = "alloc")]
        fn to_f64_vec(&self) -> Vec<f64>;
    }

    /// A slice of bit patterns as 16-bit floats.
    pub trait HalfBitsSliceExt {
        /// The same memory as floats.
        fn reinterpret_cast<H: Half>(&self) -> &[H];
        /// The same memory as floats that may be changed.
        fn reinterpret_cast_mut<H: Half>(&mut self) -> &mut [H];
    }

    #[inline]
    #[track_caller]
    fn convert<A: Copy, B>(source: &[A], target: &mut [B], each: impl Fn(A) -> B) {
        assert_eq!(source.len(), target.len(), "the two slices have different lengths");
        // Processors with FMA have wider vectors too.
        let mut work =
            move || target.iter_mut().zip(source).for_each(|(to, &from)| *to = each(from));
        match crate::lanes::Hardware::detect() {
            Some(hardware) => hardware.enter(work),
            None => work(),
        }
    }

    impl<H: Half> HalfFloatSliceExt for [H] {
        fn reinterpret_cast(&self) -> &[u16] {
            // SAFETY: `H` is a `u16` in memory.
            unsafe { from_raw_parts(self.as_ptr().cast(), self.len()) }
        }

        fn reinterpret_cast_mut(&mut self) -> &mut [u16] {
            // SAFETY: `H` is a `u16` in memory, and every `u16` is one of its values.
            unsafe { from_raw_parts_mut(self.as_mut_ptr().cast(), self.len()) }
        }

        fn convert_from_f32_slice(&mut self, source: &[f32]) {
            convert(source, self, H::from_f32);
        }

        fn convert_from_f64_slice(&mut self, source: &[f64]) {
            convert(source, self, H::from_f64);
        }

        fn convert_to_f32_slice(&self, target: &mut [f32]) {
            convert(self, target, H::into);
        }

        fn convert_to_f64_slice(&self, target: &mut [f64]) {
            convert(self, target, H::into);
        }

        #[cfg(feature = "alloc")]
        fn to_f32_vec(&self) -> Vec<f32> {
            self.iter().map(|&x| x.into()).collect()
        }

        #[cfg(feature = "alloc")]
        fn to_f64_vec(&self) -> Vec<f64> {
            self.iter().map(|&x| x.into()).collect()
        }
    }

    impl HalfBitsSliceExt for [u16] {
        fn reinterpret_cast<H: Half>(&self) -> &[H] {
            // SAFETY: `H` is a `u16` in memory, and every `u16` is one of its values.
            unsafe { from_raw_parts(self.as_ptr().cast(), self.len()) }
        }

        fn reinterpret_cast_mut<H: Half>(&mut self) -> &mut [H] {
            // SAFETY: `H` is a `u16` in memory, and every `u16` is one of its values.
            unsafe { from_raw_parts_mut(self.as_mut_ptr().cast(), self.len()) }
        }
    }
}

/// Vectors of the 16-bit types.
#[cfg(feature = "alloc")]
pub mod vec {
    use super::Half;
    use alloc::vec::Vec;
    use core::mem::ManuallyDrop;

    /// Conversions of a vector of 16-bit floats.
    pub trait HalfFloatVecExt {
        /// The same memory as bit patterns.
        fn reinterpret_into(self) -> Vec<u16>;
        /// The nearest number to each element.
        fn from_f32_slice(source: &[f32]) -> Self;
        /// The nearest number to each element.
        fn from_f64_slice(source: &[f64]) -> Self;
    }

    /// A vector of bit patterns as 16-bit floats.
    pub trait HalfBitsVecExt {
        /// The same memory as floats.
        fn reinterpret_into<H: Half>(self) -> Vec<H>;
    }

    /// # Safety
    /// The two types have the same layout, and every `A` is a valid `B`.
    unsafe fn reinterpret<A, B>(vector: Vec<A>) -> Vec<B> {
        let mut vector = ManuallyDrop::new(vector);
        // SAFETY: the allocation has the layout that it would have for `B`, and now has one owner.
        unsafe { Vec::from_raw_parts(vector.as_mut_ptr().cast(), vector.len(), vector.capacity()) }
    }

    impl<H: Half> HalfFloatVecExt for Vec<H> {
        fn reinterpret_into(self) -> Vec<u16> {
            // SAFETY: `H` is a `u16` in memory.
            unsafe { reinterpret(self) }
        }

        fn from_f32_slice(source: &[f32]) -> Self {
            source.iter().map(|&x| H::from_f32(x)).collect()
        }

        fn from_f64_slice(source: &[f64]) -> Self {
            source.iter().map(|&x| H::from_f64(x)).collect()
        }
    }

    impl HalfBitsVecExt for Vec<u16> {
        fn reinterpret_into<H: Half>(self) -> Vec<H> {
            // SAFETY: `H` is a `u16` in memory, and every `u16` is one of its values.
            unsafe { reinterpret(self) }
        }
    }
}
