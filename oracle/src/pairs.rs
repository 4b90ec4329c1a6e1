//! Pairs of f32, which are too many to try all.

use crate::format::power_of_two;
use roundonce_check::Random;
use roundonce_check::math::{BLOCK, Operands};
use roundonce_ir::Math;

/// Appends random pairs. In one block of four the bits are uniform, and in the others the result
/// is finite and depends on both arguments.
pub fn append_random(function: Math, block: u32, [first, second]: &mut Operands) {
    let mut random = Random::new(Random::new(block.into()).bits());
    for _ in 0..BLOCK {
        let bits = random.bits();
        let (x, y) = (bits as u32, (bits >> 32) as u32);
        let (x, y) = match (function, block % 4) {
            (_, 0) => (x, y),
            // A negative base needs a whole exponent.
            (Math::Pow, 1) => {
                ((x % (8 << 23) + (123 << 23)) | x & 1 << 31, (((y % 81) as f32) - 40.0).to_bits())
            }
            (Math::Pow, kind) => {
                let near_one =
                    1_f32.to_bits().wrapping_add_signed(x as i32 >> random.between(7, 28));
                let base = if kind == 2 { x >> 1 } else { near_one };
                let logarithm = f64::from(y) * (282.0 / power_of_two(32)) - 152.0;
                (base, (logarithm as f32 / core_math::log2f(f32::from_bits(base))).to_bits())
            }
            (_, kind) => {
                let spread = [2, 13, 30][kind as usize - 1];
                let exponent =
                    ((x >> 23 & 0xff) as i32 + random.between(-spread, spread)).clamp(0, 254);
                (x, y & 0x807f_ffff | (exponent as u32) << 23)
            }
        };
        first.push(x);
        second.push(y);
    }
}

/// Pairs whose result is an f32 or a tie, or next to one by construction.
pub fn constructed(function: Math) -> Operands {
    let mut operands = Operands::default();
    let mut push = |x: f64, y: f64| {
        if f64::from(x as f32) == x && f64::from(y as f32) == y {
            operands[0].push((x as f32).to_bits());
            operands[1].push((y as f32).to_bits());
        }
    };
    match function {
        Math::Pow => powers(&mut push),
        Math::Hypot => triangles(&mut push),
        _ => tiny_angles(&mut push),
    }
    operands
}

/// Every (m·2^e)^(n/d) with y ≠ 1 whose result has at most 25 bits and is near the range of f32.
fn powers(push: &mut dyn FnMut(f64, f64)) {
    for (root, degree) in
        (3..1_u64 << 13).step_by(2).flat_map(|root| [1, 2, 4, 8].map(|d| (root, d)))
    {
        let base = root.saturating_pow(degree);
        let counts = (1..).take_while(|&count| base < 1 << 24 && root.pow(count) < 1 << 25);
        for count in counts.filter(|&count| if degree == 1 { count > 1 } else { count % 2 == 1 }) {
            for scale in (-149 / degree as i32..128)
                .filter(|scale| (-176..128).contains(&(scale * count as i32)))
            {
                let x = base as f64 * power_of_two(scale * degree as i32);
                push(x, f64::from(count) / f64::from(degree));
                if degree == 1 {
                    push(-x, count.into());
                }
            }
        }
    }
    for (from, to) in (-149..128).flat_map(|from| (-152..130).map(move |to| (from, to))) {
        push(power_of_two(from), f64::from(to) / f64::from(from));
    }
}

/// Euclid's right triangles, enlarged to a hypotenuse of 24 or 25 bits, at random scales.
fn triangles(push: &mut dyn FnMut(f64, f64)) {
    let mut random = Random::new(0);
    for p in 2..5793_u32 {
        for q in (1 + p % 2..p).step_by(2).take_while(|q| p * p + q * q < 1 << 25) {
            let factor = ((1 << random.between(24, 25)) / (p * p + q * q)).saturating_sub(1) | 1;
            let scale = f64::from(factor) * power_of_two(random.between(-149, 104));
            push(f64::from(p * p - q * q) * scale, f64::from(2 * p * q) * scale);
        }
    }
    // √(k⁴ + k²) is just under k² + ½, which is a tie among subnormals and in one binade.
    for (k, scale) in
        (1..4096).flat_map(|k| [-149, 0].map(|scale| (f64::from(k), power_of_two(scale))))
    {
        push(k * k * scale, k * scale);
        push((k * k - 1.0) * scale, k * scale);
    }
}

/// Quotients that are ties between subnormals, whose inverse tangent is smaller by under 2^-250.
fn tiny_angles(push: &mut dyn FnMut(f64, f64)) {
    let mut random = Random::new(0);
    for _ in 0..BLOCK {
        let length = random.between(1, 24);
        let [tie, factor] = [length, 24 - length].map(|bits| (random.below(1 << bits) | 1) as f64);
        let x = factor * power_of_two(random.between(1, 103));
        push(x * tie * power_of_two(-150), x);
    }
}
