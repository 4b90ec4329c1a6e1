//! What several subcommands share.

pub mod compare;
pub mod digits;
pub mod report;
pub mod selection;
pub mod semantics;
pub mod stream;
