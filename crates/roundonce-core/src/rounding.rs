//! The five IEEE 754 rounding modes.

use core::fmt;

/// How an exact result becomes a value of its format: the five modes of IEEE 754, a closed set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To nearest, ties to even (`rne`).
    #[default]
    NearestEven,
    /// Toward zero (`rtz`).
    TowardZero,
    /// Toward +∞ (`rup`).
    Up,
    /// Toward -∞ (`rdn`).
    Down,
    /// To nearest, ties away from zero (`rna`).
    NearestAway,
}

impl Rounding {
    /// Every mode, the default first.
    pub const ALL: [Self; 5] =
        [Self::NearestEven, Self::TowardZero, Self::Up, Self::Down, Self::NearestAway];

    /// The three-letter name that expressions and vector files use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NearestEven => "rne",
            Self::TowardZero => "rtz",
            Self::Up => "rup",
            Self::Down => "rdn",
            Self::NearestAway => "rna",
        }
    }

    /// The mode with this three-letter name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.name() == name)
    }
}

impl fmt::Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
