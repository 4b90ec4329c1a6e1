//! Which type mixed operands are computed in: NumPy 2's rules, extended to bf16.

use crate::{ArgType, DType};

/// The type that these operands meet in. If all are weak, that is NumPy's default for their kind.
pub(super) fn common(operands: impl Iterator<Item = ArgType> + Clone) -> DType {
    let typed = operands.clone().filter_map(|operand| match operand {
        ArgType::Array(dtype) => Some(dtype),
        _ => None,
    });
    // Floats go first: f16 holds both i8 and u8, though not the i16 that those two would make.
    let start = typed.clone().find(|it| it.is_float() || !it.is_native()).unwrap_or(DType::Bool);
    operands.fold(typed.fold(start, promote), |dtype, operand| match operand {
        ArgType::Float if dtype.is_native() && !dtype.is_float() => DType::F64,
        ArgType::Int if dtype == DType::Bool => DType::I64,
        ArgType::Complex if !dtype.is_complex() => complex_of(dtype),
        _ => dtype,
    })
}

/// The type that a function of floats alone takes integer operands in: the smallest that holds each.
pub(super) fn smallest_float(operands: impl Iterator<Item = ArgType> + Clone) -> DType {
    let common = common(operands.clone());
    operands.fold(DType::F16, |float, operand| match operand {
        ArgType::Array(dtype) => promote(float, dtype),
        ArgType::Int if common == DType::I64 => DType::F64,
        _ => float,
    })
}

/// The type that arrays of these two types are computed in.
pub fn promote(a: DType, b: DType) -> DType {
    let (small, large) = if a.size() <= b.size() { (a, b) } else { (b, a) };
    match (a, b) {
        _ if a == b => a,
        _ if a.is_complex() || b.is_complex() => {
            let part = |it: DType| if it.is_complex() { it.part() } else { it };
            complex_of(promote(part(a), part(b)))
        }
        _ if a.is_float8() || b.is_float8() => beside_float8([a, b].into_iter()),
        (DType::Bool, other) | (other, DType::Bool) => other,
        _ if a.is_float() && b.is_float() && a.size() == b.size() => DType::F32,
        _ if a.is_float() == b.is_float() && a.is_signed() == b.is_signed() => large,
        // A float holds every integer of half its size, and a signed integer every smaller one.
        _ if small.size() < large.size() && !small.is_float() && !large.is_unsigned() => large,
        _ => {
            let is_float = a.is_float() || b.is_float();
            match (is_float, large.size()) {
                (false, 1) => DType::I16,
                (false, 2) => DType::I32,
                (false, 4) => DType::I64,
                (true, 2) => DType::F32,
                _ => DType::F64,
            }
        }
    }
}

/// The complex type that holds values of a real one.
pub(super) fn complex_of(real: DType) -> DType {
    if real.is_float() && real.size() < 8 || real.is_float8() { DType::C64 } else { DType::C128 }
}

/// The type that FP8 takes among operands of these types. Every other float holds it.
pub(super) fn beside_float8(types: impl Iterator<Item = DType> + Clone) -> DType {
    let others = types.filter(|it| !it.is_float8());
    let first = others.clone().find(|it| it.is_float()).unwrap_or(DType::F32);
    others.filter(|it| !it.is_complex()).fold(first, promote)
}
