//! Arrays of other libraries.

use pyo3::prelude::*;
use roundonce::{DType, View, ViewMut};

#[pyclass(frozen)]
pub struct Foreign(std::convert::Infallible);

impl Foreign {
    pub fn dtype(&self) -> DType {
        match self.0 {}
    }

    pub fn view(&self) -> PyResult<View<'_>> {
        match self.0 {}
    }

    pub fn view_mut(&self) -> PyResult<ViewMut<'_>> {
        match self.0 {}
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Foreign>()
}
