//! A stencil and a particle-in-cell step, beside the same loops in C at `-O3 -march=native`.

use crate::{Contender, DT, row};
use libloading::Library;
use roundonce::Options;
use roundonce::dsl::*;
use std::process::Command;

/// The side of the particles' periodic grid.
const SIDE: u32 = 128;
const PARTICLES: usize = 1 << 19;

type Pair = [f32; 2];

pub fn run(options: &Options) {
    let library = std::env::current_exe().unwrap().with_file_name("libbench_loops.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin/kernels/loops.c");
    // Fusing would change the bits, which each row compares. Without traps, `floorf` can be vectorised.
    let flags = [
        "-O3",
        "-march=native",
        "-ffp-contract=off",
        "-fno-trapping-math",
        "-shared",
        "-fPIC",
        source,
        "-o",
    ];
    assert!(Command::new("cc").args(flags).arg(&library).status().expect("a C compiler").success());
    // SAFETY: the library has just been made of two functions.
    let library = unsafe { Library::new(library) }.unwrap();
    [256, 2048].into_iter().for_each(|side| stencil(side, options, &library));
    particles(options, &library);
}

fn stencil(side: usize, options: &Options, library: &Library) {
    let program = Program::<(Buffer<f32>, Out<f32>)>::new(["u", "next"], |k, (u, next)| {
        let (place, size) = (k.position().swizzle([0, 1]), k.size().swizzle([0, 1]));
        let (here, width) = (k.index(), size.x());
        next.set(u.get(here));
        k.if_((place.gt(0) & place.lt(size - 1)).all(), || {
            let around =
                u.get(here - 1) + u.get(here + 1) + u.get(here - width) + u.get(here + width);
            next.update(|old| old + 0.2 * (around - 4.0 * old));
        });
    });
    let routine = program.compile(options).unwrap();
    // SAFETY: that is the function's type.
    let in_c =
        unsafe { library.get::<unsafe extern "C" fn(i32, i32, *const f32, *mut f32)>(b"stencil") }
            .unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let u = Vec::from_iter((0..side * side).map(|_| rng.f32()));
    let contenders: [Contender<Vec<f32>>; 2] = [
        &|next| routine.launch([side, side], (&u, next)).unwrap(),
        // SAFETY: both arrays have this shape.
        &|next| unsafe { in_c(side as i32, side as i32, u.as_ptr(), next.as_mut_ptr()) },
    ];
    row(&format!("heat step on {side} x {side}, a cell"), u.len(), vec![0.0; u.len()], &contenders);
}

/// What a step changes. C adds the charge in the order of the particles, and rounds each time.
#[derive(Clone)]
struct Plasma {
    positions: Vec<Pair>,
    velocities: Vec<Pair>,
    charge: Vec<f32>,
}

impl PartialEq for Plasma {
    fn eq(&self, other: &Self) -> bool {
        let is_near = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * a;
        (&self.positions, &self.velocities) == (&other.positions, &other.velocities)
            && self.charge.iter().zip(&other.charge).all(is_near)
    }
}

fn particles(options: &Options, library: &Library) {
    type Step = (Buffer<Pair>, InOut<Pair>, InOut<Pair>, Atomic<f32, atomic::Add>);
    let program = Program::<Step>::new(["field", "position", "velocity", "charge"], |_, args| {
        let (field, position, velocity, charge) = args;
        let cell = position.get().cast::<i32>();
        velocity.update(|v| v + field.get(cell.y() * SIDE as i32 + cell.x()) * DT);
        let moved = position.get() + velocity.get() * DT;
        position.set(moved - (moved * (1.0 / SIDE as f32)).floor() * SIDE as f32);

        let corner = position.get().floor();
        let [s, t] = (position.get() - corner).to_array();
        for (x, y, weight) in [
            (0, 0, (1.0 - s) * (1.0 - t)),
            (1, 0, s * (1.0 - t)),
            (0, 1, (1.0 - s) * t),
            (1, 1, s * t),
        ] {
            let cell = (corner.cast::<i32>() + [x, y]) & (SIDE as i32 - 1);
            charge.add(cell.y() * SIDE as i32 + cell.x(), weight);
        }
    });
    let routine = program.compile(options).unwrap();
    type InC = unsafe extern "C" fn(i32, u32, *const Pair, *mut Pair, *mut Pair, *mut f32);
    // SAFETY: that is the function's type.
    let in_c = unsafe { library.get::<InC>(b"particles") }.unwrap();

    let (mut rng, cells) = (fastrand::Rng::with_seed(1), (SIDE * SIDE) as usize);
    let mut pairs =
        |count, scale: f32| Vec::from_iter((0..count).map(|_| [(); 2].map(|()| rng.f32() * scale)));
    let field = pairs(cells, 1.0);
    let start = Plasma {
        positions: pairs(PARTICLES, SIDE as f32 - 0.001),
        velocities: pairs(PARTICLES, 4.0),
        charge: vec![0.0; cells],
    };
    let contenders: [Contender<Plasma>; 2] = [
        &|it| {
            routine
                .launch(PARTICLES, (&field, &mut it.positions, &mut it.velocities, &mut it.charge))
                .unwrap()
        },
        &|it| {
            let (positions, velocities) = (it.positions.as_mut_ptr(), it.velocities.as_mut_ptr());
            // SAFETY: the arrays have these lengths, and each position is within the grid.
            unsafe {
                in_c(
                    PARTICLES as i32,
                    SIDE,
                    field.as_ptr(),
                    positions,
                    velocities,
                    it.charge.as_mut_ptr(),
                )
            }
        },
    ];
    row("particle in cell, a particle", PARTICLES, start, &contenders);
}
