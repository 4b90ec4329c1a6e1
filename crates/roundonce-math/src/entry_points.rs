//! The one table of the C library's functions.
//!
//! [`entry_points!`](crate::entry_points!) hands the rows to a macro that makes code of them, and
//! [`ENTRY_POINTS`] holds them as data, for headers and for compiling the expressions.

use crate::{Bf16, DType, F16};
use core::convert::identity;

/// Invokes the macro `$consumer` on every row. A row is a line of documentation, then
///
/// ```text
/// Form c_name(parameter: Type, ...) -> Type = function, expression, libm name or function;
/// ```
///
/// - The [`Form`] says how C calls it, and each type is a [`Value`].
/// - The function is a path from this crate's root.
/// - The expression computes the same for one element, from variables named as the parameters.
///   In a `Rounded` row, `MODE` stands for the name of the rounding mode.
/// - `libm name` is optional: the name under which an opt-in build also exports the function.
///   `or function` is its `Rounded` twin, if the result depends on C's rounding mode and there
///   is one. Without it, the function is called in the default mode.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_points {
    ($consumer:ident) => {
        $consumer! {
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

            /// The sine.
            Plain roundonce_sinf(x: f32) -> f32 = sinf, "sin(x)", libm sinf;
            /// roundonce_sinf in f16.
            Plain roundonce_sin_f16(x: F16) -> F16 = Elementary::sin, "sin(x)";
            /// roundonce_sinf in bf16.
            Plain roundonce_sin_bf16(x: Bf16) -> Bf16 = Elementary::sin, "sin(x)";
            /// The cosine.
            Plain roundonce_cosf(x: f32) -> f32 = cosf, "cos(x)", libm cosf;
            /// roundonce_cosf in f16.
            Plain roundonce_cos_f16(x: F16) -> F16 = Elementary::cos, "cos(x)";
            /// roundonce_cosf in bf16.
            Plain roundonce_cos_bf16(x: Bf16) -> Bf16 = Elementary::cos, "cos(x)";
            /// The tangent.
            Plain roundonce_tanf(x: f32) -> f32 = tanf, "tan(x)", libm tanf;
            /// roundonce_tanf in f16.
            Plain roundonce_tan_f16(x: F16) -> F16 = Elementary::tan, "tan(x)";
            /// roundonce_tanf in bf16.
            Plain roundonce_tan_bf16(x: Bf16) -> Bf16 = Elementary::tan, "tan(x)";
            /// The inverse sine.
            Plain roundonce_asinf(x: f32) -> f32 = asinf, "asin(x)", libm asinf;
            /// roundonce_asinf in f16.
            Plain roundonce_asin_f16(x: F16) -> F16 = Elementary::asin, "asin(x)";
            /// roundonce_asinf in bf16.
            Plain roundonce_asin_bf16(x: Bf16) -> Bf16 = Elementary::asin, "asin(x)";
            /// The inverse cosine.
            Plain roundonce_acosf(x: f32) -> f32 = acosf, "acos(x)", libm acosf;
            /// roundonce_acosf in f16.
            Plain roundonce_acos_f16(x: F16) -> F16 = Elementary::acos, "acos(x)";
            /// roundonce_acosf in bf16.
            Plain roundonce_acos_bf16(x: Bf16) -> Bf16 = Elementary::acos, "acos(x)";
            /// The inverse tangent.
            Plain roundonce_atanf(x: f32) -> f32 = atanf, "atan(x)", libm atanf;
            /// roundonce_atanf in f16.
            Plain roundonce_atan_f16(x: F16) -> F16 = Elementary::atan, "atan(x)";
            /// roundonce_atanf in bf16.
            Plain roundonce_atan_bf16(x: Bf16) -> Bf16 = Elementary::atan, "atan(x)";
            /// The angle of the point (x, y), from -pi to pi.
            Plain roundonce_atan2f(y: f32, x: f32) -> f32 = atan2f, "atan2(y, x)", libm atan2f;
            /// roundonce_atan2f in f16.
            Plain roundonce_atan2_f16(y: F16, x: F16) -> F16 = Elementary::atan2, "atan2(y, x)";
            /// roundonce_atan2f in bf16.
            Plain roundonce_atan2_bf16(y: Bf16, x: Bf16) -> Bf16
                = Elementary::atan2, "atan2(y, x)";
            /// The hyperbolic sine.
            Plain roundonce_sinhf(x: f32) -> f32 = sinhf, "sinh(x)", libm sinhf;
            /// roundonce_sinhf in f16.
            Plain roundonce_sinh_f16(x: F16) -> F16 = Elementary::sinh, "sinh(x)";
            /// roundonce_sinhf in bf16.
            Plain roundonce_sinh_bf16(x: Bf16) -> Bf16 = Elementary::sinh, "sinh(x)";
            /// The hyperbolic cosine.
            Plain roundonce_coshf(x: f32) -> f32 = coshf, "cosh(x)", libm coshf;
            /// roundonce_coshf in f16.
            Plain roundonce_cosh_f16(x: F16) -> F16 = Elementary::cosh, "cosh(x)";
            /// roundonce_coshf in bf16.
            Plain roundonce_cosh_bf16(x: Bf16) -> Bf16 = Elementary::cosh, "cosh(x)";
            /// The hyperbolic tangent.
            Plain roundonce_tanhf(x: f32) -> f32 = tanhf, "tanh(x)", libm tanhf;
            /// roundonce_tanhf in f16.
            Plain roundonce_tanh_f16(x: F16) -> F16 = Elementary::tanh, "tanh(x)";
            /// roundonce_tanhf in bf16.
            Plain roundonce_tanh_bf16(x: Bf16) -> Bf16 = Elementary::tanh, "tanh(x)";
            /// The inverse hyperbolic sine.
            Plain roundonce_asinhf(x: f32) -> f32 = asinhf, "asinh(x)", libm asinhf;
            /// roundonce_asinhf in f16.
            Plain roundonce_asinh_f16(x: F16) -> F16 = Elementary::asinh, "asinh(x)";
            /// roundonce_asinhf in bf16.
            Plain roundonce_asinh_bf16(x: Bf16) -> Bf16 = Elementary::asinh, "asinh(x)";
            /// The inverse hyperbolic cosine.
            Plain roundonce_acoshf(x: f32) -> f32 = acoshf, "acosh(x)", libm acoshf;
            /// roundonce_acoshf in f16.
            Plain roundonce_acosh_f16(x: F16) -> F16 = Elementary::acosh, "acosh(x)";
            /// roundonce_acoshf in bf16.
            Plain roundonce_acosh_bf16(x: Bf16) -> Bf16 = Elementary::acosh, "acosh(x)";
            /// The inverse hyperbolic tangent.
            Plain roundonce_atanhf(x: f32) -> f32 = atanhf, "atanh(x)", libm atanhf;
            /// roundonce_atanhf in f16.
            Plain roundonce_atanh_f16(x: F16) -> F16 = Elementary::atanh, "atanh(x)";
            /// roundonce_atanhf in bf16.
            Plain roundonce_atanh_bf16(x: Bf16) -> Bf16 = Elementary::atanh, "atanh(x)";
            /// e to the power x.
            Plain roundonce_expf(x: f32) -> f32 = expf, "exp(x)", libm expf;
            /// roundonce_expf in f16.
            Plain roundonce_exp_f16(x: F16) -> F16 = Elementary::exp, "exp(x)";
            /// roundonce_expf in bf16.
            Plain roundonce_exp_bf16(x: Bf16) -> Bf16 = Elementary::exp, "exp(x)";
            /// 2 to the power x.
            Plain roundonce_exp2f(x: f32) -> f32 = exp2f, "exp2(x)", libm exp2f;
            /// roundonce_exp2f in f16.
            Plain roundonce_exp2_f16(x: F16) -> F16 = Elementary::exp2, "exp2(x)";
            /// roundonce_exp2f in bf16.
            Plain roundonce_exp2_bf16(x: Bf16) -> Bf16 = Elementary::exp2, "exp2(x)";
            /// 10 to the power x.
            Plain roundonce_exp10f(x: f32) -> f32 = exp10f, "exp10(x)", libm exp10f;
            /// roundonce_exp10f in f16.
            Plain roundonce_exp10_f16(x: F16) -> F16 = Elementary::exp10, "exp10(x)";
            /// roundonce_exp10f in bf16.
            Plain roundonce_exp10_bf16(x: Bf16) -> Bf16 = Elementary::exp10, "exp10(x)";
            /// exp(x) - 1.
            Plain roundonce_expm1f(x: f32) -> f32 = expm1f, "expm1(x)", libm expm1f;
            /// roundonce_expm1f in f16.
            Plain roundonce_expm1_f16(x: F16) -> F16 = Elementary::expm1, "expm1(x)";
            /// roundonce_expm1f in bf16.
            Plain roundonce_expm1_bf16(x: Bf16) -> Bf16 = Elementary::expm1, "expm1(x)";
            /// The natural logarithm.
            Plain roundonce_logf(x: f32) -> f32 = logf, "log(x)", libm logf;
            /// roundonce_logf in f16.
            Plain roundonce_log_f16(x: F16) -> F16 = Elementary::log, "log(x)";
            /// roundonce_logf in bf16.
            Plain roundonce_log_bf16(x: Bf16) -> Bf16 = Elementary::log, "log(x)";
            /// The logarithm to base 2.
            Plain roundonce_log2f(x: f32) -> f32 = log2f, "log2(x)", libm log2f;
            /// roundonce_log2f in f16.
            Plain roundonce_log2_f16(x: F16) -> F16 = Elementary::log2, "log2(x)";
            /// roundonce_log2f in bf16.
            Plain roundonce_log2_bf16(x: Bf16) -> Bf16 = Elementary::log2, "log2(x)";
            /// The logarithm to base 10.
            Plain roundonce_log10f(x: f32) -> f32 = log10f, "log10(x)", libm log10f;
            /// roundonce_log10f in f16.
            Plain roundonce_log10_f16(x: F16) -> F16 = Elementary::log10, "log10(x)";
            /// roundonce_log10f in bf16.
            Plain roundonce_log10_bf16(x: Bf16) -> Bf16 = Elementary::log10, "log10(x)";
            /// log(1 + x).
            Plain roundonce_log1pf(x: f32) -> f32 = log1pf, "log1p(x)", libm log1pf;
            /// roundonce_log1pf in f16.
            Plain roundonce_log1p_f16(x: F16) -> F16 = Elementary::log1p, "log1p(x)";
            /// roundonce_log1pf in bf16.
            Plain roundonce_log1p_bf16(x: Bf16) -> Bf16 = Elementary::log1p, "log1p(x)";
            /// x to the power y.
            Plain roundonce_powf(x: f32, y: f32) -> f32 = powf, "pow(x, y)", libm powf;
            /// roundonce_powf in f16.
            Plain roundonce_pow_f16(x: F16, y: F16) -> F16 = Elementary::pow, "pow(x, y)";
            /// roundonce_powf in bf16.
            Plain roundonce_pow_bf16(x: Bf16, y: Bf16) -> Bf16 = Elementary::pow, "pow(x, y)";
            /// The cube root.
            Plain roundonce_cbrtf(x: f32) -> f32 = cbrtf, "cbrt(x)", libm cbrtf;
            /// roundonce_cbrtf in f16.
            Plain roundonce_cbrt_f16(x: F16) -> F16 = Elementary::cbrt, "cbrt(x)";
            /// roundonce_cbrtf in bf16.
            Plain roundonce_cbrt_bf16(x: Bf16) -> Bf16 = Elementary::cbrt, "cbrt(x)";
            /// The length of the vector (x, y).
            Plain roundonce_hypotf(x: f32, y: f32) -> f32 = hypotf, "hypot(x, y)", libm hypotf;
            /// roundonce_hypotf in f16.
            Plain roundonce_hypot_f16(x: F16, y: F16) -> F16 = Elementary::hypot, "hypot(x, y)";
            /// roundonce_hypotf in bf16.
            Plain roundonce_hypot_bf16(x: Bf16, y: Bf16) -> Bf16
                = Elementary::hypot, "hypot(x, y)";
            /// 1/sqrt(x).
            Plain roundonce_rsqrtf(x: f32) -> f32 = rsqrtf, "rsqrt(x)", libm rsqrtf;
            /// roundonce_rsqrtf in f16.
            Plain roundonce_rsqrt_f16(x: F16) -> F16 = Elementary::rsqrt, "rsqrt(x)";
            /// roundonce_rsqrtf in bf16.
            Plain roundonce_rsqrt_bf16(x: Bf16) -> Bf16 = Elementary::rsqrt, "rsqrt(x)";
            /// The error function.
            Plain roundonce_erff(x: f32) -> f32 = erff, "erf(x)", libm erff;
            /// roundonce_erff in f16.
            Plain roundonce_erf_f16(x: F16) -> F16 = Elementary::erf, "erf(x)";
            /// roundonce_erff in bf16.
            Plain roundonce_erf_bf16(x: Bf16) -> Bf16 = Elementary::erf, "erf(x)";
            /// 1 - erf(x).
            Plain roundonce_erfcf(x: f32) -> f32 = erfcf, "erfc(x)", libm erfcf;
            /// roundonce_erfcf in f16.
            Plain roundonce_erfc_f16(x: F16) -> F16 = Elementary::erfc, "erfc(x)";
            /// roundonce_erfcf in bf16.
            Plain roundonce_erfc_bf16(x: Bf16) -> Bf16 = Elementary::erfc, "erfc(x)";
            /// 1/(1 + exp(-x)).
            Plain roundonce_sigmoidf(x: f32) -> f32 = sigmoidf, "sigmoid(x)";
            /// roundonce_sigmoidf in f16.
            Plain roundonce_sigmoid_f16(x: F16) -> F16 = Elementary::sigmoid, "sigmoid(x)";
            /// roundonce_sigmoidf in bf16.
            Plain roundonce_sigmoid_bf16(x: Bf16) -> Bf16 = Elementary::sigmoid, "sigmoid(x)";
            /// x/(1 + exp(-x)).
            Plain roundonce_siluf(x: f32) -> f32 = siluf, "silu(x)";
            /// roundonce_siluf in f16.
            Plain roundonce_silu_f16(x: F16) -> F16 = Elementary::silu, "silu(x)";
            /// roundonce_siluf in bf16.
            Plain roundonce_silu_bf16(x: Bf16) -> Bf16 = Elementary::silu, "silu(x)";
            /// x(1 + erf(x/sqrt(2)))/2.
            Plain roundonce_geluf(x: f32) -> f32 = geluf, "gelu(x)";
            /// roundonce_geluf in f16.
            Plain roundonce_gelu_f16(x: F16) -> F16 = Elementary::gelu, "gelu(x)";
            /// roundonce_geluf in bf16.
            Plain roundonce_gelu_bf16(x: Bf16) -> Bf16 = Elementary::gelu, "gelu(x)";
            /// log(1 + exp(x)).
            Plain roundonce_softplusf(x: f32) -> f32 = softplusf, "softplus(x)";
            /// roundonce_softplusf in f16.
            Plain roundonce_softplus_f16(x: F16) -> F16 = Elementary::softplus, "softplus(x)";
            /// roundonce_softplusf in bf16.
            Plain roundonce_softplus_bf16(x: Bf16) -> Bf16 = Elementary::softplus, "softplus(x)";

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

/// How C calls an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `result name(parameters)`.
    Plain,
    /// `result name(parameters, int rounding, unsigned *flags)`.
    Rounded,
    /// `int name(pointers to the parameters, result *out, size_t count)`.
    Array,
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// How C spells it.
    pub c_name: &'static str,
    /// The type that an expression sees.
    pub element: DType,
    /// How many elements it packs, the first in the lowest bits.
    pub elements: u32,
}

/// A Rust type that rows may name. `u16` and `u32` are bf16 storage, not integers.
pub trait Value: Copy {
    /// What crosses the C interface.
    type C: Copy;
    /// The description.
    const TYPE: Type;
    /// The value that C passed.
    fn from_c(value: Self::C) -> Self;
    /// The value to give to C.
    fn to_c(self) -> Self::C;
}

macro_rules! values {
    ($($rust:ty: $c:ty, $c_name:literal, $elements:literal $element:ident, $from:expr, $to:expr;)*) => {$(
        impl Value for $rust {
            type C = $c;
            const TYPE: Type =
                Type { c_name: $c_name, element: DType::$element, elements: $elements };
            #[inline(always)]
            fn from_c(value: $c) -> Self {
                $from(value)
            }
            #[inline(always)]
            fn to_c(self) -> $c {
                $to(self)
            }
        }
    )*};
}
values! {
    f64: f64, "double", 1 F64, identity, identity;
    f32: f32, "float", 1 F32, identity, identity;
    F16: u16, "uint16_t", 1 F16, F16::from_bits, F16::to_bits;
    Bf16: u16, "uint16_t", 1 Bf16, Bf16::from_bits, Bf16::to_bits;
    i64: i64, "int64_t", 1 I64, identity, identity;
    u64: u64, "uint64_t", 1 U64, identity, identity;
    u16: u16, "uint16_t", 1 Bf16, identity, identity;
    u32: u32, "uint32_t", 2 Bf16, identity, identity;
}

/// One row of [`entry_points!`](crate::entry_points!).
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint {
    /// The name in C.
    pub name: &'static str,
    /// One line of documentation.
    pub doc: &'static str,
    /// How C calls it.
    pub form: Form,
    /// The name and type of each operand.
    pub parameters: &'static [(&'static str, Type)],
    /// The type of the result.
    pub result: Type,
    /// The same function as an expression, with `MODE` for the name of a rounding mode.
    pub expression: &'static str,
    /// The plain name in libm, if it has one.
    pub libm_name: Option<&'static str>,
}

macro_rules! as_data {
    ($(
        #[doc = $doc:literal]
        $form:ident $name:ident($($parameter:ident: $type:ident),*) -> $result:ident
            = $($function:ident)::+, $expression:expr $(, libm $libm:ident $(or $twin:path)?)?;
    )*) => {
        /// Every row, in order.
        pub const ENTRY_POINTS: &[EntryPoint] = &[$(EntryPoint {
            name: stringify!($name),
            doc: $doc.trim_ascii(),
            form: Form::$form,
            parameters: &[$((stringify!($parameter), <$type>::TYPE)),*],
            result: <$result>::TYPE,
            expression: $expression,
            libm_name: [$(Some(stringify!($libm)),)? None][0],
        }),*];
    };
}
entry_points!(as_data);
