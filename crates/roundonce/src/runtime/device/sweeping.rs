//! The launches for the sums of prefixes, of windows and of groups.

use super::space::{LIMIT, Space, Tracks};
use super::{BUSY, MOST_BYTES, OnDevice, buffer, counts, lanes_for};
use crate::array::layout::{Shape, size};
use crate::array::{Block, RawView};
use crate::device::Argument;
use crate::loops::device::{Cells, Task};
use crate::plan::{Extents, Fold, Sweep};
use crate::runtime::elementwise::copy;
use crate::{DType, ErrorKind, Result, ViewMut};

/// A shorter piece of a scan would spend its time on its row.
const SHORTEST_PIECE: usize = 64;

impl OnDevice<'_> {
    /// # Safety
    ///
    /// As for [`reduce`](Self::reduce).
    pub(in crate::runtime) unsafe fn sweep(
        &self,
        (fold, extents): (Fold, &Extents),
        inputs: &[RawView],
        output: &RawView,
    ) -> Result<bool> {
        let (axis, sets) = extents.sweep.expect("the stage sweeps");
        let (map, rank) = (self.code.map(), extents.domain.len());
        let (cells, mut space) = (Cells::new(fold, map, None), Space::new(&extents.domain));
        inputs.iter().for_each(|input| space.add(input, rank));
        if extents.domain[axis].saturating_mul(map.results.len()) >= LIMIT {
            return Ok(false);
        }
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match sets {
                Sweep::Groups(_) => {
                    self.add_to_segments(cells, space, (axis, inputs.len()), output)
                }
                _ => self.scan(cells, space, (axis, sets != Sweep::Prefixes), output),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`sweep`](Self::sweep), whose inputs the space has.
    unsafe fn scan(
        &self,
        cells: Cells,
        mut space: Space,
        (axis, has_windows): (usize, bool),
        output: &RawView,
    ) -> Result<bool> {
        let (rank, results) = (output.shape().len(), output.shape()[axis]);
        space.add(output, rank);
        let others = Shape::from_iter((0..rank).filter(|&it| it != axis));
        let Some(tracks) = space.tracks(&[&others, &[axis]]) else { return Ok(false) };
        let (lines, length, row) = (tracks.positions[0], tracks.positions[1], cells.row() as usize);
        let span = length.div_ceil((BUSY / 4 / lines).max(1)).max(SHORTEST_PIECE);
        // A short window is added up where it starts.
        let needs_rows = if has_windows { length - results >= span } else { length > span };
        let pieces = if needs_rows { length.div_ceil(span) } else { 0 };
        let rows = self.temporary(DType::I64, (lines * pieces * row).max(1))?;
        // SAFETY: there is a row for each piece, and the caller vouches for the rest.
        unsafe {
            if needs_rows {
                let args = counts([span, pieces]).chain([buffer(&rows)]);
                self.launch((Task::SumPieces(cells), &tracks), args, lines * pieces)?;
                let lanes = lanes_for(pieces);
                let args = counts([lines, pieces, row, lanes, pieces.div_ceil(lanes)]);
                let task = (Task::SumEarlierPieces, &Tracks::default());
                self.launch(task, args.chain([buffer(&rows)]), lines * row * lanes)?;
            }
            let args = counts([span, pieces, results]).chain([buffer(&rows)]);
            let task = Task::Scan { cells, has_windows };
            self.launch((task, &tracks), args, lines * results.div_ceil(span)).map(|()| true)
        }
    }

    /// It waits to learn whether any group is out of range, and then leaves it to the host to say which.
    ///
    /// # Safety
    ///
    /// As for [`sweep`](Self::sweep), whose inputs the space has.
    unsafe fn add_to_segments(
        &self,
        cells: Cells,
        mut space: Space,
        (axis, inputs): (usize, usize),
        output: &RawView,
    ) -> Result<bool> {
        let (shape, results) = (output.shape(), output.layout.len);
        let mut first_group = Block::whole(shape);
        first_group.shape[axis] = 1;
        space.add(&output.block(&first_group), shape.len());
        let axes = space.sorted(0..inputs, &Shape::from_iter(0..shape.len()));
        let length = results.saturating_mul(cells.row() as usize);
        let Some(tracks) = space.tracks(&[&axes]).filter(|_| length <= MOST_BYTES / 8) else {
            return Ok(false);
        };
        let (rows, strays) = (self.temporary(DType::I64, length)?, self.temporary(DType::I64, 1)?);
        let mut found = [0_i64];
        // SAFETY: there is a row for each result, and the caller vouches for the rest.
        unsafe {
            for zeroed in [&rows, &strays] {
                copy(&RawView::unread(DType::I64), zeroed.raw(), self.threads)?;
            }
            let args = counts([shape[axis], size(&shape[axis + 1..])]);
            let args = args.chain([buffer(&rows), buffer(&strays)]);
            match self.launch((Task::AddToSegments(cells), &tracks), args, tracks.positions[0]) {
                // Some devices have no atomics of 64 bits.
                Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(false),
                outcome => outcome?,
            }
            let task = (Task::RoundSegments(cells, output.dtype()), &Tracks::default());
            self.launch(task, [buffer(&rows), Argument::Packed(output.first)], results)?;
            copy(strays.raw(), &ViewMut::from(&mut found).raw, self.threads)?;
        }
        Ok(found == [0])
    }
}
