//! The ways to run a kernel, and samples.

use crate::backends::{is_device, usable_backends};
use roundonce::Options;
use roundonce::dsl::*;
pub use roundonce_check::Random;
use std::fmt::Debug;

/// Each usable back end, with the interpreter first. Each on a CPU also splits short launches.
pub fn everywhere() -> Vec<Options> {
    let mut all = Vec::new();
    for backend in usable_backends() {
        let options = Options::new().backend(backend);
        all.push(options.clone().threads(1));
        if !is_device(backend) {
            all.push(options.clone().threads(2).grain(1));
            all.push(options.threads(5).grain(19));
        }
    }
    all
}

pub fn routines<S: Signature>(program: &Program<'_, S>) -> Vec<Routine<S>> {
    everywhere().iter().map(|options| program.compile(options).unwrap()).collect()
}

pub fn cpu_routines<S: Signature>(program: &Program<'_, S>) -> Vec<Routine<S>> {
    let devices = Vec::from_iter(usable_backends().filter(|&backend| is_device(backend)));
    let on_cpu = |it: &Options| devices.iter().all(|&device| *it != it.clone().backend(device));
    everywhere()
        .into_iter()
        .filter(on_cpu)
        .map(|options| program.compile(&options).unwrap())
        .collect()
}

pub fn bytes<D: Data>(values: &[D]) -> &[u8] {
    // SAFETY: elements and arrays of them have no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// Compares the bits of a kernel with those of a Rust function, on each input.
#[track_caller]
pub fn check<A: Data + Debug, R: Data + Debug>(
    inputs: &[A],
    kernel: impl for<'k> Fn(Builder<'k>, Value<'k, A>) -> Value<'k, R>,
    plain: impl Fn(A) -> R,
) {
    let program = Program::<(In<A>, Out<R>)>::new(["x", "y"], |k, (x, y)| y.set(kernel(k, x)));
    for routine in routines(&program) {
        let expected: Vec<R> = inputs.iter().map(|&x| plain(x)).collect();
        let mut outputs: Vec<R> = expected.iter().rev().copied().collect();
        routine.launch(inputs.len(), (inputs, &mut outputs)).unwrap();
        for ((input, found), expected) in inputs.iter().zip(outputs).zip(expected) {
            assert!(
                bytes(&[found]) == bytes(&[expected]),
                "{routine:?} gives {found:?} for {input:?}, not {expected:?}"
            );
        }
    }
}

/// From -8 to 8, and never zero.
pub fn float(random: &mut Random) -> f32 {
    (random.bits() as i32 | 1) as f32 / (1 << 28) as f32
}

/// A count of samples that fills no whole group of lanes.
pub fn samples<T>(mut sample: impl FnMut(&mut Random) -> T) -> Vec<T> {
    let random = &mut Random::new(1);
    (0..101).map(|_| sample(random)).collect()
}

pub fn floats<const N: usize>() -> Vec<[f32; N]> {
    samples(|random| std::array::from_fn(|_| float(random)))
}
