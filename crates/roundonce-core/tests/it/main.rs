//! The crate against an independent oracle.

mod half;
mod inputs;
mod oracle;
mod soft;
