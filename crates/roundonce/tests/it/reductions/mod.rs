//! Reductions, against big-integer arithmetic.

mod accumulator;
mod blocks;
mod data;
mod language;
#[cfg(target_arch = "x86_64")]
mod mxcsr;
mod nested;
mod property;
mod scales;
mod statistics;
mod sums;
