//! Rectangular parts of an array: the unit of streaming and of work that stays in the cache.

use super::layout::{self, Shape};
use crate::DType;
use std::fmt::Debug;

/// An array that is not in memory, such as one in a file. A call reads it block by block.
pub trait Source: Debug + Sync {
    /// The type of the elements.
    fn dtype(&self) -> DType;

    /// The extent of each dimension.
    fn shape(&self) -> &[usize];

    /// Whether it is quicker to read along its first axis than along its last.
    fn is_fortran(&self) -> bool;

    /// Fills `elements` with a block that is not empty, in C order and the machine's byte order.
    fn read(&self, block: &Block, elements: &mut [u8]) -> Result<(), String>;
}

/// A rectangular part of an array: a range of indices on each axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub(crate) start: Shape,
    pub(crate) shape: Shape,
}

impl Block {
    /// The block of this `shape` whose first element has the index `start`.
    ///
    /// # Panics
    /// If the two differ in length.
    pub fn new(start: Vec<usize>, shape: Vec<usize>) -> Self {
        assert_eq!(start.len(), shape.len(), "a block has a start and a length on each axis");
        Self { start: start.into(), shape: shape.into() }
    }

    /// All of an array of this `shape`.
    pub fn whole(shape: &[usize]) -> Self {
        Self { start: Shape::from_elem(0, shape.len()), shape: Shape::from_slice(shape) }
    }

    /// The index of the first element.
    pub fn start(&self) -> &[usize] {
        &self.start
    }

    /// The length on each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn elements(&self) -> usize {
        layout::size(&self.shape)
    }

    /// The part of an `operand` of that shape which broadcasts to this block of a result.
    ///
    /// # Panics
    /// If the operand has more axes than the block.
    pub fn project(&self, operand: &[usize]) -> Self {
        let added = self.shape.len().checked_sub(operand.len()).expect("the operand broadcasts");
        let mut part =
            Self { start: self.start[added..].into(), shape: self.shape[added..].into() };
        for axis in (0..operand.len()).filter(|&axis| operand[axis] == 1) {
            (part.start[axis], part.shape[axis]) = (0, 1);
        }
        part
    }

    /// Cuts it in two, and each half again, for as long as `find_cut` gives an axis and the length of
    /// the first half. It visits each part, as it lies in the array and as it lies within the block.
    pub(crate) fn for_each_part<E>(
        &self,
        find_cut: impl Fn(&Self) -> Option<(usize, usize)>,
        mut visit: impl FnMut(&Self, &Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut pending = smallvec::SmallVec::<[_; 4]>::from_elem(Self::whole(&self.shape), 1);
        while let Some(mut within) = pending.pop() {
            let part = self.inner(within.clone());
            let Some((axis, length)) = find_cut(&part) else {
                visit(&part, &within)?;
                continue;
            };
            let mut later = within.clone();
            (later.start[axis], later.shape[axis]) =
                (within.start[axis] + length, within.shape[axis] - length);
            within.shape[axis] = length;
            pending.extend([later, within]);
        }
        Ok(())
    }

    /// Where a block that is given within this one lies in the whole array.
    pub(crate) fn inner(&self, part: Self) -> Self {
        let start = self.start.iter().zip(&part.start).map(|(outer, inner)| outer + inner);
        Self { start: start.collect(), shape: part.shape }
    }
}

/// A division of an array into blocks of bounded size.
#[derive(Clone, Debug)]
pub struct Grid {
    axes: smallvec::SmallVec<[Axis; 4]>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    full: usize,
    step: usize,
}

impl Grid {
    /// Blocks of at most `limit` elements, each contiguous in C order. So is the
    /// [projection](Block::project) of one on any operand.
    pub fn contiguous(shape: &[usize], limit: usize) -> Self {
        Self::single_elements(shape).grown((0..shape.len()).rev(), limit)
    }

    /// Blocks of at most `limit` elements, made of long runs in both C and Fortran order.
    pub fn square(shape: &[usize], limit: usize) -> Self {
        Self::contiguous(shape, limit.isqrt())
            .grown(0..shape.len(), limit)
            .grown((0..shape.len()).rev(), limit)
    }

    /// Blocks of this shape, or less at the array's ends.
    pub(crate) fn of_blocks(shape: &[usize], block: &[usize]) -> Self {
        Self {
            axes: shape
                .iter()
                .zip(block)
                .map(|(&full, &step)| Axis { full, step: step.max(1) })
                .collect(),
        }
    }

    fn single_elements(shape: &[usize]) -> Self {
        Self { axes: shape.iter().map(|&full| Axis { full, step: 1 }).collect() }
    }

    /// Lengthens the blocks along `axes` in turn, up to the first that does not fit whole.
    fn grown(mut self, axes: impl Iterator<Item = usize>, limit: usize) -> Self {
        for axis in axes {
            let across =
                self.axes.iter().map(|it| it.step).product::<usize>() / self.axes[axis].step;
            let Axis { full, step } = &mut self.axes[axis];
            *step = (*full).min(limit / across).max(*step);
            if step < full {
                break;
            }
        }
        self
    }

    /// The number of blocks: 0 for an empty array.
    pub fn count(&self) -> u64 {
        self.axes.iter().map(|axis| axis.full.div_ceil(axis.step) as u64).product()
    }

    /// The block with this `number`, counted in C order.
    ///
    /// # Panics
    /// Unless `number` is below [`count`](Self::count).
    pub fn block(&self, mut number: u64) -> Block {
        assert!(number < self.count(), "there is no block {number}");
        let mut block = Block::whole(&Shape::from_elem(0, self.axes.len()));
        for (axis, &Axis { full, step }) in self.axes.iter().enumerate().rev() {
            let along = full.div_ceil(step) as u64;
            block.start[axis] = (number % along) as usize * step;
            block.shape[axis] = step.min(full - block.start[axis]);
            number /= along;
        }
        block
    }
}
