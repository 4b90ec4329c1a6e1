//! Selection for operations on integers and masks.

use super::opcodes::*;
use super::select::Code;
use crate::machine::VReg;
use roundonce_ir::{DType, Op};

/// The bytes in a lane.
fn lane_size(ty: DType) -> usize {
    ty.size().max(4)
}

fn lane_bits(ty: DType) -> u32 {
    8 * lane_size(ty) as u32
}

/// A shift to the right by 1 to `width` in lanes of that many bits.
pub(super) fn right_shift(ty: DType, width: u32, count: u32) -> Opcode {
    SHR.signedness(ty).with((2 * width - count) << 16)
}

impl Code<'_, '_> {
    pub(super) fn integer(&mut self, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let (a, b, size) = (args[0], args[args.len() - 1], lane_size(ty));
        let signed = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        match op {
            Op::Add(_) => self.op(VADD.lanes(size), args),
            Op::Sub(_) => self.op(VSUB.lanes(size), args),
            Op::Mul(_) => self.op(VMUL.lanes(size), args),
            Op::MulHalves => {
                let words = [a, b].map(|source| self.low_words(source));
                self.op(UMULL.narrow(4), &words)
            }
            Op::MulHigh => {
                let products =
                    [false, true].map(|upper| self.op(UMULL.narrow(4).upper(upper), args));
                self.op(UZP2.lanes(4), &products)
            }
            Op::Neg => self.op(NEG.lanes(size), args),
            Op::Abs => self.op(ABS.lanes(size), args),
            Op::LeadingZeros => self.op(CLZ.lanes(size), args),
            Op::Min => self.op(MIN.lanes(size).signedness(ty), args),
            Op::Max => self.op(MAX.lanes(size).signedness(ty), args),
            Op::Eq => match self.undo::<2>(VAND, a).filter(|_| self.constant_bits(b) == Some(0)) {
                Some(operands) => {
                    let overlap = self.op(CMTST.lanes(size), &operands);
                    self.op(NOT, &[overlap])
                }
                None => self.op(CMEQ.lanes(size), args),
            },
            Op::Lt => self.op(signed(CMGT, CMHI).lanes(size), &[b, a]),
            Op::Le => self.op(signed(CMGE, CMHS).lanes(size), &[b, a]),
            Op::Not => self.undo(NOT, a).map_or_else(|| self.op(NOT, args), |[inverse]| inverse),
            Op::And => self.logic([VAND, VBIC], a, b),
            Op::Or => self.logic([VORR, VORN], a, b),
            Op::Xor => self.op(VEOR, args),
            Op::Shl | Op::Shr => self.shift(op, ty, a, b),
            Op::HighHalf => self.op_constant(VAND, a, DType::Bf16, 0xffff),
            Op::Bitcast(DType::F16) => self.op(XTN.narrow(2), args),
            Op::Bitcast(DType::Bf16) => self.shift_left(DType::U32, a, 16),
            Op::Cast(to, _) if to.is_float() => self.op(CVTF.floats(to).signedness(ty), args),
            Op::Cast(to @ (DType::U8 | DType::U16), _) => {
                self.op_constant(VAND, a, DType::U32, (1 << to.bits()) - 1)
            }
            Op::Cast(to @ (DType::I8 | DType::I16), _) => {
                let top = self.shift_left(DType::I32, a, 32 - to.bits());
                self.shift_right(DType::I32, top, 32 - to.bits())
            }
            Op::Bitcast(_) | Op::Cast(..) => a,
            _ => unreachable!("{op:?} on {ty} is not native"),
        }
    }

    /// The second instruction inverts its last source.
    fn logic(&mut self, [plain, inverting]: [Opcode; 2], a: VReg, b: VReg) -> VReg {
        match (self.undo(NOT, a), self.undo(NOT, b)) {
            (_, Some([b])) => self.op(inverting, &[a, b]),
            (Some([a]), _) => self.op(inverting, &[b, a]),
            _ => self.op(plain, &[a, b]),
        }
    }

    /// The lower halves of two 64-bit lanes, side by side.
    fn low_words(&mut self, source: VReg) -> VReg {
        if let Some(bits) = self.constant_bits(source) {
            return self.splat(DType::U32, bits & 0xffff_ffff);
        }
        match self.undo(right_shift(DType::U64, 64, 32), source) {
            Some([whole]) => self.op(UZP2.lanes(4), &[whole, whole]),
            None => self.op(XTN.narrow(4), &[source]),
        }
    }

    fn shift_left(&mut self, ty: DType, value: VReg, count: u32) -> VReg {
        self.op(SHL.with((lane_bits(ty) + count) << 16), &[value])
    }

    pub(super) fn shift_right(&mut self, ty: DType, value: VReg, count: u32) -> VReg {
        self.op(right_shift(ty, lane_bits(ty), count), &[value])
    }

    fn shift(&mut self, op: Op, ty: DType, value: VReg, count: VReg) -> VReg {
        let (size, width) = (lane_size(ty), lane_bits(ty));
        let constant = self.constant_bits(count).map(|bits| bits >> (64 - width));
        match (op, constant.map(|count| count.min(width.into()) as u32)) {
            (_, Some(0)) => value,
            (Op::Shl, Some(count)) if count == width => self.zero(),
            (Op::Shl, Some(count)) => self.shift_left(ty, value, count),
            (_, Some(count)) => self.shift_right(ty, value, count),
            (_, None) => {
                // The instruction reads only the lowest byte of the count, as a signed number.
                let mut count = if width == 32 {
                    self.op_constant(MIN.lanes(4).signedness(DType::U32), count, DType::U32, 32)
                } else {
                    let saturated = self.op(UQSHL.with((64 + 57) << 16), &[count]);
                    self.shift_right(DType::U64, saturated, 57)
                };
                if op == Op::Shr {
                    count = self.op(NEG.lanes(size), &[count]);
                }
                self.op(SHL_BY_LANE.lanes(size).signedness(ty), &[value, count])
            }
        }
    }
}
