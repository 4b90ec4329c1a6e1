//! Which elements meet in `matmul`, `einsum` and `conv`.

use super::{Tensor, check, indices, sum};
use crate::support::Random;
use roundonce::DType::{self, *};

/// The sums that explicit subscripts stand for, where each letter has the length that `length` gives.
fn einsum(
    subscripts: &str,
    [a, b]: [&Tensor; 2],
    length: impl Fn(char) -> usize,
    dtype: DType,
) -> Tensor {
    let parts = Vec::from_iter(subscripts.split([',', '>']).map(|it| it.trim_end_matches('-')));
    let summed = String::from_iter(
        ('a'..='z').filter(|&it| subscripts.contains(it) && !parts[2].contains(it)),
    );
    let (all, shape) = (parts[2].to_owned() + &summed, |letters: &str| {
        Vec::from_iter(letters.chars().map(&length))
    });
    Tensor::new(dtype, &shape(parts[2]), |kept| {
        let pair = |rest: Vec<usize>| {
            let index = [&kept[..], &rest].concat();
            [(a, parts[0]), (b, parts[1])].map(|(it, letters)| {
                it.at(&Vec::from_iter(
                    letters.chars().map(|letter| index[all.find(letter).unwrap()]),
                ))
            })
        };
        sum(indices(&shape(&summed)).map(pair), None, dtype)
    })
}

#[test]
fn vectors_batches_and_subscripts() {
    let random = &mut Random::new(1);
    // A `1` is an axis that broadcasts, and stands for the letter after it.
    let cases = [
        ("a @ b", "k,k->"),
        ("a @ b", "ik,k->i"),
        ("a @ b", "k,kj->j"),
        ("a @ b", "bik,k->bi"),
        ("a @ b", "k,bkj->bj"),
        ("a @ b", "bik,kj->bij"),
        ("a @ b", "ik,bkj->bij"),
        ("a @ b", "b1cik,ckj->bcij"),
        ("a @ b.T", "ik,jk->ij"),
        ("einsum('ik,kj', a, b)", "ik,kj->ij"),
        ("einsum('jk,ki', a, b)", "jk,ki->ij"),
        ("einsum('i,j', a, b)", "i,j->ij"),
        ("einsum('ij,ij->ij', a, b)", "ij,ij->ij"),
        ("einsum('bik, bjk -> jbi', a, b)", "bik,bjk->jbi"),
        ("einsum('ibck,kjb->cij', a, b)", "ibck,kjb->cij"),
        ("einsum('iik,kj->ji', a, b)", "iik,kj->ji"),
        ("einsum('ibk,kj->ij', a, b)", "ibk,kj->ij"),
        ("einsum('ik,kj->', a, b)", "ik,kj->"),
        ("einsum('ik,kj->ij', a, b)", "i1k,kj->ij"),
        ("einsum('i...k,...kj', a, b)", "ibck,ckj->bcij"),
        ("einsum(',ij->j', a, b)", ",ij->j"),
    ];
    for (text, subscripts) in cases {
        for (lengths, dtype) in [
            ([2, 3, 4, 5, 6], F64),
            ([2, 2, 17, 22, 25], F32),
            ([3, 1, 18, 20, 30], I32),
            ([2, 0, 1, 3, 0], Bf16),
        ] {
            let length = |letter: char| lengths["bcijk".find(letter).unwrap()];
            let [a, b] = [0, 1].map(|at| {
                let letters = subscripts.split([',', '-']).nth(at).unwrap();
                let extent =
                    |(at, letter)| if letters[..at].ends_with('1') { 1 } else { length(letter) };
                Tensor::ordinary(
                    random,
                    dtype,
                    &Vec::from_iter(letters.char_indices().filter(|it| it.1 != '1').map(extent)),
                )
            });
            check(
                random,
                text,
                &[&a, &b],
                &einsum(&subscripts.replace('1', ""), [&a, &b], length, dtype),
            );
        }
    }
}

#[test]
fn convolutions_with_every_setting() {
    let (random, mut packed) = (&mut Random::new(2), 0);
    for case in 0..120 {
        let (rank, groups, dtype) =
            (1 + case % 2, random.pick(&[1, 1, 2, 3]), random.pick(&[F32, F32, F64, Bf16, I16]));
        let (batch, channels, filters) =
            (random.pick(&[1, 2]), random.pick(&[1, 3, 11]), random.pick(&[1, 2, 9]));
        let is_same = case % 5 == 0;
        let mut each = |choices: &[usize]| Vec::from_iter((0..rank).map(|_| random.pick(choices)));
        let (taps, dilation, padding) =
            (each(&[1, 2, 3, 4]), each(&[1, 1, 2, 3]), each(&[0, 1, 2, 7]));
        let (stride, lengths) = (
            each(if is_same { &[1] } else { &[1, 1, 2, 3] }),
            each(if rank == 1 { &[10, 150] } else { &[10, 13] }),
        );
        let spread = |axis: usize| (taps[axis] - 1) * dilation[axis];
        let added = |axis: usize| if is_same { spread(axis) } else { 2 * padding[axis] };
        let positions = Vec::from_iter(
            (0..rank)
                .map(|axis| (lengths[axis] + added(axis) - spread(axis)).div_ceil(stride[axis])),
        );
        let x =
            Tensor::ordinary(random, dtype, &[&[batch, groups * channels], &lengths[..]].concat());
        let mut weights =
            Tensor::ordinary(random, dtype, &[&[groups * filters, channels], &taps[..]].concat());
        if let (Some(format), 0) = (dtype.format(), case % 7) {
            weights.bits[0] = format.infinity();
        }
        let (bias, has_bias) = (Tensor::ordinary(random, dtype, &[groups * filters]), case % 3 > 0);

        let mut expected =
            Tensor::new(dtype, &[&[batch, groups * filters], &positions[..]].concat(), |index| {
                let pair = |term: Vec<usize>| {
                    let place = |axis: usize| {
                        (index[2 + axis] * stride[axis] + term[1 + axis] * dilation[axis])
                            .checked_sub(added(axis) / 2)
                            .filter(|&it| it < lengths[axis])
                    };
                    let element = |place: Vec<usize>| {
                        x.at(&[&[index[0], index[1] / filters * channels + term[0]], &place[..]]
                            .concat())
                    };
                    [
                        (0..rank).map(place).collect::<Option<_>>().map_or((dtype, 0), element),
                        weights.at(&[&index[1..2], &term].concat()),
                    ]
                };
                sum(
                    indices(&weights.shape[1..]).map(pair),
                    has_bias.then(|| bias.at(&index[1..2])),
                    dtype,
                )
            });
        packed += usize::from(
            filters > 1
                && expected.bits.len() * weights.bits.len() / weights.shape[0] >= 8192 * groups,
        );
        let padding = if is_same { "'same'".into() } else { format!("{padding:?}") };
        let (input, add) =
            (if batch == 1 { "a[0]" } else { "a" }, if has_bias { "c" } else { "None" });
        expected.shape.drain(..2 - batch);
        let text = format!(
            "conv({input}, b, {add}, {stride:?}, {padding}, {dilation:?}, groups={groups})"
        );
        check(random, &text, &[&x, &weights, &bias], &expected);
    }
    assert!(packed >= 20, "{packed}");
}
