//! The figures of `diff` on random tensors, against their definitions worked out the slow way.

use crate::diff::report;
use crate::support::*;
use safetensors::Dtype;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A float type with its exponent and fraction bits.
#[derive(Clone, Copy, PartialEq)]
struct Float(Dtype, i32, i32);

const BF16: Float = Float(Dtype::BF16, 8, 7);
const F16: Float = Float(Dtype::F16, 5, 10);
const F32: Float = Float(Dtype::F32, 8, 23);
const F64: Float = Float(Dtype::F64, 11, 52);

impl Float {
    fn sign(self) -> u64 {
        1 << (self.1 + self.2)
    }

    fn infinity(self) -> u64 {
        self.sign() - (1 << self.2)
    }

    fn value(self, bits: u64) -> f64 {
        let (rank, unit) = (bits % self.sign(), 1 << self.2);
        let (exponent, bias) = ((rank / unit) as i32, (1 << (self.1 - 1)) - 1);
        let digits = (rank % unit + if exponent > 0 { unit } else { 0 }) as f64 / unit as f64;
        let size = match rank {
            _ if rank > self.infinity() => f64::NAN,
            _ if rank == self.infinity() => f64::INFINITY,
            _ => digits * 2_f64.powi(exponent.max(1) - bias),
        };
        if bits == rank { size } else { -size }
    }

    fn signed_rank(self, bits: u64) -> i128 {
        i128::from(bits % self.sign()) * if bits < self.sign() { 1 } else { -1 }
    }

    /// The bits of the nearest value, ties to even, by bisection.
    fn round(self, value: f64) -> u64 {
        let (mut low, mut high, size) = (0, self.infinity(), value.abs());
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            *if self.value(middle) <= size { &mut low } else { &mut high } = middle;
        }
        let (below, above) = (size - self.value(low), self.value(high) - size);
        let down = size.is_finite() && (below < above || below == above && low % 2 == 0);
        (if down { low } else { high }) + if value < 0.0 { self.sign() } else { 0 }
    }

    fn bytes(self, words: &[u64]) -> Vec<u8> {
        let size = (1 + self.1 + self.2) as usize / 8;
        words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(size)).collect()
    }
}

/// Values near each other. The later blocks of 4,096 hold NaNs, and the last also infinities.
fn sample([left, right]: [Float; 2], len: usize) -> [Vec<u64>; 2] {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let (least, most) = (right.round(1e-6), right.round(50.0));
    let pairs = (0..len).map(|index| {
        let mut b = random.u64(least..most) + right.sign() * random.u64(0..2);
        let mut a = if left == right { b } else { left.round(right.value(b)) };
        if index > 1500 {
            a ^= random.u64(0..4 << left.2) >> random.u32(0..left.2 as u32 + 3);
        }
        match (index / 4096, random.u32(0..200)) {
            (1.., 0) => a ^= left.sign(),
            (1.., 1) => (a, b) = (0, right.sign()),
            (1 | 2, 2) => a = left.infinity() + 1,
            (1 | 2, 3) => b = right.infinity() + 1,
            (1 | 2, 4) => (a, b) = (left.infinity() + random.u64(1..3), right.infinity() + 1),
            (1 | 2, 5) => (a, b) = (left.infinity(), right.infinity()),
            (2, 6) if left == F32 => a = left.infinity(),
            _ => {}
        }
        (a, b)
    });
    <(Vec<_>, Vec<_>)>::from_iter(pairs).into()
}

/// What counts as close, given the error, the reference and the ulps; and whether two NaNs do.
type Close = Option<(fn(f64, f64, u64) -> bool, bool)>;

fn assert_figures(all: &Value, types: [Float; 2], words: &[Vec<u64>; 2], close: Close) {
    let [left, right] = types;
    let (mut differ, mut beyond, mut nans, mut max_ulp) = (0, Vec::new(), [0; 2], 0);
    let (mut max_abs, mut errors, mut references) = (0_f64, Vec::new(), Vec::new());
    for (index, (&x, &y)) in words[0].iter().zip(&words[1]).enumerate() {
        let (a, b) = (left.value(x), right.value(y));
        let (both_nan, finite) = (a.is_nan() && b.is_nan(), (a - b).is_finite());
        let error = if a == b { 0.0 } else { (a - b).abs() };
        let in_left = if left == right { y } else { left.round(b) };
        let ulps = left.signed_rank(x).abs_diff(left.signed_rank(in_left)) as u64;
        let differs = if left == right { x != y } else { a != b && !both_nan };
        differ += u64::from(differs);
        nans = [nans[0] + u64::from(a.is_nan()), nans[1] + u64::from(b.is_nan())];
        if !close.map_or(!differs, |(allows, equal_nan)| {
            a == b || both_nan && equal_nan || finite && allows(error, b, ulps)
        }) {
            beyond.push(index);
        }
        if !error.is_nan() {
            (max_abs, max_ulp) = (max_abs.max(error), max_ulp.max(ulps));
        }
        if finite {
            errors.push(error);
            references.push(b);
        }
    }
    let found = &all["tensors"][0]["compared"];
    let expected = json!([differ, beyond.len(), nans, max_ulp, [beyond[0]]]);
    let [first, l2] = [&found["first"]["index"], &found["rel_l2"]];
    let counts = ["differ", "beyond", "nans", "max_ulp"].map(|key| &found[key]);
    assert_eq!(json!([counts[0], counts[1], counts[2], counts[3], first]), expected);
    assert_eq!(found["max_abs"].as_f64().unwrap_or(f64::INFINITY) as f32, max_abs as f32);

    let norm = |values: &[f64]| values.iter().map(|it| it * it).sum::<f64>().sqrt();
    // Five digits are what the page promises.
    assert!((l2.as_f64().unwrap() / (norm(&errors) / norm(&references)) - 1.0).abs() < 1e-5);
    let scale = (norm(&references) / (references.len() as f64).sqrt()).log2().floor();
    let mut bins = BTreeMap::new();
    for &error in errors.iter().filter(|&&it| it > 0.0) {
        let near = error.log2().round() as i32;
        *bins.entry(near - i32::from(error < 2_f64.powi(near)) - scale as i32).or_insert(0) += 1;
    }
    let bins = bins.into_iter().map(|(log2, count)| json!({"log2": log2, "count": count}));
    assert_eq!(all["histogram"]["bins"], Value::from_iter(bins));
}

fn put(types: [Float; 2], words: &[Vec<u64>; 2]) -> Folder {
    let folder = Folder::new();
    for ((name, float), words) in ["a", "b"].into_iter().zip(types).zip(words) {
        folder.put_tensors(name, &[("t", float.0, &[words.len()], &float.bytes(words))]);
    }
    folder
}

#[test]
fn figures_follow_their_definitions() {
    let cases: [(&str, Close); 3] = [
        ("", None),
        ("--rtol 0.1 --atol 0.01", Some((|error, b, _| error <= 0.01 + 0.1 * b.abs(), false))),
        ("--max-ulp 5 --equal-nan", Some((|_, _, ulps| ulps <= 5, true))),
    ];
    let same = [BF16, F16, F32, F64].map(|float| [float; 2]);
    for types in same.into_iter().chain([[BF16, F32], [F16, F32], [F32, F64]]) {
        let words = sample(types, 2 * 4096 + 1003);
        let folder = put(types, &words);
        for (options, close) in cases {
            assert_figures(&report(&folder, &format!("a b {options}")).1, types, &words, close);
        }
    }
}

#[test]
fn no_figure_depends_on_the_threads() {
    let words = sample([F64; 2], 100_000);
    let folder = put([F64; 2], &words);
    let [one, three, many] = [1, 3, 64].map(|n| report(&folder, &format!("a b --threads {n}")).1);
    assert_figures(&one, [F64; 2], &words, None);
    assert_eq!([&three, &many], [&one; 2]);
}
