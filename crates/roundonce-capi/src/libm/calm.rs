//! The arguments for which a math function needs no shield from the caller's floating-point state.
//!
//! No step of a function overflows, underflows, divides by zero or meets a NaN on these. So nothing traps, flushing
//! to zero does not matter, and no flag but the inexact one is raised. The test of flags in `tests/c` holds them to that.

use roundonce_core::math::function::Function;
use roundonce_core::{Float, Format};

/// The bits of 2^n.
const fn power(format: Format, n: i64) -> u64 {
    format.one().wrapping_add_signed(n << format.fraction_bits())
}

/// Magnitudes from 2^`least` to just below a limit for each sign, as bits.
#[derive(Clone, Copy)]
struct Span {
    least: u64,
    negative: u64,
    positive: u64,
    has_zero: bool,
}

impl Span {
    #[inline(always)]
    fn contains(self, format: Format, bits: u64) -> bool {
        let magnitude = bits & format.magnitude_mask();
        let limit = if bits == magnitude { self.positive } else { self.negative };
        magnitude.wrapping_sub(self.least) < limit - self.least || self.has_zero && magnitude == 0
    }
}

/// The bits of a whole number.
const fn whole(format: Format, n: u64) -> u64 {
    let binade = n.ilog2();
    power(format, binade as i64) + ((n - (1 << binade)) << (format.fraction_bits() - binade))
}

#[inline(always)]
const fn span(function: Function, format: Format) -> Span {
    use Function::*;
    let (small, large, is_double) = (power(format, -40), power(format, 30), format.bits() == 64);
    let both = Span { least: small, negative: large, positive: large, has_zero: true };
    let positive = Span { negative: small, has_zero: false, ..both };
    let (single, double) = match function {
        Sin | Cos | Tan | Atan | Tanh | Asinh | Erf => return both,
        Cbrt | Atan2 | Hypot => return Span { has_zero: false, ..both },
        Log1p => return Span { negative: format.one(), ..both },
        Acosh => return Span { least: format.one() + 1, negative: format.one() + 1, ..positive },
        Lgamma | Pow => return positive,
        Tgamma => {
            return Span { positive: whole(format, if is_double { 160 } else { 32 }), ..positive };
        }
        Log | Log2 | Log10 | Rsqrt => {
            let range = if is_double { 800 } else { 120 };
            let least = power(format, -range);
            return Span {
                least,
                negative: least,
                positive: power(format, range),
                has_zero: false,
            };
        }
        Asin | Acos | Atanh => (1, 1),
        Exp | Expm1 | Sinh | Cosh | Sigmoid | Silu | Softplus => (80, 500),
        Exp2 => (120, 900),
        Exp10 => (35, 260),
        Erfc | Gelu => (8, 20),
    };
    let limit = whole(format, if is_double { double } else { single });
    Span { negative: limit, positive: limit, ..both }
}

/// Whether these arguments are calm.
#[inline(always)]
pub fn is_calm<T: Float>(function: Function, args: &[T]) -> bool {
    let (format, span) = (T::FORMAT, span(function, T::FORMAT));
    let (Function::Pow, &[x, y]) = (function, args) else {
        return args.iter().all(|arg| span.contains(format, arg.lane().0));
    };
    // |log₂ x| is below this, and |y| below the next power of two.
    let (x, y) = (x.lane().0, y.lane().0 & format.magnitude_mask());
    let logarithm = (x >> format.fraction_bits()).abs_diff(format.bias()) + 1;
    let doublings = ((y >> format.fraction_bits()) + 1).saturating_sub(format.bias());
    let is_moderate = span.contains(format, x) && span.contains(format, y);
    is_moderate && logarithm << doublings < format.bias() * 7 / 8
}
