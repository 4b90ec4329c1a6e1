//! Every instruction in use: its fixed bits, and its text with the other fields in braces.
//!
//! `listing.rs` says where each field lies, and prints angle brackets as the braces of a register
//! list. Where two entries match a word, the first one counts.

use roundonce_ir::DType;

/// An instruction without its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Opcode {
    pub bits: u32,
    /// Whether a NaN in its result is always the default one.
    pub computes: bool,
}

const Q: u32 = 1 << 30;

impl Opcode {
    /// With other fields filled in.
    pub const fn with(self, fields: u32) -> Self {
        Self { bits: self.bits | fields, ..self }
    }

    /// On a whole register of integers of this many bytes.
    pub const fn lanes(self, size: usize) -> Self {
        self.narrow(size).upper(true)
    }

    /// A widening or narrowing form, by the size of its narrow elements.
    pub const fn narrow(self, size: usize) -> Self {
        self.with(size.ilog2() << 22)
    }

    /// With the narrow elements in the upper half.
    pub const fn upper(self, upper: bool) -> Self {
        self.with(if upper { Q } else { 0 })
    }

    /// The unsigned form, for such a type.
    pub fn signedness(self, ty: DType) -> Self {
        self.with(u32::from(!ty.is_signed()) << 29)
    }

    /// On a slice of floats, where a bf16 counts as an f32.
    pub fn floats(self, ty: DType) -> Self {
        match ty {
            DType::F64 => self.with(1 << 22),
            DType::F16 => Self { bits: half_precision(self.bits), ..self },
            _ => self,
        }
    }
}

/// The form for four f16 of an instruction on four f32.
pub(super) const fn half_precision(bits: u32) -> u32 {
    let two_sources = bits & 1 << 10 != 0;
    if two_sources { bits & !(Q | 0x0020_c000) | 0x0040_0000 } else { bits & !Q | 0x0058_0000 }
}

macro_rules! opcodes {
    ($($computes:literal { $($name:ident $bits:literal $text:literal)* })*) => {
        $($(pub(super) const $name: Opcode = Opcode { bits: $bits, computes: $computes };)*)*
        pub(super) const ALL: &[(Opcode, &str)] = &[$($(($name, $text),)*)*];
    };
}

opcodes! {
    true {
        FADD 0x4e20d400 "fadd v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FSUB 0x4ea0d400 "fsub v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FMUL 0x6e20dc00 "fmul v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FDIV 0x6e20fc00 "fdiv v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FMLA 0x4e20cc00 "fmla v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FMLS 0x4ea0cc00 "fmls v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FMAX 0x4e20f400 "fmax v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FMIN 0x4ea0f400 "fmin v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FMAXNM 0x4e20c400 "fmaxnm v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FMINNM 0x4ea0c400 "fminnm v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FSQRT 0x6ea1f800 "fsqrt v{d}.{F}, v{n}.{F}"
        FRINTN 0x4e218800 "frintn v{d}.{F}, v{n}.{F}"
        FRINTM 0x4e219800 "frintm v{d}.{F}, v{n}.{F}"
        FRINTP 0x4ea18800 "frintp v{d}.{F}, v{n}.{F}"
        FRINTZ 0x4ea19800 "frintz v{d}.{F}, v{n}.{F}"
        FRINTA 0x6e218800 "frinta v{d}.{F}, v{n}.{F}"
        CVTF 0x4e21d800 "{u}cvtf v{d}.{F}, v{n}.{F}"
        FCVTL_HALF 0x0e217800 "fcvtl v{d}.4s, v{n}.4h"
        FCVTN_HALF 0x0e216800 "fcvtn v{d}.4h, v{n}.4s"
        FCVTL 0x0e617800 "fcvtl{2} v{d}.2d, v{n}.{singles}"
        FCVTN 0x0e616800 "fcvtn{2} v{d}.{singles}, v{n}.2d"
        FCVTXN 0x2e616800 "fcvtxn{2} v{d}.{singles}, v{n}.2d"
        BFCVTN 0x0ea16800 "bfcvtn v{d}.4h, v{n}.4s"
    }
    false {
        FABS 0x4ea0f800 "fabs v{d}.{F}, v{n}.{F}"
        FNEG 0x6ea0f800 "fneg v{d}.{F}, v{n}.{F}"
        FCMEQ 0x4e20e400 "fcmeq v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FCMGE 0x6e20e400 "fcmge v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FCMGT 0x6ea0e400 "fcmgt v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FACGE 0x6e20ec00 "facge v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FACGT 0x6ea0ec00 "facgt v{d}.{F}, v{n}.{F}, v{m}.{F}"
        FCVT_NEAREST 0x4e21a800 "fcvtn{u} v{d}.{F}, v{n}.{F}"
        FCVT_DOWN 0x4e21b800 "fcvtm{u} v{d}.{F}, v{n}.{F}"
        FCVT_AWAY 0x4e21c800 "fcvta{u} v{d}.{F}, v{n}.{F}"
        FCVT_UP 0x4ea1a800 "fcvtp{u} v{d}.{F}, v{n}.{F}"
        FCVT_ZERO 0x4ea1b800 "fcvtz{u} v{d}.{F}, v{n}.{F}"
        FCMP_ZERO 0x1e602008 "fcmp d{n}, #0.0"

        VADD 0x0e208400 "add v{d}.{T}, v{n}.{T}, v{m}.{T}"
        VSUB 0x2e208400 "sub v{d}.{T}, v{n}.{T}, v{m}.{T}"
        VMUL 0x0e209c00 "mul v{d}.{T}, v{n}.{T}, v{m}.{T}"
        CMEQ 0x2e208c00 "cmeq v{d}.{T}, v{n}.{T}, v{m}.{T}"
        CMTST 0x0e208c00 "cmtst v{d}.{T}, v{n}.{T}, v{m}.{T}"
        CMGT 0x0e203400 "cmgt v{d}.{T}, v{n}.{T}, v{m}.{T}"
        CMGE 0x0e203c00 "cmge v{d}.{T}, v{n}.{T}, v{m}.{T}"
        CMHI 0x2e203400 "cmhi v{d}.{T}, v{n}.{T}, v{m}.{T}"
        CMHS 0x2e203c00 "cmhs v{d}.{T}, v{n}.{T}, v{m}.{T}"
        MAX 0x0e206400 "{u}max v{d}.{T}, v{n}.{T}, v{m}.{T}"
        MIN 0x0e206c00 "{u}min v{d}.{T}, v{n}.{T}, v{m}.{T}"
        UMAXP 0x2e20a400 "umaxp v{d}.{T}, v{n}.{T}, v{m}.{T}"
        SHL_BY_LANE 0x0e204400 "{u}shl v{d}.{T}, v{n}.{T}, v{m}.{T}"
        UZP1 0x0e001800 "uzp1 v{d}.{T}, v{n}.{T}, v{m}.{T}"
        UZP2 0x0e005800 "uzp2 v{d}.{T}, v{n}.{T}, v{m}.{T}"
        ZIP1 0x0e003800 "zip1 v{d}.{T}, v{n}.{T}, v{m}.{T}"
        ZIP2 0x0e007800 "zip2 v{d}.{T}, v{n}.{T}, v{m}.{T}"
        ABS 0x0e20b800 "abs v{d}.{T}, v{n}.{T}"
        NEG 0x2e20b800 "neg v{d}.{T}, v{n}.{T}"
        CLZ 0x2e204800 "clz v{d}.{T}, v{n}.{T}"
        XTN 0x0e212800 "xtn{2} v{d}.{T}, v{n}.{W}"
        QXTN 0x0e214800 "{u}qxtn{2} v{d}.{T}, v{n}.{W}"
        SADDL 0x0e200000 "saddl{2} v{d}.{W}, v{n}.{T}, v{m}.{T}"
        UMULL 0x2e20c000 "umull{2} v{d}.{W}, v{n}.{T}, v{m}.{T}"
        SHL 0x4f005400 "shl v{d}.{S}, v{n}.{S}, #{left}"
        UQSHL 0x6f007400 "uqshl v{d}.{S}, v{n}.{S}, #{left}"
        SHR 0x4f000400 "{u}shr v{d}.{S}, v{n}.{S}, #{right}"
        VAND 0x4e201c00 "and v{d}.16b, v{n}.16b, v{m}.16b"
        VBIC 0x4e601c00 "bic v{d}.16b, v{n}.16b, v{m}.16b"
        VMOV 0x4ea01c00 "mov v{d}.16b, v{twice}.16b"
        VORR 0x4ea01c00 "orr v{d}.16b, v{n}.16b, v{m}.16b"
        VORN 0x4ee01c00 "orn v{d}.16b, v{n}.16b, v{m}.16b"
        VEOR 0x6e201c00 "eor v{d}.16b, v{n}.16b, v{m}.16b"
        BSL 0x6e601c00 "bsl v{d}.16b, v{n}.16b, v{m}.16b"
        BIT 0x6ea01c00 "bit v{d}.16b, v{n}.16b, v{m}.16b"
        BIF 0x6ee01c00 "bif v{d}.16b, v{n}.16b, v{m}.16b"
        NOT 0x6e205800 "mvn v{d}.16b, v{n}.16b"
        ZERO 0x6f00e400 "movi v{d}.2d, #0"
        DUP 0x4e040c00 "dup v{d}.4s, w{n}"
        MOV_WORD 0x0e043c00 "mov w{d}, v{n}.s[{word}]"
        FMOV_DOUBLEWORD 0x9e660000 "fmov x{d}, d{n}"
        MOV_UPPER_DOUBLEWORD 0x4e183c00 "mov x{d}, v{n}.d[1]"

        TRANSFER 0x39000000 "{ld}r{moved}{d}, [{n|sp}, #{offset}]"
        TRANSFER_INDEXED 0x38206800 "{ld}r{moved}{d}, [x{n}, x{m}]"
        TRANSFER_ELEMENT 0x38205800 "{ld}r{moved}{d}, [x{n}, w{m}, uxtw #{scale}]"
        TRANSFER_PAIR 0x29000000 "{ld}p {paired}{d}, {paired}{a}, [{n|sp}, #{pair offset}]"
        LD1R 0x4d40c000 "ld1r <v{d}.{repeated}>, [x{n}]"
        LD1_WORD 0x0d408000 "ld1 <v{d}.s>[{loaded word}], [x{n}]"
        LD1_DOUBLEWORD 0x0d408400 "ld1 <v{d}.d>[{q}], [x{n}]"
        LDXR 0x885f7c00 "ldxr {exclusive}{d}, [x{n}]"
        STXR 0x88007c00 "stxr w{m}, {exclusive}{d}, [x{n}]"
        PUSH_FRAME 0xa9bf7bfd "stp x29, x30, [sp, #-16]!"
        POP_FRAME 0xa8c17bfd "ldp x29, x30, [sp], #16"

        ADD_IMMEDIATE 0x91000000 "add {d|sp}, {n|sp}, #{immediate}"
        SUB_IMMEDIATE 0xd1000000 "sub {d|sp}, {n|sp}, #{immediate}"
        CMP_IMMEDIATE 0xf100001f "cmp x{n}, #{immediate}"
        CMP 0x6b00001f "cmp {r}{n}, {r}{m}"
        ADD 0x0b000000 "add {r}{d}, {r}{n}, {r}{m}{shifted}"
        SUB 0x4b000000 "sub {r}{d}, {r}{n}, {r}{m}{shifted}"
        AND 0x0a000000 "and {r}{d}, {r}{n}, {r}{m}"
        BIC 0x0a200000 "bic {r}{d}, {r}{n}, {r}{m}"
        ORR 0x2a000000 "orr {r}{d}, {r}{n}, {r}{m}"
        EOR 0x4a000000 "eor {r}{d}, {r}{n}, {r}{m}"
        CSEL 0x1a800000 "csel {r}{d}, {r}{n}, {r}{m}, {choice}"
        ADD_ELEMENT 0x8b204000 "add x{d}, x{n}, w{m}, uxtw #{extension}"
        UPPER_WORD 0xd360fc00 "lsr x{d}, x{n}, #32"
        MOVZ 0xd2800000 "movz x{d}, #{halfword}"
        MOVK 0xf2800000 "movk x{d}, #{halfword}"
        READ_FPCR 0xd53b4400 "mrs x{d}, fpcr"
        WRITE_FPCR 0xd51b4400 "msr fpcr, x{d}"
        READ_FPSR 0xd53b4420 "mrs x{d}, fpsr"
        WRITE_FPSR 0xd51b4420 "msr fpsr, x{d}"

        B 0x14000000 "b {far}"
        BL 0x94000000 "bl {far}"
        B_IF 0x54000000 "b.{condition} {near}"
        CBZ 0x34000000 "cbz w{d}, {near}"
        CBNZ 0x35000000 "cbnz w{d}, {near}"
        ADR 0x10000000 "adr x{d}, {near}"
        BLR 0xd63f0000 "blr x{n}"
        RET 0xd65f03c0 "ret"
        NOP 0xd503201f "nop"
    }
}
