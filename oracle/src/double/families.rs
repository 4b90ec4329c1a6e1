//! f64 inputs that chance never finds: exact results, ties, and values very near to either.

use super::inputs::in_binades;
use super::{Args, hard, midpoints, scaled, stepped};
use roundonce_check::Random;
use roundonce_ir::Math;
use rug::Float;
use rug::float::Constant;

/// Every family of a function.
pub fn all(function: Math) -> Vec<Args> {
    let mut rows = particular(function);
    rows.extend(midpoints::all(function));
    rows.extend(hard::near_ties(function, 1000));
    if function.arity() == 2 {
        let values: Vec<f64> = [-1074, -1073, -1022, -537, -53, -1, 0, 1, 52, 53, 512, 1023, 1024]
            .into_iter()
            .flat_map(|exponent| beside(scaled(1.0, exponent), 1))
            .chain([3.0, 1.5])
            .flat_map(|x| [x, -x])
            .collect();
        rows.extend(values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])));
        return rows;
    }
    let powers_of_two = (-1074..=1024).flat_map(|exponent| beside(scaled(1.0, exponent), 1));
    let near_one = [0.5, 1.0, 2.0, 4.0].into_iter().flat_map(|x| beside(x, 64));
    rows.extend(signed(powers_of_two.chain(near_one).chain(short())));
    rows
}

/// The families that only this function has.
pub fn particular(function: Math) -> Vec<Args> {
    let whole = |limit: i32| (1..=limit).map(f64::from);
    let random = &mut Random::new(0);
    match function {
        Math::Pow => powers(random),
        Math::Hypot => triangles(random),
        Math::Atan2 => tiny_angles(random),
        Math::Sin | Math::Cos | Math::Tan => signed(right_angles()),
        Math::Exp2 => signed(whole(2160).flat_map(|n| beside(n / 2.0, 1))),
        Math::Exp10 => signed(whole(330).flat_map(|n| beside(n, 1))),
        Math::Log10 => signed(whole(308).flat_map(|n| beside(core_math::exp10(n), 1))),
        Math::Tgamma => signed(whole(400).flat_map(|n| beside(n / 2.0, 2))),
        Math::Lgamma => signed(whole(40).chain(roots_of_lgamma()).flat_map(|x| beside(x, 24))),
        Math::Cbrt => signed(whole(2000).flat_map(|_| {
            let root = f64::from(random.between(1, 208_063));
            beside(scaled(root * root * root, 3 * random.between(-358, 323)), 1)
        })),
        Math::Sigmoid | Math::Silu | Math::Gelu | Math::Softplus => signed(
            short()
                .chain(whole(3000).flat_map(|_| {
                    [in_binades(-1074, -1020, random), in_binades(-72, -26, random)]
                })),
        ),
        _ => Vec::new(),
    }
}

pub fn beside(x: f64, reach: i64) -> impl Iterator<Item = f64> {
    (-reach..=reach).map(move |steps| stepped(x, steps))
}

pub fn signed(values: impl IntoIterator<Item = f64>) -> Vec<Args> {
    values.into_iter().flat_map(|x| [[x, 0.0], [-x, 0.0]]).collect()
}

/// Small numbers of few bits, for which the first terms of a series can add up to a tie.
fn short() -> impl Iterator<Item = f64> {
    let exponents = (-1074..-1071).chain(-72..-16);
    exponents.flat_map(|exponent| (1..64).step_by(2).map(move |odd| scaled(odd.into(), exponent)))
}

/// The first multiples of π/2, and for each exponent the numbers nearest to any multiple.
fn right_angles() -> Vec<f64> {
    let quarter_turn = Float::with_val(1400, Constant::Pi) / 2_u32;
    let mut angles: Vec<f64> =
        (1..500_u32).flat_map(|n| beside((quarter_turn.clone() * n).to_f64(), 1)).collect();
    for exponent in -52..=971_i32 {
        // The denominators of a continued fraction are the multiples nearest to whole numbers.
        let mut rest = (quarter_turn.clone().recip() << exponent).fract();
        rest.set_prec(256);
        let mut denominators = [0.0, 1.0];
        loop {
            rest.recip_mut();
            let next = rest.clone().floor().to_f64() * denominators[1] + denominators[0];
            if next >= scaled(1.0, 53) {
                break;
            }
            denominators = [denominators[1], next];
            rest.fract_mut();
        }
        angles.extend(denominators.map(|significand| scaled(significand, exponent)));
    }
    angles
}

/// The magnitudes of the roots below zero, by bisection. There are two between each pair of poles.
fn roots_of_lgamma() -> impl Iterator<Item = f64> {
    let root = |mut above: f64, mut below: f64| {
        for _ in 0..60 {
            let middle = (above + below) / 2.0;
            if core_math::lgamma(-middle) > 0.0 { above = middle } else { below = middle }
        }
        below
    };
    (2..18).map(f64::from).flat_map(move |n| [root(n, n + 0.6), root(n + 1.0, n + 0.6)])
}

/// An odd number of this many bits.
fn odd(bits: i32, random: &mut Random) -> u64 {
    (random.bits() | 1 << 63) >> (64 - bits) | 1
}

/// (m^d·2^(d·e))^(n/d), where m^n has about 54 bits or fewer, and its neighbours.
fn powers(random: &mut Random) -> Vec<Args> {
    let mut rows = Vec::new();
    for (degree, count) in
        [1, 2, 4, 8, 16, 32].into_iter().flat_map(|d| (1..=35).map(move |n| (d, n)))
    {
        let y = f64::from(count) / f64::from(degree);
        let longest = (54 / count.max(degree) + 1).clamp(2, 53);
        for _ in 0..if degree == 1 || count % 2 == 1 { 600 / count.max(degree) } else { 0 } {
            let bits = [longest, longest - 1, random.between(2, longest)];
            let base = odd(random.pick(&bits).max(2), random).saturating_pow(degree as u32);
            if base >= 1 << 53 {
                continue;
            }
            // A last place of 2^-1075 makes a tie between subnormals.
            for place in [0, -1075, random.between(-1130, -1060), random.between(-1074, 1000)] {
                let x = scaled(base as f64, place / count * degree);
                rows.extend([[x, y], [-x, y], [x, -y], [stepped(x, 1), y], [x, stepped(y, -1)]]);
            }
        }
    }
    for from in (-1074..1024).filter(|&from| from != 0) {
        let results = [-1076, -1075, -1074, -1022, 1023, 1024].map(f64::from);
        rows.extend(results.map(|to| [scaled(1.0, from), to / f64::from(from)]));
    }
    // The exponents that take a base near 1 to a number or a tie near 1, where terms of the series cancel.
    for (x, halves) in
        beside(1.0, 40).filter(|&x| x != 1.0).flat_map(|x| (-48..=48).map(move |n| (x, n)))
    {
        let logarithm = (Float::with_val(256, halves) >> 54_u32).ln_1p();
        rows.push([x, (logarithm / Float::with_val(256, x).ln()).to_f64()]);
    }
    for x in [1.0, 4.0].into_iter().flat_map(|x| beside(x, 48)) {
        rows.extend((-16..=16).map(|eighths| [x, f64::from(eighths) / 8.0]));
    }
    rows
}

/// Euclid's right triangles with a hypotenuse of about 54 bits, and sides k² and k.
fn triangles(random: &mut Random) -> Vec<Args> {
    let mut rows = Vec::new();
    for _ in 0..8000 {
        let p = odd(random.between(2, 27), random);
        let q = 2 + 2 * (random.bits() % (p / 2));
        let factor = (((1 << 53) + random.bits() % (1 << 52)) / (p * p + q * q)) | 1;
        let scale = [-1074, 0, 970, random.between(-1074, 970)];
        let scale = random.pick(&scale);
        let [x, y] = [p * p - q * q, 2 * p * q].map(|side| scaled((side * factor) as f64, scale));
        rows.extend([[x, y], [stepped(y, 1), -x]]);
        // √(k⁴ + k²) is just under k² + ½, which is a tie among subnormals and in one binade.
        let k = (odd(random.between(2, 27), random) - random.bits() % 2) as f64;
        rows.extend([k * k, k * k - 1.0].map(|long| [scaled(long, scale), scaled(k, scale)]));
    }
    rows
}

/// Quotients that are ties between subnormals, or as near to a normal tie as a quotient can be.
fn tiny_angles(random: &mut Random) -> Vec<Args> {
    let mut rows = Vec::new();
    for _ in 0..4000 {
        let length = random.between(1, 52);
        let [tie, factor] = [length, 53 - length].map(|bits| odd(bits, random) as f64);
        let exponent = random.between(1, 970);
        let [y, x] = [scaled(tie * factor, exponent - 1075), scaled(factor, exponent)];
        rows.extend([[y, x], [-y, x], [y, -x], [stepped(y, 1), x], [y, stepped(x, -1)]]);
        // 1/(1 - k·2^-53) is 1 + k·2^-53 + k²·2^-106 + …
        let below_one = stepped(1.0, -(odd(random.between(1, 12), random) as i64));
        let (low, high) = random.pick(&[(-80, -45), (-1030, -80)]);
        rows.push([scaled(1.0, random.between(low, high)), below_one]);
    }
    rows
}
