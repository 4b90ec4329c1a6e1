//! Selection for operations on floats.

use super::Arm;
use super::opcodes::*;
use super::select::Code;
use crate::machine::VReg;
use roundonce_ir::{DType, Op, Rounding};

/// The instructions that round in a mode: to a float, and to an integer.
fn rounding(mode: Rounding) -> (Opcode, Opcode) {
    match mode {
        Rounding::NearestEven => (FRINTN, FCVT_NEAREST),
        Rounding::NearestAway => (FRINTA, FCVT_AWAY),
        Rounding::TowardZero => (FRINTZ, FCVT_ZERO),
        Rounding::Up => (FRINTP, FCVT_UP),
        Rounding::Down => (FRINTM, FCVT_DOWN),
    }
}

impl Code<'_, '_> {
    pub(super) fn float(&mut self, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let (a, b) = (args[0], args[args.len() - 1]);
        let format = ty.format().expect("a float");
        match op {
            Op::Add(_) => self.op(FADD.floats(ty), args),
            Op::Sub(_) => self.op(FSUB.floats(ty), args),
            Op::Mul(_) => self.op(FMUL.floats(ty), args),
            Op::Div(_) => self.op(FDIV.floats(ty), args),
            Op::Sqrt(_) => self.op(FSQRT.floats(ty), args),
            Op::Fma(_) => {
                let plain = [0, 1].map(|i| self.undo(FNEG.floats(ty), args[i]).map(|[x]| x));
                let opcode = if plain[0].is_some() == plain[1].is_some() { FMLA } else { FMLS };
                let sources = [args[2], plain[0].unwrap_or(a), plain[1].unwrap_or(args[1])];
                self.0.emit(Arm::Update(opcode.floats(ty)), &sources)
            }
            Op::Round(mode) => self.op(rounding(mode).0.floats(ty), args),
            Op::Neg => self.op(FNEG.floats(ty), args),
            Op::Abs => self.op(FABS.floats(ty), args),
            Op::CopySign => {
                let sign = self.splat(ty, format.sign_mask());
                self.0.emit(Arm::Select, &[sign, b, a])
            }
            Op::Min => self.op(FMIN.floats(ty), args),
            Op::Max => self.op(FMAX.floats(ty), args),
            Op::MinNumber | Op::MaxNumber => {
                // The instructions skip only a quiet NaN.
                let quiet = [a, b].map(|source| self.canonicalize(ty, source));
                self.op(if op == Op::MinNumber { FMINNM } else { FMAXNM }.floats(ty), &quiet)
            }
            Op::Lt => self.greater(ty, [FCMGT, FACGT], b, a),
            Op::Le => self.greater(ty, [FCMGE, FACGE], b, a),
            Op::Eq => self.compare(ty, FCMEQ, args),
            Op::Ne => {
                let equal = self.compare(ty, FCMEQ, args);
                self.op(NOT, &[equal])
            }
            Op::Canonicalize => self.canonicalize(ty, a),
            Op::Peek | Op::Bitcast(_) => match ty {
                DType::F16 => self.extend(DType::U16, 2, a, false),
                DType::Bf16 => self.shift_right(DType::U32, a, 16),
                _ => a,
            },
            Op::Cast(DType::F32, _) if ty == DType::F16 => self.op(FCVTL_HALF, args),
            Op::Cast(DType::F32, _) => a,
            Op::Cast(DType::F16, _) => self.op(FCVTN_HALF, args),
            Op::Cast(DType::Bf16, _) => {
                let packed = self.op(BFCVTN, args);
                self.extend(DType::Bf16, 2, packed, false)
            }
            Op::Cast(to, mode) => self.op(rounding(mode).1.floats(ty).signedness(to), args),
            _ => unreachable!("{op:?} on {ty} is not native"),
        }
    }

    /// An operation on f16 by the instructions that every processor has.
    pub(super) fn half_without_arithmetic(&mut self, op: Op, args: &[VReg]) -> VReg {
        let (ty, a) = (DType::F16, args[0]);
        let sign = ty.format().expect("a float").sign_mask();
        match op {
            Op::Neg => self.op_constant(VEOR, a, ty, sign),
            Op::Abs => self.op_constant(VBIC, a, ty, sign),
            Op::Canonicalize if self.is_canonical(ty, a) => a,
            // Their results are exact.
            Op::Canonicalize | Op::Round(_) | Op::Min | Op::Max | Op::MinNumber | Op::MaxNumber => {
                let singles: Vec<_> = args.iter().map(|&arg| self.op(FCVTL_HALF, &[arg])).collect();
                let single = self.float(op, DType::F32, &singles);
                self.op(FCVTN_HALF, &[single])
            }
            _ => self.float(op, ty, args),
        }
    }

    pub(super) fn narrow_doubles(&mut self, to: DType, halves: [VReg; 2]) -> VReg {
        match to {
            DType::F32 => self.narrow_both(FCVTN, halves),
            DType::F16 | DType::Bf16 => {
                // Rounding to odd leaves the second rounding all that it needs.
                let odd = self.narrow_both(FCVTXN, halves);
                self.float(Op::Cast(to, Rounding::default()), DType::F32, &[odd])
            }
            _ => {
                let truncate = FCVT_ZERO.floats(DType::F64).signedness(to);
                let integers = halves.map(|half| self.op(truncate, &[half]));
                self.narrow_both(QXTN.narrow(4).signedness(to), integers)
            }
        }
    }

    /// The packed result of a conversion to bf16, if `register` holds its lanes.
    pub(super) fn converted_to_bf16(&self, register: VReg) -> Option<VReg> {
        let [low, packed] = self.undo(ZIP1.lanes(2), register)?;
        self.undo::<1>(BFCVTN, packed)
            .filter(|_| self.constant_bits(low) == Some(0))
            .and(Some(packed))
    }

    fn is_canonical(&self, ty: DType, register: VReg) -> bool {
        match (self.0.definition(register), self.constant_bits(register)) {
            (Some((Arm::Vector(opcode) | Arm::Update(opcode), _)), _) if opcode.computes => true,
            (_, Some(bits)) => !ty.format().expect("a float").is_nan(bits >> (64 - ty.bits())),
            _ => self.converted_to_bf16(register).is_some(),
        }
    }

    fn canonicalize(&mut self, ty: DType, a: VReg) -> VReg {
        if self.is_canonical(ty, a) { a } else { self.op(FMAX.floats(ty), &[a, a]) }
    }

    fn compare(&mut self, ty: DType, opcode: Opcode, sources: &[VReg]) -> VReg {
        let mask = self.op(opcode.floats(ty), sources);
        if ty == DType::F16 { self.extend(DType::Bool, 2, mask, false) } else { mask }
    }

    /// Compares by the first instruction, or two magnitudes by the second.
    fn greater(&mut self, ty: DType, [values, magnitudes]: [Opcode; 2], a: VReg, b: VReg) -> VReg {
        let signed = |register| {
            let positive = self.constant_bits(register).is_some_and(|bits| bits >> 63 == 0);
            self.undo(FABS.floats(ty), register).map(|[x]| x).or(positive.then_some(register))
        };
        match signed(a).zip(signed(b)) {
            Some((a, b)) => self.compare(ty, magnitudes, &[a, b]),
            None => self.compare(ty, values, &[a, b]),
        }
    }
}
