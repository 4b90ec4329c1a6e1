//! The element types that kernels compute in.

use crate::Format;
use core::fmt;

/// Declares the types. A row has the variant, its name and NumPy's, its size, the type of its parts, its
/// name in `.safetensors`, its code in `.npy`, and its code in DLPack.
macro_rules! types {
    ($($(#[$doc:meta])* $variant:ident $name:literal $long:literal $size:literal $part:ident
        $safetensors:literal $npy:literal $dlpack:literal;)*) => {
        /// The type of one array element or one kernel value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $($(#[$doc])* $variant,)*
        }

        impl DType {
            /// Every type.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The name in expressions and on the command line, such as `bf16`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The bytes that one element takes in memory.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }

            /// The native type that an element is loaded as: itself, a code, or either half of a complex number.
            #[doc(hidden)]
            #[inline]
            pub const fn part(self) -> Self {
                match self { $(Self::$variant => Self::$part,)* }
            }

            /// What other libraries and formats call it.
            #[doc(hidden)]
            pub const fn elsewhere(self) -> Elsewhere {
                match self {
                    $(Self::$variant => Elsewhere {
                        numpy: $long, safetensors: $safetensors, npy: $npy, dlpack: $dlpack,
                    },)*
                }
            }
        }
    };
}

types! {
    /// One byte in memory: any nonzero byte reads as true, and true is written as 1.
    Bool "bool" "bool" 1 Bool "BOOL" "b1" 6;
    /// `i8`.
    I8 "i8" "int8" 1 I8 "I8" "i1" 0;
    /// `i16`.
    I16 "i16" "int16" 2 I16 "I16" "i2" 0;
    /// `i32`.
    I32 "i32" "int32" 4 I32 "I32" "i4" 0;
    /// `i64`.
    I64 "i64" "int64" 8 I64 "I64" "i8" 0;
    /// `u8`.
    U8 "u8" "uint8" 1 U8 "U8" "u1" 1;
    /// `u16`.
    U16 "u16" "uint16" 2 U16 "U16" "u2" 1;
    /// `u32`.
    U32 "u32" "uint32" 4 U32 "U32" "u4" 1;
    /// `u64`.
    U64 "u64" "uint64" 8 U64 "U64" "u8" 1;
    /// IEEE binary16, or [`F16`](crate::F16).
    F16 "f16" "float16" 2 F16 "F16" "f2" 2;
    // NumPy has no bf16, and saves that of `ml_dtypes` as two untyped bytes.
    /// bfloat16, or [`Bf16`](crate::Bf16).
    Bf16 "bf16" "bfloat16" 2 Bf16 "BF16" "V2" 4;
    /// `f32`.
    F32 "f32" "float32" 4 F32 "F32" "f4" 2;
    /// `f64`.
    F64 "f64" "float64" 8 F64 "F64" "f8" 2;
    /// FP8 with 4 bits of exponent and no infinities. It is only for storage.
    F8E4M3 "float8_e4m3fn" "float8_e4m3fn" 1 U8 "F8_E4M3" "" 10;
    /// FP8 with 5 bits of exponent: the upper half of a binary16. It is only for storage.
    F8E5M2 "float8_e5m2" "float8_e5m2" 1 U8 "F8_E5M2" "" 12;
    /// A real and an imaginary `f32`.
    C64 "complex64" "complex64" 8 F32 "C64" "c8" 5;
    /// A real and an imaginary `f64`.
    C128 "complex128" "complex128" 16 F64 "" "c16" 5;
}

/// A type's names outside roundonce. One is empty if that format lacks the type.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Elsewhere {
    /// That of NumPy, `ml_dtypes`, PyTorch and JAX.
    pub numpy: &'static str,
    pub safetensors: &'static str,
    pub npy: &'static str,
    pub dlpack: u8,
}

impl DType {
    /// The types that the IR and the back ends have. An expression takes any other apart into these.
    #[doc(hidden)]
    pub const NATIVE: &'static [Self] = Self::ALL.split_at(Self::F64 as usize + 1).0;

    /// The type with this [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    /// The bits that carry the value: 1 for `bool`.
    #[doc(hidden)]
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            _ => 8 * self.size() as u32,
        }
    }

    /// The layout of a float type.
    #[doc(hidden)]
    #[inline]
    pub const fn format(self) -> Option<Format> {
        match self {
            Self::F16 => Some(Format::F16),
            Self::Bf16 => Some(Format::BF16),
            Self::F32 => Some(Format::F32),
            Self::F64 => Some(Format::F64),
            _ => None,
        }
    }

    /// Whether this is f16, bf16, f32 or f64.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.format().is_some()
    }

    /// Whether this is one of the FP8 types.
    #[inline]
    pub const fn is_float8(self) -> bool {
        matches!(self, Self::F8E4M3 | Self::F8E5M2)
    }

    /// Whether this is a complex type.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }

    /// Whether it is among [`NATIVE`](Self::NATIVE).
    #[doc(hidden)]
    #[inline]
    pub const fn is_native(self) -> bool {
        (self as usize) < Self::NATIVE.len()
    }

    /// Whether this is a signed integer type.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an unsigned integer type; `bool` is not.
    #[inline]
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is an integer type; `bool` is not.
    #[inline]
    pub const fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// The unsigned integer type of the same size.
    #[doc(hidden)]
    #[inline]
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The signed integer type of the same size.
    #[doc(hidden)]
    #[inline]
    pub const fn signed(self) -> Self {
        match self.size() {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
