//! The vector and mask instructions in use. Most have one opcode for both VEX and EVEX.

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
    /// `result = op(result, register, r/m)`, where the result starts as the first source.
    Tied,
}

/// The size of an instruction's largest register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Length {
    Xmm,
    Ymm,
    Half,
    Full,
}

/// The size of its memory operand, by which EVEX scales a short displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Span {
    /// Its length divided by this.
    Part(u8),
    Bytes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Opcode {
    /// The implied prefix: none, 66, F3 or F2.
    pub prefix: u8,
    /// The opcode map: 0F, 0F38 or 0F3A.
    pub map: u8,
    pub byte: u8,
    /// The W bit of VEX.
    pub w: bool,
    /// That of EVEX, which most often means 64-bit elements.
    pub quad: bool,
    pub length: Length,
    pub span: Span,
    pub form: Form,
    pub immediate: bool,
    /// Whether it has no EVEX encoding.
    pub vex_only: bool,
    /// Whether its result is a mask register in AVX-512.
    pub writes_mask: bool,
    /// Whether EVEX can repeat one element from memory as its operand.
    pub broadcasts: bool,
    /// Whether the register allocator may leave an operand in memory.
    pub reads_memory: bool,
    /// The rounding field, where EVEX overrides that of MXCSR.
    pub rounding: Option<u8>,
}

const NP: u8 = 0;
const P66: u8 = 1;
const PF3: u8 = 2;
const PF2: u8 = 3;
const M0F: u8 = 1;
const M38: u8 = 2;
const M3A: u8 = 3;

const fn op(prefix: u8, map: u8, byte: u8, form: Form) -> Opcode {
    Opcode {
        prefix,
        map,
        byte,
        w: false,
        quad: false,
        length: Length::Full,
        span: Span::Part(1),
        form,
        immediate: map == M3A || matches!(form, Form::Shift(_)),
        vex_only: false,
        writes_mask: false,
        broadcasts: true,
        reads_memory: true,
        rounding: None,
    }
}

/// An instruction on mask registers.
const fn mask_op(prefix: u8, map: u8, byte: u8, form: Form) -> Opcode {
    let length = if matches!(form, Binary) { Length::Ymm } else { Length::Xmm };
    Opcode { length, ..op(prefix, map, byte, form).vex().mask().whole() }
}

impl Opcode {
    pub const fn w(self, w: bool) -> Self {
        Self { w, quad: w, ..self }
    }

    pub const fn xmm(self) -> Self {
        Self { length: Length::Xmm, ..self }
    }

    pub const fn ymm(self) -> Self {
        Self { length: Length::Ymm, ..self }
    }

    pub const fn half(self) -> Self {
        Self { length: Length::Half, ..self }
    }

    /// The `pd` twin of a `ps` instruction, if `double`.
    pub const fn pd(self, double: bool) -> Self {
        Self { prefix: if double { P66 } else { NP }, quad: double, ..self }
    }

    /// As AVX-512 uses it, where a constant in memory is eight bytes to be repeated.
    pub fn with_broadcasts(self) -> Self {
        match self {
            VANDPS | VANDNPS | VORPS | VXORPS => self.pd(true),
            _ => Self { reads_memory: self.reads_memory && self.broadcasts, ..self },
        }
    }

    /// The rounding field takes the bits that would describe a memory operand.
    pub const fn rounded(self, field: u8) -> Self {
        Self { rounding: Some(field), reads_memory: false, ..self }
    }

    const fn imm(self) -> Self {
        Self { immediate: true, ..self }
    }

    const fn quad(self) -> Self {
        Self { quad: true, ..self }
    }

    const fn vex(self) -> Self {
        Self { vex_only: true, ..self }
    }

    const fn mask(self) -> Self {
        Self { writes_mask: true, ..self }
    }

    const fn whole(self) -> Self {
        Self { broadcasts: false, ..self }
    }

    /// Its elements grow by this factor.
    const fn widens(self, factor: u8) -> Self {
        Self { span: Span::Part(factor), ..self }
    }

    const fn element(self, bytes: u8) -> Self {
        Self { span: Span::Bytes(bytes), ..self.whole() }
    }
}

use Form::*;

pub const VMOVUPS: Opcode = op(NP, M0F, 0x10, Unary).whole();
pub const VMOVUPS_STORE: Opcode = op(NP, M0F, 0x11, Extract);
pub const VMOVNTPS: Opcode = op(NP, M0F, 0x2b, Extract);
pub const VMOVQ_STORE: Opcode = op(P66, M0F, 0xd6, Extract).xmm();
pub const VMOVD: Opcode = op(P66, M0F, 0x6e, Unary).xmm();
pub const VMXCSR: Opcode = op(NP, M0F, 0xae, Unary).xmm().vex();
pub const VTESTPS: Opcode = op(P66, M38, 0x0e, Unary);

pub const VSQRTPS: Opcode = op(NP, M0F, 0x51, Unary);
pub const VADDPS: Opcode = op(NP, M0F, 0x58, Commutative);
pub const VMULPS: Opcode = op(NP, M0F, 0x59, Commutative);
pub const VSUBPS: Opcode = op(NP, M0F, 0x5c, Binary);
pub const VMINPS: Opcode = op(NP, M0F, 0x5d, Binary);
pub const VDIVPS: Opcode = op(NP, M0F, 0x5e, Binary);
pub const VMAXPS: Opcode = op(NP, M0F, 0x5f, Binary);
pub const VCMPPS: Opcode = op(NP, M0F, 0xc2, Binary).imm().mask();
pub const VROUNDPS: Opcode = op(P66, M3A, 0x08, Unary);
pub const VROUNDPD: Opcode = op(P66, M3A, 0x09, Unary).quad();
/// The other orders add 0x10 and 0x20; a negated addend adds 2 and a negated product 4.
pub const VFMADD132PS: Opcode = op(P66, M38, 0x98, Binary);

pub const VANDPS: Opcode = op(NP, M0F, 0x54, Commutative);
pub const VANDNPS: Opcode = op(NP, M0F, 0x55, Binary);
pub const VORPS: Opcode = op(NP, M0F, 0x56, Commutative);
pub const VXORPS: Opcode = op(NP, M0F, 0x57, Commutative);
pub const VBLENDVPS: Opcode = op(P66, M3A, 0x4a, Blend);
pub const VPBLENDVB: Opcode = op(P66, M3A, 0x4c, Blend);

pub const VPADDD: Opcode = op(P66, M0F, 0xfe, Commutative);
pub const VPADDQ: Opcode = op(P66, M0F, 0xd4, Commutative).quad();
pub const VPSUBD: Opcode = op(P66, M0F, 0xfa, Binary);
pub const VPSUBQ: Opcode = op(P66, M0F, 0xfb, Binary).quad();
pub const VPMULLD: Opcode = op(P66, M38, 0x40, Commutative);
pub const VPMULUDQ: Opcode = op(P66, M0F, 0xf4, Commutative).quad();
pub const VPABSD: Opcode = op(P66, M38, 0x1e, Unary);
pub const VPMINSD: Opcode = op(P66, M38, 0x39, Commutative);
pub const VPMINUD: Opcode = op(P66, M38, 0x3b, Commutative);
pub const VPMAXSD: Opcode = op(P66, M38, 0x3d, Commutative);
pub const VPMAXUD: Opcode = op(P66, M38, 0x3f, Commutative);
pub const VPCMPEQD: Opcode = op(P66, M0F, 0x76, Commutative);
pub const VPCMPEQQ: Opcode = op(P66, M38, 0x29, Commutative);
pub const VPCMPGTW: Opcode = op(P66, M0F, 0x65, Binary).whole().mask();
pub const VPCMPGTD: Opcode = op(P66, M0F, 0x66, Binary).mask();
pub const VPCMPGTQ: Opcode = op(P66, M38, 0x37, Binary);

pub const VPSRLD: Opcode = op(P66, M0F, 0x72, Shift(2));
pub const VPSRAD: Opcode = op(P66, M0F, 0x72, Shift(4));
pub const VPSLLD: Opcode = op(P66, M0F, 0x72, Shift(6));
pub const VPSRLQ: Opcode = op(P66, M0F, 0x73, Shift(2)).quad();
pub const VPSLLQ: Opcode = op(P66, M0F, 0x73, Shift(6)).quad();
pub const VPSRLVD: Opcode = op(P66, M38, 0x45, Binary);
pub const VPSRAVD: Opcode = op(P66, M38, 0x46, Binary);
pub const VPSLLVD: Opcode = op(P66, M38, 0x47, Binary);

pub const VCVTDQ2PS: Opcode = op(NP, M0F, 0x5b, Unary);
pub const VCVTTPS2DQ: Opcode = op(PF3, M0F, 0x5b, Unary);
pub const VCVTDQ2PD: Opcode = op(PF3, M0F, 0xe6, Unary).widens(2);
pub const VCVTTPD2DQ: Opcode = op(P66, M0F, 0xe6, Unary);
pub const VCVTPS2PD: Opcode = op(NP, M0F, 0x5a, Unary).widens(2);
pub const VCVTPD2PS: Opcode = op(P66, M0F, 0x5a, Unary).quad();
pub const VCVTPH2PS: Opcode = op(P66, M38, 0x13, Unary).whole().widens(2);
pub const VCVTPS2PH: Opcode = op(P66, M3A, 0x1d, Extract);

pub const VPMOVSXBD: Opcode = op(P66, M38, 0x21, Unary).whole().widens(4);
pub const VPMOVSXWD: Opcode = op(P66, M38, 0x23, Unary).whole().widens(2);
pub const VPMOVSXDQ: Opcode = op(P66, M38, 0x25, Unary).whole().widens(2);
pub const VPMOVZXBD: Opcode = op(P66, M38, 0x31, Unary).whole().widens(4);
pub const VPMOVZXWD: Opcode = op(P66, M38, 0x33, Unary).whole().widens(2);
pub const VPMOVZXDQ: Opcode = op(P66, M38, 0x35, Unary).whole().widens(2);
pub const VPACKSSDW: Opcode = op(P66, M0F, 0x6b, Binary);
pub const VPACKUSDW: Opcode = op(P66, M38, 0x2b, Binary);
pub const VPSHUFB: Opcode = op(P66, M38, 0x00, Binary);
pub const VSHUFPS: Opcode = op(NP, M0F, 0xc6, Binary).imm().whole();
pub const VPERMD: Opcode = op(P66, M38, 0x36, Binary);
pub const VPERMQ: Opcode = op(P66, M3A, 0x00, Unary).w(true);
pub const VUNPCKLPD: Opcode = op(P66, M0F, 0x14, Binary).quad();
pub const VUNPCKHPD: Opcode = op(P66, M0F, 0x15, Binary).quad();
/// With EVEX these two move a quarter of a register.
pub const VINSERTF128: Opcode = op(P66, M3A, 0x18, Binary).element(16);
pub const VEXTRACTF128: Opcode = op(P66, M3A, 0x19, Extract);
pub const VPBROADCASTB: Opcode = op(P66, M38, 0x78, Unary).element(1);
pub const VPBROADCASTW: Opcode = op(P66, M38, 0x79, Unary).element(2);
pub const VPBROADCASTD: Opcode = op(P66, M38, 0x58, Unary).element(4);
pub const VPBROADCASTQ: Opcode = op(P66, M38, 0x59, Unary).quad().element(8);
pub const VBROADCASTI128: Opcode = op(P66, M38, 0x5a, Unary);
pub const VPGATHERDD: Opcode = op(P66, M38, 0x90, Binary).element(4);
pub const VPGATHERDQ: Opcode = VPGATHERDD.w(true).element(8);
pub const VMOVD_STORE: Opcode = op(P66, M0F, 0x7e, Extract).xmm();
pub const VPEXTRQ: Opcode = op(P66, M3A, 0x16, Extract).w(true).xmm();
pub const VMOVMSKPS: Opcode = op(NP, M0F, 0x50, Unary);
pub const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

// The rest is AVX-512. `w` gives an instruction on 32-bit elements its 64-bit twin.

pub const VMOVDQU8: Opcode = op(PF2, M0F, 0x6f, Unary).whole();
pub const VBLENDMPS: Opcode = op(P66, M38, 0x65, Binary);
pub const VPBLENDMD: Opcode = op(P66, M38, 0x64, Binary);
pub const VPBLENDMW: Opcode = op(P66, M38, 0x66, Binary).quad().whole();
pub const VPTERNLOGQ: Opcode = op(P66, M3A, 0x25, Tied).quad();
pub const VRANGEPS: Opcode = op(P66, M3A, 0x50, Binary);
pub const VFIXUPIMMPS: Opcode = op(P66, M3A, 0x54, Tied);

pub const VPABSQ: Opcode = op(P66, M38, 0x1f, Unary).quad();
pub const VPLZCNTD: Opcode = op(P66, M38, 0x44, Unary);
pub const VPCMPD: Opcode = op(P66, M3A, 0x1f, Binary).mask();
pub const VPCMPUD: Opcode = op(P66, M3A, 0x1e, Binary).mask();
pub const VPTESTMD: Opcode = op(P66, M38, 0x27, Commutative).mask();
pub const VPTESTNMD: Opcode = op(PF3, M38, 0x27, Commutative).mask();

// In these `w` makes the source 64 bits wide.
pub const VCVTUDQ2PS: Opcode = op(PF2, M0F, 0x7a, Unary);
pub const VCVTPS2UDQ: Opcode = op(NP, M0F, 0x79, Unary);

pub const VCVTUDQ2PD: Opcode = op(PF3, M0F, 0x7a, Unary).widens(2);
pub const VCVTQQ2PD: Opcode = op(PF3, M0F, 0xe6, Unary).quad();
pub const VCVTUQQ2PD: Opcode = op(PF3, M0F, 0x7a, Unary).quad();
pub const VCVTPS2DQ: Opcode = op(P66, M0F, 0x5b, Unary);
pub const VCVTPD2DQ: Opcode = op(PF2, M0F, 0xe6, Unary).quad();
pub const VCVTPS2QQ: Opcode = op(P66, M0F, 0x7b, Unary).widens(2);
pub const VCVTPD2QQ: Opcode = op(P66, M0F, 0x7b, Unary).quad();
pub const VCVTPS2UQQ: Opcode = op(P66, M0F, 0x79, Unary).widens(2);
pub const VCVTPD2UQQ: Opcode = op(P66, M0F, 0x79, Unary).quad();

pub const VPMOVDB: Opcode = op(PF3, M38, 0x31, Extract);
pub const VPERMI2D: Opcode = op(P66, M38, 0x76, Tied);
pub const VPERMT2D: Opcode = op(P66, M38, 0x7e, Tied);
pub const VPERMT2W: Opcode = op(P66, M38, 0x7d, Tied).w(true).whole();
pub const VINSERTF64X4: Opcode = op(P66, M3A, 0x1a, Binary).quad().whole();
pub const VEXTRACTF64X4: Opcode = op(P66, M3A, 0x1b, Extract).quad();
pub const VPSCATTERDD: Opcode = op(P66, M38, 0xa0, Extract).element(4);
pub const VPSCATTERDQ: Opcode = VPSCATTERDD.quad().element(8);

pub const KANDW: Opcode = mask_op(NP, M0F, 0x41, Binary);
pub const KANDNW: Opcode = mask_op(NP, M0F, 0x42, Binary);
pub const KNOTW: Opcode = mask_op(NP, M0F, 0x44, Unary);
pub const KORW: Opcode = mask_op(NP, M0F, 0x45, Binary);
pub const KXNORW: Opcode = mask_op(NP, M0F, 0x46, Binary);
pub const KXORW: Opcode = mask_op(NP, M0F, 0x47, Binary);
pub const KUNPCKBW: Opcode = mask_op(P66, M0F, 0x4b, Binary);
pub const KSHIFTRW: Opcode = mask_op(P66, M3A, 0x30, Unary).w(true);
pub const KORTESTW: Opcode = mask_op(NP, M0F, 0x98, Unary);
pub const KORTESTB: Opcode = mask_op(P66, M0F, 0x98, Unary);
pub const KMOVW: Opcode = mask_op(NP, M0F, 0x90, Unary);
pub const KMOVW_STORE: Opcode = mask_op(NP, M0F, 0x91, Extract);
pub const KMOVW_TO_GENERAL: Opcode = mask_op(NP, M0F, 0x93, Unary);
