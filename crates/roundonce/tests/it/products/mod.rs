//! Matrix products, `einsum` and convolutions, against sums of big integers.

mod axes;
mod language;
mod transformer;
mod values;

use crate::exact::{Total, Value, integer, product};
use crate::support::{Data, Placement, Random, bits, random_element, usable_backends};
use roundonce::{Arg, Backend, DType, Expr, Options, View};

const FLOATS: [DType; 4] = [DType::F64, DType::F32, DType::F16, DType::Bf16];

/// The bits of an array in C order.
#[derive(Clone, Debug)]
struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    bits: Vec<u64>,
}

impl Tensor {
    fn new(dtype: DType, shape: &[usize], element: impl FnMut(Vec<usize>) -> u64) -> Self {
        Self { dtype, shape: shape.into(), bits: indices(shape).map(element).collect() }
    }

    /// Each element is the float that is nearest to a number.
    fn of(dtype: DType, shape: &[usize], mut number: impl FnMut(Vec<usize>) -> f64) -> Self {
        Self::new(dtype, shape, |index| {
            Value::new(DType::F64, number(index).to_bits()).rounded(dtype)
        })
    }

    /// Full significands between -1 and 1, or for integers any bits.
    fn ordinary(random: &mut Random, dtype: DType, shape: &[usize]) -> Self {
        match dtype {
            DType::Bool => Self::new(dtype, shape, |_| u64::from(random.below(9) == 0)),
            _ if dtype.is_float() => Self::of(dtype, shape, |_| signed(random)),
            _ => Self::new(dtype, shape, |_| random_element(random, dtype)),
        }
    }

    /// The element at an index that it broadcasts to.
    fn at(&self, index: &[usize]) -> (DType, u64) {
        let own = index[index.len() - self.shape.len()..].iter().zip(&self.shape);
        (
            self.dtype,
            self.bits[own.fold(0, |position, (at, extent)| position * extent + at % extent)],
        )
    }

    /// Its elements in some layout, with stray bits around them.
    fn scattered(&self, random: &mut Random) -> (Placement, Vec<u8>) {
        let placement = Placement::random(random, self.dtype, &self.shape, true);
        let (mut bytes, packed) =
            (vec![0xff; placement.buffer_len], Data::new(self.dtype, self.bits.iter().copied()));
        for (place, element) in
            placement.elements(&self.shape).into_iter().zip(packed.bytes.chunks(self.dtype.size()))
        {
            bytes[place].copy_from_slice(element);
        }
        (placement, bytes)
    }
}

fn signed(random: &mut Random) -> f64 {
    random.bits() as i64 as f64 / 2_f64.powi(63)
}

fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let index = |mut position: usize| {
        let mut index = shape.to_vec();
        index.iter_mut().rev().for_each(|it| (*it, position) = (position % *it, position / *it));
        index
    };
    (0..shape.iter().product()).map(index)
}

type Element = (DType, u64);

/// The sum of some products and of any bias, rounded once or wrapped.
fn sum(pairs: impl Iterator<Item = [Element; 2]>, bias: Option<Element>, result: DType) -> u64 {
    if result.is_float() {
        return Total::of(pairs.map(product).chain(bias.map(|it| Value::new(it.0, it.1))))
            .sum(result);
    }
    let value = |(dtype, bits): Element| integer(dtype, bits);
    let total = pairs
        .map(|[a, b]| value(a).wrapping_mul(value(b)))
        .chain(bias.map(value))
        .fold(0, i128::wrapping_add);
    if result == DType::Bool {
        (total != 0).into()
    } else {
        total as u64 & u64::MAX >> (64 - result.bits())
    }
}

/// The product of two matrices.
fn matmul(a: &Tensor, b: &Tensor, bias: Option<&Tensor>, result: DType) -> Tensor {
    Tensor::new(result, &[a.shape[0], b.shape[1]], |index| {
        let pairs = (0..a.shape[1]).map(|k| [a.at(&[index[0], k]), b.at(&[k, index[1]])]);
        sum(pairs, bias.map(|it| it.at(&index)), result)
    })
}

/// Checks an expression of `a`, `b` and `c` on each back end, in random layouts, whole and in tiny blocks.
#[track_caller]
fn check(random: &mut Random, text: &str, operands: &[&Tensor], expected: &Tensor) {
    let expr = Expr::parse(text).unwrap();
    let size = expected.bits.len()
        * operands.iter().map(|it| it.shape.iter().max().map_or(1, |&it| it)).max().unwrap();
    for backend in usable_backends().filter(|&it| it != Backend::Reference || size < 20_000) {
        let fine = Options::new().threads(3).grain(random.pick(&[3, 17, 40]));
        for options in [Options::new(), fine].into_iter().take(if size < 300_000 { 2 } else { 1 }) {
            let arrays = Vec::from_iter(operands.iter().map(|it| it.scattered(random)));
            let views = arrays.iter().map(|(it, bytes)| {
                View::from_strided_bytes(bytes, it.offset, it.dtype, &it.shape, &it.strides)
                    .unwrap()
            });
            let args = Vec::from_iter(["a", "b", "c"].into_iter().zip(views.map(Arg::from)));
            let options = options.backend(backend);
            let case = format!(
                "`{text}` with {options:?} on {:?}",
                Vec::from_iter(arrays.iter().map(|it| &it.0))
            );
            let found = expr
                .eval(&args, &options)
                .unwrap_or_else(|error| panic!("{case}: {error}"))
                .remove(0);
            assert_eq!(
                (found.dtype(), found.shape()),
                (expected.dtype, &expected.shape[..]),
                "{case}"
            );
            let wrong = bits(&found)
                .into_iter()
                .zip(&expected.bits)
                .enumerate()
                .find(|(_, (found, right))| found != *right);
            assert!(wrong.is_none(), "{case}: (position, (found, right)) is {wrong:x?}");
        }
    }
}

/// Checks the product of two matrices, rounded to `result`.
#[track_caller]
fn check_matmul(random: &mut Random, [a, b]: [&Tensor; 2], bias: Option<&Tensor>, result: DType) {
    let text =
        format!("matmul(a, b, {}, dtype={result})", if bias.is_some() { "c" } else { "None" });
    check(
        random,
        &text,
        &Vec::from_iter([a, b].into_iter().chain(bias)),
        &matmul(a, b, bias, result),
    );
}
