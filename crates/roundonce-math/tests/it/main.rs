//! The scalar library against the oracle's record, C's special cases and public bug reports.

mod exact;
mod families;
mod modes;
mod recorded;
mod written;
