//! Every f32 in the modes other than the default.

use super::exact;
use crate::library::{Path, Tested};
use crate::oracle::{ERROR, estimate, is_monotone, slope};
use crate::sweep::on_every_thread;
use roundonce_check::math::{BLOCK, Operands, Subject};
use roundonce_ir::{Math, Rounding};
use rug::float::Round::Zero;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The bits of an f64 that lie below those of an f32 and of its ties.
const SPARE_BITS: u32 = 28;

/// The f64 estimate, unless it is too near a number or a tie of f32 to tell on which side the value is.
#[inline]
fn quickly(function: Math, x: f32) -> Option<f64> {
    if function == Math::Tgamma && x < -200.0 && x.is_finite() && x.fract() != 0.0 {
        return Some(if x.floor() % 2.0 == 0.0 { 1.1e-300 } else { -1.1e-300 });
    }
    let value = estimate(function, [x.into(), 0.0]);
    let [inner, outer] =
        [1.0 - ERROR, 1.0 + ERROR].map(|end| (value * end).to_bits() >> SPARE_BITS);
    let is_pole = function == Math::Lgamma && value.is_infinite();
    (value.is_nan() || is_pole || value.is_normal() && inner == outer).then_some(value)
}

/// A number that is on the same side of every f32 and every tie as the value.
#[inline]
fn stand_in(function: Math, x: f32) -> f64 {
    quickly(function, x).unwrap_or_else(|| {
        let value = exact::value(function, [x.into(), 0.0]);
        let truncated = value.to_f64_round(Zero);
        f64::from_bits(truncated.to_bits() | u64::from(value != truncated))
    })
}

#[inline(always)]
fn round(value: f64, mode: Rounding) -> u32 {
    let nearest = value as f32;
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    let [inner, outer] =
        [truncated, truncated.wrapping_add(1)].map(|bits| f64::from(f32::from_bits(bits)));
    let bits = match mode {
        Rounding::NearestAway if value == (inner + outer) / 2.0 && value.is_finite() => {
            truncated + 1
        }
        Rounding::NearestAway | Rounding::NearestEven => nearest.to_bits(),
        Rounding::TowardZero => truncated,
        Rounding::Up => truncated.wrapping_add((value > inner).into()),
        Rounding::Down => truncated.wrapping_add((value < inner).into()),
    };
    if value.is_nan() { 0x7fc0_0000 } else { bits }
}

/// The stand-ins for consecutive f32 of one block. Where the estimate says nothing, the ends of a run usually do.
fn fill(function: Math, inputs: &[u32], values: &mut [f64]) {
    let ends = [inputs[0], inputs[inputs.len() - 1]].map(f32::from_bits);
    let [first, last] = ends.map(|x| stand_in(function, x));
    let in_every_mode = |value| Rounding::ALL.map(|mode| round(value, mode));
    if is_monotone(function, ends[0]) && in_every_mode(first) == in_every_mode(last) {
        return values.fill(first);
    }
    if let Some(slope) = slope(function, ends[0]).map(f64::from) {
        let excess = [(first, ends[0]), (last, ends[1])].map(|(value, x)| {
            let line = f64::from(x) * slope;
            (value - line) / line
        });
        if excess[0] * excess[1] > 0.0 && excess.iter().all(|excess| excess.abs() < 1e-8) {
            let factor = slope * (1.0 + 1e-12_f64.copysign(excess[0]));
            return values
                .iter_mut()
                .zip(inputs)
                .for_each(|(value, &x)| *value = f64::from(f32::from_bits(x)) * factor);
        }
    }
    if inputs.len() > 64 && ends.iter().any(|&x| quickly(function, x).is_none()) {
        let half = inputs.len() / 2;
        return inputs
            .chunks(half)
            .zip(values.chunks_mut(half))
            .for_each(|(inputs, values)| fill(function, inputs, values));
    }
    values
        .iter_mut()
        .zip(inputs)
        .for_each(|(value, &x)| *value = stand_in(function, f32::from_bits(x)));
}

/// Counts the inputs and the JIT's wrong results. Ties away from zero are tried where the function has ties,
/// since otherwise that is the same code as the default.
pub fn check(subject: Subject) -> (u64, u64) {
    let is_new = |it: &Subject| it.mode != Rounding::NearestAway || it.function.has_ties();
    let kernels =
        subject.in_other_modes().into_iter().filter(is_new).map(|it| Tested::new(it, Path::Jit));
    let (kernels, next) = (Vec::from_iter(kernels), AtomicU32::new(0));
    let (inputs, wrong) = (AtomicU64::new(0), AtomicU64::new(0));
    on_every_thread(|| {
        let (mut operands, mut values) = (Operands::default(), vec![0.0; BLOCK]);
        let [mut expected, mut results] = [(); 2].map(|()| vec![0; BLOCK]);
        while let block @ ..=0xffff = next.fetch_add(1, Relaxed) {
            operands[0].clear();
            subject.append_block(block, &mut operands);
            fill(subject.function, &operands[0], &mut values);
            for kernel in &kernels {
                let mode = kernel.subject.mode;
                expected
                    .iter_mut()
                    .zip(&values)
                    .for_each(|(bits, &value)| *bits = round(value, mode));
                wrong.fetch_add(kernel.count_wrong(&operands, &expected, &mut results), Relaxed);
            }
            inputs.fetch_add(operands[0].len() as u64, Relaxed);
        }
    });
    assert_eq!(inputs.load(Relaxed), 1 << 32);
    (inputs.into_inner(), wrong.into_inner())
}
