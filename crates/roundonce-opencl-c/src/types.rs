//! How values are spelled in OpenCL C.
//!
//! An integer is unsigned whatever its type, since C leaves signed overflow undefined. A float that
//! the device does not compute in is an unsigned integer too.

use crate::Abilities;
use roundonce_ir::DType;

/// The unsigned integer that holds an element in memory.
pub(crate) fn word(ty: DType) -> &'static str {
    match ty.size() {
        1 => "uchar",
        2 => "ushort",
        4 => "uint",
        _ => "ulong",
    }
}

/// The integer that orders and extends as `ty` does.
pub(crate) fn integer(ty: DType) -> &'static str {
    &word(ty)[usize::from(ty.is_signed())..]
}

/// A bit pattern, as a literal of at least 32 bits.
pub(crate) fn literal(ty: DType, bits: u64) -> String {
    let suffix = if ty.size() == 8 { "ul" } else { "u" };
    if bits < 100 { format!("{bits}{suffix}") } else { format!("{bits:#x}{suffix}") }
}

impl Abilities {
    /// The type of a variable.
    pub(crate) fn c_type(&self, ty: DType) -> &'static str {
        match ty {
            DType::Bool => "bool",
            DType::F32 if self.computes_in(ty) => "float",
            DType::F64 if self.computes_in(ty) => "double",
            _ => word(ty),
        }
    }

    /// The bit pattern of a value.
    pub(crate) fn bits_of(&self, ty: DType, value: &str) -> String {
        if self.computes_in(ty) { format!("as_{}({value})", word(ty)) } else { value.into() }
    }

    /// The value with a bit pattern. As a `bool`, any byte but zero is true.
    pub(crate) fn value_of(&self, ty: DType, bits: &str) -> String {
        if self.computes_in(ty) { format!("as_{}({bits})", self.c_type(ty)) } else { bits.into() }
    }

    pub(crate) fn constant(&self, ty: DType, bits: u64) -> String {
        match ty {
            DType::Bool => (bits != 0).to_string(),
            _ => self.value_of(ty, &literal(ty, bits)),
        }
    }
}
