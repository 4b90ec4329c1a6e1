//! The functions of vectors and matrices, and the others that a shader has, against plain Rust.

use crate::support::{check, floats, routines, samples};
use roundonce::dsl::*;
use roundonce::{Arg, F16};
use roundonce_math as scalar;

const EDGES: [f32; 10] =
    [0.0, -0.0, 1.5, -2.75, 1e-45, -1e-39, f32::MAX, f32::INFINITY, -1e-30, f32::NAN];

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn canonical(x: f32) -> f32 {
    if x.is_nan() { f32::from_bits(0x7fc0_0000) } else { x }
}

#[test]
fn lengths_and_products_of_vectors() {
    check(
        &floats::<6>(),
        |_, v| {
            let (a, b) = (v.swizzle([0, 1, 2]), v.swizzle([3, 4, 5]));
            Value::<[f32; 9]>::of((a.cross(b), a.length(), 2.0, a.normalize(), a.distance(b)))
        },
        |[x, y, z, p, q, r]| {
            let (length, apart) = (dot([x, y, z], [x, y, z]).sqrt(), [x - p, y - q, z - r]);
            let (cross, distance) =
                ([y * r - z * q, z * p - x * r, x * q - y * p], dot(apart, apart).sqrt());
            [
                cross[0],
                cross[1],
                cross[2],
                length,
                2.0,
                x / length,
                y / length,
                z / length,
                distance,
            ]
        },
    );
    check(&[F16::ONE], |_, x| F16x2::of((0.1, x)), |x| [F16::from_f64(0.1), x]);
}

#[test]
fn functions_of_one_float() {
    check(
        &[&EDGES[..], floats::<2>().as_flattened()].concat(),
        |_, x| {
            Value::new([x.recip(), x.fract(), x.fract_gl(), x.signum(), x.smoothstep(-2.0, 3.0)])
        },
        |x| {
            let t = scalar::fminf(scalar::fmaxf((x + 2.0) / 5.0, 0.0), 1.0);
            [1.0 / x, x - x.trunc(), x - x.floor(), x.signum(), t * t * (3.0 - 2.0 * t)]
                .map(canonical)
        },
    );
}

#[test]
fn exponents_come_off_and_go_on() {
    let doubles = [
        &EDGES.map(f64::from)[..],
        &[5e-324, -3e-310, f64::MAX],
        &samples(|random| f64::from_bits(random.bits())),
    ];
    for n in [i32::MIN, -2098, -1074, -150, -3, 0, 200, 2097, i32::MAX] {
        check(&EDGES, |_, x| x.ldexp(n), |x| scalar::ldexpf(x, n));
        check(&doubles.concat(), |_, x| x.ldexp(n), |x| scalar::ldexp(x, n));
    }
    let finite = Vec::from_iter(doubles.concat().into_iter().filter(|x| !x.is_nan()));
    check(
        &finite,
        |_, x| Value::new([x.frexp().0, x.frexp().1.cast()]),
        |x| [scalar::frexp(x).0, scalar::frexp(x).1.into()],
    );
    check(
        &EDGES[..9],
        |_, x| Value::new([x.frexp().0, x.frexp().1.cast()]),
        |x| [scalar::frexpf(x).0, scalar::frexpf(x).1 as f32],
    );
}

#[test]
fn interpolation_rounds_once() {
    // With so few bits in each operand, f64 holds every step exactly.
    let rows = samples(|random| [(); 3].map(|()| (random.bits() as i16) as f32 / 4096.0));
    let exact = |[a, b, t]: [f64; 3]| a + t * (b - a);
    check(&rows, |_, v| v.x().lerp(v.y(), v.z()), |row| exact(row.map(f64::from)) as f32);
    let rows = Vec::from_iter(rows.iter().map(|row| row.map(F16::from_f32)));
    check(&rows, |_, v| v.x().lerp(v.y(), v.z()), |row| F16::from_f64(exact(row.map(f64::from))));
}

#[test]
fn math_in_another_mode() {
    check(
        &floats::<2>(),
        |_, v| {
            Value::new([
                v.x().exp_rounded(Rounding::Up),
                v.x().atan2_rounded(v.y(), Rounding::TowardZero),
            ])
        },
        |[x, y]| {
            [
                scalar::rounded::exp(x, Rounding::Up).0,
                scalar::rounded::atan2(x, y, Rounding::TowardZero).0,
            ]
        },
    );
}

#[test]
fn products_of_matrices() {
    type Wide = [[i32; 2]; 3];
    let matrices: Vec<Wide> =
        samples(|random| [(); 3].map(|()| [(); 2].map(|()| random.between(-9, 9))));
    let element =
        |m: Wide, row: usize, column: usize| (0..3).map(|i| m[i][row] * m[i][column]).sum::<i32>();
    check(
        &matrices,
        |_, m| m * m.transpose(),
        |m| [0, 1].map(|column| [0, 1].map(|row| element(m, row, column))),
    );
    check(
        &matrices,
        |k, m| m * k.constant([1, 10, 100]),
        |m| [0, 1].map(|row| m[0][row] + 10 * m[1][row] + 100 * m[2][row]),
    );
    check(
        &matrices,
        |k, m| -(m * 5 - m * k.constant(3) + m),
        |m| m.map(|column| column.map(|x| -3 * x)),
    );
}

#[test]
fn determinants_and_inverses() {
    // Triangular factors with a known diagonal keep every step exact.
    let lower = [
        [1.0, 2.0, -3.0, 1.0],
        [0.0, 2.0, 4.0, -2.0],
        [0.0, 0.0, -1.0, 5.0],
        [0.0, 0.0, 0.0, 4.0_f32],
    ];
    let identity = [0, 1, 2, 3].map(|column| [0, 1, 2, 3].map(|row| f32::from(row == column)));
    check(&[lower], |_, m| (m * m.transpose()).determinant(), |_| 64.0);
    check(
        &[lower],
        |k, m| m * m * m.transpose() * (m * m * m.transpose()).inverse() + k.constant(identity),
        |_| identity.map(|column| column.map(|x| 2.0 * x)),
    );
    check(&[[[1.0, 3.0], [2.0, 4.0_f64]]], |_, m| m.inverse(), |_| [[-2.0, 1.5], [1.0, -0.5]]);
}

#[test]
fn random_numbers_are_those_of_expressions() {
    type Draws = (Uniform<u64>, Out<u64>, Out<f32>, Out<f64>);
    let program = Program::<Draws>::new(
        ["seed", "bits", "uniform", "normal"],
        |k, (seed, bits, uniform, normal)| {
            let index = k.index().cast::<u64>();
            bits.set(k.random_bits(seed, index));
            uniform.set(k.random_uniform::<f32>(seed, index));
            normal.set(k.random_normal::<f64>(seed, index));
        },
    );
    let (seed, indices) = (0x1234_5678_9abc_u64, Vec::from_iter(0..37_u64));
    let args = [("seed", Arg::from(seed as i64)), ("i", (&indices).into())];
    let expected = |text| roundonce::eval(text, &args).unwrap();
    for routine in routines(&program) {
        let (mut bits, mut uniform, mut normal) = ([0; 37], [0.0; 37], [0.0; 37]);
        routine.launch(37, (seed, &mut bits, &mut uniform, &mut normal)).unwrap();
        assert_eq!(bits, expected("random_bits(seed, i)").as_slice::<u64>().unwrap());
        assert_eq!(uniform, expected("random_uniform(seed, i, f32)").as_slice::<f32>().unwrap());
        assert_eq!(normal, expected("random_normal(seed, i)").as_slice::<f64>().unwrap());
    }
}
