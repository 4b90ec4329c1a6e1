//! The crate against an independent oracle.

mod inputs;
mod oracle;
mod soft;
