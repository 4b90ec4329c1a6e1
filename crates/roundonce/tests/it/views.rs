//! Views, against an oracle that finds each element by its index.

use crate::counting::peak_bytes;
use crate::support::{Data, Random, bits, error, eval, usable_backends};
use roundonce::blocks::{Block, Source};
use roundonce::{Arg, DType, ErrorKind, Expr, Options, View};

#[derive(Clone, Debug)]
struct Table {
    shape: Vec<usize>,
    values: Vec<i64>,
}

impl Table {
    fn new(shape: Vec<usize>, element: impl Fn(Vec<usize>) -> i64) -> Self {
        let index = |mut position: usize| {
            let mut index = vec![0; shape.len()];
            for (at, &extent) in index.iter_mut().zip(&shape).rev() {
                (*at, position) = (position % extent, position / extent);
            }
            index
        };
        Self { values: (0..shape.iter().product()).map(index).map(element).collect(), shape }
    }

    fn at(&self, index: &[usize]) -> i64 {
        self.values[index.iter().zip(&self.shape).fold(0, |all, (at, extent)| all * extent + at)]
    }

    /// The elements at these indices along an axis.
    fn picked(&self, axis: usize, picks: &[usize]) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] = picks.len();
        Self::new(shape, |mut index| {
            index[axis] = picks[index[axis]];
            self.at(&index)
        })
    }

    fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self::new(self.shape.clone(), |index| combine(self.at(&index), other.at(&index)))
    }

    fn view(&self) -> View<'_> {
        View::from(&self.values).reshape(&self.shape).unwrap()
    }
}

impl Source for Table {
    fn dtype(&self) -> DType {
        DType::I64
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn is_fortran(&self) -> bool {
        false
    }

    fn read(&self, block: &Block, elements: &mut [u8]) -> Result<(), String> {
        let moved =
            |index: Vec<usize>| Vec::from_iter(index.iter().zip(block.start()).map(|(a, b)| a + b));
        let part = Self::new(block.shape().into(), |index| self.at(&moved(index)));
        elements
            .copy_from_slice(&Vec::from_iter(part.values.iter().flat_map(|it| it.to_ne_bytes())));
        Ok(())
    }
}

/// An expression of `x` and perhaps of `indices`, and its value.
fn step(random: &mut Random, x: &Table, indices: &[i64]) -> (String, Table) {
    let rank = x.shape.len();
    if rank == 0 || rank < 4 && random.below(12) == 0 {
        return (
            "x[..., None]".into(),
            Table { shape: [&x.shape[..], &[1]].concat(), ..x.clone() },
        );
    }
    let axis = random.below(rank);
    let (n, before) = (x.shape[axis], ":, ".repeat(axis));
    let named = axis as isize - (random.below(2) * rank) as isize;
    let without_axis =
        |table: Table| Table { shape: [&x.shape[..axis], &x.shape[axis + 1..]].concat(), ..table };
    match random.below(11) {
        0 => {
            let (start, stop, by) =
                (random.below(n / 2 + 1), n + 1 - random.below(n / 2 + 1), 1 + random.below(3));
            let picks = Vec::from_iter((start..stop.min(n)).step_by(by));
            (format!("x[{before}{start}:{stop}:{by}]"), x.picked(axis, &picks))
        }
        1 => {
            let by = 1 + random.below(2);
            (
                format!("x[{before}::-{by}]"),
                x.picked(axis, &Vec::from_iter((0..n).rev().step_by(by))),
            )
        }
        2 if n > 0 => {
            let back = 1 + random.below(n);
            (format!("x[{before}-{back}]"), without_axis(x.picked(axis, &[n - back])))
        }
        3 => {
            let mut order = Vec::from_iter(0..rank);
            random.shuffle(&mut order);
            let old = |index: Vec<usize>| {
                Vec::from_iter(
                    (0..rank).map(|old| index[order.iter().position(|&it| it == old).unwrap()]),
                )
            };
            let moved = Table::new(order.iter().map(|&it| x.shape[it]).collect(), |index| {
                x.at(&old(index))
            });
            (format!("transpose(x, {order:?})"), moved)
        }
        4 => {
            let mut shape = x.shape.clone();
            random.shuffle(&mut shape);
            if rank > 1 && random.below(2) == 0 {
                shape[0] *= shape.pop().unwrap();
            }
            (format!("reshape(x, {shape:?})"), Table { shape, ..x.clone() })
        }
        5 => {
            let shift = random.below(2 * n + 1) as isize - n as isize;
            let picks = Vec::from_iter(
                (0..n as isize).map(|at| (at - shift).rem_euclid(n as isize) as usize),
            );
            (format!("roll(x, {shift}, {named}) ^ x"), x.picked(axis, &picks).zip(x, |a, b| a ^ b))
        }
        6 if x.values.len() < 2000 => {
            let picks = Vec::from_iter((1..n).chain(0..n).chain(0..n.min(2)));
            (
                format!("concatenate((x[{before}1:], x, -(-x)[{before}:2]), {named})"),
                x.picked(axis, &picks),
            )
        }
        7 => {
            let [later, earlier] =
                [1..n, 0..n.saturating_sub(1)].map(|it| x.picked(axis, &Vec::from_iter(it)));
            (format!("diff(x, axis={named})"), later.zip(&earlier, i64::wrapping_sub))
        }
        8 if n > 0 => {
            let picks = Vec::from_iter(indices.iter().map(|&it| it as usize % n));
            let text = [
                format!("take(x, indices % {n}, {named})"),
                format!("x[{before}indices % {n} - {n}]"),
            ];
            (text[random.below(2)].clone(), x.picked(axis, &picks))
        }
        9 => {
            let zero = Table::new([&x.shape[..axis], &[1], &x.shape[axis + 1..]].concat(), |_| 0);
            let total =
                (0..n).fold(zero, |all, at| all.zip(&x.picked(axis, &[at]), i64::wrapping_add));
            (format!("sum(x, {named})"), without_axis(total))
        }
        _ => ("x*3 + 1".into(), x.zip(x, |a, _| a.wrapping_mul(3).wrapping_add(1))),
    }
}

#[test]
fn chains_of_views_move_the_right_elements() {
    let (mut random, mut compared) = (Random::new(18), 0);
    let backends = Vec::from_iter(usable_backends());
    for case in 0..1500 {
        let shape =
            Vec::from_iter((0..1 + random.below(3)).map(|_| random.pick(&[1, 2, 3, 5, 8, 13, 21])));
        let values = (0..shape.iter().product()).map(|_| random.bits() as i64).collect();
        let (given, indices) =
            (Table { shape, values }, Vec::from_iter((0..7).map(|_| random.below(99) as i64)));
        let (mut text, mut expected) = (String::new(), given.clone());
        for _ in 0..1 + random.below(6) {
            let (line, next) = step(&mut random, &expected, &indices);
            (text, expected) = (format!("{text}x = {line}; "), next);
        }
        let x = if case % 3 == 0 { Arg::Source(&given) } else { given.view().into() };
        let options = Options::new().backend(random.pick(&backends)).threads(2);
        let options =
            if case % 2 == 0 { options.grain(random.pick(&[1, 7, 100])) } else { options };
        let result = Expr::parse(&format!("{text}x"))
            .unwrap()
            .eval(&[("x", x), ("indices", (&indices).into())], &options);
        let result =
            result.unwrap_or_else(|error| panic!("{text} of {:?}: {error}", given.shape)).remove(0);
        let found = (result.shape(), result.as_slice::<i64>().unwrap());
        assert_eq!(
            found,
            (&expected.shape[..], &expected.values[..]),
            "case {case}: {text} of {:?}",
            given.shape
        );
        compared += expected.values.len();
    }
    assert!(compared > 100_000, "{compared}");
}

#[test]
fn a_view_may_be_stored_over_its_own_input() {
    for (text, shift) in
        [("roll(x, 1) + 0", 99_999), ("roll(x*1, -2)", 2), ("concatenate((x[3:], x[:3]))", 3)]
    {
        let mut x = Vec::from_iter(0..100_000);
        let kernel =
            Expr::parse(text).unwrap().compile(&[("x", DType::I32.into())], &Options::new());
        kernel.unwrap().run(&[Arg::Output(0)], &mut [(&mut x).into()]).unwrap();
        assert!(x.into_iter().eq((0..100_000).map(|at| (at + shift) % 100_000)), "{text}");
    }
}

#[test]
fn an_index_out_of_range_is_named_before_anything_is_written() {
    let (x, mut indices, mut output) = ([1.0; 5], vec![0_i64; 100_000], vec![7.0; 100_000]);
    let types = [("x", DType::F64.into()), ("i", DType::I64.into())];
    let kernel = Expr::parse("x[i] + 1").unwrap().compile(&types, &Options::new()).unwrap();
    for index in [5, -6, i64::MIN] {
        indices[99_999] = index;
        let error =
            kernel.run(&[(&x).into(), (&indices).into()], &mut [(&mut output).into()]).unwrap_err();
        let message = format!("index {index} is out of range for axis 0 of length 5, in `x[i]`");
        assert_eq!((error.kind(), error.message()), (ErrorKind::Bounds, &*message));
        assert!(output.iter().all(|&it| it == 7.0));
    }
    let huge = [("x", (&x).into()), ("i", (&[u64::MAX]).into())];
    assert_eq!(error("x[i]", &huge).kind(), ErrorKind::Bounds);
}

#[test]
fn a_view_does_not_show_in_the_rounding() {
    // The exact sum is just above a tie of bf16, and would become the tie in f32.
    let [a, b, c] = [0x3f88, 0x3f88, 0x2000].map(|bits| Data::new(DType::Bf16, [bits; 2]));
    let args = [("a", a.arg()), ("b", b.arg()), ("c", c.arg())];
    for text in ["fma(a, b, c)", "fma(a[::-1], roll(b, 1), c.T)", "fma(a, b, c)[::-1]"] {
        assert_eq!(bits(&eval(text, &args)), [0x3f91; 2], "{text}");
    }
    let payload = Data::new(DType::F16, [0xfd01, 1]);
    assert_eq!(
        bits(&eval("concatenate((x, x[::-1]))", &[("x", payload.arg())])),
        [0xfd01, 1, 1, 0xfd01]
    );
}

#[test]
fn views_copy_nothing() {
    let (u, mut output) = (vec![1.0_f64; 1000 * 1000], vec![0.0_f64; 1000 * 1000]);
    let u = View::from(&u).reshape(&[1000, 1000]).unwrap();
    for text in [
        "roll(u, 1, 0) + roll(u, -1, 1)",
        "(u*u)[::-1] + u.T",
        "concatenate((u[:1], diff(u, axis=0)))",
        "reshape(u.T, (1000, -1))",
    ] {
        let kernel = Expr::parse(text)
            .unwrap()
            .compile(&[("u", DType::F64.into())], &Options::new().threads(1))
            .unwrap();
        let mut run = || {
            let output = roundonce::ViewMut::from(&mut output).reshape(&[1000, 1000]).unwrap();
            kernel.run(&[u.clone().into()], &mut [output]).unwrap()
        };
        run();
        let peak = peak_bytes(run);
        assert!(peak < 2 << 20, "{text} takes {peak} bytes");
    }
}
