//! Running a plan over arrays of any layout, in any place and on any number of threads.

mod cache;
mod elementwise;
mod interrupt;
mod nest;
mod on_device;
mod pass;
mod per_process;
mod pool;
mod product;
mod reduce;
mod schedule;
mod sweep;
mod table;
mod team;
mod transfer;
mod variants;

pub(crate) use cache::{Compiled, INTERPRETER_SLOWDOWN, compiled};
pub(crate) use elementwise::{copy, execute, identity};
pub use interrupt::interruptible;
pub(crate) use pool::{MAX_THREADS, Threads, available_threads};
pub(crate) use product::{Multiplying, Pieces};
pub(crate) use reduce::{Shards, Terms, accumulate, reduce};
pub use schedule::Scratch;
pub(crate) use schedule::{Schedule, Value, Worker};
pub(crate) use sweep::Sweeping;
pub use team::{Parallel, Team};
pub(crate) use variants::Variants;
