//! Times the kernel language. Each line is a row and its times in ns, separated by tabs.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod beside_c;
#[path = "../../../../../crates/roundonce/examples/nbody/plain.rs"]
mod plain;
#[path = "../../../../../crates/roundonce/examples/nbody/step.rs"]
mod step;

use roundonce::Options;
use roundonce::dsl::*;
use std::hint::black_box;
use std::time::Instant;
use step::{Body, Velocity};

const TURNS: usize = 200;
/// The width and height of the picture, and the most rounds for a point.
const SIDE: usize = 128;
const LIMIT: u32 = 128;
const DT: f32 = 1.0 / 64.0;

type Contender<'a, T> = &'a dyn Fn(&mut T);
type MandelbrotFn = fn(&[f32], &[f32], u32, &mut [u32]);
type StepFn = fn(f32, &[Body], &mut [Velocity], &mut [Body]);

/// The hand-written versions, if this processor can run them.
fn by_hand() -> Option<(MandelbrotFn, StepFn)> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        let mandelbrot: MandelbrotFn = |a, b, c, d| unsafe { avx2::mandelbrot(a, b, c, d) };
        // SAFETY: as above.
        return Some((mandelbrot, |a, b, c, d| unsafe { avx2::step(a, b, c, d) }));
    }
    None
}

/// The contenders take turns from the same `start`, and must agree. The least time of each counts.
fn row<T: Clone + PartialEq>(name: &str, units: usize, start: T, contenders: &[Contender<T>]) {
    let mut least = vec![f64::INFINITY; contenders.len()];
    let mut expected = None;
    for _ in 0..TURNS {
        for (least, contender) in least.iter_mut().zip(contenders) {
            let mut state = start.clone();
            let clock = Instant::now();
            contender(black_box(&mut state));
            *least = least.min(clock.elapsed().as_secs_f64() * 1e9 / units as f64);
            assert!(*expected.get_or_insert_with(|| state.clone()) == state, "{name} differs");
        }
    }
    let cells: Vec<_> = least.iter().map(f64::to_string).collect();
    println!("{name}\t{}", cells.join("\t"));
}

fn plain_mandelbrot(real: &[f32], imaginary: &[f32], limit: u32, counts: &mut [u32]) {
    for ((&a, &b), count) in real.iter().zip(imaginary).zip(counts) {
        let (mut x, mut y, mut rounds) = (0.0_f32, 0.0_f32, 0);
        while rounds < limit && x * x + y * y <= 4.0 {
            (x, y, rounds) = (x * x - y * y + a, (x + x) * y + b, rounds + 1);
        }
        *count = rounds;
    }
}

fn mandelbrot(options: &Options, by_hand: MandelbrotFn) {
    type Mandelbrot = (In<f32>, In<f32>, Uniform<u32>, Out<u32>);
    let program = Program::<Mandelbrot>::new(["a", "b", "limit", "count"], |k, args| {
        let (a, b, limit, count) = args;
        let z = k.var([0.0_f32; 2]);
        k.for_range(0, limit, |_| {
            let [x, y] = z.get().to_array();
            k.if_(!(x * x + y * y).le(4.0), || k.break_());
            z.set(Float2::new([x * x - y * y + a, (x + x) * y + b]));
            count.update(|count| count + 1);
        });
    });
    let routine = program.compile(options).unwrap();
    let points = SIDE * SIDE;
    let coordinate = |cell: usize| cell as f32 * 3.0 / SIDE as f32;
    let a: Vec<_> = (0..points).map(|i| coordinate(i % SIDE) - 2.0).collect();
    let b: Vec<_> = (0..points).map(|i| coordinate(i / SIDE) - 1.5).collect();
    let limit = black_box(LIMIT);
    let contenders: [Contender<Vec<u32>>; 3] = [
        &|counts| routine.launch(points, (&a, &b, limit, counts)).unwrap(),
        &|counts| plain_mandelbrot(&a, &b, limit, counts),
        &|counts| by_hand(&a, &b, limit, counts),
    ];
    row("Mandelbrot, a point", points, vec![0; points], &contenders);
}

fn nbody(count: usize, options: &Options, by_hand: StepFn) {
    let routine = step::program().compile(options).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let bodies: Vec<Body> = (0..count).map(|_| [(); 4].map(|()| rng.f32())).collect();
    let contenders: [Contender<(Vec<Velocity>, Vec<Body>)>; 3] = [
        &|(velocities, moved)| routine.launch(count, (DT, &bodies, velocities, moved)).unwrap(),
        &|(velocities, moved)| plain::step(DT, &bodies, velocities, moved),
        &|(velocities, moved)| by_hand(DT, &bodies, velocities, moved),
    ];
    let start = (vec![[0.0; 3]; count], bodies.clone());
    row(&format!("{count} bodies, a pair"), count * count, start, &contenders);
}

/// Arithmetic that nothing can simplify, on eight live values.
fn compile(operations: usize, options: &Options) {
    let program = Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |_, (x, y)| {
        let mut live = [x; 8];
        for i in 0..operations {
            let (a, b) = (live[(i + 7) % 8], live[i % 8]);
            live[i % 8] = match i % 4 {
                0 => a * b,
                1 => a + (i % 64) as f32,
                2 => a - b,
                _ => a.fma(b, x),
            };
        }
        y.set(live[(operations - 1) % 8]);
    });
    drop(black_box(program.compile(options).unwrap()));
}

fn main() {
    let (by_hand, step_by_hand) = by_hand().expect("this benchmark needs AVX2");
    let options = &Options::new().threads(1);
    mandelbrot(options, by_hand);
    nbody(256, options, step_by_hand);
    nbody(1024, options, step_by_hand);
    beside_c::run(options);
    row("compile", 1, (), &[&|()| compile(1000, options), &|()| compile(10_000, options)]);

    const CALLS: usize = 1000;
    let add = Program::<(In<f32>, InOut<f32>)>::new(["x", "y"], |_, (x, y)| y.update(|y| x + y));
    let add = add.compile(&Options::new()).unwrap();
    let call = |count: usize| {
        let (x, mut y) = ([1.0; 64], [2.0; 64]);
        for _ in 0..CALLS {
            black_box(&add).launch(count, (&x[..count], black_box(&mut y[..count]))).unwrap();
        }
        assert_eq!(y[count - 1], 2.0 + CALLS as f32);
    };
    row("call", CALLS, (), &[&|()| call(64), &|()| call(1)]);
}
