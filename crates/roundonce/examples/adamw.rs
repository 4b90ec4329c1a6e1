//! AdamW with the weights and both moments in bf16, updated in place by one kernel.
//!
//! An update of less than half a unit is lost in rounding to nearest, so training stalls.
//! Stochastic rounding keeps it on average. Its noise is a function of the seed, the step and the
//! element's index, so a run has the same bits on every back end and with any number of threads.

mod common;

use clap::Parser;
use roundonce::dsl::*;
use roundonce::{Bf16, Options};
use std::process::ExitCode;

const RATE: f32 = 1e-3;
const DECAY: f32 = 1e-2;
const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;

type Step = (Uniform<[u32; 2]>, Uniform<[f32; 2]>, In<Bf16>, InOut<Bf16>, InOut<Bf16>, InOut<Bf16>);

/// Fits weights to targets with each kind of rounding, and ends with a hash of the final state.
#[derive(Parser)]
#[command(name = "adamw")]
struct Args {
    #[command(flatten)]
    machine: common::Machine,
    /// How many weights there are
    #[arg(long, default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..=1 << 28))]
    weights: u32,
    /// How many steps to take
    #[arg(long, default_value_t = 1000)]
    steps: u32,
    /// The seed of the rounding's noise
    #[arg(long, default_value_t = 1)]
    seed: u32,
}

/// A bijection in which each bit of the input moves about half the bits of the output.
fn scramble(x: UInt<'_>) -> UInt<'_> {
    let x = (x ^ x >> 16) * 0x85eb_ca6b;
    let x = (x ^ x >> 13) * 0xc2b2_ae35;
    x ^ x >> 16
}

/// Rounds away from zero with a chance that is the fraction of a unit which is cut off.
fn round_stochastically<'k>(x: Float<'k>, noise: UInt<'k>) -> Value<'k, Bf16> {
    let bits = (x.bitcast::<u32>() + (noise >> 16)) >> 16;
    x.is_nan().select(Bf16::NAN, bits.cast::<u16>().bitcast::<Bf16>())
}

fn program(stochastic: bool) -> Program<'static, Step> {
    let names = ["seed_and_step", "corrections", "gradient", "weight", "mean", "square"];
    Program::<Step>::new(names, move |k, (key, corrections, gradient, weight, mean, square)| {
        let state = [weight, mean, square];
        let [w, m, v] = state.map(|part| part.get().cast::<f32>());
        let g = gradient.cast::<f32>();
        let m = m * BETAS[0] + g * (1.0 - BETAS[0]);
        let v = v * BETAS[1] + g * g * (1.0 - BETAS[1]);
        let direction = m / corrections.x() / ((v / corrections.y()).sqrt() + EPSILON);
        let w = w - (direction + w * DECAY) * RATE;

        let mut noise = scramble(scramble(key.x()) ^ key.y()) ^ scramble(k.index());
        for (part, new) in state.into_iter().zip([w, m, v]) {
            noise = scramble(noise);
            part.set(if stochastic {
                round_stochastically(new, noise)
            } else {
                new.cast::<Bf16>()
            });
        }
    })
}

/// The weights, and the moving averages of their gradients and squared gradients.
struct Model([Vec<Bf16>; 3]);

impl Model {
    fn new(count: u32) -> Self {
        Self([1.0, 0.0, 0.0].map(|start| vec![Bf16::from_f32(start); count as usize]))
    }

    /// How far each weight is from its target, which is the gradient of half the squared error.
    fn gradient(&self) -> Vec<Bf16> {
        let error = |(i, w): (usize, &Bf16)| w.to_f32() - (1.0 + (i % 97) as f32 / 200.0);
        self.0[0].iter().enumerate().map(error).map(Bf16::from_f32).collect()
    }

    fn loss(&self) -> f64 {
        let squares = self.gradient().into_iter().map(|error| error.to_f32() * error.to_f32());
        squares.map(f64::from).sum::<f64>() / self.0[0].len() as f64
    }

    fn hash(&self) -> u64 {
        common::hash(self.0.iter().flatten().flat_map(|x| x.to_bits().to_le_bytes()))
    }
}

/// Each step's number, with what undoes the moments' bias toward their start at zero.
fn schedule(steps: u32) -> impl Iterator<Item = (u32, [f32; 2])> {
    // The bits of `powi` depend on the platform.
    (0..steps).scan([1.0; 2], |powers, step| {
        *powers = [powers[0] * BETAS[0], powers[1] * BETAS[1]];
        Some((step, powers.map(|power| 1.0 - power)))
    })
}

/// Rounds stochastically if there is a seed, and otherwise to nearest.
fn train(count: u32, steps: u32, seed: Option<u32>, options: &Options) -> roundonce::Result<Model> {
    let routine = program(seed.is_some()).compile(options)?;
    let mut model = Model::new(count);
    for (step, corrections) in schedule(steps) {
        let (key, gradient) = ([seed.unwrap_or(0), step], model.gradient());
        let [weight, mean, square] = &mut model.0;
        routine.launch(gradient.len(), (key, corrections, &gradient, weight, mean, square))?;
    }
    Ok(model)
}

fn main() -> ExitCode {
    let Args { machine, weights, steps, seed } = Args::parse();
    common::finish(|| {
        let nearest = train(weights, steps, None, &machine.options())?;
        let stochastic = train(weights, steps, Some(seed), &machine.options())?;
        println!("loss at the start:             {:.2e}", Model::new(weights).loss());
        println!("with rounding to nearest:      {:.2e}", nearest.loss());
        println!("with stochastic rounding:      {:.2e}", stochastic.loss());
        Ok(stochastic.hash())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scramble(x: u32) -> u32 {
        let x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
        let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
        x ^ x >> 16
    }

    fn train_in_plain_rust(count: u32, steps: u32, seed: u32) -> Model {
        let mut model = Model::new(count);
        for (step, corrections) in schedule(steps) {
            for (i, g) in model.gradient().into_iter().map(Bf16::to_f32).enumerate() {
                let [w, m, v] = model.0.each_ref().map(|part| part[i].to_f32());
                let m = m * BETAS[0] + g * (1.0 - BETAS[0]);
                let v = v * BETAS[1] + g * g * (1.0 - BETAS[1]);
                let direction = m / corrections[0] / ((v / corrections[1]).sqrt() + EPSILON);
                let w = w - (direction + w * DECAY) * RATE;
                let mut noise = scramble(scramble(seed) ^ step) ^ scramble(i as u32);
                for (part, new) in model.0.iter_mut().zip([w, m, v]) {
                    noise = scramble(noise);
                    let (kept, cut) = ((new.to_bits() >> 16) as u16, new.to_bits() & 0xffff);
                    part[i] = Bf16::from_bits(kept + u16::from(cut > 0xffff - (noise >> 16)));
                }
            }
        }
        model
    }

    #[test]
    fn every_machine_gives_the_bits_of_plain_rust() {
        let expected = train_in_plain_rust(301, 6, 7).hash();
        assert_ne!(train_in_plain_rust(301, 6, 8).hash(), expected);
        for options in common::every_machine() {
            assert_eq!(train(301, 6, Some(7), &options).unwrap().hash(), expected, "{options:?}");
        }
    }

    #[test]
    fn only_stochastic_rounding_learns() {
        let loss = |seed| train(50, 200, seed, &Options::new()).unwrap().loss();
        let start = Model::new(50).loss();
        assert_eq!(loss(None), start);
        assert!(loss(Some(1)) < start / 4.0);
    }
}
