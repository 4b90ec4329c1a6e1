//! Additions to a buffer of floats, against sums of big integers.

use crate::exact::{Total, Value as Exact};
use crate::support::{Random, bytes, routines};
use roundonce::dsl::*;
use roundonce::{Bf16, DType, Element, ErrorKind, F16, Options, Target};

type Deposit<T> = (In<u32>, In<T>, Atomic<T, atomic::Add>);

fn deposit<T: Updatable<atomic::Add>>() -> Program<'static, Deposit<T>> {
    Program::new(
        ["cell", "term", "grid"],
        |_, (cell, term, grid): (UInt, Value<T>, AtomicSlice<T, atomic::Add>)| grid.add(cell, term),
    )
}

fn bits_of<T: Element>(x: T) -> u64 {
    bytes(&[x]).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Each cell has its own kind of terms: near each other, over the whole range, cancelling, or subnormal.
fn term(dtype: DType, cell: u32, random: &mut Random) -> u64 {
    let format = dtype.format().unwrap();
    let binade = format.fraction_mask() + 1;
    let magnitude = match cell % 5 {
        0 => format.one() + random.bits() % (3 * binade),
        1 => random.bits() % format.infinity(),
        2 => random.pick(&[format.infinity() - 1, format.one(), 1, 0]),
        3 => random.bits() % (2 * binade),
        _ => format.one() - binade * random.pick(&[0, u64::from(format.fraction_bits()) + 1]),
    };
    magnitude | random.bits() & format.sign_mask()
}

fn compare<T: Updatable<atomic::Add>>(from_bits: fn(u64) -> T) {
    const CELLS: u32 = 60;
    let (dtype, random) = (T::DTYPE, &mut Random::new(5));
    let cells = Vec::from_iter((0..700).map(|_| random.below(CELLS as usize - 1) as u32));
    let terms = Vec::from_iter(cells.iter().map(|&cell| term(dtype, cell, random)));
    let old = Vec::from_iter((0..CELLS).map(|cell| term(dtype, cell, random)));
    let expected = Vec::from_iter((0..CELLS).zip(&old).map(|(cell, &old)| {
        let own = cells
            .iter()
            .zip(&terms)
            .filter(|(at, _)| **at == cell)
            .map(|(_, &bits)| Exact::new(dtype, bits));
        let is_zero = |bits| bits & dtype.format().unwrap().magnitude_mask() == 0;
        let total = Total::of(own.chain([Exact::new(dtype, old)])).sum(dtype);
        if is_zero(total) && is_zero(old) { old } else { total }
    }));
    let terms = Vec::from_iter(terms.into_iter().map(from_bits));
    for routine in routines(&deposit::<T>()) {
        // The second launch finds the digits that the first has left.
        for _ in 0..2 {
            let mut grid = Vec::from_iter(old.iter().map(|&bits| from_bits(bits)));
            routine.launch(cells.len(), (&cells, &terms, &mut grid)).unwrap();
            assert_eq!(Vec::from_iter(grid.into_iter().map(bits_of)), expected, "{routine:?}");
        }
    }
}

#[test]
fn each_element_is_its_exact_sum_rounded_once() {
    compare(f64::from_bits);
    compare(|bits| f32::from_bits(bits as u32));
    compare(|bits| F16::from_bits(bits as u16));
    compare(|bits| Bf16::from_bits(bits as u16));
}

#[test]
fn infinities_and_nans_add_as_usual() {
    const INFINITY: f32 = f32::INFINITY;
    let (cells, terms) = (
        [0, 0, 1, 1, 2, 3, 4, 5],
        [INFINITY, 1.0, INFINITY, -INFINITY, f32::NAN, INFINITY, 1.0, -INFINITY],
    );
    for routine in routines(&deposit::<f32>()) {
        let mut grid = [0.0, 0.0, 0.0, -INFINITY, -INFINITY, 3.0, -0.0];
        routine.launch(8, (&cells, &terms, &mut grid)).unwrap();
        assert_eq!(
            grid.map(f32::to_bits),
            [0x7f80_0000, 0x7fc0_0000, 0x7fc0_0000, 0x7fc0_0000, 0xff80_0000, 0xff80_0000, 1 << 31]
        );
    }
}

#[test]
fn loops_branches_and_two_buffers() {
    type Two = (In<u32>, Atomic<f32, atomic::Add>, Atomic<f64, atomic::Add>);
    let program = Program::<Two>::new(["count", "odd", "all"], |k, (count, odd, all)| {
        k.for_range(0, count, |i| {
            k.if_((i & 1).eq(1), || odd.add(0, i.cast::<f32>()));
            all.add(i, 0.5);
        });
    });
    for routine in routines(&program) {
        let (mut odd, mut all) = ([1.0], [0.0; 4]);
        routine.launch(40, (&[0, 1, 2, 4].repeat(10), &mut odd, &mut all)).unwrap();
        assert_eq!((odd, all), ([51.0], [15.0, 10.0, 5.0, 5.0]));
    }
}

#[test]
fn an_index_out_of_bounds_is_named_and_the_rest_is_added() {
    for routine in routines(&deposit::<f32>()) {
        let mut grid = [0.0; 2];
        let error = routine.launch(3, (&[1, 2, 1], &[1.0, 2.0, 4.0], &mut grid)).unwrap_err();
        assert_eq!((error.kind(), grid), (ErrorKind::Bounds, [0.0, 5.0]));
    }
}

#[test]
fn what_cannot_be_exact_is_refused() {
    let program =
        Program::<(Atomic<f32, atomic::Add>,)>::new(["total"], |_, (total,)| total.add(0, 1.0));
    let mut total = [0.0];
    let error =
        program.compile(&Options::new()).unwrap().launch(1 << 31, (&mut total,)).unwrap_err();
    assert_eq!((error.kind(), total), (ErrorKind::Limit, [0.0]));
    let error = program.compile_for("total", Target::X86_64V3, &Options::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}
