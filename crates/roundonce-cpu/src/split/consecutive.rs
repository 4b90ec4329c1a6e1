//! Reads of a buffer at `index` plus a uniform value, which are plain loads if every lane makes them.

use super::shape::Shape;
use super::{Splitter, Vector};
use crate::isa::{Base, Isa};
use crate::machine::{Region, VReg};
use roundonce_ir::{DType, Inst, Kind, Op, ParamId, Value};

/// For each value that is `index` plus something uniform, that offset, unless it is `index` itself.
pub(super) type Offsets = rustc_hash::FxHashMap<Value, Option<VReg>>;

impl<I: Isa> Splitter<'_, '_, I> {
    pub(super) fn note_offset(&mut self, inst: &Inst) {
        let offset = match (inst.kind, &inst.args[..]) {
            (Kind::Index, _) => None,
            (Kind::Op(Op::Add(_)), &[a, b]) => {
                let split = |(start, term)| {
                    let earlier = *self.offsets.get(&start)?;
                    (self.shapes.get(term) == Shape::Uniform).then_some((earlier, term))
                };
                let Some((earlier, term)) = [(a, b), (b, a)].into_iter().find_map(split) else {
                    return;
                };
                let term = self.vector(term).parts[0];
                let sum =
                    |earlier| I::operate(&mut self.code, Op::ADD, DType::U32, &[earlier, term]);
                Some(earlier.map_or(term, sum))
            }
            _ => return,
        };
        self.offsets.insert(inst.results[0], offset);
    }

    /// `args` are those of a read whose index is in the [`Offsets`].
    pub(super) fn read_consecutive(&mut self, buffer: ParamId, args: &[Value]) -> Vector {
        let ty = self.module.params[buffer.index()].ty;
        let offset = self.offsets[&args[1]].unwrap_or_else(|| self.splat(DType::U32, 0).parts[0]);
        let unmasked = self.active.is_unrestricted() && self.function.constant(args[0]) == Some(1);
        let mask = (!unmasked).then(|| self.lanes(args[0]));
        if let Some(mask) = &mask {
            let idle = self.lanewise(Op::Not, DType::Bool, Shape::Narrow, &[mask]);
            self.test_any(&idle);
        } else {
            I::test_partial(&mut self.code, self.slices * I::SLICE);
        }
        let parts = I::load_unless(&mut self.code, buffer, ty, offset, self.slices);
        let loaded = [Vector { shape: Shape::varying(ty), parts }];
        let one_by_one = |this: &mut Self, _| {
            let mask = mask.unwrap_or_else(|| this.lanes(args[0]));
            // Made anew, so that the hot code need not keep or compute the indices.
            let parts = I::invocations(&mut this.code, this.slices);
            let terms = [&Vector { shape: Shape::Narrow, parts }, &Vector::uniform(offset)];
            let index = this.lanewise(Op::ADD, DType::U32, Shape::Narrow, &terms);
            vec![this.gather(Base::Param(buffer), ty, &mask, &index)]
        };
        self.region(Region::Conditional { cold: unmasked }, &loaded, one_by_one).remove(0)
    }
}
