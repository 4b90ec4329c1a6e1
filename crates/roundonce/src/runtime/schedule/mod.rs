//! The one scheduler: it runs the stages of a call, whole or block by block.
//!
//! A stage is either *stored*, which is computed once and kept, or *lazy*, which is computed in
//! pieces for the blocks that read it. Those pieces stay in the cache, and take little memory.

mod multiplying;
mod on_device;
mod quantiles;
mod reducing;
mod scratch;
mod state;
mod storing;
mod taking;
mod viewing;
mod whole;
mod worker;

pub use scratch::Scratch;
pub(crate) use state::{Schedule, Value};
pub(crate) use worker::Worker;
