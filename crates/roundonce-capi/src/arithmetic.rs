//! Which functions must be shielded from the caller's floating-point state.

use crate::float_state;

/// What a function computes with.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    /// Integers, which no floating-point state affects.
    Integers,
    /// One instruction where the processor has FMA, which raises only what IEEE 754 calls for.
    Instruction,
    /// Any number of floating-point operations.
    Floats,
}

impl Arithmetic {
    /// The arithmetic of the entry point with this name and expression.
    pub const fn of(name: &str, expression: &str) -> Self {
        match name.as_bytes() {
            b"roundonce_fma" | b"roundonce_fmaf" | b"roundonce_sqrt" | b"roundonce_sqrtf" => {
                Self::Instruction
            }
            _ => match expression.as_bytes() {
                b"round_away(x)" | b"rint(x)" | b"floor(x)" | b"ceil(x)" | b"trunc(x)"
                | b"fabs(x)" | b"fmod(x, y)" | b"fmin(a, b)" | b"fmax(a, b)" | b"minimum(a, b)"
                | b"maximum(a, b)" => Self::Integers,
                _ => Self::Floats,
            },
        }
    }

    /// The arithmetic of an entry point that takes a rounding mode. The math functions' names end in `_rounded`.
    pub const fn of_rounded(name: &str) -> Self {
        match name.as_bytes().last_chunk() {
            Some(b"_rounded") => Self::Floats,
            _ => Self::Integers,
        }
    }

    #[inline(always)]
    pub fn run<T>(self, function: impl Fn() -> T) -> T {
        match self {
            Self::Integers => function(),
            Self::Instruction if roundonce_core::fma_is_fast() => function(),
            _ => float_state::with_default(function),
        }
    }
}
