//! The one source of each math function, over the [lane trait](crate::lanes).
//!
//! Kernels record it, and `roundonce-math` runs it on plain numbers. It is in this crate because the
//! 16-bit types have the functions as methods. Being generic, it costs a build nothing until it is used.

mod accurate;
#[rustfmt::skip]
mod coefficients;
mod double;
mod estimate;
pub mod function;
mod kit;
pub mod large_power;
pub mod lerp;
pub mod likelihood;
mod modes;
mod pair;
#[rustfmt::skip]
mod pieces;
pub mod plain;
pub mod probe;
mod quick;
mod rough;
mod single;
mod special;
pub mod stand_in;
#[rustfmt::skip]
mod tables;
pub mod whole_power;
