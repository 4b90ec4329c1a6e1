//! Selection for casts between numbers, and between lanes of 32 and 64 bits.

use super::super::opcodes::*;
use super::float::{GREATER_OR_EQUAL, ORDERED};
use super::{Code, X86};
use crate::machine::{Class, Inst, VReg};
use roundonce_ir::DType::{self, *};
use roundonce_ir::Op;

/// The bits of a power of two.
fn two_to(ty: DType, exponent: u32) -> u64 {
    let format = ty.format().expect("a float");
    format.one() + (u64::from(exponent) << format.fraction_bits())
}

impl Code<'_, '_> {
    pub(super) fn half(&mut self, slice: VReg, upper: bool) -> VReg {
        match upper {
            false => slice,
            true if self.class(slice) == Class::Mask => self.op_imm(KSHIFTRW, &[slice], 8),
            true => {
                self.op_imm(if self.is_512() { VEXTRACTF64X4 } else { VEXTRACTF128 }, &[slice], 1)
            }
        }
    }

    /// Whether a register was defined a moment ago, with nothing since that could have written to memory.
    fn is_unchanged_since(&self, register: VReg) -> bool {
        const MOMENT: usize = 32;
        let since = self.position(register).map_or(&[][..], |at| &self.insts[at as usize..]);
        since.len() <= MOMENT
            && since.iter().all(|inst| matches!(inst, Inst::Op { result: Some(_), .. }))
    }

    pub(super) fn widen(&mut self, from: DType, to: DType, slice: VReg, upper: bool) -> VReg {
        // From memory, the conversion needs no shuffle across the halves of a register.
        if let Some((mut load, offset)) =
            self.definition(slice).filter(|_| (from, to) == (F32, F64))
            && (matches!(load, X86::LoadAt { .. }) || self.is_unchanged_since(slice))
            && let X86::Load(opcode, elements) | X86::LoadAt { opcode, elements, .. } = &mut load
            && *opcode == VMOVUPS
        {
            *opcode = VCVTPS2PD;
            elements.offset += u16::from(upper) * self.width.bytes() as u16 / 2;
            let offset = offset.first().copied();
            return self.emit(load, offset.as_slice());
        }
        let half = self.half(slice, upper);
        match from {
            _ if from.is_float() || to.is_float() => self.convert(from, to, half),
            Bool if self.is_512() => half,
            U32 => self.op(VPMOVZXDQ, &[half]),
            _ => self.op(VPMOVSXDQ, &[half]),
        }
    }

    pub(super) fn narrow(&mut self, from: DType, to: DType, [lower, upper]: [VReg; 2]) -> VReg {
        if from.is_float() || to.is_float() {
            let halves = [lower, upper].map(|half| self.convert(from, to, half));
            self.op_imm(if self.is_512() { VINSERTF64X4 } else { VINSERTF128 }, &halves, 1)
        } else if !self.is_512() {
            // Only a cold block may need this mask, and then the hot code need not negate it.
            if let (Some(lower), Some(upper)) = (self.inverse(lower), self.inverse(upper)) {
                let inverse = self.narrow(from, to, [lower, upper]);
                return self.logic(Op::Not, inverse, inverse);
            }
            let interleaved = self.op_imm(VSHUFPS, &[lower, upper], 0x88);
            self.op_imm(VPERMQ, &[interleaved], 0xd8)
        } else if from == Bool {
            self.op(KUNPCKBW, &[upper, lower])
        } else {
            let even = self.lanes(|lane| 2 * lane);
            self.op(VPERMT2D, &[lower, even, upper])
        }
    }

    /// A cast from or to f32 or f64. Where the sizes differ, the smaller elements fill half a register.
    pub(super) fn convert(&mut self, from: DType, to: DType, a: VReg) -> VReg {
        let rounding = match (from, to) {
            (F32, F64) => return self.op(VCVTPS2PD, &[a]),
            (I32, F64) => return self.op(VCVTDQ2PD, &[a]),
            (U32, F64) => return self.op(VCVTUDQ2PD, &[a]),
            (I64, F64) => VCVTQQ2PD,
            (U64, F64) => VCVTUQQ2PD,
            (F64, F32) => VCVTPD2PS,
            (I32 | I64, F32) => VCVTDQ2PS.w(from == I64),
            (U32 | U64, F32) => VCVTUDQ2PS.w(from == U64),
            _ => return self.saturating(from, to, a),
        };
        self.rounding_op(rounding, &[a])
    }

    /// For NaN and anything out of range, the instructions give the lowest signed integer or the
    /// highest unsigned one.
    fn saturating(&mut self, from: DType, to: DType, a: VReg) -> VReg {
        let double = from == F64;
        let opcode = self.with_rounding(match (to, double) {
            (I32, false) if !self.is_512() => VCVTTPS2DQ,
            (I32, true) if !self.is_512() => VCVTTPD2DQ,
            (I32, false) => VCVTPS2DQ,
            (I32, true) => VCVTPD2DQ,
            (I64, false) => VCVTPS2QQ,
            (I64, true) => VCVTPD2QQ,
            (U32, _) => VCVTPS2UDQ.w(double),
            (_, false) => VCVTPS2UQQ,
            (_, true) => VCVTPD2UQQ,
        });
        if to.is_unsigned() {
            // For a NaN this gives its second operand.
            let positive = self.op_constant(VMAXPS.pd(double), a, from, 0);
            return self.op(opcode, &[positive]);
        }
        if double && to == I32 {
            let (ordered, zero) = (self.compare(from, ORDERED, a, a), self.splat(from, 0));
            let number = self.select(from, ordered, a, zero);
            let clamped =
                self.op_constant(VMINPS.pd(true), number, from, f64::from(i32::MAX).to_bits());
            return self.op(opcode, &[clamped]);
        }
        // Floats near this limit are integers, so none rounds up to it.
        let limit = self.splat(from, two_to(from, to.bits() - 1));
        let too_large = self.compare(from, GREATER_OR_EQUAL, a, limit);
        let ordered = self.compare(from, ORDERED, a, a);
        if self.is_512() {
            let number = self.zero_masked(opcode, &[a, ordered]);
            let highest = self.splat(to, (1 << (to.bits() - 1)) - 1);
            return self.blend(to, too_large, highest, number);
        }
        let number = self.op(opcode, &[a]);
        let saturated = self.op(VXORPS, &[number, too_large]);
        self.op(VANDPS, &[saturated, ordered])
    }
}
