//! Random numbers, against the generator in plain integers and its published answers.

use crate::support::{Random, bits, error, eval_with, usable_backends};
use roundonce::{ErrorKind, Options};

fn threefry(key: u64, counter: u64) -> u64 {
    let [low, high] = [key as u32, (key >> 32) as u32];
    let keys = [low, high, low ^ high ^ 0x1bd1_1bda];
    let (mut x, mut y) = (counter as u32, (counter >> 32) as u32);
    for round in 0..=20 {
        if round % 4 == 0 {
            x = x.wrapping_add(keys[round / 4 % 3]);
            y = y.wrapping_add(keys[(round / 4 + 1) % 3]).wrapping_add(round as u32 / 4);
        }
        if round < 20 {
            x = x.wrapping_add(y);
            y = y.rotate_left([13, 15, 26, 6, 17, 29, 16, 24][round % 8]) ^ x;
        }
    }
    u64::from(y) << 32 | u64::from(x)
}

#[test]
fn the_oracle_gives_the_known_answers_of_random123() {
    assert_eq!(threefry(0, 0), 0x99ba_4efe_6b20_0159);
    assert_eq!(threefry(u64::MAX, u64::MAX), 0xbb00_2be7_1cb9_96fc);
    assert_eq!(threefry(0x0370_7344_1319_8a2e, 0x85a3_08d3_243f_6a88), 0x483d_f7a0_c492_3a9c);
}

#[test]
fn each_number_is_its_formula_of_the_generators_bits() {
    let mut random = Random::new(1);
    let (seed, index) =
        (random.bits(), Vec::from_iter((0..99).map(|it| random.bits() >> (it % 64))));
    let words = Vec::from_iter(index.iter().map(|&it| threefry(seed, it)));
    let again = Vec::from_iter(words.iter().zip(&index).map(|(&key, &it)| threefry(key, it)));
    let args = [
        ("s", seed.into()),
        ("i", (&index).into()),
        ("w", (&words).into()),
        ("v", (&again).into()),
    ];
    let normal = |u: &str, v: &str| format!("sqrt(-2*log(1 - {u}))*cos(2*pi*({v}))");
    let pairs = [
        ("random_bits(s, i)", "w".into()),
        ("random_bits(s - 2**64, i64(i))", "w".into()),
        ("random_uniform(s, i)", "f64(w >> 11)/2**53".into()),
        ("random_uniform(s, i, f32)", "f32(w >> 40)/2**24".into()),
        ("random_uniform(s, i, bf16)", "bf16(w >> 56)/256".into()),
        ("random_normal(s, i)", normal("f64(w >> 11)/2**53", "f64(v >> 11)/2**53")),
        ("random_normal(s, i, f32)", normal("f32(w >> 40)/2**24", "f32(u32(w) >> 8)/2**24")),
    ];
    for backend in usable_backends() {
        let of = |text: &str| bits(&eval_with(text, &args, &Options::new().backend(backend)));
        for (text, formula) in &pairs {
            assert_eq!(of(text), of(formula), "{text} on {backend}");
        }
    }
}

#[test]
fn a_float_is_no_seed_and_an_integer_no_fraction() {
    for text in ["random_bits(0.5, 1)", "random_normal(1, f32(1))", "random_uniform(1, 1, i32)"] {
        assert_eq!(error(text, &[]).kind(), ErrorKind::Type, "{text}");
    }
}
