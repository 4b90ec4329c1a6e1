//! Transformations of a module. None changes a result that [`Fusion`] has not left open.

mod fusion;

pub use fusion::Fusion;
