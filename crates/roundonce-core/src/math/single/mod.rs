//! The fast paths of f32, f16 and bf16: estimates in one f64, which [`target`] rounds.

pub mod activation;
pub mod erf;
pub mod exp;
pub mod gamma;
pub mod hyperbolic;
pub mod inverse_trig;
pub mod log;
pub mod pow;
pub mod roots;
pub mod steps;
mod target;
pub mod trig;

pub use target::Target;
