//! Arrays that are not stored in the type that is computed with.

use super::{NodeId, Planner};
use crate::DType;
use roundonce_ir::Op;

/// How a kernel's arrays differ from its types. The conversions are fused into its loop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Storage {
    /// The positions of the arguments that are in the other byte order, ascending.
    pub swapped: Vec<usize>,
    /// If there are any, the type that each result is cast to, and whether its bytes are then swapped.
    pub results: Vec<(DType, bool)>,
}

impl Storage {
    /// The type of a view of elements in the other byte order.
    pub fn swapped_type(dtype: DType) -> DType {
        if dtype.size() == 1 || dtype.is_complex() { dtype } else { dtype.unsigned() }
    }

    pub(crate) fn is_swapped(&self, argument: usize) -> bool {
        self.swapped.binary_search(&argument).is_ok()
    }
}

impl Planner<'_> {
    /// The next input, which is an array of `dtype`.
    pub(super) fn load(&mut self, dtype: DType, is_swapped: bool) -> NodeId {
        if !is_swapped {
            return self.map.input(dtype);
        }
        let word = Storage::swapped_type(dtype);
        let input = self.map.input(word);
        let bits = self.swap_bytes(input, word);
        self.reinterpret(bits, word, dtype)
    }

    /// Adds a result.
    pub(super) fn store(&mut self, mut node: NodeId, mut dtype: DType, swapped: bool) {
        if swapped {
            let word = Storage::swapped_type(dtype);
            let bits = self.reinterpret(node, dtype, word);
            (node, dtype) = (self.swap_bytes(bits, word), word);
        }
        self.map.results.push(node);
        self.map.result_types.push(dtype);
    }

    fn reinterpret(&mut self, node: NodeId, from: DType, to: DType) -> NodeId {
        if from == to { node } else { self.map.op(Op::Bitcast(to), &[node]) }
    }

    /// Exchanges neighbouring bytes, then pairs of them, and so on.
    fn swap_bytes(&mut self, mut node: NodeId, word: DType) -> NodeId {
        let (map, bits) = (&mut self.map, 8 * word.size() as u64);
        for width in [8, 16, 32].into_iter().filter(|&width| width < bits) {
            let lower =
                map.constant(word, (u64::MAX / ((1 << width) + 1)) & u64::MAX >> (64 - bits));
            let count = map.constant(word, width);
            let (low, high) = (map.op(Op::And, &[node, lower]), map.op(Op::Shr, &[node, count]));
            let halves = [map.op(Op::Shl, &[low, count]), map.op(Op::And, &[high, lower])];
            node = map.op(Op::Or, &halves);
        }
        node
    }
}
