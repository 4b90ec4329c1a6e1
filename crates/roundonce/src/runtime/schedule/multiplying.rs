//! A product whose operands come piece by piece.

use super::state::Schedule;
use super::worker::Worker;
use crate::Result;
use crate::array::layout::{Few, Shape};
use crate::array::{Block, RawView};
use crate::device::Place;
use crate::plan::Contraction;
use crate::runtime::product::{Method, Multiplying, tile_shape};

impl Schedule<'_> {
    /// The strides of an input of a stage, if all of it lies in the host's memory.
    fn strides_on_host(&self, stage: usize, input: usize) -> Option<&[isize]> {
        self.resident(self.input(stage, input))
            .filter(|it| it.place == Place::Host)
            .map(RawView::strides)
    }

    /// The shape of the pieces that a stage is best asked for, if it is a product that packs its factors.
    pub(super) fn tile_of(&self, stage: usize) -> Option<Shape> {
        let contraction =
            self.extents[stage].contraction.as_ref().filter(|it| !it.result().contains(&0))?;
        let is_in_memory = (0..2).all(|input| self.strides_on_host(stage, input).is_some());
        let (shape, method) =
            (contraction.result(), Method::choose(contraction, contraction.result(), is_in_memory));
        let threads = self.threads.count_for(contraction.space().iter().product::<usize>() / 2);
        (method == Method::Packed)
            .then(|| tile_shape(contraction, shape, method, threads, self.threads.grain))
    }
}

impl Worker<'_> {
    /// # Safety
    ///
    /// As for [`reduce`](Self::reduce).
    pub(super) unsafe fn multiply(
        &mut self,
        stage: usize,
        contraction: &Contraction,
        block: &Block,
        output: &RawView,
    ) -> Result<()> {
        let schedule = self.schedule;
        if block.elements() == 0 {
            return Ok(());
        }
        let operand = |input| {
            (
                schedule.describe(schedule.input(stage, input)).0,
                schedule.strides_on_host(stage, input),
            )
        };
        let operands = Few::from_iter((0..contraction.operands.len()).map(operand));
        let product =
            Multiplying::new(contraction, &schedule.code[stage], &operands, schedule.threads.grain);
        let (tiles, cost) = product.tiles(&block.shape, self.threads);
        self.each_block_at(cost, &tiles, |worker, tile| {
            let threads = worker.threads;
            let pieces =
                &mut |input, read: &Block, work: &mut dyn FnMut(&RawView) -> Result<()>| {
                    worker.briefly(|worker| {
                        // SAFETY: a product asks only for blocks of its operands, and a piece is readable.
                        work(&unsafe {
                            let piece = worker.piece(schedule.input(stage, input), read.clone())?;
                            if piece.place == Place::Host {
                                piece
                            } else {
                                worker.packed(piece, Place::Host)?
                            }
                        })
                    })
                };
            // SAFETY: the tiles are disjoint, and the caller vouches for the output.
            unsafe { product.run((block, tile), output, threads, pieces) }
        })
    }
}
