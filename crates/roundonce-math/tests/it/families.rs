//! f64 results on or next to a tie, whose right values follow from integers and from series.

use roundonce_math::*;

/// `significand`·2^`exponent`, rounded once to nearest even.
fn rounded(significand: u128, exponent: i32) -> f64 {
    let last_place = (significand.ilog2() as i32 + exponent - 52).max(-1074);
    let units = match last_place - exponent {
        shift @ ..=0 => significand << -shift,
        128.. => 0,
        shift => (significand + (1 << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift,
    };
    let bits = units + (((last_place + 1074) as u128) << 52);
    f64::from_bits(bits.min(f64::INFINITY.to_bits().into()) as u64)
}

#[track_caller]
fn same(actual: f64, expected: f64, args: &[f64]) {
    assert_eq!(actual.to_bits(), expected.to_bits(), "{args:?}");
}

/// Odd numbers whose `count`th powers have about 54 bits, and small ones.
fn roots(count: u32) -> impl Iterator<Item = u128> {
    let first = 2_f64.powf(53.0 / f64::from(count)) as u128 | 1;
    (first..)
        .step_by(2)
        .take(12)
        .chain([3, 5, 7])
        .filter(move |root| root.checked_pow(count).is_some_and(|power| power < 1 << 100))
}

#[test]
fn exact_and_halfway_powers() {
    let mut ties = 0;
    for (count, root) in (2..=34).flat_map(|count| roots(count).map(move |root| (count, root))) {
        let (power, n) = (root.pow(count), count as i32);
        ties += u32::from(power.ilog2() == 53);
        for scale in [0, -1075 / n, -1100 / n, 970 / n] {
            let expected = rounded(power, scale * n);
            for degree in [1, 2, 4, 8] {
                let (base, exponent) = (root.saturating_pow(degree), scale * degree as i32);
                if base < 1 << 53 && (-1074..=970).contains(&exponent) {
                    let (x, y) = (rounded(base, exponent), f64::from(count) / f64::from(degree));
                    same(pow(x, y), expected, &[x, y]);
                }
            }
            let x = -rounded(root, scale);
            same(pow(x, n.into()), if n % 2 == 1 { -expected } else { expected }, &[x, n.into()]);
        }
    }
    assert!(ties > 50, "{ties}");
    // Ties between subnormals: 243·2^-1075, and half the least one.
    same(pow(rounded(3, -215), 5.0), f64::from_bits(122), &[]);
    for (exponent, y) in [(-1, 1075.0), (1, -1075.0), (-43, 25.0), (-860, 1.25)] {
        same(pow(rounded(1, exponent), y), 0.0, &[y]);
        same(pow(rounded(1, exponent), f64::from_bits(y.to_bits() - 1)), f64::from_bits(1), &[y]);
    }
}

#[test]
fn whole_powers_of_two_and_ten() {
    for n in -1080..=1025 {
        same(exp2(n.into()), rounded(1, n), &[n.into()]);
    }
    same(exp2((-1075_f64).next_up()), f64::from_bits(1), &[]);
    for n in -1074..1024 {
        same(log2(rounded(1, n)), n.into(), &[n.into()]);
    }
    // Parsing rounds correctly, and 10^23 is a tie.
    for n in -325..=310 {
        let power: f64 = format!("1e{n}").parse().unwrap();
        same(exp10(n.into()), power, &[n.into()]);
        same(pow(10.0, n.into()), power, &[n.into()]);
        if (0..=22).contains(&n) {
            same(log10(power), n.into(), &[power]);
        }
    }
}

#[test]
fn exact_and_halfway_lengths() {
    let mut ties = 0;
    for (a, b, c) in [(3, 4, 5), (5, 12, 13), (21, 20, 29)] {
        let first = (1_u128 << 53) / c - 4;
        for (k, scale) in (first..first + 40).flat_map(|k| [-1074, 0, 970, 971].map(|e| (k, e))) {
            let [x, y] = [a, b].map(|side| rounded(k * side, scale));
            same(hypot(x, y), rounded(k * c, scale), &[x, y]);
            ties += u32::from(k * c > 1 << 53 && k % 2 == 1);
        }
    }
    assert!(ties > 200, "{ties}");
    // √(k⁴ + k²) is just under k² + ½, and √((k² - 1)² + k²) just over k² - ½.
    for (k, scale) in [(3, -1074), (1001, -1074), ((1 << 26) - 1, -1074), ((1 << 26) + 1, 0)] {
        for long in [k * k, k * k - 1] {
            let [x, y] = [long, k].map(|side| rounded(side, scale));
            same(hypot(x, y), rounded(k * k, scale), &[x, y]);
        }
    }
}

/// The series is ½ + x/4 - x³/48, so a tie of the first two terms goes toward ½.
#[test]
fn sigmoids_of_tiny_arguments() {
    for odd in (0..26).flat_map(|shift| [1, 3].map(|low| (4_u64 << shift) - 4 + low)) {
        let (above, below) = (rounded(odd.into(), -52), -rounded(odd.into(), -53));
        same(sigmoid(above), f64::from_bits(0.5_f64.to_bits() + odd / 2), &[above]);
        same(sigmoid(below), f64::from_bits(0.5_f64.to_bits() - odd / 2), &[below]);
    }
}

/// Both series are x/2 + c·x² with c > 0, so a tie goes up.
#[test]
fn halves_of_odd_subnormals() {
    for odd in (0..52).flat_map(|shift| [1, 3].map(|low| (4_u64 << shift) - 4 + low)) {
        let x = f64::from_bits(odd);
        for function in [silu, gelu] {
            same(function(x), f64::from_bits(odd / 2 + 1), &[x]);
            same(function(-x), -f64::from_bits(odd / 2), &[-x]);
        }
    }
}

/// The series is q - q³/3, so a quotient that is a tie goes toward zero.
#[test]
fn angles_between_subnormals() {
    for odd in (0..48).flat_map(|shift| [1, 3].map(|low| (4_u64 << shift) - 4 + low)) {
        for (factor, exponent) in [(1, 1), (3, 60), (7, 1000)] {
            let (y, x) =
                (rounded(factor * u128::from(odd), exponent - 1075), rounded(factor, exponent));
            same(atan2(y, x), f64::from_bits(odd / 2), &[y, x]);
            same(atan2(-y, x), -f64::from_bits(odd / 2), &[-y, x]);
        }
    }
}

/// The f64 nearest of all to a multiple of π/2, the largest, and a classic. The results are MPFR's.
#[test]
fn huge_angles() {
    for (x, expected) in [
        (
            rounded(6_381_956_970_095_103, 797),
            [0x3ff0_0000_0000_0000, 0xbc21_4ae7_2e6b_a22f, 0xc3bd_9ba9_a797_5636],
        ),
        (f64::MAX, [0x3f74_52fc_98b3_4e97, 0xbfef_ffe6_2ecf_ab75, 0xbf74_530c_fe72_9484]),
        (1e22, [0xbfeb_453a_b76b_f397, 0x3fe0_be2c_ef01_c8f4, 0xbffa_0f79_c1b6_b257]),
    ] {
        assert_eq!([sin(x), cos(x), tan(x)].map(f64::to_bits), expected, "{x:e}");
    }
}
