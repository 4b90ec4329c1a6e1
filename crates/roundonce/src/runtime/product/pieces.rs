//! The elements of an operand that a block of a product's space reads.

use crate::Result;
use crate::array::layout::{Shape, Strides};
use crate::array::{Block, RawView};
use crate::plan::{Contraction, Subscript};
use crate::runtime::cache::Compiled;
use crate::runtime::elementwise::execute;
use crate::runtime::pool::Threads;

/// Calls some work with the elements of a block of an operand, which is not empty. They are on the host.
pub(crate) type Pieces<'a> =
    &'a mut dyn FnMut(usize, &Block, &mut dyn FnMut(&RawView) -> Result<()>) -> Result<()>;

/// Some elements of an operand. Its methods take blocks of the space that read no others.
pub(super) struct Piece<'a> {
    subscripts: &'a [Subscript],
    elements: RawView,
    /// The operand's index of the first.
    start: Shape,
}

impl<'a> Piece<'a> {
    pub fn new(
        contraction: &'a Contraction,
        operand: usize,
        elements: &RawView,
        start: &[usize],
    ) -> Self {
        Self {
            subscripts: &contraction.operands[operand],
            elements: elements.clone(),
            start: start.into(),
        }
    }

    /// The elements with the axes of the space, unless some are padding. An axis that they do not depend on has a length of 1.
    pub fn view(&self, block: &Block) -> Option<RawView> {
        let rank = block.shape.len();
        let (mut offset, mut shape, mut strides) =
            (0, Shape::from_elem(1, rank), Strides::from_elem(0, rank));
        for ((subscript, &start), &stride) in
            self.subscripts.iter().zip(&self.start).zip(self.elements.strides())
        {
            let reach = subscript.reach(block);
            (reach.start >= 0 && reach.end <= subscript.extent as isize).then_some(())?;
            offset += (reach.start - start as isize) * stride;
            for &(axis, factor) in subscript.terms.iter().filter(|term| block.shape[term.0] > 1) {
                (shape[axis], strides[axis]) =
                    (block.shape[axis], strides[axis] + factor as isize * stride);
            }
        }
        Some(self.elements.with_layout(offset, &shape, &strides))
    }

    /// The shape that its [view](Self::view) would have.
    pub fn shape(&self, block: &Block) -> Shape {
        let mut shape = Shape::from_elem(1, block.shape.len());
        self.subscripts
            .iter()
            .flat_map(|it| &it.terms)
            .for_each(|&(axis, _)| shape[axis] = block.shape[axis]);
        shape
    }

    /// Casts the elements, and any padding, into an array with the axes of the space. `code` is the product's.
    ///
    /// # Safety
    ///
    /// The elements are readable. The array is writable, lies apart from them, and has a shape that they broadcast to.
    pub unsafe fn load(&self, block: &Block, code: &Compiled, to: &RawView) -> Result<()> {
        let cast = code.cast(self.elements.dtype(), to.dtype())?;
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if let Some(view) = self.view(block) {
                return execute(cast, Threads::ONE, &[&view], &[to], &[]);
            }
            execute(cast, Threads::ONE, &[&RawView::unread(self.elements.dtype())], &[to], &[])?;
            self.load_inside(block, cast, to)
        }
    }

    /// The same, but it leaves the padding as it is.
    ///
    /// # Safety
    ///
    /// As for [`load`](Self::load).
    unsafe fn load_inside(&self, block: &Block, cast: &Compiled, to: &RawView) -> Result<()> {
        let is_padded =
            |it: &&Subscript| it.reach(block).start < 0 || it.reach(block).end > it.extent as isize;
        let Some(subscript) = self.subscripts.iter().find(is_padded) else {
            let view = self.view(block).expect("nothing is padding");
            // SAFETY: the caller's promises are passed on.
            return unsafe { execute(cast, Threads::ONE, &[&view], &[to], &[]) };
        };
        // Only a position and a tap together reach the padding. For each of the fewer, a range of the others stays inside.
        let mut terms = [subscript.terms[0], subscript.terms[1]];
        terms.sort_by_key(|term| block.shape[term.0]);
        let [(outer, outer_factor), (inner, factor)] = terms;
        for at in 0..block.shape[outer] {
            let first = subscript.reach(block).start + (at * outer_factor) as isize;
            let [start, end] = [0, subscript.extent as isize].map(|edge| {
                ((edge - first).max(0) as usize).div_ceil(factor).min(block.shape[inner])
            });
            let (mut part, mut target) = (block.clone(), Block::whole(to.shape()));
            for it in [&mut part, &mut target] {
                (it.start[outer], it.shape[outer]) = (it.start[outer] + at, 1);
                (it.start[inner], it.shape[inner]) = (it.start[inner] + start, end - start);
            }
            if start < end {
                // SAFETY: these are matching parts of the block and of the array.
                unsafe { self.load_inside(&part, cast, &to.block(&target))? };
            }
        }
        Ok(())
    }
}
