//! Arrays: borrowed views with any strides, owned memory, and blocks of both.

mod allocation;
mod block;
pub(crate) mod element;
pub(crate) mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod order;
mod owned;
mod per_axis;
mod view;

pub use allocation::Allocation;
pub use block::{Block, Grid, Source};
pub use element::Element;
pub use order::Order;
pub use owned::Array;
pub use view::{RawView, View, ViewMut};
