//! Reductions, over any axes of arrays of any layout.
//!
//! A kernel folds a tile: each of its lanes walks down one column of terms. The lanes are neighbouring
//! terms of one row, or else neighbouring results. Up to some thousands of terms, the kernels estimate
//! each result and round it. Longer rows, and the results that stay in doubt, take the exact loops: the
//! host merges their lanes in integer arithmetic. Either way, how the work was cut up cannot show.

mod estimating;
mod folding;
mod guess;
mod packed;
mod partial;
mod results;
mod row;
mod settling;
mod shard;
mod tile;
mod wide;
mod worker;

pub(crate) use packed::total;
pub(super) use partial::{Partial, whole};
pub(super) use results::each_partial;
pub(crate) use results::{Terms, accumulate, reduce, store};
pub(super) use settling::{State, doubtful};
pub(crate) use shard::Shards;
