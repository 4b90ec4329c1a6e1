//! The VEX-encoded instructions in use.

/// How an instruction's operands map to the fields of its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// `result = op(r/m)`.
    Unary,
    /// `result = op(register, r/m)`.
    Binary,
    /// The same, and the sources may change places.
    Commutative,
    /// `result = mask ? r/m : register`, with the sources in the order register, r/m, mask.
    Blend,
    /// `result = op(register, immediate)`, with this opcode extension.
    Shift(u8),
    /// `r/m = op(register)`.
    Extract,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Opcode {
    /// The implied prefix: none, 66, F3 or F2.
    pub prefix: u8,
    /// The opcode map: 0F, 0F38 or 0F3A.
    pub map: u8,
    pub byte: u8,
    pub w: bool,
    /// Whether it is the 256-bit form.
    pub l: bool,
    pub form: Form,
    pub immediate: bool,
}

const NP: u8 = 0;
const P66: u8 = 1;
const PF3: u8 = 2;
const M0F: u8 = 1;
const M38: u8 = 2;
const M3A: u8 = 3;

const fn op(prefix: u8, map: u8, byte: u8, form: Form) -> Opcode {
    let immediate = map == M3A || matches!(form, Form::Shift(_));
    Opcode { prefix, map, byte, w: false, l: true, form, immediate }
}

impl Opcode {
    pub const fn w(self, w: bool) -> Self {
        Self { w, ..self }
    }

    pub const fn xmm(self) -> Self {
        Self { l: false, ..self }
    }

    /// The `pd` twin of a `ps` instruction, if `double`.
    pub const fn pd(self, double: bool) -> Self {
        Self { prefix: if double { P66 } else { NP }, ..self }
    }

    const fn imm(self) -> Self {
        Self { immediate: true, ..self }
    }
}

use Form::*;

pub const VMOVUPS: Opcode = op(NP, M0F, 0x10, Unary);
pub const VMOVUPS_STORE: Opcode = op(NP, M0F, 0x11, Extract);
pub const VMOVNTPS: Opcode = op(NP, M0F, 0x2b, Extract);
pub const VMOVQ_STORE: Opcode = op(P66, M0F, 0xd6, Extract).xmm();
pub const VMOVD: Opcode = op(P66, M0F, 0x6e, Unary).xmm();
pub const VMXCSR: Opcode = op(NP, M0F, 0xae, Unary).xmm();
pub const VTESTPS: Opcode = op(P66, M38, 0x0e, Unary);

pub const VSQRTPS: Opcode = op(NP, M0F, 0x51, Unary);
pub const VADDPS: Opcode = op(NP, M0F, 0x58, Commutative);
pub const VMULPS: Opcode = op(NP, M0F, 0x59, Commutative);
pub const VSUBPS: Opcode = op(NP, M0F, 0x5c, Binary);
pub const VMINPS: Opcode = op(NP, M0F, 0x5d, Binary);
pub const VDIVPS: Opcode = op(NP, M0F, 0x5e, Binary);
pub const VMAXPS: Opcode = op(NP, M0F, 0x5f, Binary);
pub const VCMPPS: Opcode = op(NP, M0F, 0xc2, Binary).imm();
pub const VROUNDPS: Opcode = op(P66, M3A, 0x08, Unary);
pub const VROUNDPD: Opcode = op(P66, M3A, 0x09, Unary);
/// The other orders add 0x10 and 0x20; a negated addend adds 2 and a negated product 4.
pub const VFMADD132PS: Opcode = op(P66, M38, 0x98, Binary);

pub const VANDPS: Opcode = op(NP, M0F, 0x54, Commutative);
pub const VANDNPS: Opcode = op(NP, M0F, 0x55, Binary);
pub const VORPS: Opcode = op(NP, M0F, 0x56, Commutative);
pub const VXORPS: Opcode = op(NP, M0F, 0x57, Commutative);
pub const VBLENDVPS: Opcode = op(P66, M3A, 0x4a, Blend);
pub const VPBLENDVB: Opcode = op(P66, M3A, 0x4c, Blend);

pub const VPADDD: Opcode = op(P66, M0F, 0xfe, Commutative);
pub const VPADDQ: Opcode = op(P66, M0F, 0xd4, Commutative);
pub const VPSUBD: Opcode = op(P66, M0F, 0xfa, Binary);
pub const VPSUBQ: Opcode = op(P66, M0F, 0xfb, Binary);
pub const VPMULLD: Opcode = op(P66, M38, 0x40, Commutative);
pub const VPMULUDQ: Opcode = op(P66, M0F, 0xf4, Commutative);
pub const VPABSD: Opcode = op(P66, M38, 0x1e, Unary);
pub const VPMINSD: Opcode = op(P66, M38, 0x39, Commutative);
pub const VPMINUD: Opcode = op(P66, M38, 0x3b, Commutative);
pub const VPMAXSD: Opcode = op(P66, M38, 0x3d, Commutative);
pub const VPMAXUD: Opcode = op(P66, M38, 0x3f, Commutative);
pub const VPCMPEQD: Opcode = op(P66, M0F, 0x76, Commutative);
pub const VPCMPEQQ: Opcode = op(P66, M38, 0x29, Commutative);
pub const VPCMPGTW: Opcode = op(P66, M0F, 0x65, Binary);
pub const VPCMPGTD: Opcode = op(P66, M0F, 0x66, Binary);
pub const VPCMPGTQ: Opcode = op(P66, M38, 0x37, Binary);

pub const VPSRLD: Opcode = op(P66, M0F, 0x72, Shift(2));
pub const VPSRAD: Opcode = op(P66, M0F, 0x72, Shift(4));
pub const VPSLLD: Opcode = op(P66, M0F, 0x72, Shift(6));
pub const VPSRLQ: Opcode = op(P66, M0F, 0x73, Shift(2));
pub const VPSLLQ: Opcode = op(P66, M0F, 0x73, Shift(6));
pub const VPSRLVD: Opcode = op(P66, M38, 0x45, Binary);
pub const VPSRAVD: Opcode = op(P66, M38, 0x46, Binary);
pub const VPSLLVD: Opcode = op(P66, M38, 0x47, Binary);

pub const VCVTDQ2PS: Opcode = op(NP, M0F, 0x5b, Unary);
pub const VCVTTPS2DQ: Opcode = op(PF3, M0F, 0x5b, Unary);
pub const VCVTDQ2PD: Opcode = op(PF3, M0F, 0xe6, Unary);
pub const VCVTTPD2DQ: Opcode = op(P66, M0F, 0xe6, Unary);
pub const VCVTPS2PD: Opcode = op(NP, M0F, 0x5a, Unary);
pub const VCVTPD2PS: Opcode = op(P66, M0F, 0x5a, Unary);
pub const VCVTPH2PS: Opcode = op(P66, M38, 0x13, Unary);
pub const VCVTPS2PH: Opcode = op(P66, M3A, 0x1d, Extract);

pub const VPMOVSXBD: Opcode = op(P66, M38, 0x21, Unary);
pub const VPMOVSXWD: Opcode = op(P66, M38, 0x23, Unary);
pub const VPMOVSXDQ: Opcode = op(P66, M38, 0x25, Unary);
pub const VPMOVZXBD: Opcode = op(P66, M38, 0x31, Unary);
pub const VPMOVZXWD: Opcode = op(P66, M38, 0x33, Unary);
pub const VPMOVZXDQ: Opcode = op(P66, M38, 0x35, Unary);
pub const VPACKSSDW: Opcode = op(P66, M0F, 0x6b, Binary);
pub const VPACKUSDW: Opcode = op(P66, M38, 0x2b, Binary);
pub const VPSHUFB: Opcode = op(P66, M38, 0x00, Binary);
pub const VSHUFPS: Opcode = op(NP, M0F, 0xc6, Binary).imm();
pub const VPERMD: Opcode = op(P66, M38, 0x36, Binary);
pub const VPERMQ: Opcode = op(P66, M3A, 0x00, Unary).w(true);
pub const VINSERTF128: Opcode = op(P66, M3A, 0x18, Binary);
pub const VEXTRACTF128: Opcode = op(P66, M3A, 0x19, Extract);
pub const VPBROADCASTB: Opcode = op(P66, M38, 0x78, Unary);
pub const VPBROADCASTW: Opcode = op(P66, M38, 0x79, Unary);
pub const VPBROADCASTD: Opcode = op(P66, M38, 0x58, Unary);
pub const VPBROADCASTQ: Opcode = op(P66, M38, 0x59, Unary);
pub const VBROADCASTI128: Opcode = op(P66, M38, 0x5a, Unary);
pub const VPGATHERDD: Opcode = op(P66, M38, 0x90, Binary);
pub const VPGATHERQQ: Opcode = op(P66, M38, 0x91, Binary).w(true);
pub const VPGATHERDQ: Opcode = VPGATHERDD.w(true);
pub const VMOVD_STORE: Opcode = op(P66, M0F, 0x7e, Extract).xmm();
pub const VMOVMSKPS: Opcode = op(NP, M0F, 0x50, Unary);
pub const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
