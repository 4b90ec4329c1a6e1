//! Selection for operations on floats.

use super::super::forms::LOGIC_INPUTS;
use super::super::opcodes::*;
use super::{Code, X86, rounding_field};
use crate::machine::VReg;
use roundonce_ir::{DType, Op};

// Predicates of `vcmpps`.
const EQUAL: u8 = 0x00;
const UNORDERED: u8 = 0x03;
const NOT_EQUAL: u8 = 0x04;
pub(super) const ORDERED: u8 = 0x07;
const LESS: u8 = 0x11;
const LESS_OR_EQUAL: u8 = 0x12;
pub(super) const GREATER_OR_EQUAL: u8 = 0x1d;
const GREATER: u8 = 0x1e;

impl Code<'_, '_> {
    pub(super) fn compare(&mut self, ty: DType, predicate: u8, a: VReg, b: VReg) -> VReg {
        self.op_imm(VCMPPS.pd(ty == DType::F64), &[a, b], predicate)
    }

    /// `yes < no ? yes : no` is exactly `vminps`, NaNs and zeros included, and with `>` `vmaxps`.
    pub(super) fn extremum(&mut self, ty: DType, mask: VReg, yes: VReg, no: VReg) -> Option<VReg> {
        let double = ty == DType::F64;
        let (X86::Vector(opcode, predicate), &[a, b]) = self.definition(mask)? else { return None };
        let (lesser, greater) = match predicate {
            _ if opcode != VCMPPS.pd(double) || !matches!(ty, DType::F32 | DType::F64) => {
                return None;
            }
            LESS => (a, b),
            GREATER => (b, a),
            _ => return None,
        };
        let opcode = match (yes, no) {
            pair if pair == (lesser, greater) => VMINPS,
            pair if pair == (greater, lesser) => VMAXPS,
            _ => return None,
        };
        Some(self.op(opcode.pd(double), &[yes, no]))
    }

    pub(super) fn float(&mut self, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let (a, b, double) = (args[0], args[args.len() - 1], ty == DType::F64);
        let format = ty.format().expect("a float");
        let swap = self.pool_offset(a).is_some();
        match op {
            Op::Add(_) => self.rounding_op(VADDPS.pd(double), args),
            Op::Sub(_) => self.rounding_op(VSUBPS.pd(double), args),
            Op::Mul(_) => self.rounding_op(VMULPS.pd(double), args),
            Op::Div(_) => self.rounding_op(VDIVPS.pd(double), args),
            Op::Sqrt(_) => self.rounding_op(VSQRTPS.pd(double), args),
            Op::Fma(_) => {
                let plain = [0, 1, 2].map(|i| self.undo(VXORPS, args[i], ty, format.sign_mask()));
                let [x, y, z] = plain.map(|source| u8::from(source.is_some()));
                let byte = VFMADD132PS.byte + 4 * (x ^ y) + 2 * z;
                let opcode = self.with_rounding(Opcode { byte, ..VFMADD132PS.w(double) });
                self.emit(X86::Fma(opcode), &[0, 1, 2].map(|i| plain[i].unwrap_or(args[i])))
            }
            Op::Round(mode) => self.op_imm(
                if double { VROUNDPD } else { VROUNDPS },
                args,
                8 | rounding_field(mode),
            ),
            Op::Neg => self.op_constant(VXORPS, a, ty, format.sign_mask()),
            Op::Abs => self.op_constant(VANDPS, a, ty, format.magnitude_mask()),
            Op::CopySign if self.is_512() => {
                let ([x, y, sign], sign_bit) = (LOGIC_INPUTS, self.splat(ty, format.sign_mask()));
                self.emit(X86::Logic(x & !sign | y & sign), &[a, b, sign_bit])
            }
            Op::CopySign => {
                let parts = [
                    self.float(Op::Abs, ty, &[a]),
                    self.op_constant(VANDPS, b, ty, format.sign_mask()),
                ];
                self.op(VORPS, &parts)
            }
            // `vrangeps` orders the zeros, but skips a quiet NaN.
            Op::Min | Op::Max if self.is_512() => {
                const SIGN_OF_RESULT: u8 = 4;
                let extremum =
                    self.op_imm(VRANGEPS.w(double), args, SIGN_OF_RESULT | u8::from(op == Op::Max));
                let (unordered, nan) =
                    (self.compare(ty, UNORDERED, a, b), self.splat(ty, format.nan()));
                self.select(ty, unordered, nan, extremum)
            }
            // The instructions return their second operand for a NaN or two zeros, so both orders
            // together hold any NaN and any sign of zero.
            Op::Min => {
                let both = [[a, b], [b, a]].map(|pair| self.op(VMINPS.pd(double), &pair));
                self.op(VORPS, &both)
            }
            Op::Max => {
                let both = [[a, b], [b, a]].map(|pair| self.op(VMAXPS.pd(double), &pair));
                // Where only one zero is negative this is -0 - -0, which is +0.
                let terms = [self.op(VORPS, &both), self.op(VXORPS, &both)];
                self.op(VSUBPS.pd(double), &terms)
            }
            // A constant goes second, where it can be read from memory.
            Op::Lt if swap => self.compare(ty, GREATER, b, a),
            Op::Le if swap => self.compare(ty, GREATER_OR_EQUAL, b, a),
            Op::Lt => self.compare(ty, LESS, a, b),
            Op::Le => self.compare(ty, LESS_OR_EQUAL, a, b),
            Op::Eq => self.compare(ty, EQUAL, a, b),
            Op::Ne => self.compare(ty, NOT_EQUAL, a, b),
            Op::Canonicalize if ty == DType::F16 => {
                let magnitude = self.float(Op::Abs, ty, args);
                let is_nan = self.op_constant(VPCMPGTW, magnitude, ty, format.infinity());
                let nan = self.splat(ty, format.nan());
                self.blend(ty, is_nan, nan, a)
            }
            Op::Canonicalize if self.is_512() => {
                // A digit for each kind of number: 0 keeps the first source, and 1 takes the second.
                const ALL_BUT_NANS: u64 = 0x1111_1100;
                let sources =
                    [self.splat(ty, format.nan()), a, self.splat(DType::U32, ALL_BUT_NANS)];
                self.op(VFIXUPIMMPS.w(double), &sources)
            }
            Op::Canonicalize => {
                let (nan, is_nan) =
                    (self.splat(ty, format.nan()), self.compare(ty, UNORDERED, a, a));
                self.blend(ty, is_nan, nan, a)
            }
            Op::Peek | Op::Bitcast(_) => match ty {
                DType::F16 => self.op(VPMOVZXWD, args),
                DType::Bf16 => self.op_imm(VPSRLD, args, 16),
                _ => a,
            },
            Op::Cast(DType::F32, _) if ty == DType::F16 => self.op(VCVTPH2PS, args),
            Op::Cast(DType::F32, _) => a,
            Op::Cast(DType::F16, mode) => self.op_imm(VCVTPS2PH, args, rounding_field(mode)),
            Op::Cast(to, _) => self.convert(ty, to, a),
            _ => unreachable!("{op:?} on {ty} is not native"),
        }
    }
}
