//! The `roundonce` command, run as a user runs it.

mod arrays;
mod check;
mod checkpoints;
mod diff;
mod expressions;
mod folder;
#[cfg(unix)]
mod folder_faults;
#[cfg(unix)]
mod header;
mod limits;
mod reductions;
mod selection;
mod support;
