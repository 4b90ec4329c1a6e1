//! What a row of the table is made of.

use crate::{Bf16, DType, F16};
use core::convert::identity;

/// How C calls an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `result name(parameters)`.
    Plain,
    /// `result name(parameters, int rounding, unsigned *flags)`.
    Rounded,
    /// `int name(pointers to the parameters, result *out, size_t count)`.
    Array,
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// How C spells it.
    pub c_name: &'static str,
    /// The type that an expression sees.
    pub element: DType,
    /// How many elements it packs, the first in the lowest bits.
    pub elements: u32,
}

/// A Rust type that rows may name. `u16` and `u32` are bf16 storage, not integers.
pub trait Value: Copy {
    /// What crosses the C interface.
    type C: Copy;
    /// The description.
    const TYPE: Type;
    /// The value that C passed.
    fn from_c(value: Self::C) -> Self;
    /// The value to give to C.
    fn to_c(self) -> Self::C;
}

macro_rules! values {
    ($($rust:ty: $c:ty, $c_name:literal, $elements:literal $element:ident, $from:expr, $to:expr;)*) => {$(
        impl Value for $rust {
            type C = $c;
            const TYPE: Type =
                Type { c_name: $c_name, element: DType::$element, elements: $elements };
            #[inline(always)]
            fn from_c(value: $c) -> Self {
                $from(value)
            }
            #[inline(always)]
            fn to_c(self) -> $c {
                $to(self)
            }
        }
    )*};
}
values! {
    f64: f64, "double", 1 F64, identity, identity;
    f32: f32, "float", 1 F32, identity, identity;
    F16: u16, "uint16_t", 1 F16, F16::from_bits, F16::to_bits;
    Bf16: u16, "uint16_t", 1 Bf16, Bf16::from_bits, Bf16::to_bits;
    i64: i64, "int64_t", 1 I64, identity, identity;
    u64: u64, "uint64_t", 1 U64, identity, identity;
    u16: u16, "uint16_t", 1 Bf16, identity, identity;
    u32: u32, "uint32_t", 2 Bf16, identity, identity;
}

/// One row of [`entry_points!`](crate::entry_points!).
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint {
    /// The name in C.
    pub name: &'static str,
    /// One line of documentation.
    pub doc: &'static str,
    /// How C calls it.
    pub form: Form,
    /// The name and type of each operand.
    pub parameters: &'static [(&'static str, Type)],
    /// The type of the result.
    pub result: Type,
    /// The same function as an expression, with `MODE` for the name of a rounding mode.
    pub expression: &'static str,
}
