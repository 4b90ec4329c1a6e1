//! The bf16 builtins, on every storage type and at every position.

use crate::inputs::{Inputs, edges};
use crate::oracle::BF16;
use roundonce_core::bf16::{self, Storage};
use roundonce_core::{Format, Rounding};
use std::array::from_fn;
use std::fmt::Debug;

fn expected_fma([a, b, c]: [u16; 3]) -> u16 {
    let [a, b, c] = [a, b, c].map(|bits| BF16.exact(bits.into()));
    BF16.round(a.mul(b).add(c, Rounding::NearestEven), Rounding::NearestEven).0 as u16
}

/// The least and the greatest operand that is a number.
fn expected_extremes(a: u16, b: u16) -> [u16; 2] {
    let values = [a, b].map(|bits| f32::from_bits(u32::from(bits) << 16));
    let numbers = || values.into_iter().filter(|value| !value.is_nan());
    [numbers().min_by(f32::total_cmp), numbers().max_by(f32::total_cmp)]
        .map(|value| value.map_or(0x7fc0, |value| (value.to_bits() >> 16) as u16))
}

fn edge_triples() -> Vec<[u16; 3]> {
    let edges: Vec<u16> = edges(Format::BF16).into_iter().map(|bits| bits as u16).collect();
    let n = edges.len();
    (0..n * n * n).map(|i| [edges[i % n], edges[i / n % n], edges[i / n / n]]).collect()
}

fn awkward_triples(count: usize) -> Vec<[u16; 3]> {
    let mut inputs = Inputs::new(Format::BF16);
    let triple = |_| {
        let [a, b] = inputs.factors(Format::BF16, 1);
        let product = expected_fma([a as u16, b as u16, 0]);
        [a, b, inputs.addend(product.into())].map(|bits| bits as u16)
    };
    (0..count).map(triple).collect()
}

fn columns<T: Copy>(triples: &[[T; 3]]) -> [Vec<T>; 3] {
    from_fn(|operand| triples.iter().map(|triple| triple[operand]).collect())
}

#[test]
fn fma_rounds_once() {
    let triples = [edge_triples(), awkward_triples(100_000)].concat();
    assert_eq!(triples.len(), 80 * 80 * 80 + 100_000);
    let [a, b, c] = columns(&triples);
    let mut out = vec![0; a.len()];
    bf16::fma_slice(&a, &b, &c, &mut out).unwrap();
    for ([a, b, c], in_slice) in triples.into_iter().zip(out) {
        let expected = expected_fma([a, b, c]);
        assert_eq!([bf16::fma(a, b, c), in_slice], [expected; 2], "fma({a:#x}, {b:#x}, {c:#x})");
    }
}

/// A slice takes its shortcut unless one element objects, so each trap has to do that alone.
#[test]
fn one_trap_among_easy_neighbours() {
    let traps = [
        [0x3fc0, 0x3f81, 0x8001], // a tie that a tiny addend breaks downward
        [0x3fc0, 0x3f83, 0x0001], // and upward
        [0x7f00, 0x4000, 0xff00], // the product alone overflows
        [0x7f00, 0x7f00, 0xff80], // and meets the opposite infinity
        [0x8001, 0x0001, 0x0000], // the product underflows and decides the sign of zero
        [0xffc1, 0x3f80, 0x3f80], // a NaN with a sign and a payload
    ];
    const LEN: usize = 299;
    for (trap, at) in traps.into_iter().flat_map(|trap| (0..LEN).map(move |at| (trap, at))) {
        let (mut triples, mut expected) = ([[0x4000, 0x4040, 0x3f80]; LEN], [0x40e0; LEN]);
        (triples[at], expected[at]) = (trap, expected_fma(trap));
        let ([a, b, c], mut out) = (columns(&triples), [0; LEN]);
        bf16::fma_slice(&a, &b, &c, &mut out).unwrap();
        assert_eq!(out, expected, "{trap:x?} at {at}");
    }
}

/// Checks every form on the storage type that `pack` makes of `WIDTH` elements.
fn check_storage<T: Storage + PartialEq + Debug, const WIDTH: usize>(pack: fn([u16; WIDTH]) -> T) {
    let edges = edge_triples().into_iter().step_by(257).take(1000);
    let triples: Vec<_> = edges.chain(awkward_triples(1203)).collect();
    let packed = |element: &dyn Fn([u16; 3]) -> u16| -> Vec<T> {
        triples.as_chunks().0.iter().map(|group| pack(group.map(element))).collect()
    };
    let [a, b, c] = from_fn(|operand| packed(&|triple| triple[operand]));
    let magnitudes = packed(&|[a, ..]| a % 0x8000);
    let [least, greatest] = from_fn(|which| packed(&|[a, b, _]| expected_extremes(a, b)[which]));
    let sums = packed(&expected_fma);
    assert_eq!(a.len(), 2203 / WIDTH);

    for i in 0..a.len() {
        assert_eq!(bf16::fabs(a[i]), magnitudes[i]);
        assert_eq!(bf16::fmin(a[i], b[i]), least[i]);
        assert_eq!(bf16::fmax(a[i], b[i]), greatest[i]);
        assert_eq!(bf16::fma(a[i], b[i], c[i]), sums[i]);
    }
    for start in (0..4).chain(a.len().saturating_sub(140)..=a.len()) {
        let (a, b, c) = (&a[start..], &b[start..], &c[start..]);
        let mut out = c.to_vec();
        bf16::fma_accumulate(a, b, &mut out).unwrap();
        assert_eq!(out, sums[start..]);
        bf16::fabs_slice(a, &mut out).unwrap();
        assert_eq!(out, magnitudes[start..]);
        bf16::fmin_slice(a, b, &mut out).unwrap();
        assert_eq!(out, least[start..]);
        bf16::fmax_slice(a, b, &mut out).unwrap();
        assert_eq!(out, greatest[start..]);
        bf16::fma_slice(a, b, c, &mut out).unwrap();
        assert_eq!(out, sums[start..]);
    }
}

fn pair([low, high]: [u16; 2]) -> u32 {
    u32::from(high) << 16 | u32::from(low)
}

#[test]
fn every_storage_type() {
    check_storage(|[element]| element);
    check_storage(pair);
    check_storage::<_, 1>(|elements| elements);
    check_storage::<_, 3>(|elements| elements);
    check_storage::<_, 16>(|elements| elements);
    check_storage::<_, 131>(|elements| elements);
    check_storage::<[u32; 3], 6>(|elements| from_fn(|i| pair(elements.as_chunks().0[i])));
    assert_eq!(bf16::fma::<[u32; 0]>([], [], []), [0_u32; 0]);
}

#[test]
fn fmin_and_fmax_skip_nans_and_order_zeros() {
    let triples = edge_triples();
    for &[a, b, _] in &triples[..80 * 80] {
        assert_eq!([bf16::fmin(a, b), bf16::fmax(a, b)], expected_extremes(a, b), "{a:#x} {b:#x}");
    }
}

#[test]
fn unequal_lengths_write_nothing() {
    let (long, short, mut out) = ([1_u32; 3], [1_u32; 2], [7; 3]);
    let errors = [
        bf16::fabs_slice(&short, &mut out),
        bf16::fmin_slice(&long, &short, &mut out),
        bf16::fmax_slice(&short, &long, &mut out),
        bf16::fma_slice(&long, &long, &short, &mut out),
        bf16::fma_accumulate(&long, &short, &mut out),
    ];
    for error in errors {
        let message = error.unwrap_err().to_string();
        assert_eq!(message, "an input has length 2, but the output has length 3");
    }
    assert_eq!(out, [7; 3]);
}
