//! Gets the terms of a sweep, and stores its results.

use crate::array::layout::{Few, Shape, locate, size};
use crate::array::{Block, Grid, RawView};
use crate::device::Place;
use crate::loops::estimate::{Scheme, Words};
use crate::loops::settle::Settle;
use crate::plan::{Extents, Fold, Moments, Statistic, Sweep};
use crate::runtime::cache::Compiled;
use crate::runtime::elementwise::{copy, execute};
use crate::runtime::pool::Threads;
use crate::runtime::reduce::State;
use crate::{DType, Result};
use roundonce_ir::Op;

/// The terms that are read at a time, and the results that are rounded at a time.
pub(super) const CHUNK: usize = 4096;
/// The most lines in a bundle, unless they are short.
const LINES: usize = 1024;
/// The most groups in a bundle of several lines, which then stay in the second-level cache.
const CACHED_GROUPS: usize = 1 << 14;
/// With more groups than this, a quarter at a time are added, whose state is as large as the results.
const MANY_GROUPS: usize = 1 << 21;

/// Calls its second argument on the stage's inputs for a block of its domain.
pub(crate) type Inputs<'a> =
    &'a mut dyn FnMut(&Block, &mut dyn FnMut(&[&RawView]) -> Result<()>) -> Result<()>;

/// One thread's work on a sweep.
pub(crate) struct Sweeping<'a> {
    pub(super) code: &'a Compiled,
    pub(super) fold: Fold,
    pub(super) axis: usize,
    pub(super) sets: Sweep<usize>,
    pub(super) extents: &'a Extents,
    pub(super) chunk: usize,
    place: Place,
    scalars: &'a [u64],
    inputs: Inputs<'a>,
    /// Each of the map's results, for a chunk.
    memory: Few<Vec<u64>>,
    rounded: Vec<u64>,
}

/// The bits of some terms, in C order.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub first: &'a [u64],
    /// A 64-bit integer takes a second float.
    pub second: Option<&'a [u64]>,
    pub weights: Option<&'a [u64]>,
    pub groups: &'a [u64],
}

impl<'a> Sweeping<'a> {
    pub(crate) fn new(
        (code, scalars, place): (&'a Compiled, &'a [u64], Place),
        fold: Fold,
        extents: &'a Extents,
        grain: Option<usize>,
        inputs: Inputs<'a>,
    ) -> Self {
        let (axis, sets) = extents.sweep.expect("the stage sweeps");
        let memory = code.map().results.iter().map(|_| Vec::new()).collect();
        Self {
            code,
            fold,
            axis,
            sets,
            extents,
            chunk: grain.unwrap_or(CHUNK).min(CHUNK),
            place,
            scalars,
            inputs,
            memory,
            rounded: Vec::new(),
        }
    }

    /// Divides a block of the results into bundles, which threads may share.
    pub(crate) fn bundles(extents: &Extents, shape: &[usize]) -> Grid {
        let (axis, sets) = extents.sweep.expect("the stage sweeps");
        let (mut lines, inner) = (Shape::from_slice(shape), size(&shape[axis + 1..]));
        lines[axis] = 1;
        let wanted = (CHUNK / extents.domain[axis].max(1)).max(inner.min(LINES));
        let (width, length) = match sets {
            Sweep::Prefixes => (wanted, shape[axis]),
            Sweep::Windows(window) => (wanted, window.saturating_mul(16).max(16 * CHUNK)),
            Sweep::Groups(_) => (
                wanted.min(CACHED_GROUPS / shape[axis].max(1)),
                MANY_GROUPS.max(shape[axis].div_ceil(4)),
            ),
        };
        if !lines.contains(&0) {
            lines = Grid::contiguous(&lines, width.max(1)).block(0).shape;
        }
        lines[axis] = length;
        Grid::of_blocks(shape, &lines)
    }

    /// Computes one bundle into `output`, which has its shape.
    ///
    /// # Safety
    ///
    /// The bundle lies within the results and is not empty. The inputs are readable, and the output is
    /// writable on the host.
    pub(crate) unsafe fn run(&mut self, bundle: &Block, output: &RawView) -> Result<()> {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match self.sets {
                Sweep::Groups(_) => self.round_groups(bundle, output),
                _ => self.scan(bundle, output, Vec::new()),
            }
        }
    }

    pub(super) fn is_of_integers(&self) -> bool {
        self.fold == Fold::Combine(Op::ADD)
    }

    pub(super) fn is_mean(&self) -> bool {
        self.fold.statistic() == Some(Statistic::Mean)
    }

    /// The lines of a bundle before its axis, and after.
    pub(super) fn lines(&self, bundle: &Block) -> [usize; 2] {
        [size(&bundle.shape[..self.axis]), size(&bundle.shape[self.axis + 1..])]
    }

    /// A block of the same lines, at these positions along the axis.
    pub(super) fn along(&self, lines: &Block, start: usize, length: usize) -> Block {
        let mut block = lines.clone();
        (block.start[self.axis], block.shape[self.axis]) = (start, length);
        block
    }

    /// One line of a bundle, by its number in C order.
    pub(super) fn line(&self, bundle: &Block, number: usize) -> Block {
        let mut line = Block::whole(&Shape::from_elem(1, bundle.shape.len()));
        locate(&self.along(bundle, 0, 1).shape, number, &mut line.start);
        bundle.inner(line)
    }

    /// Calls `work` on the terms of a block, in the default floating-point state.
    ///
    /// # Safety
    ///
    /// The block lies within the domain and is not empty, and the inputs are readable.
    pub(super) unsafe fn read(
        &mut self,
        block: &Block,
        work: &mut dyn FnMut(Chunk<'_>),
    ) -> Result<()> {
        let Self { code, scalars, memory, fold, sets, .. } = self;
        let (map, count) = (code.map(), block.elements());
        (self.inputs)(block, &mut |inputs| {
            let is_ready = |input: &RawView| {
                input.layout.contiguous
                    && input.layout.len == count
                    && input.place == Place::Host
                    && input.first.cast::<u64>().is_aligned()
            };
            let given = (0..memory.len()).map(|result| {
                Some(inputs[map.repeated_input(result)?])
                    .filter(|it| is_ready(it))
                    .map(|it| it.first)
            });
            let arrays = match given.collect::<Option<Few<_>>>() {
                Some(given) => given,
                None => {
                    let output = |(words, &dtype): (&mut Vec<u64>, _)| {
                        words.resize(count.max(words.len()), 0);
                        RawView::new(
                            words.as_mut_ptr().cast(),
                            Place::Host,
                            dtype,
                            &block.shape,
                            None,
                        )
                    };
                    let outputs = memory
                        .iter_mut()
                        .zip(&map.result_types)
                        .map(output)
                        .collect::<Result<Few<_>>>()?;
                    // SAFETY: the inputs broadcast to the block, and the outputs are our own.
                    unsafe {
                        execute(code, Threads::ONE, inputs, &Few::from_iter(&outputs), scalars)?
                    };
                    outputs.iter().map(|output| output.first).collect()
                }
            };
            // SAFETY: each has so many aligned elements of 64 bits.
            let mut arrays =
                Few::from_iter(arrays.iter().map(|&first| unsafe {
                    std::slice::from_raw_parts(first.cast::<u64>(), count)
                }));
            let groups = matches!(sets, Sweep::Groups(_))
                .then(|| arrays.pop())
                .flatten()
                .unwrap_or_default();
            let weights = matches!(fold, Fold::Moments(Moments { is_counted: true, .. }))
                .then(|| arrays.pop())
                .flatten();
            roundonce_ir::float_state::with_default(|| {
                work(Chunk { first: arrays[0], second: arrays.get(1).copied(), weights, groups })
            });
            Ok(())
        })
    }

    /// The state that [`store`](Self::store) takes: an integer, or a compensated sum and any count.
    pub(super) fn scheme(&self) -> Scheme {
        let first = if self.is_of_integers() {
            Words::Whole(Op::ADD, DType::I64)
        } else {
            Words::Compensated
        };
        Scheme([Some(first), None, self.is_mean().then_some(Words::Whole(Op::ADD, DType::F64))])
    }

    /// Rounds a state into the packed order of `output`, and says of each element whether it is in doubt.
    ///
    /// # Safety
    ///
    /// The state has the [scheme](Self::scheme) and holds as many elements. The output is writable on the host.
    pub(super) unsafe fn store(
        &mut self,
        state: &mut State,
        output: &RawView,
        doubts: &mut Vec<u8>,
    ) -> Result<()> {
        let (result, count) = (output.dtype(), output.layout.len);
        let program = self.code.settle(
            self.place,
            Settle {
                scheme: self.scheme(),
                statistic: self.fold.statistic(),
                result,
                merges: false,
                has_bias: false,
            },
        )?;
        doubts.resize(count, 0);
        self.rounded.resize(if output.layout.contiguous { 0 } else { count }, 0);
        let first =
            if output.layout.contiguous { output.first } else { self.rounded.as_mut_ptr().cast() };
        // SAFETY: the program is this scheme's, and there is room for each result.
        unsafe {
            state.settle(program, [1; 3], None, (first, result.size()), doubts)?;
            if !output.layout.contiguous {
                copy(
                    &RawView::new(first, Place::Host, result, output.shape(), None)?,
                    output,
                    Threads::ONE,
                )?;
            }
        }
        Ok(())
    }
}

/// Sets the element at a position in C order.
///
/// # Safety
///
/// It is writable on the host.
pub(super) unsafe fn correct(output: &RawView, position: usize, bits: u64) {
    let mut element = Block::whole(&Shape::from_elem(1, output.shape().len()));
    locate(output.shape(), position, &mut element.start);
    // SAFETY: one element is packed.
    unsafe { crate::runtime::reduce::store(&output.block(&element), 0, bits) }
}
