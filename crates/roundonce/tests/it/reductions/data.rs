//! Elements that make a reduction hard.

use crate::exact::Value;
use crate::support::{Random, bits, random_element};
use roundonce::{Arg, DType, Expr, Options};

pub const FLOATS: [DType; 4] = [DType::F64, DType::F32, DType::F16, DType::Bf16];

/// `x`, rounded to a float type.
pub fn float(dtype: DType, x: f64) -> u64 {
    Value::new(DType::F64, x.to_bits()).rounded(dtype)
}

pub fn floats(dtype: DType, values: &[f64]) -> Vec<u64> {
    values.iter().map(|&x| float(dtype, x)).collect()
}

pub fn negated(dtype: DType, bits: u64) -> u64 {
    bits ^ dtype.format().unwrap().sign_mask()
}

/// Finite floats of either sign, whose exponent fields are uniform in `fields`.
pub fn spread(random: &mut Random, dtype: DType, fields: [u64; 2], len: usize) -> Vec<u64> {
    let format = dtype.format().unwrap();
    let mut element = |_| {
        let field = fields[0] + random.bits() % (fields[1] - fields[0] + 1);
        random.bits() & (format.sign_mask() | format.fraction_mask())
            | field << format.fraction_bits()
    };
    (0..len).map(&mut element).collect()
}

pub fn whole_range(random: &mut Random, dtype: DType, len: usize) -> Vec<u64> {
    spread(random, dtype, [0, 2 * dtype.format().unwrap().bias()], len)
}

/// Magnitudes from 1/64 to 4.
pub fn ordinary(random: &mut Random, dtype: DType, len: usize) -> Vec<u64> {
    let bias = dtype.format().unwrap().bias();
    spread(random, dtype, [bias - 6, bias + 1], len)
}

/// `kept` among `pairs` that cancel, which are of any size.
pub fn buried(random: &mut Random, dtype: DType, kept: &[u64], pairs: usize) -> Vec<u64> {
    let noise = whole_range(random, dtype, pairs);
    let mut all: Vec<_> = noise.iter().map(|&bits| negated(dtype, bits)).collect();
    all.extend(noise.iter().chain(kept));
    random.shuffle(&mut all);
    all
}

/// Elements in one of several styles, each of which keeps some reduction from a trivial result.
pub fn of_any_style(random: &mut Random, dtype: DType, len: usize) -> Vec<u64> {
    let few = [0; 3].map(|_| random_element(random, dtype));
    let mut elements = match (random.below(8), dtype.format()) {
        (0, _) => (0..len).map(|_| random.pick(&few)).collect(),
        (1, _) => vec![few[0]; len],
        (2, Some(format)) => (0..len).map(|_| random.bits() & format.sign_mask()).collect(),
        (2, None) => vec![0; len],
        (3, Some(_)) => whole_range(random, dtype, len),
        (4, Some(_)) => ordinary(random, dtype, len),
        // Long products of these are finite, and those of odd integers are not 0.
        (5 | 6, Some(format)) => {
            let reach = 1 << (format.fraction_bits() * 2 / 3 - 2);
            let near_one = |bits: u64| format.one() - 2 * reach + bits % (4 * reach);
            (0..len).map(|_| near_one(random.bits()) | random.bits() & format.sign_mask()).collect()
        }
        (5 | 6, None) => (0..len).map(|_| random.bits() | 1).collect(),
        _ => (0..len).map(|_| random_element(random, dtype)).collect::<Vec<_>>(),
    };
    for _ in 0..random.pick(&[0, 0, 1, 2]).min(len) {
        let anywhere = random.below(len);
        elements[random.pick(&[0, anywhere, anywhere, len - 1])] = random_element(random, dtype);
    }
    elements.iter().map(|bits| bits & u64::MAX >> (64 - 8 * dtype.size())).collect()
}

/// The results of some reductions as one expression, which is scheduled, and then each as its own, which is not.
pub fn together_and_alone(
    texts: &[String],
    args: &[(&str, Arg<'_>)],
    options: &Options,
) -> [Vec<u64>; 2] {
    let results = |text: &String| {
        let used = Vec::from_iter(
            args.iter()
                .filter(|arg| text.split(['(', ',', ' ']).any(|word| word == arg.0))
                .cloned(),
        );
        Vec::from_iter(
            Expr::parse(text).unwrap().eval(&used, options).unwrap().iter().flat_map(bits),
        )
    };
    [results(&texts.join(", ")), texts.iter().flat_map(results).collect()]
}
