//! Finding a variable's value by a name that Python may have normalised.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use roundonce::graph::normalised;

/// A name as it was written, and as Python's compiler spells it if that differs.
pub struct Name {
    pub written: Py<PyString>,
    normal: Option<Py<PyString>>,
}

impl Name {
    pub fn new(py: Python<'_>, name: &str) -> Self {
        let intern = |name: &str| PyString::intern(py, name).unbind();
        let normal = normalised(name);
        Self { written: intern(name), normal: (normal != name).then(|| intern(&normal)) }
    }

    /// What `find` gives for the first spelling that it knows. The keys of a dictionary are as their
    /// author wrote them, while variables and keywords are normalised.
    #[inline]
    pub fn find<T>(
        &self,
        mut find: impl FnMut(&Py<PyString>) -> PyResult<Option<T>>,
    ) -> PyResult<Option<T>> {
        match (find(&self.written)?, &self.normal) {
            (None, Some(normal)) => find(normal),
            (found, _) => Ok(found),
        }
    }

    pub fn among<'py>(
        &self,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        keywords.map_or(Ok(None), |keywords| self.find(|name| keywords.get_item(name)))
    }

    pub fn is(&self, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.find(|name| Ok(key.eq(name)?.then_some(())))?.is_some())
    }
}
