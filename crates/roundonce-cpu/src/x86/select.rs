//! Instruction selection for AVX2.

use super::opcodes::*;
use super::{X86, memory};
use crate::isa::{Access, Base, Isa};
use crate::machine::{Listing, Parts, VReg};
use roundonce_ir::{DType, Op, ParamId, Rounding, Table};

pub(crate) struct Avx2;

pub(super) type Code<'p> = Listing<'p, X86>;

/// MXCSR with every exception masked, subnormals kept and rounding to nearest even.
pub(super) const DEFAULT_CONTROL: u32 = 0x1f80;

// Predicates of `vcmpps`.
const EQUAL: u8 = 0x00;
const UNORDERED: u8 = 0x03;
const NOT_EQUAL: u8 = 0x04;
const ORDERED: u8 = 0x07;
const LESS: u8 = 0x11;
const LESS_OR_EQUAL: u8 = 0x12;
const GREATER_OR_EQUAL: u8 = 0x1d;
const GREATER: u8 = 0x1e;

/// The rounding field of MXCSR, `vroundps` and `vcvtps2ph`.
fn rounding_field(mode: Rounding) -> u8 {
    match mode {
        Rounding::NearestEven => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::TowardZero => 3,
        Rounding::NearestAway => unreachable!("lowering replaces this mode"),
    }
}

/// Eight bytes of a register that has this constant in every lane.
fn lane_pattern(ty: DType, bits: u64) -> u64 {
    let lane = match ty {
        _ if ty.bits() == 64 => return bits,
        DType::Bool => (bits as u32).wrapping_neg(),
        DType::I8 => bits as i8 as u32,
        DType::I16 => bits as i16 as u32,
        DType::Bf16 => (bits as u32) << 16,
        DType::F16 => bits as u32 * 0x1_0001,
        _ => bits as u32,
    };
    u64::from(lane) * 0x1_0000_0001
}

impl Code<'_> {
    pub(super) fn op(&mut self, opcode: Opcode, sources: &[VReg]) -> VReg {
        self.emit(X86::Vector(opcode, 0), sources)
    }

    pub(super) fn op_imm(&mut self, opcode: Opcode, sources: &[VReg], immediate: u8) -> VReg {
        self.emit(X86::Vector(opcode, immediate), sources)
    }

    pub(super) fn splat(&mut self, ty: DType, bits: u64) -> VReg {
        self.constant([lane_pattern(ty, bits).to_le_bytes(); 4].as_flattened())
    }

    pub(super) fn op_constant(
        &mut self,
        opcode: Opcode,
        source: VReg,
        ty: DType,
        bits: u64,
    ) -> VReg {
        let constant = self.splat(ty, bits);
        self.op(opcode, &[source, constant])
    }

    /// `x`, if `register` is `opcode(x, constant)`.
    pub(super) fn undo(
        &self,
        opcode: Opcode,
        register: VReg,
        ty: DType,
        bits: u64,
    ) -> Option<VReg> {
        let (op, sources) = self.definition(register)?;
        let matches = op == X86::Vector(opcode, 0)
            && self.constant_bits(sources[1])? == lane_pattern(ty, bits);
        matches.then(|| sources[0])
    }

    fn inverse(&self, register: VReg) -> Option<VReg> {
        self.undo(VXORPS, register, DType::Bool, 1)
    }

    /// The 16-bit numbers in the lanes of two slices, packed in lane order.
    pub(super) fn pack_words(&mut self, pack: Opcode, first: VReg, second: VReg) -> VReg {
        let interleaved = self.op(pack, &[first, second]);
        self.op_imm(VPERMQ, &[interleaved], 0xd8)
    }

    fn compare(&mut self, ty: DType, predicate: u8, a: VReg, b: VReg) -> VReg {
        self.op_imm(VCMPPS.pd(ty == DType::F64), &[a, b], predicate)
    }

    fn and(&mut self, a: VReg, b: VReg) -> VReg {
        match (self.inverse(a), self.inverse(b)) {
            (Some(a), _) => self.op(VANDNPS, &[a, b]),
            (_, Some(b)) => self.op(VANDNPS, &[b, a]),
            _ => self.op(VANDPS, &[a, b]),
        }
    }

    /// `yes < no ? yes : no` is exactly `vminps`, NaNs and zeros included, and with `>` `vmaxps`.
    fn extremum(&mut self, ty: DType, mask: VReg, yes: VReg, no: VReg) -> Option<VReg> {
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

    fn select(&mut self, ty: DType, mask: VReg, yes: VReg, no: VReg) -> VReg {
        if let Some(mask) = self.inverse(mask) {
            return self.select(ty, mask, no, yes);
        }
        if let Some(extremum) = self.extremum(ty, mask, yes, no) {
            return extremum;
        }
        match (self.constant_bits(yes), self.constant_bits(no)) {
            _ if ty == DType::F16 => {
                let mask = self.pack_words(VPACKSSDW, mask, mask);
                self.op(VPBLENDVB, &[no, yes, mask])
            }
            (_, Some(0)) => self.op(VANDPS, &[mask, yes]),
            (Some(0), _) => self.op(VANDNPS, &[mask, no]),
            _ => self.op(VBLENDVPS, &[no, yes, mask]),
        }
    }

    fn float(&mut self, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let (a, b, double) = (args[0], args[args.len() - 1], ty == DType::F64);
        let format = ty.format().expect("a float");
        let swap = self.pool_offset(a).is_some();
        match op {
            Op::Add(_) => self.op(VADDPS.pd(double), args),
            Op::Sub(_) => self.op(VSUBPS.pd(double), args),
            Op::Mul(_) => self.op(VMULPS.pd(double), args),
            Op::Div(_) => self.op(VDIVPS.pd(double), args),
            Op::Sqrt(_) => self.op(VSQRTPS.pd(double), args),
            Op::Fma(_) => {
                let plain = [0, 1, 2].map(|i| self.undo(VXORPS, args[i], ty, format.sign_mask()));
                let [x, y, z] = plain.map(|source| source.is_some());
                let fma = X86::Fma { double, negate_product: x != y, negate_addend: z };
                self.emit(fma, &[0, 1, 2].map(|i| plain[i].unwrap_or(args[i])))
            }
            Op::Round(mode) => self.op_imm(
                if double { VROUNDPD } else { VROUNDPS },
                args,
                8 | rounding_field(mode),
            ),
            Op::Neg => self.op_constant(VXORPS, a, ty, format.sign_mask()),
            Op::Abs => self.op_constant(VANDPS, a, ty, format.magnitude_mask()),
            Op::CopySign => {
                let parts = [
                    self.float(Op::Abs, ty, &[a]),
                    self.op_constant(VANDPS, b, ty, format.sign_mask()),
                ];
                self.op(VORPS, &parts)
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
                let sources = [
                    a,
                    self.splat(ty, format.nan()),
                    self.op_constant(VPCMPGTW, magnitude, ty, format.infinity()),
                ];
                self.op(VPBLENDVB, &sources)
            }
            Op::Canonicalize => {
                let sources = [a, self.splat(ty, format.nan()), self.compare(ty, UNORDERED, a, a)];
                self.op(VBLENDVPS, &sources)
            }
            Op::Peek | Op::Bitcast(_) => match ty {
                DType::F16 => self.op(VPMOVZXWD, args),
                DType::Bf16 => self.op_imm(VPSRLD, args, 16),
                _ => a,
            },
            Op::Cast(DType::F32, _) if ty == DType::F16 => self.op(VCVTPH2PS, args),
            Op::Cast(DType::F32, _) => a,
            Op::Cast(DType::F16, mode) => self.op_imm(VCVTPS2PH, args, rounding_field(mode)),
            Op::Cast(DType::I32, _) => {
                // The instruction gives the lowest integer for NaN and for anything out of range.
                let limit = self.splat(ty, 2_147_483_648_f32.to_bits().into());
                let sources =
                    [self.op(VCVTTPS2DQ, args), self.compare(ty, GREATER_OR_EQUAL, a, limit)];
                let sources = [self.op(VXORPS, &sources), self.compare(ty, ORDERED, a, a)];
                self.op(VANDPS, &sources)
            }
            _ => unreachable!("{op:?} on {ty} is not native"),
        }
    }

    fn integer(&mut self, op: Op, ty: DType, args: &[VReg]) -> VReg {
        let (a, b, wide) = (args[0], args[args.len() - 1], ty.bits() == 64);
        let sized = |dword, qword| if wide { qword } else { dword };
        let signed = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        match op {
            Op::Add(_) => self.op(sized(VPADDD, VPADDQ), args),
            Op::Sub(_) => self.op(sized(VPSUBD, VPSUBQ), args),
            Op::Mul(_) => self.op(VPMULLD, args),
            Op::MulHalves => self.op(VPMULUDQ, args),
            Op::Abs => self.op(VPABSD, args),
            Op::Min => self.op(signed(VPMINSD, VPMINUD), args),
            Op::Max => self.op(signed(VPMAXSD, VPMAXUD), args),
            Op::Eq => self.op(sized(VPCMPEQD, VPCMPEQQ), args),
            Op::Lt => self.op(sized(VPCMPGTD, VPCMPGTQ), &[b, a]),
            Op::Not => self.op_constant(VXORPS, a, DType::Bool, 1),
            Op::And => self.and(a, b),
            Op::Or => self.op(VORPS, args),
            Op::Xor => self.op(VXORPS, args),
            Op::Shl => self.shift(sized(VPSLLD, VPSLLQ), VPSLLVD.w(wide), a, b),
            Op::Shr if ty.is_signed() => self.shift(VPSRAD, VPSRAVD, a, b),
            Op::Shr => self.shift(sized(VPSRLD, VPSRLQ), VPSRLVD.w(wide), a, b),
            Op::HighHalf => self.op_constant(VANDPS, a, DType::Bf16, 0xffff),
            Op::Bitcast(DType::F16) => self.pack_words(VPACKUSDW, a, a),
            Op::Bitcast(DType::Bf16) => self.op_imm(VPSLLD, args, 16),
            Op::Cast(DType::F32, _) => self.op(VCVTDQ2PS, args),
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

    /// Both forms shift everything out for a count that is too large.
    fn shift(&mut self, by_immediate: Opcode, by_lane: Opcode, value: VReg, count: VReg) -> VReg {
        match self.constant_bits(count).map(|bits| if by_lane.w { bits } else { bits >> 32 }) {
            Some(count) => self.op_imm(by_immediate, &[value], count.min(64) as u8),
            None => self.op(by_lane, &[value, count]),
        }
    }
}

impl Isa for Avx2 {
    type Op = X86;
    const REGISTERS: usize = 16;
    const VECTOR_BYTES: usize = 32;

    fn splat(code: &mut Code, ty: DType, bits: u64) -> VReg {
        code.splat(ty, bits)
    }

    fn operate(code: &mut Code, op: Op, ty: DType, args: &[VReg]) -> VReg {
        match op {
            Op::Select => code.select(ty, args[0], args[1], args[2]),
            _ if ty.is_float() => code.float(op, ty, args),
            _ => code.integer(op, ty, args),
        }
    }

    fn widen(code: &mut Code, from: DType, to: DType, slice: VReg, upper: bool) -> VReg {
        let half = if upper { code.op_imm(VEXTRACTF128, &[slice], 1) } else { slice };
        let opcode = match (from, to) {
            (DType::F32, _) => VCVTPS2PD,
            (_, DType::F64) => VCVTDQ2PD,
            (DType::U32, _) => VPMOVZXDQ,
            _ => VPMOVSXDQ,
        };
        code.op(opcode, &[half])
    }

    fn narrow(code: &mut Code, from: DType, to: DType, halves: [VReg; 2]) -> VReg {
        if from != DType::F64 {
            let interleaved = code.op_imm(VSHUFPS, &halves, 0x88);
            return code.op_imm(VPERMQ, &[interleaved], 0xd8);
        }
        let halves = halves.map(|half| {
            if to == DType::F32 {
                return code.op(VCVTPD2PS, &[half]);
            }
            // Below the range, the instruction saturates by itself.
            let ordered = code.compare(from, ORDERED, half, half);
            let number = code.op(VANDPS, &[half, ordered]);
            let clamped =
                code.op_constant(VMINPS.pd(true), number, from, f64::from(i32::MAX).to_bits());
            code.op(VCVTTPD2DQ, &[clamped])
        });
        code.op_imm(VINSERTF128, &halves, 1)
    }

    fn rounding_state(op: Op, ty: DType) -> Rounding {
        match (op, ty) {
            (Op::Cast(DType::F32, mode), DType::F64 | DType::I32) => mode,
            _ => op.arithmetic_rounding().unwrap_or_default(),
        }
    }

    fn set_rounding(code: &mut Code, mode: Rounding) {
        let control = DEFAULT_CONTROL | u32::from(rounding_field(mode)) << 13;
        let offset = code.pool.intern(&control.to_le_bytes());
        code.effect(X86::SetControl(offset), &[]);
    }

    fn load(code: &mut Code, param: ParamId, ty: DType, slices: usize) -> Parts {
        memory::load(code, param, ty, slices)
    }

    fn load_scalar(code: &mut Code, param: ParamId, ty: DType) -> VReg {
        memory::load_scalar(code, param, ty)
    }

    fn store(code: &mut Code, param: ParamId, ty: DType, parts: &[VReg]) {
        memory::store(code, param, ty, parts);
    }

    fn lookup(code: &mut Code, table: &Table, index: VReg) -> VReg {
        memory::lookup(code, table, index)
    }

    fn invocations(code: &mut Code, slices: usize) -> Parts {
        let first = code.emit(X86::GroupStart, &[]);
        with_lane_numbers(code, VPADDD, first, slices)
    }

    fn lane_numbers(code: &mut Code, first: usize) -> VReg {
        let numbers: [_; 8] = std::array::from_fn(|lane| ((first + lane) as u32).to_le_bytes());
        code.constant(numbers.as_flattened())
    }

    fn read_uniform(
        code: &mut Code,
        buffer: ParamId,
        ty: DType,
        enabled: VReg,
        index: VReg,
    ) -> VReg {
        memory::read_uniform(code, buffer, ty, enabled, index)
    }

    fn gather(code: &mut Code, base: Base, ty: DType, mask: VReg, index: VReg) -> Parts {
        if ty.bits() == 32 {
            return Parts::from_elem(
                code.emit(X86::MaskedGather { double: false, base }, &[mask, index]),
                1,
            );
        }
        let half = |upper| {
            let mask = Self::widen(code, DType::Bool, DType::Bool, mask, upper);
            let index = if upper { code.op_imm(VEXTRACTF128, &[index], 1) } else { index };
            code.emit(X86::MaskedGather { double: true, base }, &[mask, index])
        };
        [false, true].into_iter().map(half).collect()
    }

    fn each_lane(code: &mut Code, access: Access, base: Base, ty: DType, mask: VReg) {
        code.effect(X86::EachLane { access, base, ty }, &[mask]);
    }

    fn load_indexed(code: &mut Code, slot: u32, offset: VReg) -> VReg {
        code.emit(X86::LoadIndexed(slot), &[offset])
    }

    fn store_indexed(code: &mut Code, slot: u32, offset: VReg, value: VReg) {
        code.effect(X86::StoreIndexed(slot), &[offset, value]);
    }

    fn clear_slots(code: &mut Code, slots: std::ops::Range<u32>) {
        let zero = code.splat(DType::U32, 0);
        code.effect(X86::Fill { first: slots.start, count: slots.end - slots.start }, &[zero]);
    }

    fn call_host(code: &mut Code, function: ParamId) {
        code.effect(X86::CallHost(function), &[]);
    }

    fn lanes_in_range(code: &mut Code, slices: usize) -> Parts {
        let remaining = code.emit(X86::Remaining((slices * Self::SLICE) as u8), &[]);
        with_lane_numbers(code, VPCMPGTD, remaining, slices)
    }

    fn test_any(code: &mut Code, mask: VReg) {
        code.effect(X86::TestAny, &[mask]);
    }

    fn next_group(code: &mut Code, lanes: usize) {
        code.effect(X86::NextGroup(lanes as u8), &[]);
    }
}

/// Combines a uniform value with the number of each lane in the group.
fn with_lane_numbers(code: &mut Code, opcode: Opcode, uniform: VReg, slices: usize) -> Parts {
    let part = |slice| {
        let numbers = Avx2::lane_numbers(code, slice * Avx2::SLICE);
        code.op(opcode, &[uniform, numbers])
    };
    (0..slices).map(part).collect()
}
