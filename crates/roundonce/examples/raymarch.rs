//! Ray-marches a scene of distance fields, with soft shadows and reflections, and writes a PNG.
//!
//! An invocation is a pixel. Its loops are nested three deep, and neighbours leave them at different
//! times.

mod common;

use clap::{Parser, value_parser};
use roundonce::Options;
use roundonce::dsl::*;
use std::path::PathBuf;
use std::process::ExitCode;

/// Renders a scene to a PNG file, and ends with a hash of its pixels.
#[derive(Parser)]
#[command(name = "raymarch")]
struct Args {
    #[command(flatten)]
    machine: common::Machine,
    /// The file to write
    #[arg(short, long, default_value = "raymarch.png")]
    output: PathBuf,
    /// The width in pixels
    #[arg(long, default_value_t = 960, value_parser = value_parser!(u32).range(1..=16384))]
    width: u32,
    /// The height in pixels
    #[arg(long, default_value_t = 400, value_parser = value_parser!(u32).range(1..=16384))]
    height: u32,
    /// Each pixel averages a square of rays with this many on a side
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..=16))]
    samples: u32,
}

const EYE: [f32; 3] = [0.0, 2.0, -7.5];
const TOWARD_SUN: [f32; 3] = [-0.64, 0.6, -0.48];
const SUNLIGHT: [f32; 4] = [2.3, 1.85, 1.35, 0.0];
const FAR: f32 = 60.0;

/// Red, green, blue, and the share of light that it mirrors head-on.
type Material = [f32; 4];
type Field<'k> = Function<'k, Float3<'k>, Float<'k>>;

fn length<const N: usize>(v: Value<'_, [f32; N]>) -> Float<'_> {
    v.dot(v).sqrt()
}

fn mix<'k>(from: Float4<'k>, to: impl Operand<'k, [f32; 4]>, share: Float<'k>) -> Float4<'k> {
    from + (-from + to) * share
}

fn power(x: Float<'_>, squarings: u32) -> Float<'_> {
    (0..squarings).fold(x, |x, _| x * x)
}

/// Turns a point in the plane of two axes.
fn turn(p: Float3<'_>, [a, b]: [usize; 2], cos: f32, sin: f32) -> Float3<'_> {
    let (u, v) = (p.extract(a), p.extract(b));
    p.insert(a, u * cos - v * sin).insert(b, u * sin + v * cos)
}

/// The union of two shapes, filled in where they come within `reach` of each other.
fn melt<'k>(a: Float<'k>, b: Float<'k>, reach: f32) -> Float<'k> {
    let overlap = (-(a - b).abs() + reach).max(0.0);
    a.min(b) - overlap * overlap * (0.25 / reach)
}

/// The distance from a point to each object, with its material.
fn objects(p: Float3<'_>) -> [(Float<'_>, Material); 5] {
    let ball = |center: [f32; 3], radius: f32| length(p - center) - radius;

    let q = turn(turn(p - [0.0, 1.0, 0.0], [0, 1], 0.96, -0.28), [1, 2], 0.96, 0.28);
    let ring = length(Float2::new([length(q.swizzle([0, 2])) - 1.36, q.y()])) - 0.12;

    let q = turn(p - [2.9, 0.75, 0.2], [0, 2], 0.96, -0.28).abs() - 0.63;
    let cube = length(q.max(0.0)) + q.x().max(q.y()).max(q.z()).min(0.0) - 0.12;
    let cage = -melt(-cube, ball([2.9, 0.75, 0.2], 0.93), 0.08);

    // Folding space makes one arm stand for six.
    let q = turn(turn(p - [-2.9, 0.82, 0.1], [0, 2], 0.8, 0.6), [1, 2], 0.8, -0.6).abs();
    let along = q.x().max(q.y()).max(q.z());
    let arms = (q.dot(q) - along * 1.5 + 0.5625).max(0.0).sqrt() - 0.26;
    let jack = melt(length(q) - 0.42, arms, 0.3);

    let pearls = ball([2.9, 0.75, 0.2], 0.42).min(ball([1.35, 0.24, -1.6], 0.24));
    [
        (ball([0.0, 1.0, 0.0], 1.0), [0.02, 0.03, 0.05, 0.7]),
        (ring, [0.9, 0.42, 0.04, 0.2]),
        (cage, [0.01, 0.33, 0.38, 0.05]),
        (jack, [0.7, 0.03, 0.025, 0.04]),
        (pearls, [0.9, 0.8, 0.7, 0.08]),
    ]
}

fn material(p: Float3<'_>) -> Float4<'_> {
    let tile = p.swizzle([0, 2]).floor().cast::<i32>().sum() & 1;
    let floor = tile.eq(0).select([0.42_f32, 0.38, 0.34, 0.06], [0.05, 0.06, 0.09, 0.1]);
    let (mut least, mut nearest) = (p.y(), floor);
    for (distance, material) in objects(p) {
        nearest = distance.lt(least).select(material, nearest);
        least = least.min(distance);
    }
    nearest
}

fn sky(ray: Float3<'_>) -> Float4<'_> {
    let zenith = ray.builder().constant([0.03_f32, 0.16, 0.55, 0.0]);
    let haze = power(-ray.y().max(0.0) + 1.0, 4);
    let glow = power(ray.dot(TOWARD_SUN).max(0.0), 6);
    mix(zenith, [1.3, 0.8, 0.5, 0.0], haze) + Float4::splat(glow) * SUNLIGHT
}

/// How far a ray goes, which is at least `FAR` if it meets nothing.
fn march<'k>(field: Field<'k>, from: Float3<'k>, ray: Float3<'k>) -> Float<'k> {
    let k = from.builder();
    let floor = ray.y().lt(0.0).select(-from.y() / ray.y(), FAR).min(FAR);
    let travelled = k.var(0.01_f32);
    k.for_range(0, 200, |_| {
        let clearance = field.call(from + ray * travelled.get());
        travelled.update(|t| t + clearance);
        k.if_(clearance.lt(2e-4) | travelled.get().gt(floor), || k.break_());
    });
    travelled.get().min(floor)
}

/// The share of the sun that a point sees. A ray that grazes an object is in its penumbra.
fn sunshine<'k>(field: Field<'k>, from: Float3<'k>) -> Float<'k> {
    let k = from.builder();
    let (travelled, share) = (k.var(0.02_f32), k.var(1.0_f32));
    k.while_(
        || travelled.get().lt(7.0) & share.get().gt(0.0),
        || {
            let clearance = field.call(from + k.constant(TOWARD_SUN) * travelled.get());
            share.update(|share| share.min(clearance * 9.0 / travelled.get()));
            travelled.update(|t| t + clearance.clamp(0.015, 0.25));
        },
    );
    share.get().max(0.0)
}

/// The light that a matte surface gets from the sun and the sky.
fn lighting<'k>(field: Field<'k>, p: Float3<'k>, normal: Float3<'k>, sun: Float<'k>) -> Float4<'k> {
    let k = p.builder();
    let openness = k.var(0.0_f32);
    k.for_range(1, 5, |i| {
        let reach = i.cast::<f32>() * 0.14;
        let probe = p + normal * reach;
        openness.update(|sum| sum + field.call(probe).min(probe.y()) / reach * 0.25);
    });
    let ambient = openness.get().clamp(0.0, 1.0) * (normal.y() * 0.3 + 0.7);
    let direct = normal.dot(TOWARD_SUN).max(0.0) * sun;
    Float4::splat(direct) * SUNLIGHT + Float4::splat(ambient) * [0.3, 0.38, 0.58, 0.0]
}

/// The light that arrives along a ray from the eye, through up to two reflections.
fn trace<'k>(field: Field<'k>, first: Float3<'k>) -> Float4<'k> {
    let k = first.builder();
    let (from, heading) = (k.var(EYE), k.var(first));
    let (light, weight) = (k.var([0.0_f32; 4]), k.var(1.0_f32));
    k.for_range(0, 3, |_| {
        let ray = heading.get();
        let distance = march(field, from.get(), ray);
        let clear = power(-power(distance / FAR, 2) + 1.0, 3);
        light.update(|light| light + sky(ray) * (weight.get() * (-clear + 1.0)));
        k.if_(distance.ge(FAR), || k.break_());

        let p = from.get() + ray * distance;
        let normal = k.if_else(
            p.y().lt(1e-4),
            || k.constant([0.0_f32, 1.0, 0.0]),
            || {
                let beside = |axis| field.call(p.insert(axis, p.extract(axis) + 1e-3));
                let slope = Float3::new([0, 1, 2].map(beside)) - field.call(p);
                slope / length(slope)
            },
        );
        let (surface, above) = (material(p), p + normal * 2e-3);
        let facing = ray.dot(normal);
        let mirrored = ray - normal * (facing * 2.0);
        let grazing = (facing + 1.0).clamp(0.0, 1.0);
        let mirror = surface.w() + (-surface.w() + 1.0) * power(grazing, 2) * grazing * 0.6;

        let sun = sunshine(field, above);
        let glint = Float4::splat(power(mirrored.dot(TOWARD_SUN).max(0.0), 7) * sun) * SUNLIGHT;
        let color = surface * lighting(field, p, normal, sun) * (-mirror + 1.0) + glint;
        light.update(|light| light + color * (weight.get() * clear));
        weight.update(|weight| weight * clear * mirror);
        from.set(above);
        heading.set(mirrored);
    });
    light.get()
}

type Render = (Uniform<u32>, Out<[u8; 3]>);

fn render(size: [usize; 2], samples: u32, options: &Options) -> roundonce::Result<Vec<u8>> {
    let program = Program::<Render>::new(["samples", "image"], |k, (samples, pixel)| {
        let field = k.function(|p: Float3, _| {
            objects(p).into_iter().fold(k.constant(FAR), |least, (distance, _)| least.min(distance))
        });
        let size = k.size().swizzle([0, 1]).cast::<f32>();
        let corner = k.position().swizzle([0, 1]).cast::<f32>() - size * 0.5;
        let sum = k.var([0.0_f32; 4]);
        k.for_range(0, samples * samples, |i| {
            let cell = UInt2::new([i % samples, i / samples]).cast::<f32>();
            let at = (corner + (cell + 0.5) / samples.cast::<f32>()) / size.x();
            let ray = Float3::new([at.x(), -at.y() - 0.125, k.constant(0.85_f32)]);
            let light = trace(field, ray / length(ray));
            // Highlights roll off before they are averaged, so that bright edges are smooth too.
            sum.update(|sum| sum + light / (light * light + 0.8).sqrt());
        });
        // A square root is near enough to the display's curve.
        let color = (sum.get() / (samples * samples).cast::<f32>()).sqrt() * 255.0;
        pixel.set(color.swizzle([0, 1, 2]).cast_rounded::<u8>(Rounding::NearestEven));
    });
    let mut image = vec![[0; 3]; size[0] * size[1]];
    program.compile(options)?.launch(size, (samples, &mut image))?;
    Ok(image.into_flattened())
}

fn encode(pixels: &[u8], width: u32, height: u32) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::High);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}

fn main() -> ExitCode {
    let Args { machine, output, width, height, samples } = Args::parse();
    common::finish(|| {
        let pixels = render([width as usize, height as usize], samples, &machine.options())?;
        std::fs::write(&output, encode(&pixels, width, height)?)
            .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
        println!("wrote {}", output.display());
        Ok(common::hash(pixels))
    })
}

#[test]
fn every_machine_draws_the_same_picture() {
    let draw = |options| render([15, 6], 1, &options).unwrap();
    let pictures: Vec<_> = common::every_machine().map(draw).collect();
    assert!(pictures.len() >= 2 && pictures.iter().all(|picture| *picture == pictures[0]));
    let colors: std::collections::HashSet<_> = pictures[0].chunks(3).collect();
    assert!(colors.len() > 45, "only {} colors", colors.len());

    let file = std::io::Cursor::new(encode(&pictures[0], 15, 6).unwrap());
    let mut decoded = vec![0; 15 * 6 * 3];
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut decoded).unwrap();
    assert_eq!(decoded, pictures[0]);
}
