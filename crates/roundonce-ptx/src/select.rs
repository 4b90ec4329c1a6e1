//! Instruction selection for one operation on one element.

use crate::writer::{Class, Reg, Writer, define, list};
use crate::{Chip, order};
use roundonce_ir::{DType, Op, Rounding};

/// The instruction type of a value as it lies in its register.
pub(crate) fn suffix(ty: DType) -> &'static str {
    match ty {
        DType::Bool => "pred",
        DType::I64 => "s64",
        _ if ty.is_float() || ty == DType::U64 => ty.name(),
        _ if ty.is_signed() => "s32",
        _ => "u32",
    }
}

pub(crate) fn modifier(mode: Rounding) -> &'static str {
    match mode {
        Rounding::NearestEven => "rn",
        Rounding::TowardZero => "rz",
        Rounding::Up => "rp",
        Rounding::Down => "rm",
        Rounding::NearestAway => unreachable!("lowering replaces this mode"),
    }
}

pub(crate) fn operation(out: &mut Writer, chip: Chip, op: Op, ty: DType, args: &[Reg]) -> Reg {
    let (a, b) = (args[0], args[args.len() - 1]);
    let (class, suffix) = (Class::of(ty), suffix(ty));
    let compare =
        |out: &mut Writer, test| define!(out, Class::Pred, "setp.{test}.{suffix}", "{a}, {b}");
    match op {
        Op::Select if ty == DType::Bool => {
            let inverse = define!(out, class, "not.pred", "{a}");
            let yes = define!(out, class, "and.pred", "{a}, {}", args[1]);
            let no = define!(out, class, "and.pred", "{inverse}, {b}");
            define!(out, class, "or.pred", "{yes}, {no}")
        }
        Op::Select => define!(out, class, "selp.{class}", "{}, {b}, {a}", args[1]),
        Op::Eq => compare(out, "eq"),
        // Plain `ne` is false for a NaN.
        Op::Ne => compare(out, if ty.is_float() { "neu" } else { "ne" }),
        Op::Lt | Op::Le if ty.is_integer() => order::veiled(out, op, ty, a, b),
        Op::Lt => compare(out, "lt"),
        Op::Le => compare(out, "le"),
        Op::Cast(to, mode) => cast(out, ty, to, mode, a),
        Op::Peek | Op::Bitcast(_) if class == Class::B16 => {
            define!(out, Class::B32, "cvt.u32.u16", "{a}")
        }
        Op::Bitcast(DType::F16 | DType::Bf16) => define!(out, Class::B16, "cvt.u16.u32", "{a}"),
        Op::Peek | Op::Bitcast(_) => a,
        Op::Canonicalize => canonicalize(out, ty, a),
        _ if ty.is_float() => float(out, chip, op, ty, args),
        _ => integer(out, op, ty, a, b),
    }
}

/// The registers hold one element each, or two of a 16-bit format.
pub(crate) fn float(out: &mut Writer, chip: Chip, op: Op, ty: DType, args: &[Reg]) -> Reg {
    let (a, b, class) = (args[0], args[args.len() - 1], args[0].class());
    let format = ty.format().expect("a float");
    let packed = class != Class::of(ty);
    let each = |bits: u64| if packed { bits * 0x1_0001 } else { bits };
    let (sign, magnitude) = (each(format.sign_mask()), each(format.magnitude_mask()));
    let suffix = format!("{}{}", ty.name(), if packed { "x2" } else { "" });
    let apply =
        |out: &mut Writer, name: &str| define!(out, class, "{name}.{suffix}", "{}", list(args));
    let rounded =
        |out: &mut Writer, name: &str, mode| apply(out, &format!("{name}.{}", modifier(mode)));
    match op {
        // The first chips with bf16 have only its fma.
        Op::Add(_) | Op::Sub(_) | Op::Mul(_) if ty == DType::Bf16 && chip.number() < 90 => {
            let mut constant = |bits: u64| define!(out, class, "mov.{class}", "{bits:#x}");
            let operands = match op {
                Op::Add(_) => [b, constant(each(format.one())), a],
                Op::Sub(_) => [b, constant(each(format.one()) | sign), a],
                _ => [a, b, constant(sign)],
            };
            float(out, chip, Op::FMA, ty, &operands)
        }
        Op::Add(mode) => rounded(out, "add", mode),
        Op::Sub(mode) => rounded(out, "sub", mode),
        Op::Mul(mode) => rounded(out, "mul", mode),
        Op::Div(mode) => rounded(out, "div", mode),
        Op::Sqrt(mode) => rounded(out, "sqrt", mode),
        Op::Fma(mode) => rounded(out, "fma", mode),
        Op::Round(mode) => apply(out, &format!("cvt.{}i.{suffix}", modifier(mode))),
        Op::MinNumber => apply(out, "min"),
        Op::MaxNumber => apply(out, "max"),
        Op::Min => apply(out, "min.NaN"),
        Op::Max => apply(out, "max.NaN"),
        Op::Neg => define!(out, class, "xor.{class}", "{a}, {sign:#x}"),
        Op::Abs => define!(out, class, "and.{class}", "{a}, {magnitude:#x}"),
        Op::CopySign => {
            let magnitude = define!(out, class, "and.{class}", "{a}, {magnitude:#x}");
            let sign = define!(out, class, "and.{class}", "{b}, {sign:#x}");
            define!(out, class, "or.{class}", "{magnitude}, {sign}")
        }
        _ => unreachable!("{op} on {ty} is not native"),
    }
}

fn is_nan(out: &mut Writer, ty: DType, a: Reg) -> Reg {
    let format = ty.format().expect("a float");
    if ty.bits() > 16 {
        return define!(out, Class::Pred, "setp.nan.{ty}", "{a}, {a}");
    }
    let magnitude = define!(out, Class::B16, "and.b16", "{a}, {:#x}", format.magnitude_mask());
    define!(out, Class::Pred, "setp.gt.u16", "{magnitude}, {:#x}", format.infinity())
}

fn canonicalize(out: &mut Writer, ty: DType, a: Reg) -> Reg {
    let (nan, class) = (is_nan(out, ty, a), a.class());
    define!(out, class, "selp.{class}", "{:#x}, {a}, {nan}", ty.format().expect("a float").nan())
}

fn integer(out: &mut Writer, op: Op, ty: DType, a: Reg, b: Reg) -> Reg {
    let (class, suffix) = (Class::of(ty), suffix(ty));
    let typed = |out: &mut Writer, name| define!(out, class, "{name}.{suffix}", "{a}, {b}");
    let bitwise = |out: &mut Writer, name| define!(out, class, "{name}.{class}", "{a}, {b}");
    match op {
        Op::Add(_) => typed(out, "add"),
        Op::Sub(_) => typed(out, "sub"),
        Op::Mul(_) => typed(out, "mul.lo"),
        Op::MulHigh => typed(out, "mul.hi"),
        Op::And => bitwise(out, "and"),
        Op::Or => bitwise(out, "or"),
        Op::Xor => bitwise(out, "xor"),
        Op::Not => define!(out, class, "not.{class}", "{a}"),
        Op::Quot => {
            let quotient = typed(out, "div");
            let by_zero = define!(out, Class::Pred, "setp.eq.{suffix}", "{b}, 0");
            define!(out, class, "selp.{class}", "0, {quotient}, {by_zero}")
        }
        Op::Shl | Op::Shr => {
            // The instructions take an unsigned 32-bit count, and clamp it to the width.
            let mut count = b;
            if class == Class::B64 {
                let clamped = define!(out, class, "min.u64", "{b}, 64");
                count = define!(out, Class::B32, "cvt.u32.u64", "{clamped}");
            }
            match op {
                Op::Shl => define!(out, class, "shl.{class}", "{a}, {count}"),
                _ => define!(out, class, "shr.{suffix}", "{a}, {count}"),
            }
        }
        Op::LeadingZeros => {
            let count = define!(out, Class::B32, "clz.{class}", "{a}");
            if class == Class::B64 { define!(out, class, "cvt.u64.u32", "{count}") } else { count }
        }
        Op::MulHalves => {
            let [a, b] = [a, b].map(|factor| define!(out, Class::B32, "cvt.u32.u64", "{factor}"));
            define!(out, class, "mul.wide.u32", "{a}, {b}")
        }
        Op::HighHalf => out.split(a)[1],
        _ => unreachable!("{op} on {ty} is not native"),
    }
}

fn cast(out: &mut Writer, from: DType, to: DType, mode: Rounding, a: Reg) -> Reg {
    let (class, source, target) = (Class::of(to), suffix(from), suffix(to));
    match (from.is_float(), to.is_float()) {
        _ if from == DType::Bf16 => {
            let zero = out.constant(from, 0);
            out.join(zero, a)
        }
        (true, true) if to.bits() > from.bits() => {
            define!(out, class, "cvt.{target}.{source}", "{a}")
        }
        (_, true) => {
            let mode = modifier(mode);
            define!(out, class, "cvt.{mode}.{target}.{source}", "{a}")
        }
        (true, false) => {
            let mode = modifier(mode);
            let saturated = define!(out, class, "cvt.{mode}i.{target}.{source}", "{a}");
            // Only from f32 to 32 bits does the instruction give 0 for a NaN.
            if from == DType::F32 && class == Class::B32 {
                return saturated;
            }
            let nan = is_nan(out, from, a);
            define!(out, class, "selp.{class}", "0, {saturated}, {nan}")
        }
        _ if to.bits() < 32 => define!(out, class, "bfe.{target}", "{a}, 0, {}", to.bits()),
        _ if class == a.class() => a,
        _ => define!(out, class, "cvt.{target}.{source}", "{a}"),
    }
}
