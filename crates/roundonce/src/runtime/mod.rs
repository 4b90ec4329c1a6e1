//! Running a plan over arrays of any layout, in any place and on any number of threads.

mod cache;
mod device;
mod elementwise;
mod helpers;
mod interrupt;
mod nest;
mod pass;
mod per_process;
mod pool;
mod product;
mod quantile;
mod reduce;
mod schedule;
mod sweep;
mod table;
mod team;
mod transfer;
mod variants;

pub(crate) use cache::{Compiled, INTERPRETER_SLOWDOWN, compiled};
pub(crate) use elementwise::{copy, execute, identity};
pub(crate) use helpers::{MAX_THREADS, available_threads};
pub use interrupt::interruptible;
pub(crate) use pool::Threads;
pub(crate) use product::{Multiplying, Pieces};
pub(crate) use reduce::{Shards, Terms, accumulate, reduce, store, total};
pub use schedule::Scratch;
pub(crate) use schedule::{Schedule, Value, Worker};
pub(crate) use sweep::Sweeping;
pub use team::{Parallel, Team};
pub(crate) use variants::Variants;
