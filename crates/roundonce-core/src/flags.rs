//! The five IEEE 754 exceptions, as a value.

use crate::soft::flag;
use core::fmt;
use core::ops::{BitAnd, BitOr, BitOrAssign};

/// The exceptions that an operation raised. Collect those of several with `|`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub(crate) u8);

impl Flags {
    /// No exception.
    pub const NONE: Self = Self(0);
    /// The operation has no defined result, or an operand is a signalling NaN.
    pub const INVALID: Self = Self(flag::INVALID as u8);
    /// A finite number other than zero was divided by zero.
    pub const DIVIDE_BY_ZERO: Self = Self(flag::DIVIDE_BY_ZERO as u8);
    /// The rounded result would exceed the largest finite number.
    pub const OVERFLOW: Self = Self(flag::OVERFLOW as u8);
    /// The result is inexact and, after rounding, below the smallest normal number.
    pub const UNDERFLOW: Self = Self(flag::UNDERFLOW as u8);
    /// The result differs from the exact one.
    pub const INEXACT: Self = Self(flag::INEXACT as u8);

    /// Invalid is 16, divide by zero 8, overflow 4, underflow 2 and inexact 1, as on RISC-V.
    #[inline]
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// Whether every exception of `other` was raised.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether none was raised.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOr for Flags {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Flags {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOrAssign for Flags {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut raised = [
            (Self::INVALID, "INVALID"),
            (Self::DIVIDE_BY_ZERO, "DIVIDE_BY_ZERO"),
            (Self::OVERFLOW, "OVERFLOW"),
            (Self::UNDERFLOW, "UNDERFLOW"),
            (Self::INEXACT, "INEXACT"),
        ]
        .into_iter()
        .filter_map(|(flag, name)| self.contains(flag).then_some(name));
        f.write_str(raised.next().unwrap_or("NONE"))?;
        raised.try_for_each(|name| write!(f, " | {name}"))
    }
}
