//! Reductions, against big-integer arithmetic.

mod accumulator;
mod data;
mod exact;
mod language;
mod nested;
mod property;
mod sums;
