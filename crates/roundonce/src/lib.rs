//! Fused array expressions with the same, correctly rounded bits on every machine.
//!
//! [`eval`] is the shortest way in. [`Expr::compile`] gives a [`Kernel`] to call many times. The
//! repository's `docs/language.md` defines the expressions, and `docs/rust.md` is a tour.
//!
//! ```
//! let x = [3.0f32, 5.0];
//! let y = roundonce::eval("sqrt(x**2 - k)", &[("x", (&x).into()), ("k", 9.into())])?;
//! assert_eq!(y.as_slice::<f32>()?, [0.0, 4.0]);
//! # Ok::<(), roundonce::Error>(())
//! ```
//!
//! [`dsl`] records whole kernels, with loops and memory. What is hidden from this documentation
//! serves roundonce's other crates, and is not stable.

mod accumulator;
mod arg;
mod array;
mod backend;
pub mod dsl;
mod error;
mod expr;
#[doc(hidden)]
pub mod internal;
mod kernel;
mod lang;
mod number;
mod options;
mod plan;
mod runtime;
mod target;

pub use accumulator::Accumulator;
pub use arg::{Arg, ArgType};
#[cfg(feature = "cuda")]
pub use array::DeviceArray;
pub use array::{Array, Element, View, ViewMut};
pub use backend::Backend;
pub use error::{Error, ErrorKind, Result, Warning};
pub use expr::{Expr, eval};
pub use kernel::Kernel;
pub use number::Number;
pub use options::{Options, default_threads};
#[doc(inline)]
pub use roundonce_core::{Bf16, DType, F16};
#[doc(inline)]
pub use roundonce_ir::Fusion;
pub use target::{Emit, Target};

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
struct KernelManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/reductions.md")]
struct ReductionManual;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/cuda.md")]
struct CudaManual;
