//! Instruction types, and what a module's header allows.

use crate::Fallible;
use crate::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    /// One number, or two if the type is twice as wide as the format.
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const PRED: Self = Self { kind: Kind::Predicate, bits: 1 };
    pub const U32: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub const U64: Self = Self { kind: Kind::Unsigned, bits: 64 };

    /// From a name without its dot.
    pub fn named(name: &str) -> Option<Self> {
        let (kind, bits) = match name {
            "pred" => return Some(Self::PRED),
            "f16" => (Kind::Float(Format::F16), 16),
            "f16x2" => (Kind::Float(Format::F16), 32),
            "bf16" => (Kind::Float(Format::Bf16), 16),
            "bf16x2" => (Kind::Float(Format::Bf16), 32),
            "f32" => (Kind::Float(Format::F32), 32),
            "f64" => (Kind::Float(Format::F64), 64),
            _ => match name.split_at_checked(1)? {
                ("b", bits) => (Kind::Bits, bits.parse().ok()?),
                ("u", bits) => (Kind::Unsigned, bits.parse().ok()?),
                ("s", bits) => (Kind::Signed, bits.parse().ok()?),
                _ => return None,
            },
        };
        matches!(bits, 8 | 16 | 32 | 64).then_some(Self { kind, bits })
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    pub fn is_half(self) -> bool {
        matches!(self.format(), Some(Format::F16 | Format::Bf16))
    }

    pub fn is_pair(self) -> bool {
        self.is_half() && self.bits == 32
    }

    pub fn size(self) -> usize {
        self.bits as usize / 8
    }

    /// The integer that the low bits stand for.
    pub fn value(self, bits: u64) -> i128 {
        let (unused, top) = (64 - self.bits, bits << (64 - self.bits));
        if self.kind == Kind::Signed {
            (top as i64 >> unused).into()
        } else {
            (top >> unused).into()
        }
    }
}

/// The lowest 1 to 64 bits.
pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

#[derive(Clone, Copy, Debug)]
pub struct Isa {
    pub version: (u32, u32),
    pub target: u32,
}

impl Isa {
    pub fn new(version: (u32, u32), target: u32) -> Fallible<Self> {
        let first_version = match target {
            70 => (6, 0),
            72 => (6, 1),
            75 => (6, 3),
            80 => (7, 0),
            86 => (7, 1),
            87 => (7, 4),
            89 | 90 => (7, 8),
            100 => (8, 6),
            120 => (8, 7),
            _ => return Err(format!("unknown target sm_{target}")),
        };
        let isa = Self { version, target };
        isa.require(first_version, target).map(|()| isa)
    }

    pub fn require(self, (major, minor): (u32, u32), target: u32) -> Fallible<()> {
        if self.version >= (major, minor) && self.target >= target {
            return Ok(());
        }
        Err(format!("needs PTX {major}.{minor} and sm_{target}"))
    }
}
