//! The Rust types that a kernel's values can have, and their classes.

use super::tape::Node;
use crate::{Bf16, DType, Element, F16};
use smallvec::SmallVec;
use std::mem::transmute_copy;

/// The type of a [`Value`](super::Value): an [`Element`] such as `f32`, or a small vector such as
/// `[f32; 4]`, of 2 to 16 lanes. A matrix such as `[[f32; 3]; 3]` is one too, and so is a
/// [`Struct`](trait@super::Struct).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a type that kernels compute with",
    note = "use a float, an integer, `bool`, an array of 2 to 16 of one of them, an array of 2 to 4 such arrays, or derive `Struct`"
)]
pub trait Data: Copy + Send + Sync + 'static + sealed::Sealed {
    /// The type of each lane.
    type Scalar: Element;
    /// As many lanes of another type.
    type With<T: Element>: Data<Scalar = T>;
    /// The number of lanes.
    const WIDTH: usize;

    /// False where the scalars are only storage, as for a struct.
    #[doc(hidden)]
    const HAS_LANES: bool = true;
    #[doc(hidden)]
    type Nodes: Copy + AsRef<[Node]>;
    #[doc(hidden)]
    fn nodes(lane: impl FnMut(usize) -> Node) -> Self::Nodes;
    #[doc(hidden)]
    fn scalars(&self) -> &[Self::Scalar] {
        // SAFETY: `Sealed` promises this layout.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), Self::WIDTH) }
    }
}

pub(super) mod sealed {
    /// # Safety
    /// The type is [`WIDTH`](super::Data::WIDTH) scalars in memory, with no padding, and zeros are a value of it.
    pub unsafe trait Sealed {}
    // SAFETY: it is one scalar.
    unsafe impl<T: crate::Element> Sealed for T {}
    // SAFETY: an array has no padding.
    unsafe impl<T: crate::Element, const N: usize> Sealed for [T; N] {}
}

/// A scalar that is only part of the storage of a struct or a matrix, so that no operator takes it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Stored<T>(pub(super) T);

impl<T: Element> crate::array::element::sealed::Sealed for Stored<T> {}

impl<T: Element> Element for Stored<T> {
    const DTYPE: DType = T::DTYPE;
}

impl<T: Element> Data for T {
    type Scalar = T;
    type With<U: Element> = U;
    const WIDTH: usize = 1;
    type Nodes = [Node; 1];

    fn nodes(mut lane: impl FnMut(usize) -> Node) -> [Node; 1] {
        [lane(0)]
    }
}

impl<T: Element, const N: usize> Data for [T; N] {
    type Scalar = T;
    type With<U: Element> = [U; N];
    const WIDTH: usize = {
        assert!(2 <= N && N <= 16, "a vector has 2 to 16 lanes");
        N
    };
    type Nodes = [Node; N];

    fn nodes(lane: impl FnMut(usize) -> Node) -> [Node; N] {
        let _ = Self::WIDTH;
        std::array::from_fn(lane)
    }
}

/// The data whose scalars have these bits.
///
/// # Safety
/// They are those of a value of `D`.
pub(super) unsafe fn from_words<D: Data>(words: &mut dyn Iterator<Item = u64>) -> D {
    let scalars: SmallVec<[D::Scalar; 16]> = words.take(D::WIDTH).map(from_bits).collect();
    assert_eq!(scalars.len(), D::WIDTH, "a word for each scalar");
    // SAFETY: `Sealed` promises this layout, and the caller vouches for the bits.
    unsafe { scalars.as_ptr().cast::<D>().read_unaligned() }
}

pub(super) fn to_bits<T: Element>(value: T) -> u64 {
    // SAFETY: an element is this many initialised bytes.
    unsafe {
        match size_of::<T>() {
            1 => transmute_copy::<T, u8>(&value).into(),
            2 => transmute_copy::<T, u16>(&value).into(),
            4 => transmute_copy::<T, u32>(&value).into(),
            _ => transmute_copy::<T, u64>(&value),
        }
    }
}

pub(super) fn from_bits<T: Element>(bits: u64) -> T {
    // SAFETY: the sizes agree, and any bits are an element, apart from a `bool`, which gets 0 or 1.
    unsafe {
        match T::DTYPE.bits() {
            1 => transmute_copy(&(bits != 0)),
            8 => transmute_copy(&(bits as u8)),
            16 => transmute_copy(&(bits as u16)),
            32 => transmute_copy(&(bits as u32)),
            _ => transmute_copy(&bits),
        }
    }
}

macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident: $($parent:ident)&+, $noun:literal, $($ty:ty),*;)*) => {$(
        $(#[$doc])*
        #[diagnostic::on_unimplemented(message = $noun)]
        pub trait $class: $($parent +)+ {}
        $(impl $class for $ty {})*
    )*};
}

classes! {
    /// The floats and the integers.
    Numeric: Element, "`{Self}` is not a number",
        F16, Bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64;
    /// The floats and the signed integers.
    Signed: Numeric, "`{Self}` has no sign", F16, Bf16, f32, f64, i8, i16, i32, i64;
    /// The floats.
    Real: Signed, "`{Self}` is not a float", F16, Bf16, f32, f64;
    /// The integers and `bool`.
    Bitwise: Element, "`{Self}` is neither an integer nor `bool`",
        bool, i8, i16, i32, i64, u8, u16, u32, u64;
    /// The integers.
    Integer: Numeric & Bitwise, "`{Self}` is not an integer", i8, i16, i32, i64, u8, u16, u32, u64;
    /// The unsigned integers.
    Unsigned: Integer, "`{Self}` is not an unsigned integer", u8, u16, u32, u64;
    /// The integers that take atomic updates: those of 32 and 64 bits.
    AtomicInteger: Integer, "there are no atomics on `{Self}`", i32, i64, u32, u64;
}

#[cfg(feature = "half")]
mod interop {
    use super::{Numeric, Real, Signed};

    impl Numeric for half::f16 {}
    impl Signed for half::f16 {}
    impl Real for half::f16 {}
    impl Numeric for half::bf16 {}
    impl Signed for half::bf16 {}
    impl Real for half::bf16 {}
}
