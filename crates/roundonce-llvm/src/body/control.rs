//! Branches, loops and calls, for lanes that may disagree.

use super::Body;
use crate::writer::{Hint, Operand, Type, Writes, define, list};
use roundonce_ir::{Block, FunctionId, Inst, Kind, Likelihood, Op};

/// Whether running a block costs less than testing whether any lane needs it.
fn is_cheap(block: &Block) -> bool {
    let plain = |inst: &Inst| match inst.kind {
        Kind::Op(op) => !matches!(op, Op::Div(_) | Op::Sqrt(_) | Op::Quot | Op::Rem),
        _ => false,
    };
    block.insts.len() <= 12 && block.insts.iter().all(plain)
}

impl Body<'_> {
    /// The active lanes in which a condition holds.
    pub(super) fn active_where(&mut self, condition: &Operand) -> Operand {
        let condition = self.out.spread(condition, self.style.lanes);
        self.out.binary("and", &self.active, &condition)
    }

    pub(super) fn any(&mut self, mask: &Operand) -> Operand {
        let name = format!("vector.reduce.or.{}", mask.ty.suffix());
        let call = self.out.intrinsic_call(Type::BOOL, &name, &[mask]);
        define!(self.out, Type::BOOL, "{call}")
    }

    fn block_for(&mut self, lanes: &Operand, block: &Block, params: &[Operand]) -> Vec<Operand> {
        let outer = std::mem::replace(&mut self.active, lanes.clone());
        let yields = self.block(block, params);
        self.active = outer;
        yields
    }

    fn zeros(&self, inst: &Inst) -> Vec<Operand> {
        inst.results.iter().map(|&result| self.ty(result).constant(0)).collect()
    }

    fn blend(&mut self, mask: &Operand, yes: &[Operand], no: &[Operand]) -> Vec<Operand> {
        yes.iter().zip(no).map(|(yes, no)| self.out.select(mask, yes, no)).collect()
    }

    pub(super) fn branch(
        &mut self,
        likelihood: Likelihood,
        inst: &Inst,
        condition: &Operand,
    ) -> Vec<Operand> {
        let hint = if likelihood == Likelihood::Cold { Hint::Cold } else { Hint::None };
        if condition.ty.lanes == 1 {
            return self.choose(condition, hint, |this, taken| {
                let yields = this.block(&inst.blocks[usize::from(!taken)], &[]);
                this.shaped(&yields, &inst.results)
            });
        }
        let inverse = self.out.with_constant("xor", condition, 1);
        let [yes, no] =
            [(0, condition, hint), (1, &inverse, Hint::None)].map(|(arm, taken, hint)| {
                let (block, lanes) = (&inst.blocks[arm], self.active_where(taken));
                let run = |this: &mut Self| {
                    let yields = this.block_for(&lanes, block, &[]);
                    this.shaped(&yields, &inst.results)
                };
                if hint != Hint::Cold && is_cheap(block) {
                    return run(self);
                }
                let (needed, skipped) = (self.any(&lanes), self.zeros(inst));
                self.when(&needed, hint, &skipped, run)
            });
        self.blend(condition, &yes, &no)
    }

    pub(super) fn run_loop(&mut self, inst: &Inst, args: &[Operand]) -> Vec<Operand> {
        let body = &inst.blocks[0];
        let start = self.shaped(args, &body.params);
        if self.ty(body.yields[0]).lanes == 1 {
            return self.repeat(&start, Hint::None, |this, state| {
                let yields = this.block(body, state);
                (yields[0].clone(), this.shaped(&yields[1..], &body.params))
            });
        }
        // The state of a lane that has left runs on, so its results are kept apart.
        let start = [vec![self.active.clone()], start, self.zeros(inst)].concat();
        let mut last = self.repeat(&start, Hint::None, |this, state| {
            let (lanes, (params, results)) = (&state[0], state[1..].split_at(args.len()));
            let yields = this.block_for(lanes, body, params);
            let staying = this.out.binary("and", lanes, &yields[0]);
            let params = this.shaped(&yields[1..], &body.params);
            let latest = this.shaped(&params, &inst.results);
            let results = this.blend(lanes, &latest, results);
            (this.any(&staying), [vec![staying], params, results].concat())
        });
        last.split_off(1 + args.len())
    }

    pub(super) fn call(&mut self, id: FunctionId, inst: &Inst, args: &[Operand]) -> Vec<Operand> {
        let (name, result) = self.style.signature(self.module, id);
        let args = self.spread(args, self.style.lanes);
        let args = list([&self.active].into_iter().chain(&args));
        // A structure has no `Type`; only its name is used.
        let whole = define!(self.out, Type::BOOL, "call fastcc {result} {name}({args})").name;
        let member = |(position, &value)| {
            let ty = self.ty(value);
            define!(self.out, ty, "extractvalue {result} {whole}, {position}")
        };
        inst.results.iter().enumerate().map(member).collect()
    }

    /// Runs `body` for each lane of a mask that has an invocation of its own, on that lane's number.
    pub(super) fn each_lane(&mut self, mask: &Operand, mut body: impl FnMut(&mut Self, &Operand)) {
        let end = self.out.with_constant("add", self.group().last_lane, 1);
        self.count([&Type::I32.constant(0), &end], 1, Hint::Rolled, |this, lane| {
            let chosen = this.out.lane(mask, lane);
            this.when(&chosen, Hint::None, &[], |this| this.effect(|this| body(this, lane)));
        });
    }
}
