//! The `roundonce` command, run as a user runs it.

mod arrays;
mod check;
mod checkpoints;
mod diff;
mod diff_figures;
mod expressions;
mod fold;
mod folder;
#[cfg(unix)]
mod folder_faults;
#[cfg(unix)]
mod header;
#[cfg(unix)]
mod limits;
mod losses;
mod manual;
mod models;
mod recipes;
mod reductions;
mod selection;
mod support;
