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
//! [`dsl`] records whole kernels, with loops and memory. [`graph`], [`blocks`] and [`foreign`] are
//! what roundonce's own front ends are built on. Those three may still change in any version.

mod accumulator;
mod arg;
mod array;
mod complex_formulas;
mod compute;
mod device;
mod device_array;
pub mod dsl;
mod error;
mod expr;
pub mod graph;
mod kernel;
mod loops;
mod number;
mod options;
mod plan;
mod random;
mod runtime;
mod stream;
mod syntax;
mod target;

pub use accumulator::Accumulator;
pub use arg::{Arg, ArgType};
pub use array::{Array, Element, View, ViewMut};
pub use compute::Compute;
pub use device::Backend;
pub use device_array::DeviceArray;
pub use error::{Error, ErrorKind, Result, Warning};
pub use expr::{Expr, eval};
pub use kernel::Kernel;
pub use number::Number;
pub use options::{Options, default_threads};
#[doc(inline)]
pub use roundonce_core::{Bf16, DType, F16};
#[doc(inline)]
pub use roundonce_ir::Fusion;
pub use stream::with_cuda_stream;
pub use target::{Emit, Target};

/// Running a kernel block by block, on arrays that are in files or on other machines.
pub mod blocks {
    pub use crate::array::{Block, Grid, Source};
    pub use crate::kernel::{Call, Computed, ProductBlock, Stage};
    pub use crate::plan::{Arrangement, Contraction, Part, Sweep, Window};
    pub use crate::runtime::{Scratch, interruptible};
}

/// Sharing arrays with another library, by NumPy's rules.
pub mod foreign {
    pub use crate::array::{Allocation, Order, RawView};
    pub use crate::device::Place;
    pub use crate::device::pool::release_idle;
    pub use crate::plan::{Storage, promote};
    pub use crate::runtime::{Parallel, Team};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
struct KernelManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/reductions.md")]
struct ReductionManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/products.md")]
struct ProductManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/cuda.md")]
struct CudaManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/opencl.md")]
struct OpenClManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/start-rust-and-c.md")]
struct FirstSteps;
