//! The counters of an innermost loop, kept in general registers.
//!
//! In a vector register, a counter makes each round's loads queue behind the arithmetic of the last,
//! and takes a register and a pipe that a register-blocked tile cannot spare.

use super::Splitter;
use super::shape::Shape;
use crate::isa::{Advance, Cursor, Isa};
use roundonce_ir::{Array, Block, DType, Inst, Kind, Op, Value};
use rustc_hash::FxHashMap;

/// The most elements past a cursor that a read reaches by a displacement.
const FURTHEST: u64 = 4096;
/// A counter that starts below this, and grows by less, is never just below zero.
const SMALL: u64 = 1 << 24;
const SIGN: u64 = 1 << 31;

/// A uniform `u32` of a loop's state that grows by the same amount in each round.
pub(super) struct Counter {
    /// Its place in the state.
    pub place: usize,
    advance: Advance,
    /// Whether its cursor also holds the number of the group's first invocation.
    follows_group: bool,
    /// Whether the loop does anything with it that a cursor cannot.
    pub needs_vector: bool,
}

/// How one loop uses the cursors. Each counter has the one of its own position.
#[derive(Default)]
pub(super) struct Cursors {
    pub counters: Vec<Counter>,
    /// Where each index points, as long as the loop's body is being selected.
    pub indices: FxHashMap<Value, Cursor>,
    /// The counter that ends the loop, and its limit, which has the cursor after the counters'.
    exit: Option<(u8, Value)>,
}

impl<I: Isa> Splitter<'_, '_, I> {
    /// There are none unless this is an innermost loop's copy for whole groups, and all lanes go through it together.
    pub(super) fn cursors_of(&self, inst: &Inst) -> Cursors {
        let (body, mut cursors) = (&inst.blocks[0], Cursors::default());
        let mut suits = self.whole == Some(true)
            && self.active.is_unrestricted()
            && self.shapes.get(body.yields[0]) == Shape::Uniform;
        let mut uses = FxHashMap::<Value, usize>::default();
        let mut count =
            |values: &[Value]| values.iter().for_each(|&it| *uses.entry(it).or_default() += 1);
        count(&body.yields);
        body.walk(&mut |inner| {
            suits &= inner.kind != Kind::Loop;
            count(&inner.args);
            inner.blocks.iter().for_each(|block| count(&block.yields));
        });
        for place in (0..body.params.len()).filter(|_| suits) {
            if cursors.counters.len() + 1 < I::CURSORS {
                self.add_counter(inst, place, &uses, &mut cursors);
            }
        }
        cursors
    }

    /// Gives a cursor to this part of the state, if it is a counter that a read or the exit depends on.
    fn add_counter(
        &self,
        inst: &Inst,
        place: usize,
        uses: &FxHashMap<Value, usize>,
        cursors: &mut Cursors,
    ) -> Option<()> {
        let (body, function) = (&inst.blocks[0], self.function);
        let (own, next) = (body.params[place], body.yields[1 + place]);
        (function.ty(own) == DType::U32 && self.shapes.get(own) == Shape::Uniform).then_some(())?;
        let step = sums(body, own).find(|&(_, sum)| sum == next)?.0;
        let advance = match function.constant(step) {
            Some(step) => Advance::Constant(step as u32),
            None => function.body.insts.iter().find_map(|load| match load.kind {
                Kind::Load(pitch) if load.results[0] == step => Some(Advance::Scalar(pitch)),
                _ => None,
            })?,
        };
        let reads = |index: Value| {
            let is_plain = |read: &&Inst| {
                matches!(read.kind, Kind::Read(Array::Buffer(_)))
                    && function.constant(read.args[0]) == Some(1)
                    && read.args[1] == index
            };
            body.insts.iter().filter(is_plain).count()
        };
        let is_index = |other: Value| self.offsets.get(&other) == Some(&None);
        let follows_group = sums(body, own).any(|(other, sum)| is_index(other) && reads(sum) > 0);
        let is_small = |value| function.constant(value).is_some_and(|it| it < SMALL);
        let past = |other: Value| match function.constant(other) {
            _ if follows_group => is_index(other).then_some(0),
            past => {
                past.filter(|&it| it <= FURTHEST && is_small(step) && is_small(inst.args[place]))
            }
        };
        let mut indices = Vec::from_iter(
            sums(body, own)
                .filter(|&(_, sum)| sum != next)
                .filter_map(|(other, sum)| Some((sum, past(other)?))),
        );
        let is_only_read = indices.iter().all(|&(sum, _)| uses.get(&sum) == Some(&reads(sum)));
        let other_uses =
            uses[&own] - 1 - indices.len() - if follows_group { 0 } else { reads(own) };
        indices.extend((!follows_group).then_some((own, 0)));
        indices.retain(|&(index, _)| reads(index) > 0);

        let limit = self.limit_of(body, next, uses).filter(|_| !follows_group);
        (!indices.is_empty() || limit.is_some()).then_some(())?;

        let number = cursors.counters.len() as u8;
        let step = function.constant(step).map(|step| step as u32);
        cursors.indices.extend(
            indices
                .into_iter()
                .map(|(index, past)| (index, Cursor { number, past: past as u16, step })),
        );
        cursors.exit = cursors.exit.or(limit.map(|limit| (number, limit)));
        let needs_vector = !is_only_read
            || other_uses > 0
            || uses[&next] > 1 + usize::from(limit.is_some())
            || self.used[inst.results[place].index()];
        cursors.counters.push(Counter { place, advance, follows_group, needs_vector });
        Some(())
    }

    /// The value from outside that a counter must stay below, if that is all that the loop's test is for.
    fn limit_of(
        &self,
        body: &Block,
        counter: Value,
        uses: &FxHashMap<Value, usize>,
    ) -> Option<Value> {
        let definition =
            |value: Value| body.insts.iter().find(|inst| inst.results.first() == Some(&value));
        let operands = |op: Op, value: Value| {
            Some(
                &definition(value)
                    .filter(|inst| inst.kind == Kind::Op(op) && uses[&value] == 1)?
                    .args,
            )
        };
        // Where only signed numbers compare, lowering has flipped the sign bit of both.
        let unflipped = |value: Value| {
            let flipped = operands(Op::Xor, operands(Op::Bitcast(DType::I32), value)?[0])?;
            (self.function.constant(flipped[1]) == Some(SIGN)).then_some(flipped[0])
        };
        let [below, limit] = operands(Op::Lt, body.yields[0])?[..] else { return None };
        let limit = if below == counter {
            limit
        } else {
            unflipped(limit).filter(|_| unflipped(below) == Some(counter))?
        };
        (!defines(body, limit)).then_some(limit)
    }

    pub(super) fn set_cursors(&mut self, cursors: &Cursors, inst: &Inst) {
        let starts = cursors.counters.iter().map(|it| (inst.args[it.place], it.follows_group));
        let limit = cursors.exit.map(|(_, limit)| (limit, false));
        for (number, (start, follows_group)) in (0..).zip(starts.chain(limit)) {
            let start = self.vector(start).parts[0];
            I::set_cursor(&mut self.code, number, start, follows_group);
            self.code.cursors = self.code.cursors.max(usize::from(number) + 1);
        }
    }

    /// Ends a round, and says whether that has also tested if another follows.
    pub(super) fn advance_cursors(&mut self, cursors: &Cursors) -> bool {
        for (number, counter) in (0..).zip(&cursors.counters) {
            I::advance_cursor(&mut self.code, number, counter.advance);
        }
        let Some((number, _)) = cursors.exit else { return false };
        I::test_cursors(&mut self.code, [number, cursors.counters.len() as u8]);
        true
    }
}

/// The other addend and the result of each addition to `value` in the block itself.
fn sums(block: &Block, value: Value) -> impl Iterator<Item = (Value, Value)> {
    let additions = block.insts.iter().filter(|inst| matches!(inst.kind, Kind::Op(Op::Add(_))));
    additions.filter_map(move |sum| {
        let other = sum.args[1 - sum.args.iter().position(|&arg| arg == value)?];
        Some((other, sum.results[0]))
    })
}

fn defines(block: &Block, value: Value) -> bool {
    block.params.contains(&value) || block.insts.iter().any(|inst| inst.results.contains(&value))
}
