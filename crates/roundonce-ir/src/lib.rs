//! The intermediate representation of roundonce kernels.
//!
//! A [`Module`] says what one invocation does, in typed SSA with structured control flow. The
//! [`Interpreter`] defines what it means, and the [`passes`] turn it into something that a back
//! end can run with the same bits.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod builder;
pub mod control;
mod element;
mod evaluate;
pub mod exact;
mod executable;
pub mod float_state;
mod formula;
mod interpreter;
mod math;
mod module;
mod on_words;
mod op;
pub mod passes;
mod text;
mod verify;

pub use builder::{Builder, Typed, Val};
pub use element::Element;
pub use evaluate::evaluate;
pub use executable::{Executable, Fault, HostFunction, run_row_by_row};
pub use formula::{Formula, evaluate_lerp, evaluate_whole_power};
pub use interpreter::Interpreter;
pub use module::{
    Array, Block, Function, FunctionId, Inst, Kind, Likelihood, Local, LocalId, Module, Param,
    ParamId, Role, SharedId, Table, TableId, Update, Value, Values,
};
pub use op::Op;
pub use passes::Fusion;
pub use roundonce_core::math::function::Function as Math;
pub use roundonce_core::{DType, Format, Rounding};
pub use text::{Literal, Mnemonic, ParseError, parse_literal};
pub use verify::{MAX_NESTING, VerifyError, verify};
