//! What a kernel takes: the arguments, and their types without data.

use crate::array::Source;
use crate::{Array, DType, Element, Number, View};
use std::fmt;

/// The type of a kernel's argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArgType {
    /// An array of any shape. One of shape `()` is a typed scalar.
    Array(DType),
    /// A weak [`Number::Bool`].
    Bool,
    /// A weak [`Number::Int`].
    Int,
    /// A weak [`Number::Float`]. A kernel also takes an integer for it.
    Float,
    /// A weak [`Number::Complex`]. A kernel also takes a real number for it.
    Complex,
}

impl ArgType {
    /// Whether it is a complex array or number.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex) || matches!(self, Self::Array(dtype) if dtype.is_complex())
    }
}

impl From<DType> for ArgType {
    fn from(dtype: DType) -> Self {
        Self::Array(dtype)
    }
}

impl fmt::Display for ArgType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Array(dtype) => dtype.name(),
            Self::Bool => "a truth value",
            Self::Int => "int",
            Self::Float => "float",
            Self::Complex => "complex",
        })
    }
}

/// One argument of a kernel. Slices, vectors, arrays, views and numbers all convert into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Arg<'a> {
    /// An array.
    Array(View<'a>),
    /// A weak number.
    Number(Number),
    /// What the output of this index holds before the call: evaluation in place.
    Output(usize),
    /// An array that is read block by block.
    Source(&'a dyn Source),
}

impl Arg<'_> {
    /// The shape of an array. That of anything else is empty.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Array(view) => view.shape(),
            Self::Source(source) => source.shape(),
            Self::Number(_) | Self::Output(_) => &[],
        }
    }

    /// The type to compile a kernel with, for it to take this argument.
    ///
    /// [`Arg::Output`] has none of its own.
    #[inline]
    pub fn arg_type(&self) -> Option<ArgType> {
        match self {
            Self::Array(view) => Some(ArgType::Array(view.dtype())),
            Self::Number(number) => Some(number.arg_type()),
            Self::Source(source) => Some(ArgType::Array(source.dtype())),
            Self::Output(_) => None,
        }
    }
}

impl<'a> From<View<'a>> for Arg<'a> {
    #[inline]
    fn from(view: View<'a>) -> Self {
        Self::Array(view)
    }
}

impl<'a> From<&'a Array> for Arg<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array.view())
    }
}

impl<'a, T: Element> From<&'a [T]> for Arg<'a> {
    #[inline]
    fn from(elements: &'a [T]) -> Self {
        Self::Array(elements.into())
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Arg<'a> {
    #[inline]
    fn from(elements: &'a [T; N]) -> Self {
        elements.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Arg<'a> {
    #[inline]
    fn from(elements: &'a Vec<T>) -> Self {
        elements.as_slice().into()
    }
}

macro_rules! from_numbers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Arg<'_> {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::Number(value.into())
            }
        }
    )*};
}
from_numbers!(Number bool f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);
#[cfg(feature = "num-complex")]
from_numbers!(num_complex::Complex<f64>);
