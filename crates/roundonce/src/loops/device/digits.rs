//! Exact sums on a device, in integer arithmetic alone.
//!
//! A sum is a fixed-point number that spans its terms' whole range, in digits of 32 bits. Each digit lies in
//! a *cell* of 64, which takes 2^31 terms without a carry. A few counters tell of the terms that are not
//! ordinary numbers. Everything only adds, so two sums merge cell by cell, and a term can leave again.

use crate::DType;
use crate::loops::fixed::convert;
use crate::plan::{Fold, Map, Node, NodeId};
use roundonce_core::Format;
use roundonce_ir::control::{always, count, each, read, write};
use roundonce_ir::{Array, Builder, Local, Op, Val};

/// The words of a sum's state, all `u32`. Only the cells from `LOW` to before `HIGH` take part in its
/// value, and the last two of those are zero, which leaves room for the carries.
pub(super) const LOW: usize = 0;
pub(super) const HIGH: usize = 1;
/// The counters: of NaN, +∞, -∞, anything but -0, and elements.
pub(super) const COUNTERS: std::ops::Range<usize> = 2..7;

pub(super) const DIGIT: u64 = u32::MAX as u64;

/// The layout of the cells of a fold: those of a sum, and then those of a sum of products, as far as
/// it has them. A sum of integers, which wraps, has a single cell.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cells {
    pub(super) fold: Fold,
    /// f32 or f64, whichever holds every term.
    terms: DType,
}

impl Cells {
    pub(crate) fn new(fold: Fold, map: &Map, bias: Option<DType>) -> Self {
        let types = map.types(|_| unreachable!("a stage has no reduction left"));
        let floats = map.results.iter().filter(|&&it| types[it as usize].is_float());
        let is_narrow =
            bias != Some(DType::F64) && floats.into_iter().all(|&it| fits_f32(map, &types, it));
        Self { fold, terms: if is_narrow { DType::F32 } else { DType::F64 } }
    }

    pub(super) fn format(self) -> Format {
        self.terms.format().expect("a float")
    }

    /// The cells of a sum. One of products has twice as many.
    pub(super) fn of_sum(self) -> u32 {
        (2 * self.format().bias() as u32 - 1) / 32 + 5
    }

    /// The first cell of the sum of products, and one past the last of all.
    pub(super) fn ends(self) -> [u32; 2] {
        let [sum, products] = match self.fold {
            Fold::Dot => [false, true],
            Fold::Moments(moments) => [moments.addends > 0, moments.squares > 0],
            Fold::Sum | Fold::Mean => [true, false],
            _ => return [1, 1],
        };
        let first = u32::from(sum) * self.of_sum();
        [first, first + u32::from(products) * 2 * self.of_sum()]
    }

    /// The length of a *row*, which is a sum in a buffer of `i64`: its cells, and then its counters.
    pub(crate) fn row(self) -> u32 {
        self.ends()[1] + COUNTERS.len() as u32
    }

    /// What the terms of one element add.
    pub(super) fn change<'b>(self, terms: &[Val<'b>]) -> Change<'b> {
        let builder = terms[0].builder;
        let mut change = Change::none(builder);
        if self.fold.statistic().is_none() {
            change.cells.push((count(builder, 0_u64), terms[0]));
            return change;
        }
        change.counters[4] = count(builder, 1_u64);
        let parts = self.fold.parts(terms.len()).into_iter().enumerate();
        for (number, (part, (fold, own))) in parts.filter_map(|it| Some((it.0, it.1?))).enumerate()
        {
            let (own, is_counted) = (&terms[own], number == 0);
            match (part, fold) {
                (2, _) => change.counters[4] = own[0].ne(0.0).cast(DType::U32),
                (_, Fold::Dot) => self.add(&mut change, own, is_counted),
                (0, _) => own.iter().for_each(|&it| self.add(&mut change, &[it], is_counted)),
                _ => own.iter().for_each(|&it| self.add(&mut change, &times_one(it), is_counted)),
            }
        }
        change
    }

    /// What the bias of a product adds.
    pub(super) fn bias<'b>(self, bias: Val<'b>) -> Change<'b> {
        let mut change = Change::none(bias.builder);
        self.add(&mut change, &times_one(bias), true);
        change
    }

    /// Adds one float to the sum, or the product of two to the sum of products.
    fn add<'b>(self, change: &mut Change<'b>, factors: &[Val<'b>], is_counted: bool) {
        let mut factors = factors.iter().map(|&it| Split::new(convert(it, self.terms)));
        let (mut term, mut upper) = (factors.next().expect("there is a factor"), None);
        if let Some(other) = factors.next() {
            upper = (self.terms == DType::F64).then(|| term.whole.binary(Op::MulHigh, other.whole));
            term = term.times(other);
            term.shift = term.shift + u64::from(32 * self.ends()[0]);
        }
        let is_finite = !(term.is_nan | term.is_infinite);
        let words = [(term.whole, term.shift)].into_iter();
        for (word, shift) in words.chain(upper.map(|upper| (upper, term.shift + 64_u64))) {
            let (word, bit) = (is_finite.select(word, 0_u64), (shift & 31_u64).cast(DType::U64));
            let digits = [
                word << bit,
                word >> (bit.constant(32_u64) - bit),
                word >> (bit.constant(64_u64) - bit),
            ];
            change.cells.extend((0_u64..).zip(digits).map(|(at, digit)| {
                let digit = (digit & DIGIT).signed();
                ((shift >> 5_u64) + at, term.is_negative.select(-digit, digit))
            }));
        }
        if is_counted {
            let is_infinite = term.is_infinite & !term.is_nan;
            let [plus, minus] = [!term.is_negative, term.is_negative].map(|it| it & is_infinite);
            let kinds = [term.is_nan, plus, minus, !(term.is_zero & term.is_negative)];
            let counters = change.counters.iter_mut().zip(kinds);
            counters.for_each(|(counter, is_one)| *counter = *counter + is_one.cast(DType::U32));
        }
    }
}

/// Whether a node is known to have only values of f32, as when a scan widens its terms.
fn fits_f32(map: &Map, types: &[DType], node: NodeId) -> bool {
    let is_narrow =
        |node: NodeId| types[node as usize].is_float() && types[node as usize].size() < 8;
    let is_widened = |node: NodeId| match &map.nodes[node as usize] {
        Node::Op(Op::Cast(..), from) if is_narrow(from[0]) => true,
        Node::Constant(_, bits) if [0, Format::F64.one()].contains(bits) => true,
        _ => is_narrow(node),
    };
    match &map.nodes[node as usize] {
        Node::Op(Op::Select, among) => is_widened(among[1]) && is_widened(among[2]),
        _ => is_widened(node),
    }
}

fn times_one(term: Val<'_>) -> [Val<'_>; 2] {
    [term, term.constant(1.0)]
}

/// A float or a product, which if it is finite is ±`whole`·2^`shift` of the least such numbers.
#[derive(Clone, Copy)]
struct Split<'b> {
    whole: Val<'b>,
    shift: Val<'b>,
    is_negative: Val<'b>,
    is_zero: Val<'b>,
    is_infinite: Val<'b>,
    is_nan: Val<'b>,
}

impl<'b> Split<'b> {
    fn new(float: Val<'b>) -> Self {
        let (format, bits) = (float.format(), convert(float.peek(), DType::U64));
        let (magnitude, width) =
            (bits & format.magnitude_mask(), u64::from(format.fraction_bits()));
        let shift = (magnitude >> width).max(1_u64) - 1_u64;
        Self {
            whole: magnitude - (shift << width),
            shift: shift.cast(DType::U32),
            is_negative: bits.ne(magnitude),
            is_zero: magnitude.eq(0_u64),
            is_infinite: magnitude.eq(format.infinity()),
            is_nan: magnitude.gt(format.infinity()),
        }
    }

    /// The product, with the low 64 bits of its whole number.
    fn times(self, other: Self) -> Self {
        let (is_zero, is_infinite) =
            (self.is_zero | other.is_zero, self.is_infinite | other.is_infinite);
        Self {
            whole: self.whole * other.whole,
            shift: self.shift + other.shift,
            is_negative: self.is_negative ^ other.is_negative,
            is_zero,
            is_infinite,
            is_nan: self.is_nan | other.is_nan | is_zero & is_infinite,
        }
    }
}

/// What is added to some cells, and to each counter.
pub(super) struct Change<'b> {
    pub cells: Vec<(Val<'b>, Val<'b>)>,
    pub counters: [Val<'b>; 5],
}

impl<'b> Change<'b> {
    fn none(builder: &'b Builder) -> Self {
        Self { cells: Vec::new(), counters: [count(builder, 0_u64); 5] }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Plus,
    Minus,
}

impl Sign {
    fn op(self) -> Op {
        if self == Self::Plus { Op::ADD } else { Op::SUB }
    }
}

/// The cells of one invocation. Their state is kept by the caller.
#[derive(Clone, Copy)]
pub(super) struct Sum<'b> {
    pub layout: Cells,
    pub builder: &'b Builder,
    cells: Array,
}

impl<'b> Sum<'b> {
    pub(super) fn declare(builder: &'b Builder, layout: Cells) -> Self {
        let cells = builder.local(Local { ty: DType::I64, length: layout.ends()[1] });
        Self { layout, builder, cells: Array::Local(cells) }
    }

    /// The state while all cells are zero.
    pub(super) fn empty(self) -> Vec<Val<'b>> {
        let mut state = vec![count(self.builder, 0_u64); COUNTERS.end];
        state[LOW] = count(self.builder, self.layout.ends()[1]);
        state
    }

    pub(super) fn get(self, cell: Val<'b>) -> Val<'b> {
        read(self.cells, always(self.builder), cell)
    }

    pub(super) fn set(self, cell: Val<'b>, value: Val<'b>) {
        write(self.cells, always(self.builder), cell, value);
    }

    pub(super) fn apply(self, state: &mut [Val<'b>], sign: Sign, change: &Change<'b>) {
        change.cells.iter().for_each(|&(cell, amount)| self.change(state, sign, cell, amount));
        let counters = state[COUNTERS].iter_mut().zip(change.counters);
        counters.for_each(|(counter, amount)| *counter = counter.binary(sign.op(), amount));
    }

    fn change(self, state: &mut [Val<'b>], sign: Sign, cell: Val<'b>, amount: Val<'b>) {
        self.set(cell, self.get(cell).binary(sign.op(), amount));
        let matters = amount.ne(0_u64);
        state[LOW] = matters.select(state[LOW].min(cell), state[LOW]);
        state[HIGH] = matters.select(state[HIGH].max(cell + 3_u64), state[HIGH]);
    }

    pub(super) fn apply_row(self, state: &mut [Val<'b>], sign: Sign, rows: Array, row: Val<'b>) {
        let (first, always) = (row * u64::from(self.layout.row()), always(self.builder));
        let all = self.all();
        each(all, state, |cell, state| {
            self.change(state, sign, cell, read(rows, always, first + cell));
        });
        for (at, counter) in (0_u64..).zip(&mut state[COUNTERS]) {
            let amount = read(rows, always, first + all[1] + at).cast(DType::U32);
            *counter = counter.binary(sign.op(), amount);
        }
    }

    pub(super) fn store_row(self, state: &[Val<'b>], rows: Array, row: Val<'b>) {
        let (first, always) = (row * u64::from(self.layout.row()), always(self.builder));
        let all = self.all();
        each(all, &mut [], |cell, _| write(rows, always, first + cell, self.get(cell)));
        for (at, counter) in (0_u64..).zip(&state[COUNTERS]) {
            write(rows, always, first + all[1] + at, counter.cast(DType::I64));
        }
    }

    pub(super) fn all(self) -> [Val<'b>; 2] {
        [0, self.layout.ends()[1]].map(|end| count(self.builder, end))
    }
}
