//! One native operation, on scalars or vectors.
//!
//! Where an LLVM instruction gives poison, a `select` replaces it, and only the chosen operand of
//! a `select` counts.

use crate::native::Abilities;
use crate::writer::{Operand, Type, Writer, define};
use roundonce_ir::{DType, Op, Rounding};

pub(super) fn operation(
    out: &mut Writer,
    abilities: Abilities,
    op: Op,
    ty: DType,
    args: &[Operand],
) -> Operand {
    let (a, b) = (&args[0], &args[args.len() - 1]);
    match op {
        Op::Select => out.select(a, &args[1], b),
        Op::Bitcast(to) => out.convert("bitcast", a, Type::of(to)),
        Op::Peek => out.convert("bitcast", a, Type::integer(ty.bits())),
        Op::Canonicalize => canonicalize(out, ty, a),
        Op::Cast(to, _) => cast(out, abilities, ty, to, a),
        Op::Round(mode) if !abilities.round => round_by_adding(out, ty, mode, a),
        _ if ty.is_float() => {
            // An f16 travels as its bits.
            let as_float = |arg| out.convert("bitcast", arg, Type::float(ty.bits()));
            let args: Vec<_> = args.iter().map(as_float).collect();
            let mut result = float(out, abilities, op, &args);
            // A user's options may let LLVM fuse the products of the device library.
            if op == Op::MUL && abilities.amdgpu {
                result = abilities.fence(out, &result);
            }
            if ty == DType::F16 { out.convert("bitcast", &result, a.ty) } else { result }
        }
        _ => integer(out, op, ty.is_signed(), a, b),
    }
}

impl Abilities {
    /// The same float, of which LLVM knows nothing.
    pub fn fence(self, out: &mut Writer, a: &Operand) -> Operand {
        if !self.amdgpu {
            return out.intrinsic("arithmetic.fence", &[a]);
        }
        // There the intrinsic ends the process when all threads have the same value.
        define!(out, a.ty, r#"call {} asm "", "=v,0"({a}) nounwind willreturn readnone"#, a.ty)
    }
}

fn canonicalize(out: &mut Writer, ty: DType, a: &Operand) -> Operand {
    let format = ty.format().expect("a float");
    let is_nan = if ty.bits() > 16 {
        out.compare("fcmp uno", a, a)
    } else {
        let magnitude = out.with_constant("and", a, format.magnitude_mask());
        out.compare("icmp ugt", &magnitude, &a.ty.constant(format.infinity()))
    };
    out.select(&is_nan, &a.ty.constant(format.nan()), a)
}

fn float(out: &mut Writer, abilities: Abilities, op: Op, args: &[Operand]) -> Operand {
    let (a, b) = (&args[0], &args[args.len() - 1]);
    let intrinsic = match op {
        Op::Add(_) => return out.binary("fadd", a, b),
        Op::Sub(_) => return out.binary("fsub", a, b),
        Op::Mul(_) => return out.binary("fmul", a, b),
        Op::Div(_) => return out.binary("fdiv", a, b),
        Op::Neg => return define!(out, a.ty, "fneg {a}"),
        Op::Eq => return out.compare("fcmp oeq", a, b),
        Op::Ne => return out.compare("fcmp une", a, b),
        Op::Lt => return out.compare("fcmp olt", a, b),
        Op::Le => return out.compare("fcmp ole", a, b),
        Op::Sqrt(_) => {
            // LLVM drops a `select` that puts a NaN in place of a negative number's root.
            let root = out.intrinsic("sqrt", &[a]);
            return abilities.fence(out, &root);
        }
        Op::Fma(_) => "fma",
        Op::Abs => "fabs",
        Op::CopySign => "copysign",
        Op::Min => "minimum",
        Op::Max => "maximum",
        Op::Round(Rounding::NearestEven) => "roundeven",
        Op::Round(Rounding::TowardZero) => "trunc",
        Op::Round(Rounding::Up) => "ceil",
        Op::Round(Rounding::Down) => "floor",
        _ => unreachable!("{op} on floats is not native"),
    };
    out.intrinsic(intrinsic, &args.iter().collect::<Vec<_>>())
}

/// The bits of 2 to a power.
fn power_of_two(ty: DType, exponent: u32) -> u64 {
    let format = ty.format().expect("a float");
    format.one() + (u64::from(exponent) << format.fraction_bits())
}

/// Adding the first float whose neighbours are 1 apart rounds any smaller one to nearest.
fn round_by_adding(out: &mut Writer, ty: DType, mode: Rounding, a: &Operand) -> Operand {
    let fraction_bits = ty.format().expect("a float").fraction_bits();
    let [one, whole] = [0, fraction_bits].map(|power| a.ty.constant(power_of_two(ty, power)));
    let magnitude = out.intrinsic("fabs", &[a]);
    let shifted = out.binary("fadd", &magnitude, &whole);
    let nearest = out.binary("fsub", &shifted, &whole);
    let mut step_back = |test, step, exact: &Operand| {
        let nearest = out.intrinsic("copysign", &[&nearest, exact]);
        let (passed, stepped) =
            (out.compare(test, &nearest, exact), out.binary(step, &nearest, &one));
        out.select(&passed, &stepped, &nearest)
    };
    let rounded = match mode {
        Rounding::TowardZero => step_back("fcmp ogt", "fsub", &magnitude),
        Rounding::Down => step_back("fcmp ogt", "fsub", a),
        Rounding::Up => step_back("fcmp olt", "fadd", a),
        _ => nearest.clone(),
    };
    let signed = out.intrinsic("copysign", &[&rounded, a]);
    let has_fraction = out.compare("fcmp olt", &magnitude, &whole);
    out.select(&has_fraction, &signed, a)
}

fn integer(out: &mut Writer, op: Op, signed: bool, a: &Operand, b: &Operand) -> Operand {
    let (zero, width) = (a.ty.constant(0), a.ty.bits());
    let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
    let never_poison = Type::BOOL.constant(0);
    match op {
        Op::Add(_) => out.binary("add", a, b),
        Op::Sub(_) => out.binary("sub", a, b),
        Op::Mul(_) => out.binary("mul", a, b),
        Op::And => out.binary("and", a, b),
        Op::Or => out.binary("or", a, b),
        Op::Xor => out.binary("xor", a, b),
        Op::Not => out.with_constant("xor", a, u64::MAX),
        Op::Neg => out.binary("sub", &zero, a),
        Op::Abs if signed => out.intrinsic("abs", &[a, &never_poison]),
        Op::Abs => a.clone(),
        Op::LeadingZeros => out.intrinsic("ctlz", &[a, &never_poison]),
        Op::Min => out.intrinsic(by_sign("smin", "umin"), &[a, b]),
        Op::Max => out.intrinsic(by_sign("smax", "umax"), &[a, b]),
        Op::Eq => out.compare("icmp eq", a, b),
        Op::Ne => out.compare("icmp ne", a, b),
        Op::Lt => out.compare(by_sign("icmp slt", "icmp ult"), a, b),
        Op::Le => out.compare(by_sign("icmp sle", "icmp ule"), a, b),
        Op::Shr if signed => {
            let count = out.intrinsic("umin", &[b, &a.ty.constant((width - 1).into())]);
            out.binary("ashr", a, &count)
        }
        Op::Shl | Op::Shr => {
            let shifted = out.binary(if op == Op::Shl { "shl" } else { "lshr" }, a, b);
            let in_range = out.compare("icmp ult", b, &a.ty.constant(width.into()));
            out.select(&in_range, &shifted, &zero)
        }
        Op::MulHalves => {
            let [a, b] = [a, b].map(|factor| out.with_constant("and", factor, 0xffff_ffff));
            out.binary("mul", &a, &b)
        }
        Op::MulHigh => {
            let [a, b] = [a, b].map(|factor| out.resize(factor, false, 2 * width));
            let product = out.binary("mul", &a, &b);
            let high = out.with_constant("lshr", &product, width.into());
            out.resize(&high, false, width)
        }
        Op::Quot => divide(out, by_sign("sdiv", "udiv"), signed, a, b),
        Op::Rem => divide(out, by_sign("srem", "urem"), signed, a, b),
        _ => unreachable!("{op} on integers is not native"),
    }
}

/// A divisor of 0 or -1 may trap. Dividing `a * b` by 1 instead gives the right results for both.
fn divide(out: &mut Writer, name: &str, signed: bool, a: &Operand, b: &Operand) -> Operand {
    let successor = out.with_constant("add", b, signed.into());
    let may_trap = out.compare("icmp ule", &successor, &b.ty.constant(signed.into()));
    let product = out.binary("mul", a, b);
    let dividend = out.select(&may_trap, &product, a);
    let divisor = out.select(&may_trap, &b.ty.constant(1), b);
    out.binary(name, &dividend, &divisor)
}

fn cast(out: &mut Writer, abilities: Abilities, from: DType, to: DType, a: &Operand) -> Operand {
    // The fences keep LLVM from moving f32 operations into f16, where it knows fewer instructions.
    match (from, to) {
        (DType::F16, _) => {
            let half = out.convert("bitcast", a, Type::float(16));
            let single = out.convert("fpext", &half, Type::of(to));
            abilities.fence(out, &single)
        }
        (_, DType::F16) => {
            let single = abilities.fence(out, a);
            let half = out.convert("fptrunc", &single, Type::float(16));
            out.convert("bitcast", &half, Type::of(to))
        }
        (DType::F32, DType::F64) => out.convert("fpext", a, Type::of(to)),
        (DType::F64, DType::F32) => out.convert("fptrunc", a, Type::of(to)),
        (DType::F32 | DType::F64, _) => truncate_to_i32(out, from, a),
        _ if to.is_float() => {
            out.convert(if from.is_signed() { "sitofp" } else { "uitofp" }, a, Type::of(to))
        }
        _ => out.resize(a, from.is_signed(), to.bits()),
    }
}

/// On x86, `llvm.fptosi.sat` would take a vector apart.
fn truncate_to_i32(out: &mut Writer, from: DType, a: &Operand) -> Operand {
    let (limit, sign) = (power_of_two(from, 31), 1 << (from.bits() - 1));
    let mut result = out.convert("fptosi", a, Type::I32);
    let cases =
        [("fcmp oge", limit, i32::MAX), ("fcmp ole", sign | limit, i32::MIN), ("fcmp uno", 0, 0)];
    for (test, bound, saturated) in cases {
        let outside = out.compare(test, a, &a.ty.constant(bound));
        result = out.select(&outside, &result.ty.constant(saturated as u64), &result);
    }
    result
}
