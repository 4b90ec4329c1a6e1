//! The edges of each type, in three sizes: for three operands, for two and for one.

use super::{nearest, ones};
use roundonce_ir::{DType, Format};
use std::sync::LazyLock;

type PerType = LazyLock<Vec<(DType, Vec<u64>)>>;

fn for_each_type(values: fn(DType) -> Vec<u64>) -> Vec<(DType, Vec<u64>)> {
    let distinct = |&ty: &DType| {
        let mut values: Vec<u64> = values(ty).iter().map(|bits| bits & ones(ty)).collect();
        values.sort_unstable();
        values.dedup();
        (ty, values)
    };
    DType::NATIVE.iter().map(distinct).collect()
}

fn find(sets: &'static PerType, ty: DType) -> &'static [u64] {
    sets.iter().find(|(known, _)| *known == ty).map_or(&[], |(_, values)| values)
}

fn both_signs(format: Format, values: impl IntoIterator<Item = u64>) -> Vec<u64> {
    values.into_iter().flat_map(|bits| [bits, bits ^ format.sign_mask()]).collect()
}

fn with_neighbours(values: impl IntoIterator<Item = u64>) -> impl Iterator<Item = u64> {
    values.into_iter().flat_map(|bits| [bits.wrapping_sub(1), bits, bits.wrapping_add(1)])
}

/// One value of each class, and those that tempt an optimiser.
pub fn key_values(ty: DType) -> &'static [u64] {
    static SETS: PerType = LazyLock::new(|| for_each_type(make_key_values));
    find(&SETS, ty)
}

fn make_key_values(ty: DType) -> Vec<u64> {
    let Some(format) = ty.format() else {
        let (width, top) = (u64::from(ty.bits()), 1 << (ty.bits() - 1));
        let negative = [1, 2, 7].map(u64::wrapping_neg);
        return [&[0, 1, 2, 3, 7, 8, width / 2, width - 1, width, top - 1, top], &negative[..]]
            .concat();
    };
    let infinity = format.infinity();
    let mut values = both_signs(format, [0, 1, format.one(), infinity]);
    values.extend([0.5, 2.0, -3.0].map(|number| nearest(ty, number)));
    values.extend([format.one() + 1, infinity - 1, format.nan(), infinity + 1, ones(ty)]);
    values
}

/// Few enough to cross with themselves.
pub fn edges(ty: DType) -> &'static [u64] {
    static SETS: PerType = LazyLock::new(|| for_each_type(make_edges));
    find(&SETS, ty)
}

fn make_edges(ty: DType) -> Vec<u64> {
    let mut values = key_values(ty).to_vec();
    let Some(format) = ty.format() else {
        let powers = [3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63].map(|power| 1u64 << power);
        values.extend(with_neighbours(powers));
        values.extend(powers.map(u64::wrapping_neg));
        values.extend([5, 10, !2, 0x5555_5555_5555_5555, 0xaaaa_aaaa_aaaa_aaaa]);
        return values;
    };
    let (normal, infinity) = (1 << format.fraction_bits(), format.infinity());
    let whole = normal as f64;
    let numbers =
        [0.1, 0.5, 1.5, 2.0, 2.5, 3.0, 7.0, 0.25 / whole, 0.5 / whole, whole, 2.0 * whole];
    values.extend(both_signs(format, numbers.map(|number| nearest(ty, number))));
    values.extend(both_signs(
        format,
        with_neighbours([1, normal, format.one(), infinity, format.nan()]),
    ));
    values.extend(both_signs(format, [3, normal / 2, infinity - normal]));
    values
}

/// With every power of two that bounds an integer type or a format, and the ties beside it.
pub fn wide_edges(ty: DType) -> &'static [u64] {
    static SETS: PerType = LazyLock::new(|| for_each_type(make_wide_edges));
    find(&SETS, ty)
}

fn make_wide_edges(ty: DType) -> Vec<u64> {
    let mut values = edges(ty).to_vec();
    let Some(format) = ty.format() else {
        let powers = (0..ty.bits()).map(|power| 1u64 << power).chain([65504, 65520]);
        values.extend(with_neighbours(powers).flat_map(|bits| [bits, bits.wrapping_neg()]));
        return if ty.bits() <= 8 { (0..=255).collect() } else { values };
    };
    let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
    let mut numbers = Vec::new();
    for exponent in [0, 1, 7, 8, 10, 11, 15, 16, 22, 23, 24, 31, 32, 51, 52, 53, 63, 64] {
        numbers.extend([-1.5, -1.0, -0.5, 0.0, 0.5, 1.0].map(|step| power(exponent) + step));
    }
    for narrow in [Format::F16, Format::BF16, Format::F32] {
        let (bias, fraction) = (narrow.bias() as i32, narrow.fraction_bits() as i32);
        for bound in [power(1 - bias), power(bias + 1)] {
            let below = |places| bound - bound * power(-fraction - places);
            numbers.extend([bound, below(0), below(1), below(2)]);
        }
        numbers.extend([0.25, 0.5, 1.0, 1.5, 2.5].map(|units| units * power(1 - bias - fraction)));
    }
    values.extend(both_signs(format, with_neighbours(numbers.iter().map(|&n| nearest(ty, n)))));
    values
}
