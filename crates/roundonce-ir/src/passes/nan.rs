//! Defers making NaNs canonical to the places where their bits show.
//!
//! Hardware gives NaNs of its own choosing. Arithmetic and comparisons cannot tell them apart, so
//! a computed value may stay as it is until a store, a bit cast, a use of its sign, a call, or a
//! move or merge whose result shows in turn and may hold a NaN that was never computed.

use crate::{Block, Function, Inst, Kind, Module, Op, Value, Values};
use rustc_hash::FxHashMap;

/// Leaves an [`Op::Canonicalize`] exactly where a back end must make a NaN canonical.
pub fn defer_nans(module: &mut Module) {
    for function in module.functions.iter_mut().chain([&mut module.kernel]) {
        let mut body = std::mem::take(&mut function.body);
        let flow = Flow::analyse(function, &body);
        let mut placement = Placement { flow, function, aliases: FxHashMap::default() };
        placement.block(&mut body, &|_, _| true);
        function.body = body;
    }
}

/// The NaNs that a value can be, by the contract.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nans {
    None,
    /// So any NaN in the machine's value stands for the canonical one.
    Canonical,
    Any,
}

/// `to` takes its bits from `from`, perhaps with another sign.
struct Move {
    from: Value,
    to: Value,
    may_set_sign: bool,
}

struct Flow {
    nans: Vec<Nans>,
    shows: Vec<bool>,
}

impl Flow {
    fn analyse(function: &Function, body: &Block) -> Self {
        let given = |value| match (function.ty(value).format(), function.constant(value)) {
            (None, _) => Nans::None,
            (Some(format), Some(bits)) if !format.is_nan(bits) => Nans::None,
            (Some(format), Some(bits)) if bits == format.nan() => Nans::Canonical,
            _ => Nans::Any,
        };
        let nans = (0..function.value_count() as u32).map(Value).map(given).collect();
        let mut flow = Self { nans, shows: vec![false; function.value_count()] };
        let mut moves = Vec::new();
        body.yields.iter().for_each(|result| flow.shows[result.index()] = true);
        body.walk(&mut |inst| flow.note(function, inst, &mut moves));
        moves.retain(|edge| function.ty(edge.to).is_float());
        moves.iter().for_each(|edge| flow.nans[edge.to.index()] = Nans::None);
        // Values are numbered roughly in the order of their flow, so few rounds are needed.
        moves.sort_by_key(|edge| edge.to);
        while moves.iter().fold(false, |changed, edge| flow.spread_nans(edge) | changed) {}
        while moves.iter().rev().fold(false, |changed, edge| flow.spread_showing(edge) | changed) {}
        flow
    }

    fn note(&mut self, function: &Function, inst: &Inst, moves: &mut Vec<Move>) {
        let mut connect = |from: &[Value], to: &[Value], may_set_sign| {
            moves.extend(from.iter().zip(to).map(|(&from, &to)| Move { from, to, may_set_sign }));
        };
        match inst.kind {
            Kind::Op(op @ (Op::Neg | Op::Abs | Op::CopySign)) => {
                connect(&inst.args, &inst.results, op != Op::Abs);
            }
            Kind::Op(Op::Select) => {
                connect(&inst.args[1..], &inst.results, false);
                connect(&inst.args[2..], &inst.results, false);
            }
            Kind::Op(op) if !op.moves_bits() && function.ty(inst.results[0]).is_float() => {
                let from_float = function.ty(inst.args[0]).is_float();
                self.nans[inst.results[0].index()] =
                    if from_float { Nans::Canonical } else { Nans::None };
            }
            Kind::If(_) => {
                inst.blocks.iter().for_each(|arm| connect(&arm.yields, &inst.results, false))
            }
            Kind::Loop => {
                let body = &inst.blocks[0];
                connect(&inst.args, &body.params, false);
                connect(&body.yields[1..], &body.params, false);
                connect(&body.yields[1..], &inst.results, false);
            }
            _ => {}
        }
        for (position, arg) in inst.args.iter().enumerate() {
            self.shows[arg.index()] |= always_shows(inst.kind, position);
        }
    }

    fn spread_nans(&mut self, edge: &Move) -> bool {
        let arriving = match self.nans[edge.from.index()] {
            Nans::Canonical if edge.may_set_sign => Nans::Any,
            nans => nans,
        };
        let nans = &mut self.nans[edge.to.index()];
        std::mem::replace(nans, arriving.max(*nans)) < arriving
    }

    fn spread_showing(&mut self, edge: &Move) -> bool {
        self.needs_exact_sources(edge.to)
            && !std::mem::replace(&mut self.shows[edge.from.index()], true)
    }

    /// Whether a moved value shows and cannot be mended after the move.
    fn needs_exact_sources(&self, value: Value) -> bool {
        self.shows[value.index()] && self.nans[value.index()] == Nans::Any
    }

    /// Whether the state at `position` of a loop must be exact when an iteration ends.
    fn loop_state_shows(&self, params: &[Value], results: &[Value], position: usize) -> bool {
        self.needs_exact_sources(params[position]) || self.needs_exact_sources(results[position])
    }
}

fn always_shows(kind: Kind, position: usize) -> bool {
    match kind {
        Kind::Op(Op::CopySign) => position == 1,
        Kind::Op(op) => matches!(op, Op::Bitcast(_) | Op::SignBit),
        Kind::If(_) | Kind::Loop => false,
        _ => true,
    }
}

struct Placement<'a> {
    flow: Flow,
    function: &'a mut Function,
    /// The operand of each canonicalization that the source asked for, which is deferred too.
    aliases: FxHashMap<Value, Value>,
}

impl Placement<'_> {
    fn block(&mut self, block: &mut Block, yield_shows: &dyn Fn(&Flow, usize) -> bool) {
        let mut made = FxHashMap::default();
        let insts = std::mem::take(&mut block.insts);
        block.insts.reserve(insts.len() + 4);
        for mut inst in insts {
            let Inst { kind, args, results, blocks } = &mut inst;
            let params = blocks.first().map(|inner| inner.params.clone()).unwrap_or_default();
            for (position, arg) in args.iter_mut().enumerate() {
                let shows = match kind {
                    _ if always_shows(*kind, position) => true,
                    Kind::Op(_) => self.flow.needs_exact_sources(results[0]),
                    Kind::Loop => self.flow.needs_exact_sources(params[position]),
                    _ => false,
                };
                *arg = self.operand(*arg, shows, &mut block.insts, &mut made);
            }
            for inner in blocks {
                self.block(inner, &|flow, position| match kind {
                    Kind::Loop => {
                        position > 0 && flow.loop_state_shows(&params, results, position - 1)
                    }
                    _ => flow.needs_exact_sources(results[position]),
                });
            }
            if *kind == Kind::Op(Op::Canonicalize) {
                self.aliases.insert(results[0], args[0]);
            } else {
                block.insts.push(inst);
            }
        }
        for (position, value) in block.yields.iter_mut().enumerate() {
            let shows = yield_shows(&self.flow, position);
            *value = self.operand(*value, shows, &mut block.insts, &mut made);
        }
    }

    /// The value to use in place of `value`; `made` holds this block's canonicalizations so far.
    fn operand(
        &mut self,
        value: Value,
        shows: bool,
        insts: &mut Vec<Inst>,
        made: &mut FxHashMap<Value, Value>,
    ) -> Value {
        if self.flow.nans[value.index()] != Nans::Canonical
            || self.function.constant(value).is_some()
        {
            return value;
        }
        let value = self.aliases.get(&value).copied().unwrap_or(value);
        if !shows {
            return value;
        }
        *made.entry(value).or_insert_with(|| {
            let result = self.function.new_value(self.function.ty(value));
            let (args, results) = (Values::from_slice(&[value]), Values::from_slice(&[result]));
            insts.push(Inst {
                kind: Kind::Op(Op::Canonicalize),
                args,
                results,
                blocks: Vec::new(),
            });
            result
        })
    }
}
