//! Selection for operations on integers.

use super::super::opcodes::*;
use super::Code;
use crate::machine::VReg;
use roundonce_ir::{DType, Op};

impl Code<'_, '_> {
    pub(super) fn integer(&mut self, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let (a, b, wide) = (args[0], args[args.len() - 1], ty.bits() == 64);
        let sized = |dword, qword| if wide { qword } else { dword };
        let signed = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        match op {
            Op::Add(_) => self.op(sized(VPADDD, VPADDQ), args),
            Op::Sub(_) => self.op(sized(VPSUBD, VPSUBQ), args),
            Op::Mul(_) => self.op(VPMULLD.w(wide), args),
            Op::MulHalves => self.op(VPMULUDQ, args),
            Op::Abs => self.op(sized(VPABSD, VPABSQ), args),
            Op::Min => self.op(signed(VPMINSD, VPMINUD).w(wide), args),
            Op::Max => self.op(signed(VPMAXSD, VPMAXUD).w(wide), args),
            Op::LeadingZeros => self.op(VPLZCNTD.w(wide), args),
            Op::Eq | Op::Ne | Op::Lt | Op::Le if self.is_512() => {
                self.compare_into_mask(op, ty, a, b)
            }
            Op::Eq => self.op(sized(VPCMPEQD, VPCMPEQQ), args),
            Op::Lt => self.op(sized(VPCMPGTD, VPCMPGTQ), &[b, a]),
            Op::Not | Op::And | Op::Or | Op::Xor => self.logic(op, a, b),
            Op::Shl => self.shift(sized(VPSLLD, VPSLLQ), VPSLLVD.w(wide), a, b),
            // Processors need no limit here, but Bochs, which tests this code, ignores a count of 64.
            Op::Shr if ty == DType::I64 && self.pool_offset(b).is_none() => {
                let count = self.op_constant(VPMINUD.w(true), b, ty, 63);
                self.op(VPSRAVD.w(true), &[a, count])
            }
            Op::Shr if ty.is_signed() => self.shift(VPSRAD.w(wide), VPSRAVD.w(wide), a, b),
            Op::Shr => self.shift(sized(VPSRLD, VPSRLQ), VPSRLVD.w(wide), a, b),
            Op::HighHalf => self.op_constant(VANDPS, a, DType::Bf16, 0xffff),
            Op::Bitcast(DType::F16) => self.pack_words(VPACKUSDW, a, a),
            Op::Bitcast(DType::Bf16) => self.op_imm(VPSLLD, args, 16),
            Op::Cast(to @ (DType::F32 | DType::F64), _) => self.convert(ty, to, a),
            Op::Cast(to @ (DType::U8 | DType::U16), _) => {
                self.op_constant(VANDPS, a, DType::U32, (1 << to.bits()) - 1)
            }
            Op::Cast(to @ (DType::I8 | DType::I16), _) => {
                let top = self.op_imm(VPSLLD, args, 32 - to.bits() as u8);
                self.op_imm(VPSRAD, &[top], 32 - to.bits() as u8)
            }
            Op::Bitcast(_) | Op::Cast(..) => a,
            _ => unreachable!("{op:?} on {ty} is not native"),
        }
    }

    fn compare_into_mask(&mut self, op: Op, ty: DType, a: VReg, b: VReg) -> VReg {
        let wide = ty.bits() == 64;
        if let (Op::Eq | Op::Ne, Some(0), Some(sources)) =
            (op, self.constant_bits(b), self.sources_of(VANDPS, a))
        {
            return self.op(if op == Op::Ne { VPTESTMD } else { VPTESTNMD }.w(wide), &sources);
        }
        // A constant goes second, where it can be read from memory.
        let swap = self.pool_offset(a).is_some();
        let predicate = match (op, swap) {
            (Op::Eq, _) => 0,
            (Op::Lt, false) => 1,
            (Op::Le, false) => 2,
            (Op::Ne, _) => 4,
            (Op::Le, true) => 5,
            _ => 6,
        };
        let opcode = if ty.is_signed() && matches!(op, Op::Lt | Op::Le) { VPCMPD } else { VPCMPUD };
        self.op_imm(opcode.w(wide), &if swap { [b, a] } else { [a, b] }, predicate)
    }

    /// Both forms shift everything out for a count that is too large.
    fn shift(&mut self, by_immediate: Opcode, by_lane: Opcode, value: VReg, count: VReg) -> VReg {
        match self.constant_bits(count).map(|bits| if by_lane.w { bits } else { bits >> 32 }) {
            Some(count) => self.op_imm(by_immediate, &[value], count.min(64) as u8),
            None => self.op(by_lane, &[value, count]),
        }
    }
}
