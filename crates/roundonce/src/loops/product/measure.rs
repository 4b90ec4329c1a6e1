//! What bounds the error of a product: the norm of each line of a factor, and the unit of its elements.

use super::stepping;
use crate::DType;
use roundonce_core::Format;
use roundonce_ir::{Array, Builder, Val};

/// Each lane takes one column of a packed block. The parameters are the block, the count of its rows, their
/// pitch, and for each lane the sum of the squares and the unit: a number that is at most the value of the
/// lowest set bit of any element. That is infinite if all are zero.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Measure {
    /// Otherwise the unit is given as 0, which takes a fraction of the time.
    pub finds_units: bool,
}

impl Measure {
    pub(super) fn record(self, builder: &Builder) {
        let (block, always) =
            (Array::Buffer(builder.buffer(DType::F64)), builder.constant(DType::Bool, 1));
        let [steps, pitch] =
            [(); 2].map(|()| builder.val(builder.load(builder.scalar(DType::U32))));
        let start = [0, Format::F64.infinity()].map(|bits| builder.bits(DType::F64, bits));
        let state = stepping(
            steps,
            pitch,
            &start[..1 + usize::from(self.finds_units)],
            |_, index, state| measure(builder.val(builder.read(block, always, index)), state),
        );
        for word in [state[0], state.get(1).copied().unwrap_or(start[0])] {
            builder.store(builder.output(DType::U64), word.peek().value);
        }
    }
}

/// Takes an element into the sum of the squares of its line, and into the unit if the state has one.
pub(in crate::loops) fn measure<'b>(element: Val<'b>, state: &mut [Val<'b>]) {
    state[0] = element.fma(element, state[0]);
    if let [_, unit] = state {
        // For a power of two this clears a bit of the exponent, which leaves at least half of it.
        let (size, bits) = (element.abs(), element.abs().peek());
        let lowest = size - (bits & (bits - 1_u64)).bitcast(DType::F64);
        // A zero becomes a NaN here, which is never the least.
        let below = (lowest.peek() - 1_u64).bitcast(DType::F64);
        *unit = below.lt(*unit).select(below, *unit);
    }
}
