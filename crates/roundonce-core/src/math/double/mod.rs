//! The fast paths of f64: estimates in two words, which [`settle`] rounds.
//!
//! Each file derives its error bounds, with u = 2^-53 for one rounding. The bound that a function
//! states is at least 4/3 of that, and the oracle's tests measure the real errors against it.

pub mod activation;
pub mod edges;
pub mod erf;
pub mod exp;
pub mod gamma;
pub mod hyperbolic;
pub mod inverse_trig;
pub mod log;
pub mod pow;
pub mod roots;
pub mod settle;
pub mod steps;
pub mod trig;
