//! The stages of a kernel, for running it on chunks.

mod accumulator;

use crate::call::detached;
use crate::errors::raise;
use crate::kernel::Kernel;
use crate::operand::Operands;
use crate::{Few, ndarray};
use numpy::PyUntypedArray;
use pyo3::exceptions::PyTypeError;
use pyo3::types::PyBytes;
use pyo3::{IntoPyObjectExt, prelude::*};
use roundonce::View;
use roundonce::blocks::{self, Arrangement, Contraction, ProductBlock, Sweep};

type Block<'py> = Bound<'py, PyUntypedArray>;
/// A start and a stop on each axis.
type Ranges = Vec<(usize, usize)>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<accumulator::Accumulator>()?;
    module.add_class::<Stage>()
}

/// One map, reduction, product or view of a call of a kernel, to be run on blocks. `roundonce::blocks::Stage`
/// describes the methods.
#[pyclass(frozen, module = "roundonce._core")]
struct Stage {
    stage: blocks::Stage,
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
        let operands = Operands::read(&args, None)?;
        let code = kernel.get().specialised(kernel.py(), &operands.types)?;
        let threads = kernel.getattr("threads")?.extract::<Option<usize>>()?.unwrap_or(1);
        let stage = blocks::Stage::new(&code, index, &operands.args, threads).map_err(raise)?;
        Ok(Self { stage, threads })
    }

    #[staticmethod]
    fn count(py: Python<'_>, kernel: &Kernel, args: Vec<Bound<'_, PyAny>>) -> PyResult<usize> {
        Ok(blocks::Stage::count(&kernel.specialised(py, &Operands::read(&args, None)?.types)?))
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
    fn needs_all_terms(&self) -> bool {
        self.stage.needs_all_terms()
    }

    #[getter]
    fn needs_consecutive_terms(&self) -> bool {
        self.stage.needs_consecutive_terms()
    }

    #[getter]
    fn rearranges(&self) -> bool {
        self.stage.rearranges()
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        ndarray::empty(py, self.stage.dtype(), &[0])?.getattr("dtype")
    }

    /// The kind of sets that it sums, with the length of a window or the count of groups.
    #[getter]
    fn sweep(&self) -> PyResult<(&str, usize)> {
        Ok(match self.stage.sweep().map_err(raise)? {
            None => ("", 1),
            Some(Sweep::Prefixes) => ("prefixes", 1),
            Some(Sweep::Windows(window)) => ("windows", window),
            Some(Sweep::Groups(count)) => ("groups", count),
        })
    }

    /// The shape, the kind of arrangement, and its fields. A part is its input, start and stop.
    fn arrangement(&self, py: Python<'_>, shapes: Vec<Vec<usize>>) -> PyResult<Py<PyAny>> {
        let arranged = self.stage.arrangement(&Vec::from_iter(shapes.iter().map(Vec::as_slice)));
        let Some((shape, arrangement)) = arranged.map_err(raise)? else { return Ok(py.None()) };
        match arrangement {
            Arrangement::Window(it) => {
                (shape, "window", (it.start.to_vec(), it.axes.to_vec())).into_py_any(py)
            }
            Arrangement::Joined { axis, parts } => {
                let parts = parts.iter().map(|it| (it.input, it.from, it.from + it.range.len()));
                (shape, "joined", (axis, Vec::from_iter(parts))).into_py_any(py)
            }
            Arrangement::Reshaped => (shape, "reshaped", ()).into_py_any(py),
            Arrangement::Taken { axis } => (shape, "taken", axis).into_py_any(py),
        }
    }

    #[getter]
    fn multiplies(&self) -> bool {
        self.stage.multiplies()
    }

    /// The space of a product, the rank of its result, and the subscripts of each input.
    fn contraction(&self, py: Python<'_>, shapes: Vec<Vec<usize>>) -> PyResult<Py<PyAny>> {
        let it = self.contracted(&shapes)?;
        let subscripts = Vec::from_iter((0..shapes.len()).map(|input| it.subscripts(input)));
        (it.space(), it.result().len(), subscripts).into_py_any(py)
    }

    /// The ranges of each input that these of a product's space read.
    fn reads(&self, shapes: Vec<Vec<usize>>, ranges: Ranges) -> PyResult<Vec<Ranges>> {
        let (contraction, block) = (self.contracted(&shapes)?, block_of(&ranges));
        let ranges = |read: blocks::Block| {
            read.start()
                .iter()
                .zip(read.shape())
                .map(|(&start, length)| (start, start + length))
                .collect()
        };
        Ok((0..shapes.len()).map(|input| ranges(contraction.reads(input, &block))).collect())
    }

    /// The results of these ranges of a product's space, or their shard if the ranges lack some terms.
    fn multiply(
        &self,
        py: Python<'_>,
        shapes: Vec<Vec<usize>>,
        ranges: Ranges,
        blocks: Vec<Block<'_>>,
    ) -> PyResult<Py<PyAny>> {
        let (contraction, block) = (&self.contracted(&shapes)?, &block_of(&ranges));
        let (part, kept) = (
            ProductBlock { contraction, block, operands: &views(&blocks)? },
            contraction.result().len(),
        );
        match block.shape().get(kept..) == Some(&contraction.space()[kept..]) {
            true => {
                ndarray::copy_of(py, &detached(py, || self.stage.multiply(part))?)?.into_py_any(py)
            }
            false => detached(py, || self.stage.fold_product(part))?.into_py_any(py),
        }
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

    fn reduce<'py>(
        &self,
        py: Python<'py>,
        blocks: Vec<Block<'py>>,
        earlier: Option<&[u8]>,
    ) -> PyResult<Block<'py>> {
        let inputs = views(&blocks)?;
        ndarray::copy_of(py, &detached(py, || self.stage.reduce(&inputs, earlier))?)
    }

    fn fold(&self, py: Python<'_>, blocks: Vec<Block<'_>>, first: usize) -> PyResult<Vec<u8>> {
        let inputs = views(&blocks)?;
        detached(py, || self.stage.fold(&inputs, first))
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

impl Stage {
    fn contracted(&self, shapes: &[Vec<usize>]) -> PyResult<Contraction> {
        self.stage.contraction(&Vec::from_iter(shapes.iter().map(Vec::as_slice))).map_err(raise)
    }
}

fn block_of(ranges: &Ranges) -> blocks::Block {
    let (start, shape) =
        ranges.iter().map(|&(start, stop)| (start, stop.saturating_sub(start))).unzip();
    blocks::Block::new(start, shape)
}

fn views<'a>(blocks: &'a [Block<'_>]) -> PyResult<Few<View<'a>>> {
    let view = |block| match ndarray::view(block)? {
        (element, view) if !element.swapped => Ok(view),
        _ => Err(PyTypeError::new_err("a block is not in the machine's byte order")),
    };
    blocks.iter().map(view).collect()
}
