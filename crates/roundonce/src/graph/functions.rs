//! The table of functions. The parser, the builder and Python's functions all come from it.

use super::keywords::Keyword;
use crate::error::shortened;
use crate::{DType, Error, ErrorKind, Result};
use roundonce_core::Rounding::{Down, NearestAway, NearestEven, TowardZero, Up};
use roundonce_ir::{Formula, Math, Op};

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

use OnBools::*;
use OnIntegers::*;
use Rule::*;

const PARENTHESES: &str = "comparisons need parentheses, as in `(a < b) & (c < d)`";
const BITS: &str = "`bitcast` gives the bits of a float";

const fn row(
    names: &'static [&'static str],
    operands: &'static str,
    rule: Rule,
    summary: &'static str,
) -> Function {
    Function { names, operands, rule, skips_nan: false, summary }
}

const fn skipping(function: Function) -> Function {
    Function { skips_nan: true, ..function }
}

/// The rule of a function that is defined on floats alone.
const fn of_floats(op: Op) -> Rule {
    Elementwise(op, AsSmallestFloat, LikeIntegers)
}

const fn cast(names: &'static [&'static str], dtype: DType) -> Function {
    row(names, "x", Cast(dtype), "x in this type.")
}

/// The row of a math function, with the further names that NumPy has for it.
const fn math(function: Math, own: Function) -> Function {
    let names: &[&str] = match function {
        Math::Pow => return Function { names: &["pow", "power", "**"], rule: Power, ..own },
        Math::Asin => &["asin", "arcsin"],
        Math::Acos => &["acos", "arccos"],
        Math::Atan => &["atan", "arctan"],
        Math::Atan2 => &["atan2", "arctan2"],
        Math::Asinh => &["asinh", "arcsinh"],
        Math::Acosh => &["acosh", "arccosh"],
        Math::Atanh => &["atanh", "arctanh"],
        Math::Tgamma => &["tgamma", "gamma"],
        Math::Lgamma => &["lgamma", "gammaln"],
        _ => own.names,
    };
    Function { names, ..own }
}

/// The table: the rows here, and then one for each row of the math library's own list.
#[rustfmt::skip]
macro_rules! table {
    ($(#[doc = $summary:literal] $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => { &[
        row(&["add", "+"], "x y", Elementwise(Op::ADD, Same, Instead(Op::Or)),
            "The sum."),
        row(&["sub", "subtract", "-"], "x y", Elementwise(Op::SUB, Same, Refused("write `^`, or cast with `i8(...)`")),
            "The difference."),
        row(&["mul", "multiply", "*"], "x y", Elementwise(Op::MUL, Same, Instead(Op::And)),
            "The product."),
        row(&["div", "divide", "true_divide", "/"], "x y", Elementwise(Op::DIV, AsF64, LikeIntegers),
            "The quotient, as a float."),
        row(&["floor_divide", "//"], "x y", Elementwise(Op::FloorDiv, Same, AsI8),
            "The quotient, rounded down to a whole number."),
        row(&["mod", "%"], "x y", Elementwise(Op::Mod, Same, AsI8),
            "The remainder with the sign of y."),
        row(&["fmod"], "x y", Elementwise(Op::Rem, Same, AsI8),
            "The remainder with the sign of x."),
        row(&["square"], "x", Square,
            "x times x."),
        row(&["negative", "neg", "-"], "x", Elementwise(Op::Neg, Same, Refused("write `~`, or cast with `i8(...)`")),
            "x with the other sign."),
        row(&["positive", "+"], "x", Identity,
            "x itself."),
        row(&["sqrt"], "x", of_floats(Op::SQRT),
            "The square root."),
        row(&["fma"], "a b c", Elementwise(Op::FMA, ProductThenSum, AsI8),
            "a*b + c, rounded once on every machine."),
        row(&["mul_add"], "a b c", Elementwise(Op::MulAdd, ProductThenSum, AsI8),
            "fma(a, b, c) or a*b + c, as the option of fusion says."),
        row(&["lerp"], "a b t", Rounded(Formula::Lerp),
            "The exact a + t*(b - a), rounded once."),
        row(&["exact"], "formula", Exact,
            "The formula's value as in mathematics, rounded once."),
        row(&["complex"], "real imag", Complex(Parts::Join),
            "The complex number of these parts."),
        row(&["real"], "z", Complex(Parts::Real),
            "The real part."),
        row(&["imag"], "z", Complex(Parts::Imaginary),
            "The imaginary part."),
        row(&["conj", "conjugate"], "z", Complex(Parts::Conjugate),
            "z with the other sign of its imaginary part."),
        row(&["angle"], "z", Complex(Parts::Angle),
            "The argument of a complex number, from -pi to pi."),
        row(&["xlogy"], "x y", Rounded(Formula::XLogY),
            "x*log(y), rounded once. It is 0 where x is, unless y is a NaN."),
        row(&["logaddexp"], "a b", Rounded(Formula::LogAddExp),
            "log(exp(a) + exp(b)), rounded once."),
        row(&["clip"], "x low high", Clip,
            "minimum(maximum(x, low), high), where either limit may be None."),
        row(&["sign"], "x", Sign,
            "-1, 0 or 1, or NaN for a NaN."),
        row(&["abs", "absolute"], "x", Elementwise(Op::Abs, Same, Kept),
            "The magnitude."),
        row(&["fabs"], "x", of_floats(Op::Abs),
            "The magnitude, as a float."),
        row(&["copysign"], "x y", of_floats(Op::CopySign),
            "The magnitude of x with the sign bit of y."),
        row(&["fmin"], "x y", Elementwise(Op::MinNumber, Same, Instead(Op::And)),
            "The smaller, skipping a NaN."),
        row(&["fmax"], "x y", Elementwise(Op::MaxNumber, Same, Instead(Op::Or)),
            "The larger, skipping a NaN."),
        row(&["minimum"], "x y", Elementwise(Op::Min, Same, Instead(Op::And)),
            "The smaller, or NaN if either is."),
        row(&["maximum"], "x y", Elementwise(Op::Max, Same, Instead(Op::Or)),
            "The larger, or NaN if either is."),
        row(&["floor"], "x", Elementwise(Op::Round(Down), Unchanged, Kept),
            "x rounded down."),
        row(&["ceil"], "x", Elementwise(Op::Round(Up), Unchanged, Kept),
            "x rounded up."),
        row(&["trunc"], "x", Elementwise(Op::Round(TowardZero), Unchanged, Kept),
            "x rounded toward zero."),
        row(&["round"], "x", Elementwise(Op::Round(NearestEven), Unchanged, AsF16),
            "The nearest number with so many decimals, by default none. Ties go to even."),
        row(&["round_away"], "x", Elementwise(Op::Round(NearestAway), Unchanged, AsF16),
            "The nearest whole number, with ties away from zero."),
        row(&["rint", "nearbyint"], "x", of_floats(Op::Round(NearestEven)),
            "The nearest whole number, with ties to even, as a float."),
        row(&["isnan"], "x", Elementwise(Op::IsNan, Always(false), LikeIntegers),
            "Whether x is a NaN."),
        row(&["isinf"], "x", Elementwise(Op::IsInf, Always(false), LikeIntegers),
            "Whether x is infinite."),
        row(&["isfinite"], "x", Elementwise(Op::IsFinite, Always(true), LikeIntegers),
            "Whether x is neither infinite nor a NaN."),
        row(&["signbit"], "x", Elementwise(Op::SignBit, BelowZero, LikeIntegers),
            "Whether the sign bit is set."),
        row(&["equal", "=="], "x y", Compare(Op::Eq),
            "Whether x equals y."),
        row(&["not_equal", "!="], "x y", Compare(Op::Ne),
            "Whether x differs from y."),
        row(&["less", "<"], "x y", Compare(Op::Lt),
            "Whether x is below y."),
        row(&["less_equal", "<="], "x y", Compare(Op::Le),
            "Whether x is at most y."),
        row(&["greater", ">"], "x y", Compare(Op::Gt),
            "Whether x is above y."),
        row(&["greater_equal", ">="], "x y", Compare(Op::Ge),
            "Whether x is at least y."),
        row(&["where"], "condition x y", Where,
            "x where the condition is nonzero, and elsewhere y."),
        row(&["bitwise_and", "&"], "x y", Elementwise(Op::And, Only(PARENTHESES), Instead(Op::And)),
            "The bits that both have."),
        row(&["bitwise_or", "|"], "x y", Elementwise(Op::Or, Only(PARENTHESES), Instead(Op::Or)),
            "The bits that either has."),
        row(&["bitwise_xor", "^"], "x y", Elementwise(Op::Xor, Only("for a power, write `**`"), Instead(Op::Xor)),
            "The bits that only one has."),
        row(&["invert", "bitwise_not", "~"], "x", Elementwise(Op::Not, Only(PARENTHESES), Instead(Op::Not)),
            "The bits that x lacks."),
        row(&["left_shift", "<<"], "x y", Elementwise(Op::Shl, Only(BITS), AsI8),
            "x shifted left by y bits."),
        row(&["right_shift", ">>"], "x y", Elementwise(Op::Shr, Only(BITS), AsI8),
            "x shifted right by y bits."),
        row(&["logical_and"], "x y", Logical(Op::And),
            "Whether both are nonzero."),
        row(&["logical_or"], "x y", Logical(Op::Or),
            "Whether either is nonzero."),
        row(&["logical_xor"], "x y", Logical(Op::Xor),
            "Whether only one is nonzero."),
        row(&["logical_not"], "x", Logical(Op::Not),
            "Whether x is zero."),
        row(&["random_bits"], "seed index", Random(Distribution::Bits),
            "The 64 random bits that a seed gives at an index."),
        row(&["random_uniform"], "seed index", Random(Distribution::Uniform),
            "The random number from 0 up to 1 that a seed gives at an index."),
        row(&["random_normal"], "seed index", Random(Distribution::Normal),
            "The standard normal number that a seed gives at an index."),
        row(&["sum"], "x", Reduce(Reducer::Sum),
            "The exact sum, rounded once."),
        row(&["mean"], "x", Reduce(Reducer::Mean),
            "The exact sum over the count, rounded once."),
        row(&["dot"], "a b", Reduce(Reducer::Dot),
            "The exact sum of the products, rounded once. For a matrix product, see matmul."),
        row(&["prod"], "x", Reduce(Reducer::Prod),
            "The product, in a fixed order."),
        row(&["min"], "x", Reduce(Reducer::Extreme(Op::Min)),
            "The least element, or NaN if any is."),
        row(&["max"], "x", Reduce(Reducer::Extreme(Op::Max)),
            "The greatest element, or NaN if any is."),
        row(&["argmin"], "x", Reduce(Reducer::Position(Op::Min)),
            "The first index of the least element."),
        row(&["argmax"], "x", Reduce(Reducer::Position(Op::Max)),
            "The first index of the greatest element."),
        row(&["any"], "x", Reduce(Reducer::Logical(Op::Or)),
            "Whether any element is nonzero."),
        row(&["all"], "x", Reduce(Reducer::Logical(Op::And)),
            "Whether every element is nonzero."),
        row(&["var"], "x", Reduce(Reducer::Variance),
            "The exact variance, rounded once."),
        row(&["std"], "x", Reduce(Reducer::Deviation),
            "The square root of the exact variance, rounded once."),
        row(&["norm"], "x", Reduce(Reducer::Norm),
            "The square root of the exact sum of the squares, rounded once."),
        row(&["logsumexp"], "x", Reduce(Reducer::LogSumExp),
            "log(sum(exp(x - m))) + m, where m is the greatest element if that is finite."),
        row(&["quantile"], "x", Reduce(Reducer::Quantile),
            "The value below which the share q of the elements lie, rounded once."),
        row(&["median"], "x", Reduce(Reducer::Median),
            "The middle element, or the exact mean of the middle two, rounded once."),
        skipping(row(&["nanquantile"], "x", Reduce(Reducer::Quantile),
            "The quantile of the elements that are not NaN.")),
        skipping(row(&["nanmedian"], "x", Reduce(Reducer::Median),
            "The median of the elements that are not NaN.")),
        skipping(row(&["nansum"], "x", Reduce(Reducer::Sum),
            "The sum of the elements that are not NaN.")),
        skipping(row(&["nanmean"], "x", Reduce(Reducer::Mean),
            "The mean of the elements that are not NaN.")),
        skipping(row(&["nanvar"], "x", Reduce(Reducer::Variance),
            "The variance of the elements that are not NaN.")),
        skipping(row(&["nanstd"], "x", Reduce(Reducer::Deviation),
            "The standard deviation of the elements that are not NaN.")),
        skipping(row(&["nanmin"], "x", Reduce(Reducer::Extreme(Op::Min)),
            "The least element that is not NaN, or NaN if all are.")),
        skipping(row(&["nanmax"], "x", Reduce(Reducer::Extreme(Op::Max)),
            "The greatest element that is not NaN, or NaN if all are.")),
        row(&["cumsum"], "x", Sweep(Reducer::Sum, Sets::Prefixes),
            "The exact sum of each prefix, rounded once."),
        skipping(row(&["nancumsum"], "x", Sweep(Reducer::Sum, Sets::Prefixes),
            "The same, with 0 for each NaN.")),
        row(&["moving_sum"], "x", Sweep(Reducer::Sum, Sets::Windows),
            "The exact sum of each whole window, rounded once."),
        row(&["moving_mean"], "x", Sweep(Reducer::Mean, Sets::Windows),
            "The exact mean of each whole window, rounded once."),
        row(&["segment_sum"], "x group", Sweep(Reducer::Sum, Sets::Groups),
            "The exact sum of each of count groups, rounded once. Their elements may come in any order."),
        row(&["segment_mean"], "x group", Sweep(Reducer::Mean, Sets::Groups),
            "The exact mean of each of count groups, rounded once."),
        row(&["matmul", "@"], "a b", Contract(Contractor::Matmul),
            "The matrix product. Each element is its exact sum, with any bias to add, rounded once."),
        row(&["einsum"], "a b", Contract(Contractor::Einsum),
            "The exact sums of products over the axes that the subscripts name, each rounded once."),
        row(&["conv"], "x weights", Contract(Contractor::Conv),
            "The convolution of a neural network. Each element is its exact sum, with any bias to add, rounded once."),
        row(&["[]"], "x", Rearrange(Rearranger::Subscript),
            "The elements that a subscript chooses."),
        row(&["transpose"], "x", Rearrange(Rearranger::Transpose),
            "x with its axes in another order, by default the reverse."),
        row(&["reshape"], "x", Rearrange(Rearranger::Reshape),
            "The elements of x, in C order, under another shape."),
        row(&["roll"], "x", Rearrange(Rearranger::Roll),
            "x moved along an axis, with what leaves at one end entering at the other."),
        row(&["concatenate"], "arrays", Rearrange(Rearranger::Concatenate),
            "A tuple of arrays, joined along an axis."),
        row(&["diff"], "x", Rearrange(Rearranger::Diff),
            "Each element less the one before it along an axis, n times over."),
        row(&["take"], "x index", Rearrange(Rearranger::Take),
            "The elements at an array of indices along an axis."),
        row(&["bitcast"], "x", Bitcast,
            "The same bits as another type of the same width."),
        cast(&["bool"], DType::Bool),
        cast(&["i8", "int8"], DType::I8),
        cast(&["i16", "int16"], DType::I16),
        cast(&["i32", "int32"], DType::I32),
        cast(&["i64", "int64"], DType::I64),
        cast(&["u8", "uint8"], DType::U8),
        cast(&["u16", "uint16"], DType::U16),
        cast(&["u32", "uint32"], DType::U32),
        cast(&["u64", "uint64"], DType::U64),
        cast(&["f16", "float16"], DType::F16),
        cast(&["bf16", "bfloat16"], DType::Bf16),
        cast(&["f32", "float32"], DType::F32),
        cast(&["f64", "float64"], DType::F64),
        cast(&["float8_e4m3fn"], DType::F8E4M3),
        cast(&["float8_e5m2"], DType::F8E5M2),
        cast(&["complex64"], DType::C64),
        cast(&["complex128"], DType::C128),
        $(math(Math::$variant, row(
            &[stringify!($name)], stringify!($($arg)*), of_floats(Op::math(Math::$variant)), $summary,
        )),)*
    ] };
}

/// Every function.
pub static FUNCTIONS: &[Function] = roundonce_core::functions!(table);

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
            Elementwise(Op::Round(NearestEven), Unchanged, _) => (&[Decimals], 1, 0),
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
        let manual = include_str!("../../docs/language.md");
        for function in super::FUNCTIONS {
            for name in function.names() {
                assert!(std::ptr::eq(super::find(name).unwrap(), function), "{name}");
                let forms = [format!("`{name}`"), format!("`{name}(")];
                assert!(forms.iter().any(|form| manual.contains(form)), "{name}");
            }
        }
    }
}
