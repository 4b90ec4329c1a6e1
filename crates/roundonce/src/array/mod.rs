//! Arrays: borrowed views with any strides, and the owned results.

mod element;
pub(crate) mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod owned;
mod view;

pub use element::Element;
pub use owned::Array;
pub(crate) use view::RawView;
pub use view::{View, ViewMut};
