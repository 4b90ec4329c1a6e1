//! A product of two arrays with its shapes known: the one form of `matmul`, `einsum` and `conv`.

use crate::array::Block;
use crate::array::layout::Shape;
use smallvec::SmallVec;
use std::ops::Range;

/// Sums of products over a space of indices, whose first axes are the result's and whose others are summed.
#[derive(Clone, Debug)]
pub struct Contraction {
    pub(crate) space: Shape,
    /// How many axes the result has.
    pub(crate) kept: usize,
    /// The axes of the two factors, and then those of any bias.
    pub(crate) operands: SmallVec<[Vec<Subscript>; 3]>,
}

/// The index on one axis of an operand: a sum of multiples of the space's indices, less any padding.
/// Outside the axis, an element is +0.
#[derive(Clone, Debug)]
pub(crate) struct Subscript {
    pub extent: usize,
    /// Each is an axis of the space and its factor. An axis that broadcasts has none.
    pub terms: SmallVec<[(usize, usize); 2]>,
    pub padding: usize,
}

impl Subscript {
    pub(super) fn of(extent: usize, terms: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self { extent, terms: terms.into_iter().collect(), padding: 0 }
    }

    /// From the least to just past the greatest index that a block of the space has, which is not empty.
    pub(crate) fn reach(&self, block: &Block) -> Range<isize> {
        let sum = |of: &dyn Fn(usize) -> usize| {
            self.terms.iter().map(|&(axis, factor)| of(axis) * factor).sum::<usize>() as isize
        };
        let first = sum(&|axis| block.start[axis]) - self.padding as isize;
        first..first + sum(&|axis| block.shape[axis] - 1) + 1
    }
}

impl Contraction {
    /// The extent of each axis of the result, and then of each that is summed.
    pub fn space(&self) -> &[usize] {
        &self.space
    }

    /// The shape of the result.
    pub fn result(&self) -> &[usize] {
        &self.space[..self.kept]
    }

    /// For each axis of an operand, the axes of the space that its index depends on, with their factors.
    pub fn subscripts(&self, operand: usize) -> Vec<Vec<(usize, usize)>> {
        self.operands[operand].iter().map(|it| it.terms.to_vec()).collect()
    }

    /// The least block of an operand that holds what a block of the space reads. It may be empty.
    pub fn reads(&self, operand: usize, block: &Block) -> Block {
        let is_empty =
            block.shape[..if operand < 2 { self.space.len() } else { self.kept }].contains(&0);
        let clipped = |subscript: &Subscript| {
            let reach = if is_empty { 0..0 } else { subscript.reach(block) };
            let [start, end] =
                [reach.start, reach.end].map(|it| it.clamp(0, subscript.extent as isize) as usize);
            (start, end - start)
        };
        let ranges = self.operands[operand].iter().map(clipped);
        Block {
            start: ranges.clone().map(|it| it.0).collect(),
            shape: ranges.map(|it| it.1).collect(),
        }
    }

    /// The same with a further summed axis of length 2, which each factor has before its others.
    pub(super) fn twice(mut self) -> Self {
        let terms = self.operands.iter_mut().flatten().flat_map(|subscript| &mut subscript.terms);
        terms.for_each(|(axis, _)| *axis += usize::from(*axis >= self.kept));
        self.space.insert_from_slice(self.kept, &[2]);
        for factor in &mut self.operands[..2] {
            factor.insert(0, Subscript::of(2, [(self.kept, 1)]));
        }
        self
    }

    /// How many products each result is the sum of.
    pub(crate) fn depth(&self) -> usize {
        self.space[self.kept..].iter().product()
    }

    /// All the terms of a block of the result.
    pub(crate) fn terms_of(&self, results: &Block) -> Block {
        let mut terms = Block::whole(&self.space);
        terms.start[..self.kept].copy_from_slice(&results.start);
        terms.shape[..self.kept].copy_from_slice(&results.shape);
        terms
    }

    pub(crate) fn has_bias(&self) -> bool {
        self.operands.len() > 2
    }

    pub(crate) fn depends_on(&self, operand: usize, axis: usize) -> bool {
        self.operands[operand].iter().any(|it| it.terms.iter().any(|term| term.0 == axis))
    }

    /// The axes of the result that only this factor depends on. Each place along them is one of its *lines*:
    /// a row of the first matrix, or a column of the second.
    pub(crate) fn line_axes(&self, factor: usize) -> Shape {
        (0..self.kept)
            .filter(|&axis| self.depends_on(factor, axis) && !self.depends_on(1 - factor, axis))
            .collect()
    }

    /// Whether a factor is read through overlapping or padded windows.
    pub(crate) fn is_windowed(&self) -> bool {
        self.operands[0]
            .iter()
            .any(|it| it.terms.iter().any(|term| term.0 >= self.kept) && it.terms.len() > 1)
    }
}
