//! The scalar library over arrays of bit patterns.

use super::subject::{halves, joined};
use super::{Operands, Subject};
use roundonce_ir::{DType, Math};
use roundonce_math::{Bf16, Elementary, F16, Rounding, rounded};

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        fn apply<T: Elementary, const WORDS: usize>(
            (function, mode): (Math, Rounding),
            operands: &Operands,
            results: &mut [u32],
            decode: impl Fn([u32; WORDS]) -> T,
            encode: impl Fn(T) -> [u32; WORDS],
        ) {
            match function {$(
                Math::$variant => {
                    let [$($arg,)* ..] = operands.each_ref().map(|column| column.as_chunks().0);
                    for (i, result) in results.as_chunks_mut().0.iter_mut().enumerate() {
                        *result = encode(match mode {
                            Rounding::NearestEven => <T as Elementary>::$name($(decode($arg[i])),*),
                            _ => rounded::$name($(decode($arg[i]),)* mode).0,
                        });
                    }
                }
            )*}
        }
    };
}
roundonce_core::functions!(define);

/// Fills in the scalar library's results.
#[inline]
pub fn scalar(Subject { function, ty, mode }: Subject, operands: &Operands, results: &mut [u32]) {
    let function = (function, mode);
    match ty {
        DType::F32 => {
            apply(function, operands, results, |[bits]| f32::from_bits(bits), |x| [x.to_bits()])
        }
        DType::F64 => apply(
            function,
            operands,
            results,
            |pair| f64::from_bits(joined(pair)),
            |x| halves(x.to_bits()),
        ),
        DType::F16 => apply(
            function,
            operands,
            results,
            |[bits]| F16::from_bits(bits as u16),
            |x| [x.to_bits().into()],
        ),
        _ => apply(
            function,
            operands,
            results,
            |[bits]| Bf16::from_bits(bits as u16),
            |x| [x.to_bits().into()],
        ),
    }
}
