//! What each level of an f64 function computes, for the tests that measure their errors.

use crate::lanes::{Plain, Scalar};
use crate::math::accurate::{self, Quad, Wide};
use crate::math::double;
use crate::math::function::Function;

pub use crate::math::accurate::{DOUBLE_BITS, QUAD_BITS};

/// The fast path's claim: the magnitude of the result is within `error` of that of the sum of
/// `words`, all times `scale`.
#[allow(missing_docs)]
pub struct Fast {
    pub words: [f64; 2],
    pub error: f64,
    pub scale: f64,
    /// Whether that decides the rounding.
    pub settled: bool,
}

/// The two levels of the cold path, each a sum of words times 2 to its exponent.
#[allow(missing_docs)]
pub struct Accurate {
    pub double: [f64; 2],
    pub double_exponent: i32,
    pub quad: [f64; 4],
    pub quad_exponent: i32,
}

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        /// `None` outside the fast path's domain, or for a wrong number of arguments.
        #[inline]
        pub fn fast(function: Function, args: &[f64]) -> Option<Fast> {
            let estimate = match (function, args) {
                $((Function::$variant, &[$($arg),*]) => double::$module::$name(Scalar, $(Plain($arg)),*),)*
                _ => return None,
            };
            let words = [estimate.value.hi.0, estimate.value.lo.0];
            let usual = estimate.unusual.is_none_or(|unusual| !unusual.0);
            (usual && !(words[0] + words[1]).is_nan()).then(|| Fast {
                words,
                error: estimate.error.0,
                scale: estimate.scale.map_or(1.0, |power| power.0.abs()),
                settled: !estimate.round().1.0,
            })
        }

        /// `None` for an edge case, or for a wrong number of arguments.
        #[inline]
        pub fn accurate(function: Function, args: &[f64]) -> Option<Accurate> {
            let ((double, double_exponent), (quad, quad_exponent)) = match (function, args) {
                $((Function::$variant, &[$($arg),*]) if !double::edges::$name(Scalar, $(Plain($arg)),*).found.0 => (
                    accurate::$module::$name::<_, Wide<Scalar>>(Scalar, $(Plain($arg)),*),
                    accurate::$module::$name::<_, Quad<Scalar>>(Scalar, $(Plain($arg)),*),
                ),)*
                _ => return None,
            };
            Some(Accurate {
                double: [double.hi.0, double.lo.0],
                double_exponent: double_exponent.0 as i32,
                quad: quad.0.map(|word| word.0),
                quad_exponent: quad_exponent.0 as i32,
            })
        }
    };
}
crate::functions!(define);
