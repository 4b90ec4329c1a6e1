//! Each row's C function agrees with its expression on the reference interpreter.

use fastrand::Rng;
use roundonce::{Arg, ArgType, Backend, DType, Expr, Options, View};
use roundonce_capi::{MODES, OK};
use roundonce_core::Format;
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form};
use std::ffi::c_int;

const COUNT: usize = 2000;

/// Calls a C function on the bytes of each operand's column, in a mode.
type Caller = fn(&[Vec<u8>], c_int) -> Vec<u8>;

/// The next column as numbers of the type that the C function takes.
fn next<'a, T: Copy>(columns: &mut impl Iterator<Item = &'a Vec<u8>>) -> Vec<T> {
    let values = columns.next().unwrap().chunks_exact(size_of::<T>());
    // SAFETY: each chunk has the size of `T`, a primitive number.
    values.map(|bytes| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }).collect()
}

fn bytes<T: Copy>(values: Vec<T>) -> Vec<u8> {
    // SAFETY: `T` is a primitive number, so it has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(&*values)) }.to_vec()
}

macro_rules! call {
    (Plain $function:path, $mode:ident, $($arg:ident)*) => {
        (0..COUNT).map(|i| $function($($arg[i]),*)).collect()
    };
    (Rounded $function:path, $mode:ident, $($arg:ident)*) => {
        // SAFETY: the flags pointer may be null.
        (0..COUNT).map(|i| unsafe { $function($($arg[i],)* $mode, std::ptr::null_mut()) }).collect()
    };
    (Array $function:path, $mode:ident, $($arg:ident)*) => {{
        let mut out = vec![0; COUNT];
        // SAFETY: every array has `COUNT` values.
        assert_eq!(unsafe { $function($($arg.as_ptr(),)* out.as_mut_ptr(), COUNT) }, OK);
        out
    }};
}

macro_rules! callers {
    ($(
        #[doc = $doc:expr]
        $form:ident $($name:ident)+($($arg:ident: $type:ident),*) -> $result:ident
            = $function:path, $expression:expr $(, libm $libm:ident $(or $twin:path)?)?;
    )*) => {
        const CALLERS: &[Caller] = &[$(|columns, _mode| {
            let mut columns = columns.iter();
            $(let $arg = next(&mut columns);)*
            let function = pastey::paste!(roundonce_capi::[<$($name)+>]);
            bytes(call!($form function, _mode, $($arg)*))
        }),*];
    };
}
roundonce_math::entry_points!(callers);

fn format(dtype: DType) -> Option<Format> {
    let floats = [DType::F64, DType::F32, DType::F16, DType::Bf16];
    let formats = [Format::F64, Format::F32, Format::F16, Format::BF16];
    floats.into_iter().zip(formats).find(|&(float, _)| float == dtype).map(|(_, format)| format)
}

/// Random bits, edges, and short numbers near 1, which make ties.
fn element(dtype: DType, rng: &mut Rng) -> u64 {
    let Some(format) = format(dtype) else {
        return (rng.i64(..) << rng.u32(..64) >> rng.u32(..64)) as u64;
    };
    let fraction_bits = format.fraction_bits();
    let edges = [0, 1, format.one(), format.infinity() - 1, format.infinity(), format.nan() | 1];
    let magnitude = match rng.u8(..8) {
        0 | 1 => rng.u64(..) & format.magnitude_mask(),
        2 | 3 => edges[rng.usize(..edges.len())],
        _ => {
            let fraction = rng.u64(..) << rng.u32(..=fraction_bits) & format.fraction_mask();
            (format.bias() + rng.u64(..12) - 3) << fraction_bits | fraction
        }
    };
    magnitude | if rng.bool() { format.sign_mask() } else { 0 }
}

fn words(bytes: &[u8], dtype: DType) -> Vec<u64> {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks_exact(dtype.size()).map(word).collect()
}

fn check(row: &EntryPoint, caller: Caller, mode: usize) {
    let (mut rng, shape) = (Rng::with_seed(1), [COUNT * row.result.elements as usize]);
    let mut column = |dtype: DType| -> Vec<u8> {
        let bytes = |_| element(dtype, &mut rng).to_le_bytes().into_iter().take(dtype.size());
        (0..shape[0]).flat_map(bytes).collect()
    };
    let columns: Vec<_> = row.parameters.iter().map(|(_, ty)| column(ty.element)).collect();

    let text = row.expression.replace("MODE", MODES[mode].name());
    let types: Vec<(_, ArgType)> =
        row.parameters.iter().map(|&(name, ty)| (name, ty.element.into())).collect();
    let options = Options::new().backend(Backend::Reference).compute(roundonce::Compute::Storage);
    let kernel = Expr::parse(&text).unwrap().compile(&types, &options).unwrap();
    let args: Vec<Arg> = (row.parameters.iter().zip(&columns))
        .map(|((_, ty), bytes)| View::from_bytes(bytes, ty.element, &shape).unwrap().into())
        .collect();
    let dtype = row.result.element;
    assert_eq!(kernel.result_types(), [dtype], "{}", row.name);

    let expected = words(kernel.eval(&args).unwrap()[0].as_bytes(), dtype);
    let actual = words(&caller(&columns, mode as c_int), dtype);
    assert_eq!([expected.len(), actual.len()], [shape[0]; 2]);
    let has_hardware_nan = ["roundonce_fma", "roundonce_fmaf"].contains(&row.name);
    for (i, (mut actual, expected)) in actual.into_iter().zip(expected).enumerate() {
        if let Some(format) = format(dtype).filter(|f| has_hardware_nan && f.is_nan(actual)) {
            actual = format.nan();
        }
        assert_eq!(actual, expected, "{} and `{text}` at element {i}", row.name);
    }
}

#[test]
#[cfg(target_endian = "little")]
fn functions_agree_with_their_expressions() {
    assert_eq!(ENTRY_POINTS.len(), CALLERS.len());
    for (row, &caller) in ENTRY_POINTS.iter().zip(CALLERS) {
        let modes = if row.form == Form::Rounded { MODES.len() } else { 1 };
        (0..modes).for_each(|mode| check(row, caller, mode));
    }
}
