//! One step of gravity between all pairs of bodies.

use roundonce::dsl::*;

/// A position and a mass.
pub type Body = [f32; 4];
pub type Velocity = [f32; 3];
pub type Step = (Uniform<f32>, Buffer<Body>, InOut<Velocity>, Out<Body>);

/// Added to each squared distance. It bounds the force, and makes a body's pull on itself zero.
pub const SOFTENING: f32 = 1.0 / 1024.0;

/// An invocation moves one body, by the symplectic Euler method.
pub fn program() -> Program<'static, Step> {
    Program::<Step>::new(["dt", "bodies", "velocities", "moved"], |k, args| {
        let (dt, bodies, velocity, moved) = args;
        let body = bodies.get(k.index());
        let here = body.swizzle([0, 1, 2]);
        let pull = k.var([0.0_f32; 3]);
        k.for_range(0, bodies.len(), |j| {
            let other = bodies.get(j);
            let offset = other.swizzle([0, 1, 2]) - here;
            let squared = offset.dot(offset) + SOFTENING;
            pull.update(|sum| sum + offset * (other.w() / (squared * squared.sqrt())));
        });
        velocity.update(|velocity| velocity + pull.get() * dt);
        let [x, y, z] = (here + velocity.get() * dt).to_array();
        moved.set(Float4::new([x, y, z, body.w()]));
    })
}
