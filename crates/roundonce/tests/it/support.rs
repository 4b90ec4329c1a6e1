//! Arrays as bit patterns, and random ones.

pub use crate::backends::usable_backends;
use roundonce::{Arg, Array, Backend, DType, Error, Expr, Options, View};
pub use roundonce_check::Random;

/// Elements of a type, held as bytes.
pub struct Data {
    pub dtype: DType,
    pub bytes: Vec<u8>,
}

impl Data {
    pub fn new(dtype: DType, bits: impl IntoIterator<Item = u64>) -> Self {
        let element = |bits: u64| bits.to_le_bytes().into_iter().take(dtype.size());
        Self { dtype, bytes: bits.into_iter().flat_map(element).collect() }
    }

    pub fn view(&self) -> View<'_> {
        View::from_bytes(&self.bytes, self.dtype, &[self.bytes.len() / self.dtype.size()]).unwrap()
    }

    pub fn arg(&self) -> Arg<'_> {
        self.view().into()
    }
}

pub fn bits(array: &Array) -> Vec<u64> {
    let element = |bytes: &[u8]| bytes.iter().rev().fold(0, |n, &byte| n << 8 | u64::from(byte));
    array.as_bytes().chunks(array.dtype().size()).map(element).collect()
}

/// The one result, once every usable back end has been seen to agree on it.
#[track_caller]
pub fn eval_with(text: &str, args: &[(&str, Arg<'_>)], options: &Options) -> Array {
    let expr = Expr::parse(text).unwrap();
    let run = |backend| expr.eval(args, &options.clone().backend(backend)).unwrap().remove(0);
    let reference = run(Backend::Reference);
    for backend in usable_backends().filter(|&backend| backend != Backend::Reference) {
        assert_eq!(bits(&run(backend)), bits(&reference), "{text:.80} on {backend}");
    }
    reference
}

#[track_caller]
pub fn eval(text: &str, args: &[(&str, Arg<'_>)]) -> Array {
    eval_with(text, args, &Options::new())
}

/// Checks the type and bits of a result of one element.
#[track_caller]
pub fn check(text: &str, args: &[(&str, Arg<'_>)], dtype: DType, expected: u64) {
    let result = eval(text, args);
    assert_eq!((result.dtype(), bits(&result)), (dtype, vec![expected]), "{text:.80}");
}

#[track_caller]
pub fn check_float(text: &str, expected: f64) {
    check(text, &[], DType::F64, expected.to_bits());
}

#[track_caller]
pub fn check_int(text: &str, expected: i64) {
    check(text, &[], DType::I64, expected as u64);
}

#[track_caller]
pub fn error(text: &str, args: &[(&str, Arg<'_>)]) -> Error {
    match Expr::parse(text).and_then(|expr| expr.eval(args, &Options::new())) {
        Ok(_) => panic!("`{text:.80}` was accepted"),
        Err(error) => error,
    }
}

/// An element, often a zero, a subnormal, an infinity, a NaN of any kind or an extreme.
pub fn random_element(random: &mut Random, dtype: DType) -> u64 {
    let (any, small) = (random.bits(), random.bits() % 9);
    let Some(format) = dtype.format() else {
        let top = 1 << (8 * dtype.size() - 1);
        return random.pick(&[0, any, any, small, small, small.wrapping_neg(), top, top - 1]);
    };
    let (fraction, shift) = (any & format.fraction_mask(), format.fraction_bits());
    let near_one = format.one() - (3 << shift) + (small << shift);
    let short = fraction >> (shift - 3) << (shift - 3);
    let special = random.pick(&[
        0,
        small,
        fraction,
        format.infinity(),
        format.infinity() - 1 - small,
        format.nan(),
        format.nan() | fraction,
        format.infinity() | fraction >> 1 | 1,
    ]);
    random.pick(&[
        special,
        special,
        any,
        near_one | fraction,
        near_one | fraction,
        near_one | short,
    ]) | random.bits() & format.sign_mask()
}

/// Where an array's elements lie in a buffer.
#[derive(Clone, Debug)]
pub struct Placement {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub offset: usize,
    pub buffer_len: usize,
}

impl Placement {
    /// Packed, or with its axes permuted, spread, reversed and, unless `writable`, repeated.
    pub fn random(random: &mut Random, dtype: DType, shape: &[usize], writable: bool) -> Self {
        let packed = random.below(2) == 0;
        let mut axes: Vec<_> = (0..shape.len()).rev().collect();
        if !packed {
            random.shuffle(&mut axes);
        }
        let (mut strides, mut offset, mut step) = (vec![0; shape.len()], 0, dtype.size());
        for axis in axes {
            let extent = shape[axis].max(1);
            match if packed { 0 } else { random.below(6) } {
                1 if !writable => continue,
                2 => step *= 2,
                3 => step += 3,
                _ => {}
            }
            strides[axis] = step as isize;
            if !packed && random.below(3) == 0 {
                (strides[axis], offset) = (-strides[axis], offset + step * (extent - 1));
            }
            step *= extent;
        }
        let before = random.below(70);
        let (offset, buffer_len) = (before + offset, before + step + 40);
        Self { dtype, shape: shape.to_vec(), strides, offset, buffer_len }
    }

    /// The bytes of each element in C order, when broadcast to `shape`.
    pub fn elements(&self, shape: &[usize]) -> Vec<std::ops::Range<usize>> {
        let element = |mut position: usize| {
            let mut start = self.offset as isize;
            for (&extent, own) in shape.iter().rev().zip((0..self.shape.len()).rev()) {
                start += (position % extent % self.shape[own]) as isize * self.strides[own];
                position /= extent;
            }
            start as usize..start as usize + self.dtype.size()
        };
        (0..shape.iter().product()).map(element).collect()
    }
}
