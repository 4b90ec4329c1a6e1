//! Lowered IR in, OpenCL C 1.2 out.
//!
//! Every name in the source is made of a letter and a number, so nothing that a user wrote reaches
//! a driver's compiler. Memory is always read and written as unsigned integers: an output may be
//! the same memory as an input of another type, and C lets only equal types overlap.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod abilities;
mod atomic;
mod body;
mod kernel;
mod operation;
mod types;
mod unit;

pub use abilities::{Abilities, Ability};
pub use kernel::{Code, Passing, Refusal};
pub use unit::Unit;
