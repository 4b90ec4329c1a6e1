//! Indexed memory and host calls, for the active lanes only.
//!
//! An element of fewer than 32 bits moves as a *word*: its bit pattern in the low bits of a 32-bit
//! lane. A local array lies in the frame with one row of words for each index.

use super::shape::Shape;
use super::{Splitter, Vector};
use crate::isa::{Access, Base, Isa};
use crate::machine::{Inst as MachineInst, Parts};
use roundonce_ir::{Array, DType, Local, LocalId, Op, ParamId, Rounding, Value};
use std::ops::Range;

/// The integer type as which an element lies in a buffer, or in a local array.
fn stored_type(is_local: bool, ty: DType) -> DType {
    match ty {
        _ if is_local && ty.bits() < 32 => DType::U32,
        _ if ty.is_integer() => ty,
        _ => ty.unsigned(),
    }
}

impl<I: Isa> Splitter<'_, '_, I> {
    /// Gives the local arrays their slots, from `first` on, and returns those to clear, which come last.
    pub(super) fn place_locals(&mut self, first: u32) -> Range<u32> {
        let (module, slices) = (self.module, self.slices);
        let slots =
            |local: &Local| local.length * Shape::varying(local.ty).registers(slices) as u32;
        let start = first + module.scratch.map_or(0, |it| slots(&module.locals[it.index()]));
        let mut next = start;
        for (number, local) in module.locals.iter().enumerate() {
            self.locals.push(if module.clears(number) { next } else { first });
            next += if module.clears(number) { slots(local) } else { 0 };
        }
        start..next
    }

    pub(super) fn splat(&mut self, ty: DType, bits: u64) -> Vector {
        Vector::uniform(I::splat(&mut self.code, ty, bits))
    }

    fn word(&mut self, value: Value) -> Vector {
        let ty = self.function.ty(value);
        let vector = self.vector_as(value, Shape::varying(ty));
        match ty {
            DType::F16 | DType::Bf16 => self.lanewise(Op::Peek, ty, Shape::Narrow, &[&vector]),
            DType::Bool => {
                let one = self.splat(DType::U32, 1);
                self.only_where(&vector, DType::U32, &one, Shape::Narrow)
            }
            _ => vector,
        }
    }

    fn element(&mut self, ty: DType, word: Vector) -> Vector {
        if ty.bits() >= 32 {
            return word;
        }
        let cast = Op::Cast(if ty.is_integer() { ty } else { ty.unsigned() }, Rounding::default());
        let number = self.lanewise(cast, DType::U32, Shape::Narrow, &[&word]);
        match ty {
            DType::F16 | DType::Bf16 => {
                self.lanewise(Op::Bitcast(ty), DType::U16, Shape::Narrow, &[&number])
            }
            DType::Bool => {
                let zero = self.splat(DType::U8, 0);
                self.lanewise(Op::Lt, DType::U8, Shape::Narrow, &[&zero, &number])
            }
            _ => number,
        }
    }

    /// The narrow mask of the active lanes that are `enabled`.
    pub(super) fn lanes(&mut self, enabled: Value) -> Vector {
        let enabled = self.vector(enabled);
        let active = self.restricted(&enabled);
        let mask = self.exact_mask(&active);
        self.reshape(&mask, Shape::Narrow)
    }

    /// Where an array starts, and each lane's element in it.
    fn elements(&mut self, array: Array, index: Value) -> (Base, Vector) {
        let index = self.vector_as(index, Shape::Narrow);
        let local = match array {
            Array::Buffer(param) => return (Base::Param(param), index),
            Array::Local(local) => local,
            Array::Shared(_) => unreachable!("only a device runs groups"),
        };
        let shift = self.splat(DType::U32, (self.slices * I::SLICE).ilog2().into());
        let row = self.lanewise(Op::Shl, DType::U32, Shape::Narrow, &[&index, &shift]);
        let parts = (0..self.slices)
            .map(|slice| I::lane_numbers(&mut self.code, slice * I::SLICE))
            .collect();
        let column = Vector { shape: Shape::Narrow, parts };
        (
            Base::Slot(self.locals[local.index()]),
            self.lanewise(Op::Or, DType::U32, Shape::Narrow, &[&row, &column]),
        )
    }

    /// Whether all lanes access the same index, or none does.
    fn agree(&self, args: &[Value]) -> bool {
        args[..2].iter().all(|&arg| self.shapes.get(arg) == Shape::Uniform)
    }

    /// The row of a local array at a uniform index, or its first if the access is not enabled,
    /// and the byte offset of that row.
    fn row(&mut self, local: LocalId, args: &[Value]) -> (Vector, Vector) {
        let shape = Shape::varying(self.module.locals[local.index()].ty);
        let registers = shape.registers(self.slices);
        let (enabled, index) = (self.vector(args[0]), self.vector(args[1]));
        let index = self.only_where(&enabled, DType::U32, &index, Shape::Uniform);
        let shift = self.splat(DType::U32, (registers * I::VECTOR_BYTES).ilog2().into());
        let offset = self.lanewise(Op::Shl, DType::U32, Shape::Uniform, &[&index, &shift]);
        let slots = (self.locals[local.index()]..).take(registers);
        let parts =
            slots.map(|slot| I::load_indexed(&mut self.code, slot, offset.parts[0])).collect();
        (Vector { shape, parts }, offset)
    }

    pub(super) fn read(&mut self, array: Array, args: &[Value]) -> Vector {
        let ty = self.module.element_type(array);
        match array {
            Array::Buffer(buffer) if self.agree(args) => {
                if let Some(&cursor) = self.cursors.get(&args[1]).filter(|_| {
                    self.function.constant(args[0]) == Some(1) && self.active.is_unrestricted()
                }) {
                    return Vector::uniform(I::read_at_cursor(&mut self.code, buffer, ty, cursor));
                }
                let [enabled, index] = [0, 1].map(|position| self.vector(args[position]).parts[0]);
                Vector::uniform(I::read_uniform(&mut self.code, buffer, ty, enabled, index))
            }
            Array::Buffer(buffer) if self.offsets.contains_key(&args[1]) => {
                self.read_consecutive(buffer, args)
            }
            Array::Local(local) if self.agree(args) => {
                let (row, enabled) = (self.row(local, args).0, self.vector(args[0]));
                let word = self.only_where(&enabled, stored_type(true, ty), &row, row.shape);
                self.element(ty, word)
            }
            _ => {
                let (mask, (base, index)) = (self.lanes(args[0]), self.elements(array, args[1]));
                self.gather(base, ty, &mask, &index)
            }
        }
    }

    /// Each lane's own element, and zero outside the narrow mask.
    pub(super) fn gather(
        &mut self,
        base: Base,
        ty: DType,
        mask: &Vector,
        index: &Vector,
    ) -> Vector {
        let stored = stored_type(matches!(base, Base::Slot(_)), ty);
        let zero = self.splat(DType::U32, 0).parts[0];
        let mut parts = Parts::new();
        for (&mask, &index) in mask.parts.iter().zip(&index.parts) {
            if stored.bits() >= 32 {
                parts.extend(I::gather(&mut self.code, base, stored, mask, index));
            } else {
                self.export([index, zero]);
                I::each_lane(&mut self.code, Access::Read, base, stored, mask);
                parts.push(self.import([DType::U32; 2].into_iter())[1].parts[0]);
            }
        }
        self.element(ty, Vector { shape: Shape::varying(ty), parts })
    }

    pub(super) fn change(&mut self, access: Access, array: Array, args: &[Value]) {
        let stored = stored_type(matches!(array, Array::Local(_)), self.module.element_type(array));
        let (mask, word) = (self.lanes(args[0]), self.word(args[2]));
        if let (Array::Local(local), true) = (array, self.agree(args)) {
            let (old, offset) = self.row(local, args);
            let row = self.lanewise(Op::Select, stored, old.shape, &[&mask, &word, &old]);
            for (slot, &part) in (self.locals[local.index()]..).zip(&row.parts) {
                I::store_indexed(&mut self.code, slot, offset.parts[0], part);
            }
            return;
        }
        let (base, index) = self.elements(array, args[1]);
        for slice in 0..self.slices {
            let (mask, index, values) =
                (mask.parts[slice], index.parts[slice], word.slice(slice).parts);
            let whole_words = access == Access::Write && stored.bits() >= 32;
            if !(whole_words && I::scatter(&mut self.code, base, mask, index, &values)) {
                self.export([index].into_iter().chain(values));
                I::each_lane(&mut self.code, access, base, stored, mask);
            }
        }
    }

    pub(super) fn call_host(&mut self, function: ParamId, args: &[Value]) -> Vector {
        let ty = self.module.params[function.index()].ty;
        let mask = self.exact_mask(&self.active.clone());
        let mut exported =
            vec![self.reshape(&mask, Shape::Narrow), self.zero(DType::U64, Shape::Wide)];
        for &arg in args {
            let word = self.word(arg);
            let widens = word.shape == Shape::Narrow;
            exported.push(if widens {
                self.resize(DType::U32, DType::U64, &word, Shape::Wide)
            } else {
                word
            });
        }
        let mut results = Vector { shape: Shape::Wide, parts: Parts::new() };
        for slice in 0..self.slices {
            self.export(exported.iter().flat_map(|vector| vector.slice(slice).parts));
            self.code.insts.push(MachineInst::Clobber);
            I::call_host(&mut self.code, function);
            results
                .parts
                .extend_from_slice(&self.import([DType::Bool, DType::U64].into_iter())[1].parts);
        }
        if ty.bits() == 64 {
            return results;
        }
        let mut word = self.resize(DType::U64, DType::U32, &results, Shape::Narrow);
        if ty == DType::Bool {
            let one = self.splat(DType::U32, 1);
            word = self.lanewise(Op::And, DType::U32, Shape::Narrow, &[&word, &one]);
        }
        self.element(ty, word)
    }
}
