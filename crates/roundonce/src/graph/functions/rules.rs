//! What kind of thing each function is, which is all that the planner knows of it.

use crate::DType;
use roundonce_ir::{Formula, Op};

/// How a function promotes its operands, and what it computes.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// One operation on operands of their common type, and what stands in for it on other kinds.
    Elementwise(Op, OnIntegers, OnBools),
    /// A comparison, which is exact even between `u64` and a signed type.
    Compare(Op),
    /// An operation on whether each operand is nonzero.
    Logical(Op),
    Identity,
    Square,
    Power,
    /// Several operations on floats that round once. `Decimals` takes its count from a keyword.
    Rounded(Formula),
    /// A whole formula, which is its operand, rounded once.
    Exact,
    Clip,
    Sign,
    Complex(Parts),
    Random(Distribution),
    Where,
    Cast(DType),
    Bitcast,
    Reduce(Reducer),
    /// A sum or a mean for each of many sets of elements along one axis.
    Sweep(Reducer, Sets),
    Rearrange(Rearranger),
    Contract(Contractor),
}

/// The functions that join or take the parts of complex numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parts {
    Join,
    Real,
    Imaginary,
    Conjugate,
    Angle,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Distribution {
    Bits,
    Uniform,
    Normal,
}

/// The functions that sum products of two arrays.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contractor {
    Matmul,
    Einsum,
    Conv,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sets {
    Prefixes,
    Windows,
    Groups,
}

/// The functions that choose and move elements.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rearranger {
    Subscript,
    Transpose,
    Reshape,
    Roll,
    Concatenate,
    Diff,
    Take,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reducer {
    Sum,
    Mean,
    Dot,
    Prod,
    Variance,
    Deviation,
    Norm,
    LogSumExp,
    Quantile,
    Median,
    Extreme(Op),
    Position(Op),
    Logical(Op),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnIntegers {
    Same,
    /// The operation takes no floats, and this is the advice to whoever tries.
    Only(&'static str),
    AsSmallestFloat,
    AsF64,
    Unchanged,
    Always(bool),
    BelowZero,
    ProductThenSum,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnBools {
    LikeIntegers,
    AsI8,
    AsF16,
    Instead(Op),
    Kept,
    /// With advice.
    Refused(&'static str),
}
