//! The `roundonce` command, run as a user runs it.

mod arrays;
mod check;
mod checkpoints;
mod diff;
mod expressions;
#[cfg(unix)]
mod header;
mod limits;
mod reductions;
mod selection;
mod support;
