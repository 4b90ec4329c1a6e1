//! What several subcommands share.

pub mod compare;
pub mod digits;
pub mod glob;
pub mod interrupt;
pub mod memory;
pub mod report;
pub mod selection;
pub mod semantics;
pub mod stream;
