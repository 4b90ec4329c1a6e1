//! Whole kernels, written in Rust and compiled at run time.
//!
//! A [`Program`] is a closure that says what one *invocation* does. It runs once for each
//! compilation, and its operations record themselves. The result is a [`Routine`], which launches
//! any number of invocations across SIMD lanes and threads, or on a GPU, with the same bits.
//!
//! ```
//! use roundonce::Options;
//! use roundonce::dsl::*;
//!
//! // The signature: a number, a table to read, and one output for each invocation.
//! type Mandelbrot = (Uniform<u32>, Buffer<[u8; 4]>, Out<[u8; 4]>);
//!
//! let program = Program::<Mandelbrot>::new(["limit", "palette", "image"], |k, args| {
//!     let (limit, palette, pixel) = args;
//!     let place = k.position().swizzle([0, 1]).cast::<f32>();
//!     let c = place / k.size().swizzle([0, 1]).cast::<f32>() * 3.0 - [2.0, 1.5];
//!     let (z, rounds) = (k.var([0.0_f32; 2]), k.var(0_u32));
//!     k.while_(
//!         || z.get().dot(z.get()).le(4.0) & rounds.get().lt(limit),
//!         || {
//!             let [x, y] = z.get().to_array();
//!             z.set(Float2::new([x * x - y * y, 2.0 * x * y]) + c);
//!             rounds.update(|n| n + 1);
//!         },
//!     );
//!     k.if_(rounds.get().eq(limit), || k.return_());
//!     pixel.set(palette.get(rounds.get() % palette.len()));
//! });
//!
//! let routine = program.compile(&Options::new())?;
//! let palette = [[255, 0, 0, 255], [0, 0, 255, 255]];
//! let mut image = vec![[9; 4]; 60 * 40];
//! routine.launch([60, 40], (100, &palette, &mut image))?;
//! assert_eq!((image[0], image[20 * 60 + 40]), (palette[1], [0; 4]));
//! # Ok::<(), roundonce::Error>(())
//! ```
//!
//! # Parameters
//!
//! `D` is any [`Data`]: a scalar such as `f32`, a small vector such as `[f32; 4]`, a [`Matrix`] or a
//! [`Struct`](trait@Struct). No two
//! invocations can race, whatever the kernel does.
//!
//! | in the signature | a launch takes | an invocation gets |
//! |---|---|---|
//! | [`Uniform<D>`] | `D` | a [`Value`] |
//! | [`In<D>`] | `&[D]`, one for each invocation | its own element, as a [`Value`] |
//! | [`Out<D>`], [`InOut<D>`] | `&mut [D]`, one for each invocation | its own element, as a [`Var`] |
//! | [`Buffer<D>`] | `&[D]` | all of it to read, as a [`Slice`] |
//! | [`Chunks<D>`] | `&mut [D]`, in equal chunks | its own chunk, as a [`SliceMut`] |
//! | [`Atomic<T, U>`] | `&mut [T]` | all of it to update in one way, as an [`AtomicSlice`] |
//!
//! # The language
//!
//! | Rust | in a kernel, with its [`Builder`] `k` |
//! |---|---|
//! | `a * 2.0 + b`, `a < b`, `a as f64` | `a * 2.0 + b`, `a.lt(b)`, `a.cast::<f64>()` |
//! | `let mut x = a; x = x + 1` | `let x = k.var(a); x.set(x.get() + 1)` |
//! | `x += 1` | `x.update(\|x\| x + 1)`, or `x += 1` on a `mut` name for the [`Var`] |
//! | `if`, `if else` | [`k.if_`](Builder::if_), [`k.if_else`](Builder::if_else), or [`select`](Value::select) |
//! | `while`, `loop`, `for` | [`k.while_`](Builder::while_), [`k.loop_`](Builder::loop_), [`k.for_range`](Builder::for_range) |
//! | `break`, `continue`, `return` | [`k.break_()`](Builder::break_), [`k.continue_()`](Builder::continue_), [`k.return_()`](Builder::return_) |
//! | `fn` | a Rust function on values, or [`k.function`](Builder::function) |
//! | `[0.0; 16]` | [`k.array::<f32>("name", 16)`](Builder::array) |
//! | `dbg!` | [`k.print`](Builder::print), or any [host function](Builder::host) |
//!
//! # Limits
//!
//! | what | at most |
//! |---|---|
//! | invocations in a launch | 2³² − 1 |
//! | scalars in an argument that is indexed, or whose elements are vectors of other than 2, 4 or 8 bytes | 2³¹ − 1 |
//! | elements of a buffer of floats that is added to | 30 million |
//! | additions to floats in a launch | 2³¹ − 1 |
//! | parameters | 16 |
//! | scalars in a kernel's local arrays | 32,768 |
//! | local arrays and indexed parameters | 4,096 |
//! | depth of branches, loops and calls | 48 |
//! | operations, with functions inlined | about a million |

mod aliases;
mod artifact;
pub mod bf16;
mod builder;
mod bundle;
mod data;
mod header;
mod host;
mod integer;
mod interface;
mod math;
mod matrix;
mod memory;
mod neighbours;
mod on_device;
mod operators;
mod program;
mod random;
mod recorder;
mod routine;
mod signature;
mod ssa;
mod structs;
mod sums;
mod tape;
mod value;
mod vector;

pub use aliases::*;
pub use artifact::Artifact;
pub use builder::{Builder, Function, Return, Var};
pub use bundle::Bundle;
pub use data::{AtomicInteger, Bitwise, Data, Integer, Numeric, Real, Signed, Unsigned};
pub use matrix::Matrix;
pub use memory::{AtomicSlice, Index, Slice, SliceMut, Updatable, atomic};
pub use program::Program;
#[doc(inline)]
pub use roundonce_core::Rounding;
pub use roundonce_derive::Struct;
pub use routine::{Routine, Size};
pub use signature::{
    Argument, Arguments, Atomic, Buffer, Chunks, In, InOut, Out, Parameter, Signature, Uniform,
};
pub use structs::Struct;
#[doc(hidden)]
pub use structs::derived;
pub use value::{IntoValue, Operand, Value};
pub use vector::Lanes;
