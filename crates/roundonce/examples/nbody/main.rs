//! A star cluster collapses. One wrong bit would soon move every star, as a twin run shows, yet
//! the hash of the final state is the same on every back end and with any number of threads.

#[path = "../common/mod.rs"]
mod common;
#[cfg(test)]
mod plain;
mod step;

use clap::Parser;
use roundonce::dsl::Routine;
use std::process::ExitCode;
use step::{Body, Step, Velocity};

const DT: f32 = 1.0 / 64.0;

/// Runs a chaotic n-body simulation, and ends with a hash of its final state.
#[derive(Parser)]
#[command(name = "nbody")]
struct Args {
    #[command(flatten)]
    machine: common::Machine,
    /// How many bodies there are
    #[arg(long, default_value_t = 96, value_parser = clap::value_parser!(u32).range(2..=1 << 22))]
    bodies: u32,
    /// How many steps to take
    #[arg(long, default_value_t = 600)]
    steps: u32,
}

#[derive(Clone)]
struct Cluster {
    bodies: Vec<Body>,
    velocities: Vec<Velocity>,
}

impl Cluster {
    /// Equal masses, scattered through a cube that turns slowly.
    fn new(count: u32) -> Self {
        let place = |seed: u64| {
            let bits = common::hash(common::hash(seed.to_le_bytes()).to_le_bytes()) >> 24;
            f32::from(bits as i16) / 32768.0
        };
        let mass = 1.0 / count as f32;
        let body = |i: u64| [place(3 * i), place(3 * i + 1), place(3 * i + 2), mass];
        let bodies: Vec<_> = (0..count.into()).map(body).collect();
        let velocities = bodies.iter().map(|&[x, y, ..]| [-0.25 * y, 0.25 * x, 0.0]).collect();
        Self { bodies, velocities }
    }

    fn advance(&mut self, step: &Routine<Step>) -> roundonce::Result<()> {
        let mut moved = self.bodies.clone();
        step.launch(moved.len(), (DT, &self.bodies, &mut self.velocities, &mut moved))?;
        self.bodies = moved;
        Ok(())
    }

    /// The greatest difference between two coordinates.
    fn distance(&self, other: &Self) -> f32 {
        let pairs = self.bodies.as_flattened().iter().zip(other.bodies.as_flattened());
        pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    }

    fn hash(&self) -> u64 {
        let numbers = self.bodies.as_flattened().iter().chain(self.velocities.as_flattened());
        common::hash(numbers.flat_map(|number| number.to_le_bytes()))
    }
}

fn main() -> ExitCode {
    let Args { machine, bodies, steps } = Args::parse();
    common::finish(|| {
        let step = step::program().compile(&machine.options())?;
        println!("{bodies} bodies on {}, and a twin that starts one bit apart", step.backend());
        let mut cluster = Cluster::new(bodies);
        let mut twin = cluster.clone();
        twin.bodies[0][0] = twin.bodies[0][0].next_up();
        for done in 1..=steps {
            cluster.advance(&step)?;
            twin.advance(&step)?;
            if done % steps.div_ceil(6) == 0 {
                println!("step {done:4}: the twin is {:.1e} away", cluster.distance(&twin));
            }
        }
        Ok(cluster.hash())
    })
}

#[test]
fn every_machine_gives_the_bits_of_plain_rust() {
    let (count, steps) = (75, 4);
    let mut expected = Cluster::new(count);
    for _ in 0..steps {
        plain::step(DT, &expected.bodies.clone(), &mut expected.velocities, &mut expected.bodies);
    }
    assert!(expected.distance(&Cluster::new(count)) > 0.01);
    for options in common::every_machine() {
        let step = step::program().compile(&options).unwrap();
        let mut cluster = Cluster::new(count);
        (0..steps).for_each(|_| cluster.advance(&step).unwrap());
        assert_eq!(cluster.hash(), expected.hash(), "{options:?}");
    }
}
