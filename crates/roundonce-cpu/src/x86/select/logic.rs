//! Selection for bitwise operations, masks and selects.

use super::super::forms::{LOGIC_INPUTS, compose};
use super::super::opcodes::*;
use super::{Code, X86};
use crate::machine::{Class, VReg};
use roundonce_ir::{DType, Op};
use smallvec::SmallVec;

fn compares_integers(opcode: Opcode) -> bool {
    [VPCMPD, VPCMPUD].contains(&opcode.w(false))
}

impl Code<'_, '_> {
    pub(super) fn inverse(&self, register: VReg) -> Option<VReg> {
        match self.definition(register)? {
            (X86::Vector(opcode, _), &[mask]) if opcode == self.adapted(KNOTW) => Some(mask),
            _ => self.undo(VXORPS, register, DType::Bool, 1),
        }
    }

    fn opposite(&mut self, mask: VReg) -> VReg {
        const NEGATED: u8 = 4;
        match self.definition(mask) {
            Some((X86::Vector(opcode, predicate), &[a, b]))
                if compares_integers(opcode) || opcode.pd(false) == VCMPPS =>
            {
                self.op_imm(opcode, &[a, b], predicate ^ NEGATED)
            }
            _ => self.op(KNOTW, &[mask]),
        }
    }

    pub(super) fn logic(&mut self, op: Op, a: VReg, b: VReg) -> VReg {
        let in_masks = self.class(a) == Class::Mask;
        if self.is_512()
            && !in_masks
            && let Some(merged) = self.merged_logic(op, a, b)
        {
            return merged;
        }
        let [and, and_not, or, xor] =
            if in_masks { [KANDW, KANDNW, KORW, KXORW] } else { [VANDPS, VANDNPS, VORPS, VXORPS] };
        match op {
            Op::Not if in_masks => self.opposite(a),
            Op::Not => self.inverse(a).unwrap_or_else(|| self.op_constant(xor, a, DType::Bool, 1)),
            // The negation moves outwards, where a select or a test absorbs it.
            Op::Or if !self.is_512() && self.inverse(a).or(self.inverse(b)).is_some() => {
                let [a, b] = [a, b].map(|mask| self.logic(Op::Not, mask, mask));
                let neither = self.logic(Op::And, a, b);
                self.logic(Op::Not, neither, neither)
            }
            Op::Or => self.op(or, &[a, b]),
            Op::Xor => self.op(xor, &[a, b]),
            _ => match (self.inverse(a), self.inverse(b)) {
                (Some(a), _) => self.op(and_not, &[a, b]),
                (_, Some(b)) => self.op(and_not, &[b, a]),
                _ => self.range_test(a, b).unwrap_or_else(|| self.op(and, &[a, b])),
            },
        }
    }

    /// `a & b` by one comparison under the other's mask, if both compare the same integer.
    /// Other comparisons often serve several slices, and repeating them costs more than it saves.
    fn range_test(&mut self, a: VReg, b: VReg) -> Option<VReg> {
        let comparison = |mask| match self.definition(mask)? {
            (X86::Vector(opcode, predicate), &[x, y]) if compares_integers(opcode) => {
                Some((opcode, predicate, [x, y]))
            }
            _ => None,
        };
        let ((_, _, first), (opcode, immediate, [x, y])) = (comparison(a)?, comparison(b)?);
        let masked = X86::Masked { opcode, immediate, zeroing: false };
        (first.contains(&x) || first.contains(&y))
            .then(|| self.emit_in(Class::Mask, masked, &[x, y, a]))
    }

    /// One `vpternlog` for an operation and the bitwise ones before it, if they have three inputs.
    fn merged_logic(&mut self, op: Op, a: VReg, b: VReg) -> Option<VReg> {
        let (table, inputs) =
            [[true, true], [true, false], [false, true]].into_iter().find_map(|opened| {
                let mut inputs = SmallVec::new();
                let x = self.truth_table(a, opened[0], &mut inputs)?;
                let y = self.truth_table(b, opened[1], &mut inputs)?;
                let table = match op {
                    Op::And => x & y,
                    Op::Or => x | y,
                    _ => x ^ y,
                };
                (!inputs.is_empty()).then_some((table, inputs))
            })?;
        Some(self.emit(X86::Logic(table), &[0, 1, 2].map(|i| *inputs.get(i).unwrap_or(&inputs[0]))))
    }

    /// A register as a function of `inputs`, to which it adds itself, or its sources if `opened`.
    fn truth_table(
        &self,
        register: VReg,
        opened: bool,
        inputs: &mut SmallVec<[VReg; 4]>,
    ) -> Option<u8> {
        if !opened {
            if self.constant_bits(register) == Some(u64::MAX) {
                return Some(u8::MAX);
            }
            if !inputs.contains(&register) {
                inputs.push(register);
            }
            return inputs
                .iter()
                .zip(LOGIC_INPUTS)
                .find(|pair| *pair.0 == register)
                .map(|pair| pair.1);
        }
        let ([x, y, _], (op, sources)) = (LOGIC_INPUTS, self.definition(register)?);
        let table = match op {
            X86::Logic(table) => table,
            X86::Vector(opcode, _) if opcode == self.adapted(VANDPS) => x & y,
            X86::Vector(opcode, _) if opcode == self.adapted(VORPS) => x | y,
            X86::Vector(opcode, _) if opcode == self.adapted(VXORPS) => x ^ y,
            _ => return None,
        };
        let mut tables = [0; 3];
        for (table, &source) in tables.iter_mut().zip(sources) {
            *table = self.truth_table(source, false, inputs)?;
        }
        Some(compose(table, tables))
    }

    pub(super) fn select(&mut self, ty: DType, mask: VReg, yes: VReg, no: VReg) -> VReg {
        if let Some(mask) = self.inverse(mask) {
            return self.select(ty, mask, no, yes);
        }
        if let Some(extremum) = self.extremum(ty, mask, yes, no) {
            return extremum;
        }
        match (self.constant_bits(yes), self.constant_bits(no)) {
            _ if self.class(yes) == Class::Mask => {
                let parts = [self.op(KANDW, &[mask, yes]), self.op(KANDNW, &[mask, no])];
                self.op(KORW, &parts)
            }
            (_, Some(0)) if self.is_512() && ty != DType::F16 => {
                self.zero_masked(VMOVUPS.pd(ty.bits() == 64), &[yes, mask])
            }
            _ if self.is_512() => self.blend(ty, mask, yes, no),
            _ if ty == DType::F16 => {
                let mask = self.pack_words(VPACKSSDW, mask, mask);
                self.blend(ty, mask, yes, no)
            }
            (_, Some(0)) => self.op(VANDPS, &[mask, yes]),
            (Some(0), _) => self.op(VANDNPS, &[mask, no]),
            _ => self.blend(ty, mask, yes, no),
        }
    }

    /// A select by a mask with one lane for each element, however those are packed.
    pub(super) fn blend(&mut self, ty: DType, mask: VReg, yes: VReg, no: VReg) -> VReg {
        if !self.is_512() {
            return self.op(if ty == DType::F16 { VPBLENDVB } else { VBLENDVPS }, &[no, yes, mask]);
        }
        let opcode = match ty {
            DType::F16 => VPBLENDMW,
            _ if ty.is_float() => VBLENDMPS.w(ty.bits() == 64),
            _ => VPBLENDMD.w(ty.bits() == 64),
        };
        let opcode = self.adapted(opcode);
        self.emit(X86::Masked { opcode, immediate: 0, zeroing: false }, &[no, yes, mask])
    }

    /// An instruction whose result is zero outside the mask register that is its last source.
    pub(super) fn zero_masked(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        let opcode = self.adapted(opcode);
        self.emit(X86::Masked { opcode, immediate: 0, zeroing: true }, sources)
    }

    /// AVX2 compares unsigned counters by way of their signs, which general registers need not.
    pub(super) fn test_uniform(&mut self, mask: VReg) {
        const SIGN: u64 = 1 << 31;
        let unsigned = |this: &mut Self, flipped| match this.constant_bits(flipped) {
            Some(bits) => Some(this.splat(DType::U32, u64::from(bits as u32) ^ SIGN)),
            None => this.undo(VXORPS, flipped, DType::U32, SIGN),
        };
        let compared = self.sources_of(VPCMPGTD, mask).filter(|_| !self.is_512());
        match compared.map(|sources| sources.map(|source| unsigned(self, source))) {
            Some([Some(limit), Some(counter)]) => self.effect(X86::TestBelow, &[counter, limit]),
            _ => self.test_any(mask, false),
        }
    }

    pub(super) fn test_any(&mut self, mask: VReg, wide: bool) {
        if !self.is_512() {
            let all = self.splat(DType::Bool, 1);
            return match self.inverse(mask) {
                Some(inverse) => self.effect(X86::TestLacks, &[inverse, all]),
                None => self.effect(X86::Test(VTESTPS), &[mask, mask]),
            };
        }
        let either = self.sources_of(KORW, mask).unwrap_or([mask; 2]);
        self.effect(X86::Test(if wide { KORTESTB } else { KORTESTW }), &either);
    }
}
