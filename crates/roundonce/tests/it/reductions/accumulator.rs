//! `Accumulator`: shards, merges and bytes.

use super::data::{FLOATS, buried, of_any_style, ordinary, spread};
use crate::exact::{Total, Value, product};
use crate::support::{Data, Random};
use roundonce::{Accumulator, Bf16, DType, ErrorKind, F16, View};

/// The sum and the mean in each of `FLOATS`.
fn readings(it: &Accumulator) -> [[u64; 2]; 4] {
    [
        [it.sum::<f64>(), it.mean()].map(f64::to_bits),
        [it.sum::<f32>(), it.mean()].map(|x| x.to_bits().into()),
        [it.sum::<F16>(), it.mean()].map(|x| x.to_bits().into()),
        [it.sum::<Bf16>(), it.mean()].map(|x| x.to_bits().into()),
    ]
}

fn expected(total: &Total) -> [[u64; 2]; 4] {
    FLOATS.map(|dtype| [total.sum(dtype), total.mean(dtype)])
}

fn holding(terms: &[f64]) -> Accumulator {
    let mut accumulator = Accumulator::new();
    terms.iter().for_each(|&term| accumulator.add(term));
    accumulator
}

/// Adds some terms, or products of pairs, as arrays or one at a time.
fn shard(random: &mut Random, dtype: DType, a: &[u64], b: Option<&[u64]>) -> Accumulator {
    let mut shard = Accumulator::default();
    let data = |elements: &[u64]| Data::new(dtype, elements.to_vec());
    let wide = |&bits: &u64| f64::from_bits(Value::new(dtype, bits).rounded(DType::F64));
    match (b, dtype.is_float() && random.below(3) == 0) {
        (None, false) => shard.add_array(data(a).view()).unwrap(),
        (None, true) => a.iter().for_each(|a| shard.add(wide(a))),
        (Some(b), false) => shard.add_products(data(a).view(), data(b).view()).unwrap(),
        (Some(b), true) => a.iter().zip(b).for_each(|(a, b)| shard.add_product(wide(a), wide(b))),
    }
    shard
}

#[test]
fn any_split_and_order_of_merging_gives_the_same_bytes() {
    for seed in 0..150 {
        let random = &mut Random::new(seed);
        let dtype = [random.pick(&FLOATS), random.pick(DType::NATIVE)][random.below(2)];
        let len = random.pick(&[0, 1, 5, 100, 700]);
        let mut a = of_any_style(random, dtype, len);
        if dtype.is_float() && seed % 3 == 0 {
            a = buried(random, dtype, &a, len / 2);
        }
        let b = (seed % 2 == 0).then(|| of_any_style(random, dtype, a.len()));
        let total = match &b {
            Some(b) => Total::of(a.iter().zip(b).map(|(&a, &b)| product([(dtype, a), (dtype, b)]))),
            None => Total::of_elements(dtype, &a),
        };
        let whole = shard(random, dtype, &a, b.as_deref());
        assert_eq!((readings(&whole), whole.count()), (expected(&total), a.len() as u64), "{seed}");

        let mut cuts = vec![0, a.len()];
        cuts.extend((0..4).map(|_| random.below(a.len() + 1)));
        cuts.sort_unstable();
        let of_part = |at: &[usize]| {
            shard(random, dtype, &a[at[0]..at[1]], b.as_ref().map(|b| &b[at[0]..at[1]]))
        };
        let mut shards: Vec<_> = cuts.windows(2).map(of_part).collect();
        while shards.len() > 1 {
            random.shuffle(&mut shards);
            let sent = shards.pop().unwrap().to_bytes();
            shards[0].merge(&Accumulator::from_bytes(&sent).unwrap());
        }
        assert_eq!(readings(&shards[0]), expected(&total), "{seed}");
        assert_eq!(shards[0].to_bytes(), whole.to_bytes(), "{seed}");
    }
}

/// Vector code holds a sum in a few floats while the terms' exponents are close enough. Around
/// wherever that ends, large terms of one sign pile up over small ones, and then are taken away.
#[test]
fn no_gap_between_exponents_loses_a_bit() {
    let random = &mut Random::new(1);
    for (dtype, gap) in FLOATS.into_iter().flat_map(|dtype| (0..170).map(move |gap| (dtype, gap))) {
        let format = dtype.format().unwrap();
        let Some(low) = format.bias().checked_sub(gap / 2 + gap % 2) else { continue };
        let len = random.pick(&[70, 1000, 8192]);
        let large = (low + gap) << format.fraction_bits() | format.fraction_mask();
        let (mut elements, weight) = (vec![large; len], format.one() | format.fraction_mask());
        let small = spread(random, dtype, [low, low], 3);
        for (third, &bits) in small.iter().enumerate() {
            elements[third * (len / 3) + random.below(len / 3)] = bits;
        }
        let (x, w) = (Data::new(dtype, elements), Data::new(dtype, [weight]));
        let [mut sum, mut dot] = [Accumulator::new(), Accumulator::new()];
        sum.add_array(x.view()).unwrap();
        dot.add_products(x.view(), w.view()).unwrap();
        let wide = |bits| f64::from_bits(Value::new(dtype, bits).rounded(DType::F64));
        let mut all_large = [Accumulator::new(), Accumulator::new()];
        all_large[0].add(-wide(large));
        all_large[1].add_product(-wide(large), wide(weight));
        let products = Total::of(small.iter().map(|&it| product([(dtype, it), (dtype, weight)])));
        let rests = [Total::of_elements(dtype, &small), products];
        for ((mut found, mut copies), rest) in [sum, dot].into_iter().zip(all_large).zip(rests) {
            for bit in 0..=len.ilog2() {
                if (len - 3) >> bit & 1 == 1 {
                    found.merge(&copies);
                }
                copies.merge(&copies.clone());
            }
            assert_eq!(found.sum::<f64>().to_bits(), rest.sum(DType::F64), "{dtype}, gap {gap}");
        }
    }
}

#[test]
fn equal_contents_have_equal_bytes() {
    let bytes = |terms: &[f64]| holding(terms).to_bytes();
    assert_eq!(bytes(&[1e300, -3.0, -1e300]), bytes(&[-1.0, -1.0, -1.0]));
    assert_eq!(bytes(&[1.0, -1.0]), bytes(&[0.0, -0.0]));
    assert_eq!(bytes(&[f64::NAN]), bytes(&[-f64::NAN]));
    assert_ne!(bytes(&[0.0]), bytes(&[-0.0]));
    assert_ne!(bytes(&[1.0]), bytes(&[1.0, 0.0]));
}

#[test]
fn version_1_keeps_opening() {
    // Three finite terms with a sum below zero, of two digits from place 67: 28/2^4 + 4*2^28.
    let finite = b"ROAC\x01\x18\x03\0\0\0\0\0\0\0\x43\0\x02\0\x1c\0\0\0\x04\0\0\0";
    let opened = Accumulator::from_bytes(finite).unwrap();
    assert_eq!((opened.sum::<f64>(), opened.count()), (-1_073_741_825.75, 3));
    for (flags, sum) in
        [(0, -0.0), (8, 0.0), (2, f64::INFINITY), (4, -f64::INFINITY), (1, f64::NAN)]
    {
        let stored = [&b"ROAC\x01"[..], &[flags, 1], &[0; 11]].concat();
        assert_eq!(Accumulator::from_bytes(&stored).unwrap().sum::<f64>().to_bits(), sum.to_bits());
    }
    let later = Accumulator::from_bytes(&[b"ROAC\xff", &finite[5..]].concat()).unwrap_err();
    assert!(later.message().contains("version 255"), "{later}");
}

#[test]
fn views_may_be_strided_and_products_broadcast() {
    let x = Data::new(DType::F32, ordinary(&mut Random::new(1), DType::F32, 100));
    let backwards = View::from_strided_bytes(&x.bytes, 396, DType::F32, &[10, 10], &[-4, -40]);
    let [mut strided, mut packed] = [Accumulator::new(), Accumulator::new()];
    strided.add_array(backwards.unwrap()).unwrap();
    packed.add_array(x.view()).unwrap();
    assert_eq!(strided.to_bytes(), packed.to_bytes());

    let (mut outer, column) = (Accumulator::new(), View::from(&[1.0f32, 2.0]));
    outer.add_products(column.reshape(&[2, 1]).unwrap(), View::from(&[3.0, 4.0, 5.0])).unwrap();
    let refusal = outer.add_products(View::from(&[1.0; 2]), View::from(&[1.0; 3])).unwrap_err();
    assert_eq!((refusal.kind(), outer.sum::<f64>(), outer.count()), (ErrorKind::Shape, 36.0, 6));
}

#[test]
fn merging_reaches_counts_that_no_array_has() {
    for term in [f64::MAX, -f64::MAX, 5e-324, 0.1] {
        let (mut doubled, value) = (Accumulator::new(), Value::new(DType::F64, term.to_bits()));
        doubled.add(term);
        doubled.add_product(term, term);
        for _ in 0..62 {
            doubled.merge(&doubled.clone());
        }
        let total = Total::default().plus(value, 1 << 62).plus(value.times(value), 1 << 62);
        let reopened = Accumulator::from_bytes(&doubled.to_bytes()).unwrap();
        assert_eq!((readings(&reopened), reopened.count()), (expected(&total), 1 << 63), "{term}");
    }
}

#[test]
fn damaged_bytes_are_refused_or_are_some_other_accumulator() {
    for terms in [&[][..], &[1.5, -1e-30], &[-1e300], &[f64::INFINITY, 2.0]] {
        let bytes = holding(terms).to_bytes();
        for len in 0..bytes.len() {
            assert!(Accumulator::from_bytes(&bytes[..len]).is_err(), "{len} bytes of {terms:?}");
        }
        assert!(Accumulator::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
        assert!(Accumulator::from_bytes(&vec![0; bytes.len()]).is_err());
        for (place, flip) in (0..bytes.len()).flat_map(|place| [(place, 1), (place, 0x80)]) {
            let mut damaged = bytes.clone();
            damaged[place] ^= flip;
            if let Ok(mut other) = Accumulator::from_bytes(&damaged) {
                assert_eq!(other.to_bytes(), damaged, "byte {place} of {terms:?}");
                other.merge(&other.clone());
                other.add(f64::NAN);
                assert!(other.sum::<f64>().is_nan() && other.mean::<f32>().is_nan());
            }
        }
    }
}
