//! First tries for f32 in two words of f32, which has twice the lanes of f64 and needs no conversions.
//!
//! Each keeps its constant and its linear term exactly, so its error is some roundings of the quadratic
//! term. Small steps, from tables that lie in registers, keep that near 2^-35, and a margin that follows
//! it leaves about one result in 1,000 to the [estimate in f64](crate::math::single). Here u is 2^-24.

mod exp;
mod log;
mod piecewise;

use crate::lanes::Lanes;
use crate::math::function::Function;
use crate::math::pieces::{EIGHTHS, THIRTY_SECONDS};
use crate::math::single::steps::Attempt;

pub use piecewise::Pieces;
pub use {exp::Steps, log::Base};

/// The entries of all tables here but one.
pub const ENTRIES: usize = 32;

pub fn estimate<L: Lanes>(function: Function, cx: L, x: L::F32) -> Option<Attempt<L>> {
    use crate::math::pieces::{BASE_2, BASE_10, BASE_E};
    if cx.small_table() < ENTRIES {
        return EIGHTHS.estimate::<L>(function, x);
    }
    Some(match function {
        Function::Log => BASE_E.logarithm::<L>(x),
        Function::Log2 => BASE_2.logarithm::<L>(x),
        Function::Log10 => BASE_10.logarithm::<L>(x),
        Function::Log1p => BASE_E.logarithm_1p::<L>(x),
        Function::Tanh => piecewise::tanh::<L>(x),
        Function::Erf => piecewise::erf::<L>(x),
        Function::Atan => piecewise::atan::<L>(x),
        Function::Asin => piecewise::asin::<L>(x),
        Function::Acos => piecewise::acos::<L>(x),
        _ => return THIRTY_SECONDS.estimate::<L>(function, x),
    })
}
