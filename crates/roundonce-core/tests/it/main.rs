//! The crate against an independent oracle.

mod bf16;
mod double_word;
mod folds;
mod half;
mod inputs;
mod interop;
mod oracle;
mod paths;
mod public;
mod reports;
mod soft;
