//! Where the elements of a block lie in a file.

use crate::Block;

/// Where a block lies in a C-order array of shape `full`: the elements in each contiguous run, and
/// each run's first element.
pub(crate) fn runs<'a>(block: &'a Block, full: &'a [usize]) -> (usize, impl Iterator<Item = u64>) {
    let (start, shape) = (block.start(), block.shape());
    let inside = |axis: usize| start[axis] + shape[axis] <= full[axis];
    assert!(
        full.len() == shape.len() && (0..full.len()).all(inside),
        "{block:?} is outside an array of shape {full:?}"
    );
    let cut = (0..full.len()).rfind(|&axis| shape[axis] != full[axis]).unwrap_or(0);
    let run_len: usize = shape[cut..].iter().product();
    let runs = block.elements().checked_div(run_len).unwrap_or(0);
    let first_element = move |mut run: usize| {
        let (mut first, mut stride) = (0, 1);
        for axis in (0..full.len()).rev() {
            let mut index = start[axis];
            if axis < cut {
                index += run % shape[axis];
                run /= shape[axis];
            }
            first += index as u64 * stride;
            stride *= full[axis] as u64;
        }
        first
    };
    (run_len, (0..runs).map(first_element))
}

/// The same block of the array with its axes reversed.
pub(crate) fn transposed(block: &Block) -> Block {
    Block::new(reversed(block.start()), reversed(block.shape()))
}

pub(crate) fn reversed(axes: &[usize]) -> Vec<usize> {
    axes.iter().rev().copied().collect()
}
