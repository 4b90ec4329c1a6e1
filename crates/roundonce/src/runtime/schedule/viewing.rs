//! The blocks of a view: where they lie if they can be read there, and otherwise put together.

use super::state::{Schedule, Value};
use super::worker::Worker;
use crate::Result;
use crate::array::layout::{Few, Layout, position};
use crate::array::{Block, RawView};
use crate::plan::{Arrangement, Part};

/// Where a block is cut in two: an axis, and the length of the first half along that.
pub(super) type Cut = (usize, usize);

impl Schedule<'_> {
    /// Notes whether a stage is a view of memory, given what is known of its inputs.
    pub(crate) fn find_view(&mut self, stage: usize) {
        let value = self.arguments() + stage;
        let Some((_, arrangement)) = self.lazy_view(value) else { return };
        let (whole, dtype) =
            (Block::whole(&self.extents[stage].result), self.plan.stages[stage].dtype);
        let mut inputs = self.plan.stages[stage].inputs.iter();
        let found = match (arrangement, self.resident(self.input(stage, 0))) {
            _ if whole.elements() == 0 => {
                let none = Few::from_elem(0, whole.shape.len());
                RawView::unread(dtype).with_layout(0, &whole.shape, &none)
            }
            (Arrangement::Window(window), Some(input)) => {
                window.apply(&input.block(&window.source(&whole)), &whole.shape)
            }
            (Arrangement::Reshaped, Some(input)) if input.layout.contiguous => {
                input.clone().reshaped(&whole.shape).expect("it has as many elements")
            }
            (Arrangement::Window(_) | Arrangement::Joined { .. }, _)
                if inputs.all(|it| self.is_in_memory(it.source)) =>
            {
                return self.values[value] = Value::Pieced;
            }
            _ => return,
        };
        self.values[value] = Value::Resident(found, None);
    }

    /// A place inside a block of a value where one part of a joined view ends and the next starts.
    pub(super) fn seam(&self, value: usize, block: &Block) -> Option<Cut> {
        match self.lazy_view(value)? {
            (stage, Arrangement::Window(window)) => {
                Some(window.cut(block, self.seam(self.input(stage, 0), &window.source(block))?))
            }
            (stage, Arrangement::Joined { axis, parts }) => match Part::within(parts, *axis, block)
            {
                [only] => self.seam(self.input(stage, only.input), &only.source(*axis, block)),
                several => {
                    Some((*axis, several[several.len() / 2].range.start - block.start[*axis]))
                }
            },
            _ => None,
        }
    }

    /// Where a block of a view must be cut, because it lies in several inputs or is thinly spread
    /// over one that has to be read or computed.
    fn needed_cut(&self, stage: usize, arrangement: &Arrangement, block: &Block) -> Option<Cut> {
        if let Arrangement::Joined { axis, parts } = arrangement {
            let is_divided = Part::within(parts, *axis, block).len() > 1;
            return self.seam(self.arguments() + stage, block).filter(|_| is_divided);
        }
        let input = self.input(stage, 0);
        let bounds =
            arrangement.bounds(self.describe(input).1, &self.extents[stage].result, block)?;
        let is_free = matches!(arrangement, Arrangement::Window(_)) && self.is_in_memory(input);
        if is_free || bounds.elements() / 4 <= block.elements().max(Self::BLOCK.min(self.limit)) {
            return self.seam(self.arguments() + stage, block).filter(|_| is_free);
        }
        block.shape.iter().position(|&extent| extent > 1).map(|axis| (axis, block.shape[axis] / 2))
    }
}

impl Worker<'_> {
    /// A block of a view that is not empty, if no copy is needed to give it.
    ///
    /// # Safety
    ///
    /// As for [`piece`](Self::piece).
    pub(super) unsafe fn view_in_place(
        &mut self,
        stage: usize,
        arrangement: &Arrangement,
        block: &Block,
    ) -> Result<Option<RawView>> {
        let schedule = self.schedule;
        if schedule.needed_cut(stage, arrangement, block).is_some() {
            return Ok(None);
        }
        let (input, shape) = (schedule.input(stage, 0), &schedule.extents[stage].result);
        // SAFETY: each block that is asked for lies within its input.
        Ok(Some(unsafe {
            match arrangement {
                Arrangement::Window(window) => {
                    window.apply(&self.piece(input, window.source(block))?, &block.shape)
                }
                Arrangement::Joined { axis, parts } => {
                    let part = &Part::within(parts, *axis, block)[0];
                    self.piece(schedule.input(stage, part.input), part.source(*axis, block))?
                }
                Arrangement::Reshaped => {
                    let (dtype, old) = schedule.describe(input);
                    let bounds = arrangement.bounds(old, shape, block).expect("it is reshaped");
                    let skipped = position(shape, &block.start) - position(old, &bounds.start);
                    let elements = self.piece(input, bounds)?;
                    let strides = Layout::c_order(dtype, shape)?.strides;
                    self.packed(elements, schedule.scratch_place())?.with_layout(
                        (skipped * dtype.size()) as isize,
                        &block.shape,
                        &strides,
                    )
                }
                Arrangement::Taken { .. } => return Ok(None),
            }
        }))
    }

    /// Copies a block of a view into `output`, which has its shape.
    ///
    /// # Safety
    ///
    /// As for [`piece`](Self::piece), and the output is writable. For `take` it is packed.
    pub(super) unsafe fn assemble(
        &mut self,
        stage: usize,
        arrangement: &Arrangement,
        block: &Block,
        output: &RawView,
    ) -> Result<()> {
        if let Arrangement::Taken { axis } = *arrangement {
            // SAFETY: the caller's promises are passed on.
            return unsafe { self.take(stage, axis, block, output) };
        }
        let schedule = self.schedule;
        let find_cut = |part: &Block| schedule.needed_cut(stage, arrangement, part);
        block.for_each_part(find_cut, |part, within| {
            // SAFETY: the parts lie within the block, and apart from each other.
            self.briefly(|worker| unsafe {
                let elements =
                    worker.view_in_place(stage, arrangement, part)?.expect("it needs no cut");
                worker.copy(stage, &elements, &output.block(within))
            })
        })
    }
}
