//! Where each element of a view comes from, once the shapes are known.

use crate::array::layout::{Shape, Strides, locate, position};
use crate::array::{Block, RawView};
use smallvec::SmallVec;
use std::ops::Range;

/// How the elements of a view are found in its inputs.
#[derive(Clone, Debug)]
pub enum Arrangement {
    /// At even steps through the input.
    Window(Window),
    /// In parts of the inputs, which follow one another along an axis.
    Joined {
        /// That axis.
        axis: usize,
        /// The parts in order. None is empty.
        parts: SmallVec<[Part; 2]>,
    },
    /// In the input, in the same C order.
    Reshaped,
    /// Along an axis of the first input, at the indices that the second holds.
    Taken {
        /// That axis.
        axis: usize,
    },
}

/// What slices, whole-number indices, new axes and transposes make of an array.
#[derive(Clone, Debug)]
pub struct Window {
    /// The input's index of the view's first element.
    pub start: Shape,
    /// For each axis of the view, the input's axis and the step along that, unless the axis is new.
    pub axes: SmallVec<[Option<(usize, isize)>; 4]>,
}

/// Some consecutive indices of one input of a joined view.
#[derive(Clone, Debug)]
pub struct Part {
    /// Which input.
    pub input: usize,
    /// Its first index there.
    pub from: usize,
    /// Its indices in the view.
    pub range: Range<usize>,
}

impl Window {
    /// The least block of the input that holds a block of the view, which is not empty.
    pub(crate) fn source(&self, block: &Block) -> Block {
        let mut source =
            Block { start: self.start.clone(), shape: Shape::from_elem(1, self.start.len()) };
        for (own, &(axis, step)) in
            self.axes.iter().enumerate().filter_map(|(own, it)| Some((own, it.as_ref()?)))
        {
            let lowest = block.start[own] + if step < 0 { block.shape[own] - 1 } else { 0 };
            source.start[axis] = source.start[axis].wrapping_add_signed(step * lowest as isize);
            source.shape[axis] = (block.shape[own] - 1) * step.unsigned_abs() + 1;
        }
        source
    }

    /// A block of this shape, given the elements of its [source](Self::source).
    pub(crate) fn apply(&self, source: &RawView, shape: &[usize]) -> RawView {
        let (mut offset, mut strides) = (0, Strides::from_elem(0, shape.len()));
        for (own, &(axis, step)) in
            self.axes.iter().enumerate().filter_map(|(own, it)| Some((own, it.as_ref()?)))
        {
            if shape[own] > 1 {
                strides[own] = step * source.strides()[axis];
                offset -= if step < 0 { strides[own] * (shape[own] - 1) as isize } else { 0 };
            }
        }
        source.with_layout(offset, shape, &strides)
    }

    /// Where a cut of a block's source falls in the block itself. Both are an axis and an offset.
    pub(crate) fn cut(&self, block: &Block, (axis, offset): (usize, usize)) -> (usize, usize) {
        let along = |(own, it): (usize, &Option<(usize, isize)>)| {
            Some((own, it.filter(|it| it.0 == axis)?.1))
        };
        let (own, step) =
            self.axes.iter().enumerate().find_map(along).expect("the source is long there");
        let below = offset.div_ceil(step.unsigned_abs());
        (own, if step > 0 { below } else { block.shape[own] - below })
    }

    /// Whether it changes the order of the axes.
    pub(crate) fn transposes(&self) -> bool {
        !self.axes.iter().flatten().map(|it| it.0).is_sorted()
    }
}

impl Part {
    /// The parts that a block of the view has elements of.
    pub(crate) fn within<'a>(parts: &'a [Self], axis: usize, block: &Block) -> &'a [Self] {
        let (start, end) = (block.start[axis], block.start[axis] + block.shape[axis]);
        &parts[parts.partition_point(|it| it.range.end <= start)
            ..parts.partition_point(|it| it.range.start < end)]
    }

    /// The block of its input that holds a block of the view, which lies within it.
    pub(crate) fn source(&self, axis: usize, block: &Block) -> Block {
        let mut source = block.clone();
        source.start[axis] = block.start[axis] - self.range.start + self.from;
        source
    }
}

impl Arrangement {
    /// The least block of the first input that holds a block of a window or of a reshaped view.
    pub(crate) fn bounds(&self, input: &[usize], shape: &[usize], block: &Block) -> Option<Block> {
        match self {
            Self::Window(window) => return Some(window.source(block)),
            Self::Reshaped => {}
            _ => return None,
        }
        let last = Shape::from_iter(
            block.start.iter().zip(&block.shape).map(|(start, len)| start + len - 1),
        );
        let [first, last] = [&block.start, &last].map(|index| {
            let mut within = Shape::from_elem(0, input.len());
            locate(input, position(shape, index), &mut within);
            within
        });
        // It is contiguous in C order: after the first axis on which the ends differ, all is taken.
        let mut bounds = Block::whole(input);
        for axis in 0..input.len() {
            (bounds.start[axis], bounds.shape[axis]) = (first[axis], last[axis] - first[axis] + 1);
            if first[axis] != last[axis] {
                break;
            }
        }
        Some(bounds)
    }
}
