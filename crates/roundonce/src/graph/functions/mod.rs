//! The functions of the language: finding one by name, and what each takes.

mod rules;
mod table;

pub(crate) use rules::*;
pub use table::FUNCTIONS;

use super::keywords::Keyword;
use crate::error::shortened;
use crate::{DType, Error, ErrorKind, Result};
use Rule::*;
use roundonce_core::Rounding::NearestEven;
use roundonce_ir::Op;

/// A function of the expression language.
pub struct Function {
    /// Ours first, then C's and NumPy's, and then any operator's symbol.
    names: &'static [&'static str],
    /// The names of the operands, with spaces between them.
    operands: &'static str,
    pub(crate) rule: Rule,
    /// Whether it is a reduction that leaves out each NaN.
    pub(crate) skips_nan: bool,
    summary: &'static str,
}

/// Well-known names that are not in the table, where a near name would mislead.
#[rustfmt::skip]
const ABSENT: &[(&str, &str)] = &[
    ("clamp", "write `clip`"),
    ("bincount", "write `segment_sum(weights, group, count)`"),
    ("remainder", "C and NumPy disagree on it; `%` is NumPy's"),
    ("int float double", "name the width, as in `i64(x)` or `f32(x)`"),
    ("mix", "write `lerp`"),
    ("rand randn random", "write `random_uniform(seed, index)` or `random_normal(seed, index)`"),
    ("ln", "write `log`"),
    ("percentile", "write `quantile(x, q)`, where `q` is from 0 to 1"),
    ("fp8 f8 float8 e4m3 e5m2", "write `float8_e4m3fn` or `float8_e5m2`"),
    ("concat cat hstack vstack stack", "write `concatenate((a, b), axis)`"),
    ("ravel flatten", "write `reshape(x, -1)`"),
    ("flip", "write `x[::-1]`"),
    ("mm bmm gemm matvec addmm linear", "write `a @ b`, or `matmul(a, b, add=bias)`"),
    ("outer inner tensordot", "write `einsum`, as in `einsum('i,j->ij', a, b)`"),
    ("conv1d conv2d convolve correlate", "write `conv(x, weights)`, whose axes are PyTorch's"),
];

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.names.contains(&name))
}

/// The function of this name, and the name itself. A sign is told by its count of `operands`.
pub(crate) fn lookup(name: &str, operands: usize) -> Result<(&'static Function, &'static str)> {
    let is_sign = matches!(name, "+" | "-");
    let spelt = |function: &'static Function| {
        let written = function.names.iter().find(|known| **known == name)?;
        (!is_sign || function.operands().count() == operands).then_some((function, *written))
    };
    FUNCTIONS.iter().find_map(spelt).ok_or_else(|| {
        let error = Error::new(ErrorKind::Name, format!("unknown function `{}`", shortened(name)));
        match ABSENT.iter().find(|(names, _)| names.split(' ').any(|absent| absent == name)) {
            Some((_, help)) => error.with_help(*help),
            None => error.suggesting(name, FUNCTIONS.iter().flat_map(Function::names)),
        }
    })
}

/// The type of this name, ours or NumPy's.
pub(crate) fn dtype_named(name: &str) -> Option<DType> {
    if let Cast(dtype) = find(name)?.rule { Some(dtype) } else { None }
}

impl Function {
    /// Its first name.
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// Every name that it has, without a symbol.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.names.iter().copied().filter(|name| name.starts_with(char::is_alphabetic))
    }

    /// The names of its operands.
    pub fn operands(&self) -> impl Iterator<Item = &'static str> {
        self.operands.split(' ')
    }

    /// One sentence on what it gives.
    pub fn summary(&self) -> &'static str {
        self.summary.trim()
    }

    /// Whether it is a cast, which has the name of its type.
    pub fn is_cast(&self) -> bool {
        matches!(self.rule, Cast(_))
    }

    /// Whether it moves elements, so that they no longer line up with those of its operand.
    pub fn rearranges(&self) -> bool {
        matches!(self.rule, Rearrange(_))
    }

    /// Whether its operands come as one tuple of any length.
    pub fn takes_tuple(&self) -> bool {
        matches!(self.rule, Rearrange(Rearranger::Concatenate))
    }

    /// Whether it gives a sum or a mean for each prefix, window or group along an axis.
    pub fn sweeps(&self) -> bool {
        matches!(self.rule, Sweep(..))
    }

    /// Whether it sums products of two arrays, whose axes do not line up as in broadcasting.
    pub fn contracts(&self) -> bool {
        matches!(self.rule, Contract(_))
    }

    /// Whether it reduces, sweeps or contracts, so that a result depends on many elements.
    pub fn combines_terms(&self) -> bool {
        matches!(self.rule, Reduce(_) | Sweep(..) | Contract(_))
    }

    /// Whether it reduces axes.
    pub fn is_reduction(&self) -> bool {
        matches!(self.rule, Reduce(_))
    }

    /// Whether it is a reduction whose result depends on the order of the elements.
    pub fn is_ordered(&self) -> bool {
        matches!(self.rule, Reduce(Reducer::Position(_) | Reducer::Prod))
    }

    /// The keywords that it takes.
    pub fn keywords(&self) -> &'static [Keyword] {
        self.signature().0
    }

    /// The first keywords, whose values may also follow the operands without a name.
    pub fn positional_keywords(&self) -> &'static [Keyword] {
        &self.keywords()[..self.signature().1]
    }

    /// The first keywords, which a call must give.
    pub fn required_keywords(&self) -> &'static [Keyword] {
        &self.keywords()[..self.signature().2]
    }

    /// Its keywords, how many of them may come without a name, and how many must be given.
    fn signature(&self) -> (&'static [Keyword], usize, usize) {
        use {Keyword::*, Rearranger::*, Reducer::*};
        match self.rule {
            Elementwise(op, ..) if op.rounding().is_some() => (&[Rounding], 0, 0),
            Power => (&[Rounding], 0, 0),
            Elementwise(Op::Round(NearestEven), OnIntegers::Unchanged, _) => (&[Decimals], 1, 0),
            Cast(to) if to.is_float8() => (&[Rounding, Saturate], 0, 0),
            Cast(_) => (&[Rounding], 0, 0),
            Exact => (&[DType], 0, 0),
            Reduce(Quantile) => (&[Share, Axis, KeepDims, Method, Keyword::Where], 2, 1),
            Bitcast => (&[DType], 1, 1),
            Random(Distribution::Uniform | Distribution::Normal) => (&[DType], 1, 0),
            Reduce(Sum | Mean | Dot | Prod | Norm) => {
                (&[Axis, KeepDims, DType, Keyword::Where], 1, 0)
            }
            Reduce(Variance | Deviation) => (&[Axis, KeepDims, DType, Ddof, Keyword::Where], 1, 0),
            Reduce(_) => (&[Axis, KeepDims, Keyword::Where], 1, 0),
            Sweep(_, Sets::Prefixes) => (&[Axis, DType, Keyword::Where], 1, 0),
            Sweep(_, Sets::Windows) => (&[Window, Axis, DType, Keyword::Where], 2, 1),
            Sweep(_, Sets::Groups) => (&[Count, Axis, DType, Keyword::Where], 2, 1),
            Rearrange(Subscript) => (&[Index], 1, 1),
            Rearrange(Transpose) => (&[Axes], 1, 0),
            Rearrange(Reshape) => (&[Shape], 1, 1),
            Rearrange(Roll) => (&[Shift, Axis], 2, 1),
            Rearrange(Diff) => (&[Times, Axis], 2, 0),
            Rearrange(Concatenate | Take) => (&[Axis], 1, 0),
            Contract(Contractor::Matmul) => (&[Add, DType], 2, 0),
            Contract(Contractor::Einsum) => (&[Subscripts, Add, DType], 0, 1),
            Contract(Contractor::Conv) => (&[Add, Stride, Padding, Dilation, Groups, DType], 5, 0),
            _ => (&[], 0, 0),
        }
    }

    pub(super) fn keyword(&self, name: &str, written: &str) -> Result<Keyword> {
        let known = self.keywords().iter().copied();
        known.clone().find(|keyword| keyword.name() == name).ok_or_else(|| {
            let message = format!("`{written}` takes no keyword `{}`", shortened(name));
            let error = Error::new(ErrorKind::Type, message);
            match name {
                "rounding" => error
                    .with_help("add, sub, mul, div, sqrt, fma, the math functions and casts do"),
                "bias" if self.contracts() => error.with_help("write `add`"),
                "saturate" => {
                    error.with_help("the casts to FP8 do, and one to an integer always saturates")
                }
                "dim" => error.with_help("write `axis`, which may be a name"),
                _ => error.suggesting(name, known.map(Keyword::name)),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg_attr(windows, ignore = "the manual is behind a symbolic link, which Git may not make")]
    fn every_name_is_unique_and_in_the_manual() {
        let manual = include_str!("../../../docs/language.md");
        for function in super::FUNCTIONS {
            for name in function.names() {
                assert!(std::ptr::eq(super::find(name).unwrap(), function), "{name}");
                let forms = [format!("`{name}`"), format!("`{name}(")];
                assert!(forms.iter().any(|form| manual.contains(form)), "{name}");
            }
        }
    }
}
