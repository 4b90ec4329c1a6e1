//! Reads of a buffer at `index` plus a uniform value, which are plain loads if every lane makes them.

use super::shape::Shape;
use super::{Splitter, Vector};
use crate::isa::{Base, Isa, Start};
use crate::machine::{Region, VReg};
use roundonce_ir::{Array, DType, Inst, Kind, Op, ParamId, Value};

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
            (Kind::Op(Op::Sub(_)), &[start, term]) if self.shapes.get(term) == Shape::Uniform => {
                let Some(&earlier) = self.offsets.get(&start) else { return };
                let earlier = earlier.unwrap_or_else(|| self.splat(DType::U32, 0).parts[0]);
                let term = self.vector(term).parts[0];
                Some(I::operate(&mut self.code, Op::SUB, DType::U32, &[earlier, term]))
            }
            _ => return,
        };
        self.offsets.insert(inst.results[0], offset);
    }

    /// Whether all lanes go through a loop together, making such reads and changing no buffer.
    pub(super) fn only_folds(&self, inst: &Inst) -> bool {
        let (body, is_uniform) =
            (&inst.blocks[0], |value| self.shapes.get(value) == Shape::Uniform);
        if self.whole.is_some() || !self.active.is_unrestricted() || !is_uniform(body.yields[0]) {
            return false;
        }
        let (mut inner, mut reads, mut changes) = (rustc_hash::FxHashSet::default(), false, false);
        body.walk(&mut |inst| {
            let counts_up = |value| self.offsets.contains_key(value) || inner.contains(value);
            match (inst.kind, &inst.args[..]) {
                (Kind::Op(Op::Add(_)), [a, b])
                    if counts_up(a) && is_uniform(*b) || counts_up(b) && is_uniform(*a) =>
                {
                    inner.insert(inst.results[0]);
                }
                (Kind::Read(Array::Buffer(_)), [enabled, index]) => {
                    reads |= self.function.constant(*enabled) == Some(1) && counts_up(index);
                }
                (Kind::Write(Array::Buffer(_)) | Kind::Atomic(..) | Kind::Host(_), _) => {
                    changes = true;
                }
                _ => {}
            }
        });
        reads && !changes
    }

    /// Such a loop, with a copy for whole groups in which the reads test nothing.
    pub(super) fn fold(&mut self, inst: &Inst) -> Vec<Vector> {
        let zero = |&result| self.zero(self.function.ty(result), self.shapes.get(result));
        let mut results: Vec<_> = inst.results.iter().map(zero).collect();
        for whole in [true, false] {
            self.whole = Some(whole);
            I::test_group(&mut self.code, self.slices * I::SLICE, whole);
            results =
                self.region(Region::Conditional { cold: !whole }, &results, |this, earlier| {
                    let after = this.repeat(inst);
                    after
                        .iter()
                        .zip(earlier)
                        .map(|(it, like)| this.reshape(it, like.shape))
                        .collect()
                });
            inst.blocks[0].walk(&mut |inner| {
                inner.results.iter().for_each(|result| self.vectors[result.index()] = None);
            });
        }
        self.whole = None;
        results
    }

    /// `args` are those of a read whose index is in the [`Offsets`].
    pub(super) fn read_consecutive(&mut self, buffer: ParamId, args: &[Value]) -> Vector {
        let ty = self.module.params[buffer.index()].ty;
        let offset = self.offsets[&args[1]].unwrap_or_else(|| self.splat(DType::U32, 0).parts[0]);
        let unmasked = self.active.is_unrestricted() && self.function.constant(args[0]) == Some(1);
        if unmasked && self.whole == Some(true) {
            let start =
                self.cursors.get(&args[1]).map_or(Start::Offset(offset), |&it| Start::Cursor(it));
            let parts = I::load_at(&mut self.code, buffer, ty, start, self.slices);
            return Vector { shape: Shape::varying(ty), parts };
        }
        let mask = (!unmasked).then(|| self.lanes(args[0]));
        if let Some(mask) = &mask {
            let idle = self.lanewise(Op::Not, DType::Bool, Shape::Narrow, &[mask]);
            self.test_any(&idle);
        } else {
            I::test_group(&mut self.code, self.slices * I::SLICE, false);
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
