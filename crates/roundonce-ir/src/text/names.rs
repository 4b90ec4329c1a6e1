//! What operations and instructions are called.

use crate::{DType, Kind, Likelihood, Math, Op, Role, Rounding};
use std::fmt;

/// How an operation is made from the suffixes of its name.
#[derive(Clone, Copy)]
enum Form {
    Plain(Op),
    Rounded(fn(Rounding) -> Op),
    Typed(fn(DType) -> Op),
    TypedRounded(fn(DType, Rounding) -> Op),
}

/// Builds the table from an exhaustive match, so that an operation without a name cannot compile.
macro_rules! operations {
    ($($name:literal $form:ident $op:ident $(($($ty:ident)?; $($mode:ident)?))?)*) => {
        const OPERATIONS: &[(&str, Form)] = &[$(($name, Form::$form(Op::$op))),*];

        fn spelling(op: Op) -> (&'static str, Option<DType>, Option<Rounding>) {
            match op {
                Op::Math(function, mode) => (function.name(), None, Some(mode)),
                $(
                Op::$op $(($($ty,)? $($mode)?))? => {
                    ($name, None$($(.or(Some($ty)))?)?, None$($(.or(Some($mode)))?)?)
                }
                )*
            }
        }
    };
}

operations! {
    "add" Rounded Add(; mode)
    "sub" Rounded Sub(; mode)
    "mul" Rounded Mul(; mode)
    "div" Rounded Div(; mode)
    "sqrt" Rounded Sqrt(; mode)
    "fma" Rounded Fma(; mode)
    "mul_add" Plain MulAdd
    "quot" Plain Quot
    "rem" Plain Rem
    "floor_div" Plain FloorDiv
    "mod" Plain Mod
    "pow" Plain Pow
    "neg" Plain Neg
    "abs" Plain Abs
    "copy_sign" Plain CopySign
    "min" Plain Min
    "max" Plain Max
    "min_number" Plain MinNumber
    "max_number" Plain MaxNumber
    "round" Rounded Round(; mode)
    "is_nan" Plain IsNan
    "is_inf" Plain IsInf
    "is_finite" Plain IsFinite
    "sign_bit" Plain SignBit
    "eq" Plain Eq
    "ne" Plain Ne
    "lt" Plain Lt
    "le" Plain Le
    "gt" Plain Gt
    "ge" Plain Ge
    "select" Plain Select
    "not" Plain Not
    "and" Plain And
    "or" Plain Or
    "xor" Plain Xor
    "shl" Plain Shl
    "shr" Plain Shr
    "leading_zeros" Plain LeadingZeros
    "mul_high" Plain MulHigh
    "mul_halves" Plain MulHalves
    "cast" TypedRounded Cast(ty; mode)
    "bitcast" Typed Bitcast(ty;)
    "peek" Plain Peek
    "canonicalize" Plain Canonicalize
    "high_half" Plain HighHalf
}

/// Starts the name of an elementary function, one of which is also `pow`.
const MATH: &str = "math.";

pub(super) const ROLES: [(&str, Role); 5] = [
    ("input", Role::Input),
    ("output", Role::Output),
    ("scalar", Role::Scalar),
    ("buffer", Role::Buffer),
    ("host", Role::Host),
];

impl Op {
    /// Every operation, with every mode and target type.
    pub fn all() -> Vec<Op> {
        let in_each_mode = |&function| Rounding::ALL.map(|mode| Op::Math(function, mode));
        let mut all: Vec<_> = Math::ALL.iter().flat_map(in_each_mode).collect();
        for &(_, form) in OPERATIONS {
            match form {
                Form::Plain(op) => all.push(op),
                Form::Rounded(make) => all.extend(Rounding::ALL.map(make)),
                Form::Typed(make) => all.extend(DType::NATIVE.iter().map(|&ty| make(ty))),
                Form::TypedRounded(make) => all.extend(
                    DType::NATIVE.iter().flat_map(|&ty| Rounding::ALL.map(|m| make(ty, m))),
                ),
            }
        }
        all
    }

    /// The operation that prints as `text`, such as `add`, `fma.rtz` or `cast.bf16.rup`.
    pub fn from_name(text: &str) -> Option<Op> {
        let math = text.strip_prefix(MATH);
        let mut parts = math.unwrap_or(text).split('.');
        let name = parts.next()?;
        let mode = |part: Option<&str>| part.map_or(Some(Rounding::default()), Rounding::from_name);
        if math.is_some() {
            let op = Op::Math(Math::from_name(name)?, mode(parts.next())?);
            return parts.next().is_none().then_some(op);
        }
        let op = match OPERATIONS.iter().find(|(known, _)| *known == name)?.1 {
            Form::Plain(op) => op,
            Form::Rounded(make) => make(mode(parts.next())?),
            Form::Typed(make) => make(DType::from_name(parts.next()?)?),
            Form::TypedRounded(make) => make(DType::from_name(parts.next()?)?, mode(parts.next())?),
        };
        parts.next().is_none().then_some(op)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, ty, mode) = spelling(*self);
        let mode = mode.filter(|&mode| mode != Rounding::default());
        f.write_str(if matches!(self, Op::Math(..)) { MATH } else { "" })?;
        f.write_str(name)?;
        let mut suffixes = ty.map(DType::name).into_iter().chain(mode.map(Rounding::name));
        suffixes.try_for_each(|suffix| write!(f, ".{suffix}"))
    }
}

/// Displays the word that starts an instruction of this kind.
#[derive(Clone, Copy, Debug)]
pub struct Mnemonic(pub Kind);

impl fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Kind::Op(op) => return op.fmt(f),
            Kind::Load(_) => "load",
            Kind::Store(_) => "store",
            Kind::Index => "index",
            Kind::Barrier => "barrier",
            Kind::Read(_) => "read",
            Kind::Write(_) => "write",
            Kind::Atomic(update, _) => return write!(f, "atomic.{}", update.name()),
            Kind::Host(_) => "host",
            Kind::Lookup(_) => "lookup",
            Kind::Call(_) => "call",
            Kind::If(Likelihood::Usual) => "if",
            Kind::If(Likelihood::Cold) => "if.cold",
            Kind::Loop => "loop",
        })
    }
}
