//! Finds the f32 inputs whose results lie nearest to a tie.
//!
//! A quick screen names candidates and MPFR ranks them. No result depends on the screen.

use crate::format::{Format, power_of_two};
use crate::{oracle, precise};
use roundonce_ir::Math;
use std::array::from_fn;

/// The inputs that share one interpolation.
const RUN: usize = 256;

/// A candidate is within this many 2^-29 ulp of a tie.
const WINDOW: u32 = 1 << 9;

/// An input, and log₂ of its result's relative distance from a tie.
#[derive(Clone, Copy)]
pub struct Hard {
    pub input: u32,
    pub closeness: f64,
}

/// The hardest, in order, with at most two of a binade so that no one family fills the list.
pub fn select(mut found: Vec<Hard>, count: usize) -> Vec<Hard> {
    found.sort_by(|a, b| a.closeness.total_cmp(&b.closeness).then(a.input.cmp(&b.input)));
    let mut taken = [0; 512];
    found.retain(|hard| {
        taken[hard.input as usize >> 23] += 1;
        taken[hard.input as usize >> 23] <= 2
    });
    found.truncate(count);
    found
}

/// The hardest of a block of consecutive `inputs`.
pub fn in_block(function: Math, inputs: &[u32]) -> Vec<Hard> {
    if !f32::from_bits(inputs[0]).is_finite() {
        return Vec::new();
    }
    let value = |input: u32| f64::from(f32::from_bits(input));
    let step = value(inputs[1]) - value(inputs[0]);
    let is_trigonometric = matches!(function, Math::Sin | Math::Cos | Math::Tan);
    let turns = is_trigonometric.then(|| from_fn(|i| sine_and_cosine(i as f64 * step)));
    let mut candidates = Vec::new();
    for run in inputs.chunks_exact(RUN) {
        let estimates = match &turns {
            Some(turns) => rotated(function, value(run[0]), turns),
            None => interpolated(|i| oracle::estimate(function, [value(run[0]) + i * step, 0.0])),
        };
        let gaps = estimates.map(gap);
        if gaps.iter().fold(false, |near, &gap| near | (gap < WINDOW)) {
            candidates.extend(gaps.into_iter().zip(run).filter(|&(gap, _)| gap < WINDOW));
        }
    }
    candidates.sort_unstable();
    let measure = |&(_, &input): &(u32, &u32)| {
        let distance = precise::distance_to_tie(function, Format::F32, [value(input), 0.0]);
        Hard { input, closeness: distance.log2() }
    };
    candidates.iter().take(4).map(measure).collect()
}

/// The distance to a tie of f32, in 2^-29 ulp.
fn gap(estimate: f64) -> u32 {
    let (magnitude, least_normal) = (estimate.abs(), f64::from(f32::MIN_POSITIVE));
    let aligned = magnitude + if magnitude < least_normal { least_normal } else { 0.0 };
    (aligned.to_bits() as u32 % (1 << 29)).abs_diff(1 << 28)
}

fn sine_and_cosine(x: f64) -> (f64, f64) {
    (core_math::sin(x), core_math::cos(x))
}

/// By the sums of angles, because large arguments are too far apart to interpolate.
fn rotated(function: Math, start: f64, turns: &[(f64, f64); RUN]) -> [f64; RUN] {
    let (sin, cos) = sine_and_cosine(start);
    match function {
        Math::Sin => turns.map(|(s, c)| sin * c + cos * s),
        Math::Cos => turns.map(|(s, c)| cos * c - sin * s),
        _ => turns.map(|(s, c)| (sin * c + cos * s) / (cos * c - sin * s)),
    }
}

/// `at` of each index, from a cubic if that fits in the middle, where its error is near its worst.
fn interpolated(at: impl Fn(f64) -> f64) -> [f64; RUN] {
    let nodes = [10.0, 79.0, 176.0, 245.0];
    let mut differences = nodes.map(&at);
    for order in 1..4 {
        for i in (order..4).rev() {
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
        }
    }
    let cubic =
        |t: f64| (0..3).rev().fold(differences[3], |sum, i| sum * (t - nodes[i]) + differences[i]);
    if (cubic(128.0) / at(128.0) - 1.0).abs() < power_of_two(-48) {
        from_fn(|i| cubic(f64::from(i as i32)))
    } else {
        from_fn(|i| at(i as f64))
    }
}
