//! Types and operands of LLVM's text IR.

use super::list;
use roundonce_ir::DType;
use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Integer(u32),
    Float(u32),
    /// In this address space.
    Pointer(u32),
}

/// A scalar, or a vector if it has several lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub element: Element,
    pub lanes: u32,
}

impl Type {
    pub const BOOL: Self = Self::integer(1);
    pub const BYTE: Self = Self::integer(8);
    pub const I32: Self = Self::integer(32);
    pub const I64: Self = Self::integer(64);
    pub const POINTER: Self = Self::pointer(0);

    pub const fn integer(bits: u32) -> Self {
        Self { element: Element::Integer(bits), lanes: 1 }
    }

    pub const fn float(bits: u32) -> Self {
        Self { element: Element::Float(bits), lanes: 1 }
    }

    pub const fn pointer(space: u32) -> Self {
        Self { element: Element::Pointer(space), lanes: 1 }
    }

    /// The 16-bit floats travel as their bits.
    pub fn of(ty: DType) -> Self {
        match ty {
            DType::F32 | DType::F64 => Self::float(ty.bits()),
            _ => Self::integer(ty.bits()),
        }
    }

    /// The type in memory.
    pub fn stored(ty: DType) -> Self {
        if ty == DType::Bool { Self::BYTE } else { Self::of(ty) }
    }

    pub fn times(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        match self.element {
            Element::Integer(bits) | Element::Float(bits) => bits,
            Element::Pointer(_) => 64,
        }
    }

    /// These bits in every lane.
    pub fn constant(self, bits: u64) -> Operand {
        let lane = match self.element {
            _ if bits == 0 && self.lanes > 1 => return self.named("zeroinitializer"),
            Element::Float(64) => format!("0x{bits:016X}"),
            Element::Float(width) => format!("bitcast (i{width} {bits} to {})", self.times(1)),
            _ => {
                let unused = 64_u32.saturating_sub(self.bits());
                ((bits << unused) as i64 >> unused).to_string()
            }
        };
        self.vector_of(|_| &lane)
    }

    /// The constant whose lane `i` is `lane(i)`.
    pub fn vector_of<T: Display>(self, lane: impl Fn(u32) -> T) -> Operand {
        if self.lanes == 1 {
            return self.named(lane(0));
        }
        let lanes = (0..self.lanes).map(|i| format!("{} {}", self.times(1), lane(i)));
        self.named(format_args!("<{}>", list(lanes)))
    }

    pub fn named(self, name: impl Display) -> Operand {
        Operand { ty: self, name: name.to_string() }
    }

    /// Its part in the name of an intrinsic.
    pub fn suffix(self) -> String {
        let element = match self.element {
            Element::Integer(bits) => format!("i{bits}"),
            Element::Float(bits) => format!("f{bits}"),
            Element::Pointer(space) => format!("p{space}"),
        };
        if self.lanes == 1 { element } else { format!("v{}{element}", self.lanes) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            _ if self.lanes > 1 => write!(f, "<{} x {}>", self.lanes, self.times(1)),
            Element::Integer(bits) => write!(f, "i{bits}"),
            Element::Float(16) => f.write_str("half"),
            Element::Float(32) => f.write_str("float"),
            Element::Float(_) => f.write_str("double"),
            Element::Pointer(0) => f.write_str("ptr"),
            Element::Pointer(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}

/// A register or a constant. It displays with its type in front.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub ty: Type,
    pub name: String,
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}
