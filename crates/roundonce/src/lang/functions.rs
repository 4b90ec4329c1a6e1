//! The table of functions. Each operator is one of them under a symbol.

use crate::error::shortened;
use crate::{DType, Error, ErrorKind, Result};
use roundonce_core::Rounding::{self, Down, NearestAway, NearestEven, TowardZero, Up};
use roundonce_ir::{Math, Op};

pub(super) struct Function {
    /// Ours first, then C's and NumPy's.
    names: &'static [&'static str],
    pub(super) rule: Rule,
}

/// How a function promotes its operands, and what it computes.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// One operation on operands of their common type, and what stands in for it on other kinds.
    Elementwise(Op, OnIntegers, OnBools),
    /// A comparison, which is exact even between `u64` and a signed type.
    Compare(Op),
    /// An operation on whether each operand is nonzero.
    Logical(Op),
    Identity,
    Square,
    Power,
    Where,
    Cast(DType),
    Bitcast,
    Reduce(Reducer),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reducer {
    Sum,
    Mean,
    Dot,
    Prod,
    Extreme(Op),
    Position(Op),
    Logical(Op),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnIntegers {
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
pub(super) enum OnBools {
    LikeIntegers,
    AsI8,
    AsF16,
    Instead(Op),
    Kept,
    /// With advice.
    Refused(&'static str),
}

use OnBools::*;
use OnIntegers::*;
use Rule::*;

const PARENTHESES: &str = "comparisons need parentheses, as in `(a < b) & (c < d)`";
const BITS: &str = "`bitcast` gives the bits of a float";

const fn row(names: &'static [&'static str], rule: Rule) -> Function {
    Function { names, rule }
}

/// The rule of a function that is defined on floats alone.
const fn of_floats(op: Op) -> Rule {
    Elementwise(op, AsSmallestFloat, LikeIntegers)
}

const fn math(function: Math) -> Rule {
    of_floats(Op::Math(function))
}

#[rustfmt::skip]
static FUNCTIONS: &[Function] = &[
    row(&["add"], Elementwise(Op::ADD, Same, Instead(Op::Or))),
    row(&["sub", "subtract"], Elementwise(Op::SUB, Same, Refused("write `^`, or cast with `i8(...)`"))),
    row(&["mul", "multiply"], Elementwise(Op::MUL, Same, Instead(Op::And))),
    row(&["div", "divide", "true_divide"], Elementwise(Op::DIV, AsF64, LikeIntegers)),
    row(&["floor_divide"], Elementwise(Op::FloorDiv, Same, AsI8)),
    row(&["mod"], Elementwise(Op::Mod, Same, AsI8)),
    row(&["fmod"], Elementwise(Op::Rem, Same, AsI8)),
    row(&["pow", "power"], Power),
    row(&["square"], Square),
    row(&["negative", "neg"], Elementwise(Op::Neg, Same, Refused("write `~`, or cast with `i8(...)`"))),
    row(&["positive"], Identity),
    row(&["sqrt"], of_floats(Op::SQRT)),
    row(&["sin"], math(Math::Sin)),
    row(&["cos"], math(Math::Cos)),
    row(&["tan"], math(Math::Tan)),
    row(&["asin", "arcsin"], math(Math::Asin)),
    row(&["acos", "arccos"], math(Math::Acos)),
    row(&["atan", "arctan"], math(Math::Atan)),
    row(&["atan2", "arctan2"], math(Math::Atan2)),
    row(&["sinh"], math(Math::Sinh)),
    row(&["cosh"], math(Math::Cosh)),
    row(&["tanh"], math(Math::Tanh)),
    row(&["asinh", "arcsinh"], math(Math::Asinh)),
    row(&["acosh", "arccosh"], math(Math::Acosh)),
    row(&["atanh", "arctanh"], math(Math::Atanh)),
    row(&["exp"], math(Math::Exp)),
    row(&["exp2"], math(Math::Exp2)),
    row(&["exp10"], math(Math::Exp10)),
    row(&["expm1"], math(Math::Expm1)),
    row(&["log"], math(Math::Log)),
    row(&["log2"], math(Math::Log2)),
    row(&["log10"], math(Math::Log10)),
    row(&["log1p"], math(Math::Log1p)),
    row(&["cbrt"], math(Math::Cbrt)),
    row(&["hypot"], math(Math::Hypot)),
    row(&["rsqrt"], math(Math::Rsqrt)),
    row(&["erf"], math(Math::Erf)),
    row(&["erfc"], math(Math::Erfc)),
    row(&["sigmoid"], math(Math::Sigmoid)),
    row(&["silu"], math(Math::Silu)),
    row(&["gelu"], math(Math::Gelu)),
    row(&["softplus"], math(Math::Softplus)),
    row(&["fma"], Elementwise(Op::FMA, ProductThenSum, AsI8)),
    row(&["mul_add"], Elementwise(Op::MulAdd, ProductThenSum, AsI8)),
    row(&["abs", "absolute"], Elementwise(Op::Abs, Same, Kept)),
    row(&["fabs"], of_floats(Op::Abs)),
    row(&["copysign"], of_floats(Op::CopySign)),
    row(&["fmin"], Elementwise(Op::MinNumber, Same, Instead(Op::And))),
    row(&["fmax"], Elementwise(Op::MaxNumber, Same, Instead(Op::Or))),
    row(&["minimum"], Elementwise(Op::Min, Same, Instead(Op::And))),
    row(&["maximum"], Elementwise(Op::Max, Same, Instead(Op::Or))),
    row(&["floor"], Elementwise(Op::Round(Down), Unchanged, Kept)),
    row(&["ceil"], Elementwise(Op::Round(Up), Unchanged, Kept)),
    row(&["trunc"], Elementwise(Op::Round(TowardZero), Unchanged, Kept)),
    row(&["round"], Elementwise(Op::Round(NearestEven), Unchanged, AsF16)),
    row(&["round_away"], Elementwise(Op::Round(NearestAway), Unchanged, AsF16)),
    row(&["rint", "nearbyint"], of_floats(Op::Round(NearestEven))),
    row(&["isnan"], Elementwise(Op::IsNan, Always(false), LikeIntegers)),
    row(&["isinf"], Elementwise(Op::IsInf, Always(false), LikeIntegers)),
    row(&["isfinite"], Elementwise(Op::IsFinite, Always(true), LikeIntegers)),
    row(&["signbit"], Elementwise(Op::SignBit, BelowZero, LikeIntegers)),
    row(&["equal"], Compare(Op::Eq)),
    row(&["not_equal"], Compare(Op::Ne)),
    row(&["less"], Compare(Op::Lt)),
    row(&["less_equal"], Compare(Op::Le)),
    row(&["greater"], Compare(Op::Gt)),
    row(&["greater_equal"], Compare(Op::Ge)),
    row(&["where"], Where),
    row(&["bitwise_and"], Elementwise(Op::And, Only(PARENTHESES), Instead(Op::And))),
    row(&["bitwise_or"], Elementwise(Op::Or, Only(PARENTHESES), Instead(Op::Or))),
    row(&["bitwise_xor"], Elementwise(Op::Xor, Only("for a power, write `**`"), Instead(Op::Xor))),
    row(&["invert", "bitwise_not"], Elementwise(Op::Not, Only(PARENTHESES), Instead(Op::Not))),
    row(&["left_shift"], Elementwise(Op::Shl, Only(BITS), AsI8)),
    row(&["right_shift"], Elementwise(Op::Shr, Only(BITS), AsI8)),
    row(&["logical_and"], Logical(Op::And)),
    row(&["logical_or"], Logical(Op::Or)),
    row(&["logical_xor"], Logical(Op::Xor)),
    row(&["logical_not"], Logical(Op::Not)),
    row(&["sum"], Reduce(Reducer::Sum)),
    row(&["mean"], Reduce(Reducer::Mean)),
    row(&["dot"], Reduce(Reducer::Dot)),
    row(&["prod"], Reduce(Reducer::Prod)),
    row(&["min"], Reduce(Reducer::Extreme(Op::Min))),
    row(&["max"], Reduce(Reducer::Extreme(Op::Max))),
    row(&["argmin"], Reduce(Reducer::Position(Op::Min))),
    row(&["argmax"], Reduce(Reducer::Position(Op::Max))),
    row(&["any"], Reduce(Reducer::Logical(Op::Or))),
    row(&["all"], Reduce(Reducer::Logical(Op::And))),
    row(&["bitcast"], Bitcast),
    row(&["bool"], Cast(DType::Bool)),
    row(&["i8", "int8"], Cast(DType::I8)),
    row(&["i16", "int16"], Cast(DType::I16)),
    row(&["i32", "int32"], Cast(DType::I32)),
    row(&["i64", "int64"], Cast(DType::I64)),
    row(&["u8", "uint8"], Cast(DType::U8)),
    row(&["u16", "uint16"], Cast(DType::U16)),
    row(&["u32", "uint32"], Cast(DType::U32)),
    row(&["u64", "uint64"], Cast(DType::U64)),
    row(&["f16", "float16"], Cast(DType::F16)),
    row(&["bf16", "bfloat16"], Cast(DType::Bf16)),
    row(&["f32", "float32"], Cast(DType::F32)),
    row(&["f64", "float64"], Cast(DType::F64)),
];

/// Well-known names that are not in the table, where a near name would mislead.
#[rustfmt::skip]
const ABSENT: &[(&str, &str)] = &[
    ("clip clamp", "write `minimum(maximum(x, low), high)`"),
    ("remainder", "C and NumPy disagree on it; `%` is NumPy's"),
    ("int float double", "name the width, as in `i64(x)` or `f32(x)`"),
    ("ln", "write `log`"),
];

pub(super) fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.names.contains(&name))
}

pub(super) fn lookup(name: &str) -> Result<&'static Function> {
    find(name).ok_or_else(|| {
        let error = Error::new(ErrorKind::Name, format!("unknown function `{}`", shortened(name)));
        match ABSENT.iter().find(|(names, _)| names.split(' ').any(|absent| absent == name)) {
            Some((_, help)) => error.with_help(*help),
            None => error.suggesting(name, FUNCTIONS.iter().flat_map(|row| row.names).copied()),
        }
    })
}

impl Rule {
    /// The number of operands, not counting keywords and `bitcast`'s type.
    pub(super) fn arity(self) -> usize {
        match self {
            Elementwise(op, ..) | Compare(op) | Logical(op) => op.arity(),
            Power | Reduce(Reducer::Dot) => 2,
            Identity | Square | Cast(_) | Bitcast | Reduce(_) => 1,
            Where => 3,
        }
    }

    pub(super) fn takes_rounding(self) -> bool {
        match self {
            Elementwise(op, ..) => op.arithmetic_rounding().is_some(),
            _ => matches!(self, Cast(_)),
        }
    }
}

/// The float operation `op` with the mode that a `rounding` keyword gave it, if any.
pub(super) fn rounded(op: Op, rounding: Option<Rounding>) -> Op {
    match (op, rounding) {
        (Op::Add(_), Some(mode)) => Op::Add(mode),
        (Op::Sub(_), Some(mode)) => Op::Sub(mode),
        (Op::Mul(_), Some(mode)) => Op::Mul(mode),
        (Op::Div(_), Some(mode)) => Op::Div(mode),
        (Op::Sqrt(_), Some(mode)) => Op::Sqrt(mode),
        (Op::Fma(_), Some(mode)) => Op::Fma(mode),
        _ => op,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg_attr(windows, ignore = "the manual is behind a symbolic link, which Git may not make")]
    fn every_name_is_unique_and_in_the_manual() {
        let manual = include_str!("../../docs/language.md");
        for function in super::FUNCTIONS {
            for name in function.names {
                assert!(std::ptr::eq(super::find(name).unwrap(), function), "{name}");
                let forms = [format!("`{name}`"), format!("`{name}(")];
                assert!(forms.iter().any(|form| manual.contains(form)), "{name}");
            }
        }
    }
}
