//! Matrix products and convolutions, on the host, one tile of the result at a time.
//!
//! A tile's factors are packed block by block, and multiplied in f64. What the [error
//! bound](crate::loops::product) leaves in doubt is estimated again more finely, and at last summed exactly. A
//! product that uses each element only once is bound by memory, so it packs nothing, and is a reduction.

mod exact;
mod memory;
mod multiplying;
mod packing;
mod pieces;
mod shapes;
mod thin;
mod tiles;

pub(crate) use multiplying::Multiplying;
pub(crate) use pieces::Pieces;
pub(super) use shapes::{Method, first_terms, tile_shape};
