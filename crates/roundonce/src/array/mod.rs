//! Arrays: borrowed views with any strides, and the owned results.

#[cfg(feature = "cuda")]
mod device;
mod element;
pub(crate) mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod owned;
mod view;

#[cfg(feature = "cuda")]
pub use device::DeviceArray;
pub use element::Element;
pub use owned::Array;
pub(crate) use view::RawView;
pub use view::{View, ViewMut};
