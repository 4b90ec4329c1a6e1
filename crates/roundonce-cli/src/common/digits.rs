//! One element as text.

use roundonce::{Array, Bf16, DType, F16, View};

/// A float has the fewest digits that read back as the same value of its type, or for FP8 of f32.
pub fn digits(dtype: DType, bytes: &[u8]) -> String {
    if dtype.is_complex() {
        let (real, imaginary) = bytes.split_at(bytes.len() / 2);
        let [real, imaginary] = [real, imaginary].map(|part| digits(dtype.part(), part));
        return format!("{real}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" });
    } else if dtype.is_float8() {
        return digits(DType::F32, widened(dtype, bytes).expect("any code has a value").as_bytes());
    }
    let mut bytes = bytes.to_vec();
    if cfg!(target_endian = "little") {
        bytes.reverse();
    }
    let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let unused = 64 - 8 * bytes.len();
    match dtype {
        DType::Bool => (if bits == 0 { "False" } else { "True" }).into(),
        _ if dtype.format().is_some_and(|format| format.is_nan(bits)) => "nan".into(),
        DType::F16 => format!("{:?}", F16::from_bits(bits as u16)),
        DType::Bf16 => format!("{:?}", Bf16::from_bits(bits as u16)),
        DType::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        DType::F64 => format!("{:?}", f64::from_bits(bits)),
        _ if dtype.is_signed() => ((bits << unused) as i64 >> unused).to_string(),
        _ => bits.to_string(),
    }
}

fn widened(dtype: DType, code: &[u8]) -> roundonce::Result<Array> {
    roundonce::eval("f32(x)", &[("x", View::from_bytes(code, dtype, &[])?.into())])
}
