//! Promotion and values against NumPy, whose answers `numpy_oracle.py` recorded.

use crate::support::{Data, bits, eval_with};
use roundonce::{ArgType, Compute, DType, ErrorKind, Expr, F16, Options};

fn samples(dtype: DType) -> Data {
    let floats = [0.0, 1.0, 2.5, -7.0, 0.375, -1.5, 1000.0, f64::INFINITY, f64::NAN];
    let top = 1 << (8 * dtype.size() - 1);
    match dtype {
        DType::Bool => Data::new(dtype, [0, 1]),
        DType::F16 => Data::new(dtype, floats.map(|x| F16::from_f64(x).to_bits().into())),
        DType::F32 => Data::new(dtype, floats.map(|x| (x as f32).to_bits().into())),
        DType::F64 => Data::new(dtype, floats.map(f64::to_bits)),
        _ => Data::new(dtype, [0, 1, 2, 7, !0, !6, 100, top - 1, top]),
    }
}

fn adler32(bytes: &[u8]) -> u32 {
    let step = |(low, high), &byte| {
        let low = (low + u32::from(byte)) % 65521;
        (low, (high + low) % 65521)
    };
    let (low, high) = bytes.iter().fold((1, 0), step);
    high << 16 | low
}

fn result_type(text: &str, a: DType, b: DType) -> roundonce::Result<DType> {
    let types = [("a", a.into()), ("b", b.into())];
    Ok(Expr::parse(text)?.compile(&types, &Options::new())?.result_types()[0])
}

#[test]
fn every_pair_of_types_gives_numpys_type_and_bits() {
    let types = || DType::NATIVE.iter().copied().filter(|&dtype| dtype != DType::Bf16);
    let (mut seen, mut wrong) = (0, Vec::new());
    for line in include_str!("numpy_oracle.txt").lines() {
        let mut fields = line.split('\t');
        let text = fields.next().unwrap();
        let a = samples(DType::from_name(fields.next().unwrap()).unwrap());
        for (b, expected) in types().map(samples).zip(fields) {
            let column = a.view().reshape(&[a.view().shape()[0], 1]).unwrap();
            let outcome = match result_type(text, a.dtype, b.dtype) {
                Err(error) if error.kind() == ErrorKind::Type => "-".to_owned(),
                Ok(dtype) if !expected.contains(':') => dtype.to_string(),
                _ => {
                    // NumPy rounds a number to f16 before it multiplies by it.
                    let options = Options::new().compute(Compute::Storage);
                    let result = eval_with(text, &[("a", column.into()), ("b", b.arg())], &options);
                    // NumPy's NaNs vary, so the record has them all canonical.
                    let format = result.dtype().format();
                    let canonical = |x| format.filter(|f| f.is_nan(x)).map_or(x, |f| f.nan());
                    let data = Data::new(result.dtype(), bits(&result).into_iter().map(canonical));
                    format!("{}:{:x}", data.dtype, adler32(&data.bytes))
                }
            };
            seen += 1;
            if outcome != expected {
                wrong.push(format!("{text} on {} {}: {outcome}, not {expected}", a.dtype, b.dtype));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(seen, 25 * 12 * 12 + 30 * 12);
}

#[test]
fn bf16_promotes_to_the_smallest_format_that_holds_both() {
    use DType::*;
    let table: [(&[DType], DType); 3] = [
        (&[Bool, I8, U8, Bf16], Bf16),
        (&[I16, U16, F16, F32], F32),
        (&[I32, U32, I64, U64, F64], F64),
    ];
    for (others, expected) in table {
        for &other in others {
            assert_eq!(result_type("a * b", Bf16, other), Ok(expected), "{other}");
            assert_eq!(result_type("copysign(b, a)", Bf16, other), Ok(expected), "{other}");
        }
    }
    let types = [("a", I8.into()), ("b", U8.into()), ("c", Bf16.into()), ("t", ArgType::Float)];
    let kernel = Expr::parse("fma(a, b, c), c*t, a*t").unwrap().compile(&types, &Options::new());
    assert_eq!(kernel.unwrap().result_types(), [Bf16, Bf16, F64]);
}
