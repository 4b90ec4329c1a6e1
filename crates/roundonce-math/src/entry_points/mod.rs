//! The one table of the C library's functions.
//!
//! [`entry_points!`](crate::entry_points!) hands the rows to a macro that makes code of them, and
//! [`ENTRY_POINTS`] holds them as data, for headers and for compiling the expressions.

mod math;
mod types;

use crate::{Bf16, F16};
pub use types::{EntryPoint, Form, Type, Value};

/// Invokes the macro `$consumer` on every row. A row is a line of documentation, then
///
/// ```text
/// Form c_name(parameter: Type, ...) -> Type = function, expression, libm name or function;
/// ```
///
/// - The [`Form`] says how C calls it, and each type is a [`Value`].
/// - The C name may come in pieces, which are to be joined.
/// - The function is a path from this crate's root.
/// - The expression computes the same for one element, from variables named as the parameters.
///   In a `Rounded` row, `MODE` stands for the name of the rounding mode.
/// - `libm name` is optional: the name under which an opt-in build also exports the function.
///   `or function` is its `Rounded` twin, if the result depends on C's rounding mode and there
///   is one. Without it, the result is exact.
///
/// The rows of the math functions come last, and are made from [`functions!`](crate::functions!).
#[doc(hidden)]
#[macro_export]
macro_rules! entry_points {
    ($consumer:ident) => {
        $crate::with_math_rows! { ($) $consumer
            /// a*b + c, rounded once.
            Plain roundonce_fma(a: f64, b: f64, c: f64) -> f64
                = fma, "fma(a, b, c)", libm fma or rounded::fma;
            /// a*b + c, rounded once.
            Plain roundonce_fmaf(a: f32, b: f32, c: f32) -> f32
                = fmaf, "fma(a, b, c)", libm fmaf or rounded::fma;
            /// The square root, rounded once.
            Plain roundonce_sqrt(x: f64) -> f64 = sqrt, "sqrt(x)", libm sqrt or rounded::sqrt;
            /// The square root, rounded once.
            Plain roundonce_sqrtf(x: f32) -> f32 = sqrtf, "sqrt(x)", libm sqrtf or rounded::sqrt;
            /// The nearest integer, ties away from zero.
            Plain roundonce_round(x: f64) -> f64 = round, "round_away(x)", libm round;
            /// The nearest integer, ties away from zero.
            Plain roundonce_roundf(x: f32) -> f32 = roundf, "round_away(x)", libm roundf;
            /// The nearest integer, ties to even.
            Plain roundonce_roundeven(x: f64) -> f64 = roundeven, "rint(x)", libm roundeven;
            /// The nearest integer, ties to even.
            Plain roundonce_roundevenf(x: f32) -> f32 = roundevenf, "rint(x)", libm roundevenf;
            /// The greatest integer that is not above x.
            Plain roundonce_floor(x: f64) -> f64 = floor, "floor(x)", libm floor;
            /// The greatest integer that is not above x.
            Plain roundonce_floorf(x: f32) -> f32 = floorf, "floor(x)", libm floorf;
            /// The least integer that is not below x.
            Plain roundonce_ceil(x: f64) -> f64 = ceil, "ceil(x)", libm ceil;
            /// The least integer that is not below x.
            Plain roundonce_ceilf(x: f32) -> f32 = ceilf, "ceil(x)", libm ceilf;
            /// The integer part.
            Plain roundonce_trunc(x: f64) -> f64 = trunc, "trunc(x)", libm trunc;
            /// The integer part.
            Plain roundonce_truncf(x: f32) -> f32 = truncf, "trunc(x)", libm truncf;
            /// The lesser. A NaN is skipped, and -0 is below +0.
            Plain roundonce_fmin(a: f64, b: f64) -> f64 = fmin, "fmin(a, b)", libm fmin;
            /// The lesser. A NaN is skipped, and -0 is below +0.
            Plain roundonce_fminf(a: f32, b: f32) -> f32 = fminf, "fmin(a, b)", libm fminf;
            /// The greater. A NaN is skipped, and +0 is above -0.
            Plain roundonce_fmax(a: f64, b: f64) -> f64 = fmax, "fmax(a, b)", libm fmax;
            /// The greater. A NaN is skipped, and +0 is above -0.
            Plain roundonce_fmaxf(a: f32, b: f32) -> f32 = fmaxf, "fmax(a, b)", libm fmaxf;
            /// The lesser, or NaN if either is one. -0 is below +0.
            Plain roundonce_fminimum(a: f64, b: f64) -> f64
                = fminimum, "minimum(a, b)", libm fminimum;
            /// The lesser, or NaN if either is one. -0 is below +0.
            Plain roundonce_fminimumf(a: f32, b: f32) -> f32
                = fminimumf, "minimum(a, b)", libm fminimumf;
            /// The greater, or NaN if either is one. +0 is above -0.
            Plain roundonce_fmaximum(a: f64, b: f64) -> f64
                = fmaximum, "maximum(a, b)", libm fmaximum;
            /// The greater, or NaN if either is one. +0 is above -0.
            Plain roundonce_fmaximumf(a: f32, b: f32) -> f32
                = fmaximumf, "maximum(a, b)", libm fmaximumf;
            /// The remainder of x/y rounded toward zero.
            Plain roundonce_fmod(x: f64, y: f64) -> f64 = fmod, "fmod(x, y)", libm fmod;
            /// The remainder of x/y rounded toward zero.
            Plain roundonce_fmodf(x: f32, y: f32) -> f32 = fmodf, "fmod(x, y)", libm fmodf;

            /// a + b in f64.
            Rounded roundonce_add_f64(a: f64, b: f64) -> f64
                = rounded::add, "add(a, b, rounding='MODE')";
            /// a + b in f32.
            Rounded roundonce_add_f32(a: f32, b: f32) -> f32
                = rounded::add, "add(a, b, rounding='MODE')";
            /// a + b in f16.
            Rounded roundonce_add_f16(a: F16, b: F16) -> F16
                = rounded::add, "add(a, b, rounding='MODE')";
            /// a + b in bf16.
            Rounded roundonce_add_bf16(a: Bf16, b: Bf16) -> Bf16
                = rounded::add, "add(a, b, rounding='MODE')";

            /// a - b in f64.
            Rounded roundonce_sub_f64(a: f64, b: f64) -> f64
                = rounded::sub, "sub(a, b, rounding='MODE')";
            /// a - b in f32.
            Rounded roundonce_sub_f32(a: f32, b: f32) -> f32
                = rounded::sub, "sub(a, b, rounding='MODE')";
            /// a - b in f16.
            Rounded roundonce_sub_f16(a: F16, b: F16) -> F16
                = rounded::sub, "sub(a, b, rounding='MODE')";
            /// a - b in bf16.
            Rounded roundonce_sub_bf16(a: Bf16, b: Bf16) -> Bf16
                = rounded::sub, "sub(a, b, rounding='MODE')";

            /// a * b in f64.
            Rounded roundonce_mul_f64(a: f64, b: f64) -> f64
                = rounded::mul, "mul(a, b, rounding='MODE')";
            /// a * b in f32.
            Rounded roundonce_mul_f32(a: f32, b: f32) -> f32
                = rounded::mul, "mul(a, b, rounding='MODE')";
            /// a * b in f16.
            Rounded roundonce_mul_f16(a: F16, b: F16) -> F16
                = rounded::mul, "mul(a, b, rounding='MODE')";
            /// a * b in bf16.
            Rounded roundonce_mul_bf16(a: Bf16, b: Bf16) -> Bf16
                = rounded::mul, "mul(a, b, rounding='MODE')";

            /// a / b in f64.
            Rounded roundonce_div_f64(a: f64, b: f64) -> f64
                = rounded::div, "div(a, b, rounding='MODE')";
            /// a / b in f32.
            Rounded roundonce_div_f32(a: f32, b: f32) -> f32
                = rounded::div, "div(a, b, rounding='MODE')";
            /// a / b in f16.
            Rounded roundonce_div_f16(a: F16, b: F16) -> F16
                = rounded::div, "div(a, b, rounding='MODE')";
            /// a / b in bf16.
            Rounded roundonce_div_bf16(a: Bf16, b: Bf16) -> Bf16
                = rounded::div, "div(a, b, rounding='MODE')";

            /// The square root in f64.
            Rounded roundonce_sqrt_f64(x: f64) -> f64 = rounded::sqrt, "sqrt(x, rounding='MODE')";
            /// The square root in f32.
            Rounded roundonce_sqrt_f32(x: f32) -> f32 = rounded::sqrt, "sqrt(x, rounding='MODE')";
            /// The square root in f16.
            Rounded roundonce_sqrt_f16(x: F16) -> F16 = rounded::sqrt, "sqrt(x, rounding='MODE')";
            /// The square root in bf16.
            Rounded roundonce_sqrt_bf16(x: Bf16) -> Bf16
                = rounded::sqrt, "sqrt(x, rounding='MODE')";

            /// a*b + c in f64, rounded once.
            Rounded roundonce_fma_f64(a: f64, b: f64, c: f64) -> f64
                = rounded::fma, "fma(a, b, c, rounding='MODE')";
            /// a*b + c in f32, rounded once.
            Rounded roundonce_fma_f32(a: f32, b: f32, c: f32) -> f32
                = rounded::fma, "fma(a, b, c, rounding='MODE')";
            /// a*b + c in f16, rounded once.
            Rounded roundonce_fma_f16(a: F16, b: F16, c: F16) -> F16
                = rounded::fma, "fma(a, b, c, rounding='MODE')";
            /// a*b + c in bf16, rounded once.
            Rounded roundonce_fma_bf16(a: Bf16, b: Bf16, c: Bf16) -> Bf16
                = rounded::fma, "fma(a, b, c, rounding='MODE')";

            /// a*b + c, rounded once to f32.
            Rounded roundonce_fma_f64_to_f32(a: f64, b: f64, c: f64) -> f32
                = rounded::fma_narrowing, $crate::narrowing_fma!("u64", "f32");
            /// a*b + c, rounded once to f16.
            Rounded roundonce_fma_f32_to_f16(a: f32, b: f32, c: f32) -> F16
                = rounded::fma_narrowing, $crate::narrowing_fma!("u32", "f16");
            /// a*b + c, rounded once to bf16.
            Rounded roundonce_fma_f32_to_bf16(a: f32, b: f32, c: f32) -> Bf16
                = rounded::fma_narrowing, $crate::narrowing_fma!("u32", "bf16");

            /// x as f32.
            Rounded roundonce_f64_to_f32(x: f64) -> f32
                = rounded::convert, "f32(x, rounding='MODE')";
            /// x as f16.
            Rounded roundonce_f64_to_f16(x: f64) -> F16
                = rounded::convert, "f16(x, rounding='MODE')";
            /// x as bf16.
            Rounded roundonce_f64_to_bf16(x: f64) -> Bf16
                = rounded::convert, "bf16(x, rounding='MODE')";
            /// x as f64.
            Rounded roundonce_f32_to_f64(x: f32) -> f64
                = rounded::convert, "f64(x, rounding='MODE')";
            /// x as f16.
            Rounded roundonce_f32_to_f16(x: f32) -> F16
                = rounded::convert, "f16(x, rounding='MODE')";
            /// x as bf16.
            Rounded roundonce_f32_to_bf16(x: f32) -> Bf16
                = rounded::convert, "bf16(x, rounding='MODE')";
            /// x as f64.
            Rounded roundonce_f16_to_f64(x: F16) -> f64
                = rounded::convert, "f64(x, rounding='MODE')";
            /// x as f32.
            Rounded roundonce_f16_to_f32(x: F16) -> f32
                = rounded::convert, "f32(x, rounding='MODE')";
            /// x as bf16.
            Rounded roundonce_f16_to_bf16(x: F16) -> Bf16
                = rounded::convert, "bf16(x, rounding='MODE')";
            /// x as f64.
            Rounded roundonce_bf16_to_f64(x: Bf16) -> f64
                = rounded::convert, "f64(x, rounding='MODE')";
            /// x as f32.
            Rounded roundonce_bf16_to_f32(x: Bf16) -> f32
                = rounded::convert, "f32(x, rounding='MODE')";
            /// x as f16.
            Rounded roundonce_bf16_to_f16(x: Bf16) -> F16
                = rounded::convert, "f16(x, rounding='MODE')";

            /// x as i64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_f64_to_i64(x: f64) -> i64
                = rounded::to_integer, "i64(x, rounding='MODE')";
            /// x as u64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_f64_to_u64(x: f64) -> u64
                = rounded::to_integer, "u64(x, rounding='MODE')";
            /// x as i64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_f32_to_i64(x: f32) -> i64
                = rounded::to_integer, "i64(x, rounding='MODE')";
            /// x as u64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_f32_to_u64(x: f32) -> u64
                = rounded::to_integer, "u64(x, rounding='MODE')";
            /// x as i64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_f16_to_i64(x: F16) -> i64
                = rounded::to_integer, "i64(x, rounding='MODE')";
            /// x as u64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_f16_to_u64(x: F16) -> u64
                = rounded::to_integer, "u64(x, rounding='MODE')";
            /// x as i64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_bf16_to_i64(x: Bf16) -> i64
                = rounded::to_integer, "i64(x, rounding='MODE')";
            /// x as u64. Out of range saturates, NaN gives 0, and both are invalid.
            Rounded roundonce_bf16_to_u64(x: Bf16) -> u64
                = rounded::to_integer, "u64(x, rounding='MODE')";

            /// x as f64.
            Rounded roundonce_i64_to_f64(x: i64) -> f64
                = rounded::from_integer, "f64(x, rounding='MODE')";
            /// x as f32.
            Rounded roundonce_i64_to_f32(x: i64) -> f32
                = rounded::from_integer, "f32(x, rounding='MODE')";
            /// x as f16.
            Rounded roundonce_i64_to_f16(x: i64) -> F16
                = rounded::from_integer, "f16(x, rounding='MODE')";
            /// x as bf16.
            Rounded roundonce_i64_to_bf16(x: i64) -> Bf16
                = rounded::from_integer, "bf16(x, rounding='MODE')";
            /// x as f64.
            Rounded roundonce_u64_to_f64(x: u64) -> f64
                = rounded::from_integer, "f64(x, rounding='MODE')";
            /// x as f32.
            Rounded roundonce_u64_to_f32(x: u64) -> f32
                = rounded::from_integer, "f32(x, rounding='MODE')";
            /// x as f16.
            Rounded roundonce_u64_to_f16(x: u64) -> F16
                = rounded::from_integer, "f16(x, rounding='MODE')";
            /// x as bf16.
            Rounded roundonce_u64_to_bf16(x: u64) -> Bf16
                = rounded::from_integer, "bf16(x, rounding='MODE')";

            /// Clears the sign bit, even of a NaN.
            Plain roundonce_bf16_fabs(x: u16) -> u16 = bf16::fabs, "fabs(x)";
            /// roundonce_bf16_fabs on each half.
            Plain roundonce_bf16x2_fabs(x: u32) -> u32 = bf16::fabs, "fabs(x)";
            /// roundonce_bf16_fabs on each element.
            Array roundonce_bf16_fabs_array(x: u16) -> u16 = bf16::fabs_slice, "fabs(x)";
            /// roundonce_bf16x2_fabs on each pair.
            Array roundonce_bf16x2_fabs_array(x: u32) -> u32 = bf16::fabs_slice, "fabs(x)";

            /// The lesser. A NaN is skipped, and -0 is below +0.
            Plain roundonce_bf16_fmin(a: u16, b: u16) -> u16 = bf16::fmin, "fmin(a, b)";
            /// roundonce_bf16_fmin on each half.
            Plain roundonce_bf16x2_fmin(a: u32, b: u32) -> u32 = bf16::fmin, "fmin(a, b)";
            /// roundonce_bf16_fmin on each element.
            Array roundonce_bf16_fmin_array(a: u16, b: u16) -> u16 = bf16::fmin_slice, "fmin(a, b)";
            /// roundonce_bf16x2_fmin on each pair.
            Array roundonce_bf16x2_fmin_array(a: u32, b: u32) -> u32
                = bf16::fmin_slice, "fmin(a, b)";

            /// The greater. A NaN is skipped, and +0 is above -0.
            Plain roundonce_bf16_fmax(a: u16, b: u16) -> u16 = bf16::fmax, "fmax(a, b)";
            /// roundonce_bf16_fmax on each half.
            Plain roundonce_bf16x2_fmax(a: u32, b: u32) -> u32 = bf16::fmax, "fmax(a, b)";
            /// roundonce_bf16_fmax on each element.
            Array roundonce_bf16_fmax_array(a: u16, b: u16) -> u16 = bf16::fmax_slice, "fmax(a, b)";
            /// roundonce_bf16x2_fmax on each pair.
            Array roundonce_bf16x2_fmax_array(a: u32, b: u32) -> u32
                = bf16::fmax_slice, "fmax(a, b)";

            /// a*b + c, rounded once.
            Plain roundonce_bf16_fma(a: u16, b: u16, c: u16) -> u16 = bf16::fma, "fma(a, b, c)";
            /// roundonce_bf16_fma on each half.
            Plain roundonce_bf16x2_fma(a: u32, b: u32, c: u32) -> u32 = bf16::fma, "fma(a, b, c)";
            /// roundonce_bf16_fma on each element.
            Array roundonce_bf16_fma_array(a: u16, b: u16, c: u16) -> u16
                = bf16::fma_slice, "fma(a, b, c)";
            /// roundonce_bf16x2_fma on each pair.
            Array roundonce_bf16x2_fma_array(a: u32, b: u32, c: u32) -> u32
                = bf16::fma_slice, "fma(a, b, c)";
        }
    };
}

/// The expression for an `fma` with a narrower result: rounded to odd, then cast.
#[doc(hidden)]
#[macro_export]
macro_rules! narrowing_fma {
    ($bits:literal, $result:literal) => {
        concat!(
            "down = fma(a, b, c, rounding='rdn'); up = fma(a, b, c, rounding='rup'); ",
            "odd = where(bitcast(down, '",
            $bits,
            "') & 1, down, up); ",
            $result,
            "(where(down == up, fma(a, b, c, rounding='MODE'), odd), rounding='MODE')",
        )
    };
}

macro_rules! as_data {
    ($(
        #[doc = $doc:expr]
        $form:ident $($name:ident)+($($parameter:ident: $type:ident),*) -> $result:ident
            = $($function:ident)::+, $expression:expr $(, libm $libm:ident $(or $twin:path)?)?;
    )*) => {
        const ROWS: &[EntryPoint] = &[$(EntryPoint {
            name: concat!($(stringify!($name)),+),
            doc: $doc.trim_ascii(),
            form: Form::$form,
            parameters: &[$((stringify!($parameter), <$type>::TYPE)),*],
            result: <$result>::TYPE,
            expression: $expression,
        }),*];
    };
}

/// Every row, in order.
pub const ENTRY_POINTS: &[EntryPoint] = {
    entry_points!(as_data);
    ROWS
};

/// The rows of [`rounded_math_rows!`](crate::rounded_math_rows!), which have no expression.
pub const ROUNDED_MATH: &[EntryPoint] = {
    crate::rounded_math_rows!(as_data);
    ROWS
};
