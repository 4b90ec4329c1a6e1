//! Masks: their two widths, and which lanes are active.

use super::shape::Shape;
use super::{Splitter, Vector};
use crate::isa::Isa;
use crate::machine::Parts;
use roundonce_ir::{DType, Op};
use rustc_hash::FxHashMap;

/// The lanes whose invocations are running the current block.
#[derive(Clone, Default)]
pub(super) struct Active {
    /// `None` outside every divergent branch.
    mask: Option<Vector>,
    /// Whether `mask` also excludes the padding of a partial group. Padding may run code
    /// without loops or effects, which spares the hot path that mask.
    exact: bool,
}

impl Active {
    pub fn exactly(mask: Vector) -> Self {
        Self { mask: Some(mask), exact: true }
    }

    /// Whether every invocation of the group is here.
    pub fn is_unrestricted(&self) -> bool {
        self.mask.is_none()
    }
}

/// Masks that were already made in the other width, as far as they are in scope.
#[derive(Default)]
pub(super) struct Cache {
    known: FxHashMap<Parts, Vector>,
    order: Vec<Parts>,
}

impl Cache {
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for parts in self.order.drain(mark..) {
            self.known.remove(&parts);
        }
    }
}

impl<I: Isa> Splitter<'_, '_, I> {
    /// The same value in another shape: a uniform one repeated, or a mask in the other width.
    pub(super) fn reshape(&mut self, vector: &Vector, shape: Shape) -> Vector {
        if vector.shape == shape {
            return vector.clone();
        }
        let first = vector.parts[0];
        let constant = vector.parts.iter().all(|&part| part == first)
            && self.code.pool_offset(first).is_some();
        if vector.shape == Shape::Uniform || constant {
            return Vector { shape, parts: Parts::from_elem(first, shape.registers(self.slices)) };
        }
        if let Some(known) = self.masks.known.get(&vector.parts) {
            return known.clone();
        }
        let resized = self.resize(DType::Bool, DType::Bool, vector, shape);
        self.masks.known.insert(vector.parts.clone(), resized.clone());
        self.masks.order.push(vector.parts.clone());
        resized
    }

    /// `value` where `mask` holds, and zero elsewhere.
    pub(super) fn only_where(
        &mut self,
        mask: &Vector,
        ty: DType,
        value: &Vector,
        shape: Shape,
    ) -> Vector {
        let zero = self.zero(ty, Shape::Uniform);
        self.lanewise(Op::Select, ty, shape, &[mask, value, &zero])
    }

    pub(super) fn both(&mut self, a: &Vector, b: &Vector) -> Vector {
        self.lanewise(Op::And, DType::Bool, a.shape.max(b.shape), &[a, b])
    }

    /// The active lanes for which `condition` holds.
    pub(super) fn restricted(&mut self, condition: &Vector) -> Active {
        let Active { mask, exact } = self.active.clone();
        let mask = mask.map_or_else(|| condition.clone(), |mask| self.both(&mask, condition));
        Active { mask: Some(mask), exact }
    }

    /// The mask of exactly the lanes in `active`.
    pub(super) fn exact_mask(&mut self, active: &Active) -> Vector {
        if let Active { mask: Some(mask), exact: true } = active {
            return mask.clone();
        }
        let in_range =
            Vector { shape: Shape::Narrow, parts: I::lanes_in_range(&mut self.code, self.slices) };
        match &active.mask {
            Some(mask) => self.both(mask, &in_range),
            None => in_range,
        }
    }

    /// Tests whether any lane is in `active`, which is restricted.
    pub(super) fn test_active(&mut self, active: &Active) {
        self.test_any(active.mask.as_ref().expect("a restricted mask"));
    }

    pub(super) fn test_any(&mut self, mask: &Vector) {
        let mut masks = mask.parts.clone();
        while masks.len() > 1 {
            let either = |pair: &[_]| I::operate(&mut self.code, Op::Or, DType::Bool, pair);
            masks = masks.chunks(2).map(either).collect();
        }
        match mask.shape {
            Shape::Wide => I::test_any_wide(&mut self.code, masks[0]),
            Shape::Uniform => I::test_uniform(&mut self.code, masks[0]),
            Shape::Narrow => I::test_any(&mut self.code, masks[0]),
        }
    }
}
