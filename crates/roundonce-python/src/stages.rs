//! The stages of a kernel, for running it on chunks.

mod accumulator;

use crate::call::detached;
use crate::errors::raise;
use crate::kernel::Kernel;
use crate::operand::Operands;
use crate::{Few, ndarray};
use numpy::PyUntypedArray;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use roundonce::{View, internal};

type Block<'py> = Bound<'py, PyUntypedArray>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<accumulator::Accumulator>()?;
    module.add_class::<Stage>()
}

/// One map or reduction of a call of a kernel, to be run on blocks. `roundonce::internal::Stage`
/// describes the methods.
#[pyclass(frozen, module = "roundonce._core")]
struct Stage {
    stage: internal::Stage,
    /// The scheduler runs tasks side by side, so each has one unless the kernel names a count.
    #[pyo3(get)]
    threads: usize,
}

#[pymethods]
impl Stage {
    #[new]
    fn new(
        kernel: &Bound<'_, Kernel>,
        args: Vec<Bound<'_, PyAny>>,
        index: usize,
    ) -> PyResult<Self> {
        let operands = Operands::read(&args)?;
        let code = kernel.get().specialised(&operands.types)?;
        let threads = kernel.getattr("threads")?.extract::<Option<usize>>()?.unwrap_or(1);
        let stage = internal::Stage::new(&code, index, &operands.args, threads).map_err(raise)?;
        Ok(Self { stage, threads })
    }

    #[staticmethod]
    fn count(kernel: &Kernel, args: Vec<Bound<'_, PyAny>>) -> PyResult<usize> {
        Ok(internal::Stage::count(&kernel.specialised(&Operands::read(&args)?.types)?))
    }

    #[getter]
    fn sources(&self) -> Vec<usize> {
        self.stage.sources()
    }

    #[getter]
    fn dependencies(&self) -> Vec<Vec<usize>> {
        self.stage.dependencies()
    }

    #[getter]
    fn reduces(&self) -> bool {
        self.stage.reduces()
    }

    #[getter]
    fn keeps_axes(&self) -> bool {
        self.stage.keeps_axes()
    }

    #[getter]
    fn is_product(&self) -> bool {
        self.stage.is_product()
    }

    fn reduced_axes(&self, rank: usize) -> PyResult<Vec<usize>> {
        self.stage.reduced_axes(rank).map_err(raise)
    }

    /// Those of its results, in their own order.
    fn map<'py>(
        &self,
        py: Python<'py>,
        blocks: Vec<Block<'py>>,
        results: Vec<usize>,
    ) -> PyResult<Vec<Block<'py>>> {
        let inputs = views(&blocks)?;
        let shape = self.stage.shape(&inputs).map_err(raise)?;
        let allocate = |(index, &dtype)| {
            results.contains(&index).then(|| ndarray::empty(py, dtype, &shape)).transpose()
        };
        let types = self.stage.map_types().iter();
        let arrays = types.enumerate().map(allocate).collect::<PyResult<Vec<_>>>()?;
        let mut outputs = Vec::new();
        for array in &arrays {
            outputs.push(array.as_ref().map(ndarray::view_mut).transpose()?.map(|it| it.1));
        }
        detached(py, || self.stage.map(&inputs, &mut outputs))?;
        Ok(arrays.iter().flatten().cloned().collect())
    }

    fn reduce<'py>(&self, py: Python<'py>, blocks: Vec<Block<'py>>) -> PyResult<Block<'py>> {
        let inputs = views(&blocks)?;
        ndarray::copy_of(py, &detached(py, || self.stage.reduce(&inputs))?)
    }

    fn fold(&self, py: Python<'_>, blocks: Vec<Block<'_>>) -> PyResult<Vec<u8>> {
        let inputs = views(&blocks)?;
        detached(py, || self.stage.fold(&inputs))
    }

    fn merge(
        &self,
        py: Python<'_>,
        shards: Vec<Bound<'_, PyBytes>>,
        axis: usize,
    ) -> PyResult<Vec<u8>> {
        let shards = Vec::from_iter(shards.iter().map(|shard| shard.as_bytes()));
        detached(py, || self.stage.merge(&shards, axis))
    }

    fn round<'py>(&self, py: Python<'py>, shard: &[u8]) -> PyResult<Block<'py>> {
        ndarray::copy_of(py, &detached(py, || self.stage.round(shard))?)
    }
}

fn views<'a>(blocks: &'a [Block<'_>]) -> PyResult<Few<View<'a>>> {
    let view = |block| match ndarray::view(block)? {
        (element, view) if !element.swapped => Ok(view),
        _ => Err(PyTypeError::new_err("a block is not in the machine's byte order")),
    };
    blocks.iter().map(view).collect()
}
