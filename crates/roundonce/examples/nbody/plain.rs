//! The same step in plain Rust, for the tests and the benchmark.

use super::step::{Body, SOFTENING, Velocity};

pub fn step(dt: f32, bodies: &[Body], velocities: &mut [Velocity], moved: &mut [Body]) {
    for ((body, velocity), moved) in bodies.iter().zip(velocities).zip(moved) {
        let mut pull = [0.0; 3];
        for other in bodies {
            let [x, y, z] = [other[0] - body[0], other[1] - body[1], other[2] - body[2]];
            let squared = x * x + y * y + z * z + SOFTENING;
            let scale = other[3] / (squared * squared.sqrt());
            pull = [pull[0] + x * scale, pull[1] + y * scale, pull[2] + z * scale];
        }
        *moved = *body;
        for axis in 0..3 {
            velocity[axis] += pull[axis] * dt;
            moved[axis] += velocity[axis] * dt;
        }
    }
}
