//! Branches, loops and calls, for lanes that may disagree.
//!
//! A block runs if any active lane needs it, and then in all lanes; masks decide whose results count.

use super::mask::Active;
use super::shape::Shape;
use super::{Splitter, Vector};
use crate::isa::Isa;
use crate::machine::{Inst as MachineInst, Parts, Region, VReg};
use roundonce_ir::{Block, DType, FunctionId, Inst, Kind, Likelihood, Op, Value};

/// A block of at most this many plain operations costs less than a branch around it.
const ALWAYS_RUN: usize = 12;

fn is_cheap(block: &Block) -> bool {
    block.insts.len() <= ALWAYS_RUN
        && block.insts.iter().all(|inst| match inst.kind {
            Kind::Op(op) => !matches!(op, Op::Div(_) | Op::Sqrt(_)),
            _ => false,
        })
}

/// Whether a block may run long, or read out of range, if no invocation meant to enter it.
fn needs_a_lane(block: &Block) -> bool {
    let needs = |inst: &Inst| inst.kind == Kind::Loop || inst.kind.is_access();
    block.insts.iter().any(|inst| needs(inst) || inst.blocks.iter().any(needs_a_lane))
}

impl<I: Isa> Splitter<'_, '_, I> {
    /// Builds a region. `body` takes its state and returns the next one, in the same shapes.
    pub(super) fn region(
        &mut self,
        region: Region,
        start: &[Vector],
        body: impl FnOnce(&mut Self, Vec<Vector>) -> Vec<Vector>,
    ) -> Vec<Vector> {
        let registers = |vectors: &[Vector]| -> Vec<VReg> {
            vectors.iter().flat_map(|vector| vector.parts.iter().copied()).collect()
        };
        let fresh = |this: &mut Self| -> Vec<Vector> {
            let like = |vector: &Vector| Vector {
                shape: vector.shape,
                parts: vector
                    .parts
                    .iter()
                    .map(|&part| this.code.fresh(this.code.class(part)))
                    .collect(),
            };
            start.iter().map(like).collect()
        };
        let (inside, active, mark) = (fresh(self), self.active.clone(), self.masks.mark());
        let (begin, sources, state) = (self.code.insts.len(), registers(start), registers(&inside));
        // This holds the place of the start until the end is known.
        self.code.insts.push(MachineInst::Clobber);
        let next = body(self, inside);
        let end = self.code.insts.len() as u32;
        self.code.insts[begin] = MachineInst::Begin { region, end, sources, state };
        let after = fresh(self);
        self.code
            .insts
            .push(MachineInst::End { sources: registers(&next), state: registers(&after) });
        self.masks.forget_since(mark);
        self.active = active;
        after
    }

    pub(super) fn zero(&mut self, ty: DType, shape: Shape) -> Vector {
        let zero = Vector::uniform(I::splat(&mut self.code, ty, 0));
        self.reshape(&zero, shape)
    }

    /// `yes` where `mask` holds and `no` elsewhere, as a vector for `value`.
    fn blend(
        &mut self,
        value: Value,
        shape: Shape,
        mask: &Vector,
        yes: &Vector,
        no: &Vector,
    ) -> Vector {
        self.lanewise(Op::Select, self.function.ty(value), shape, &[mask, yes, no])
    }

    pub(super) fn branch(&mut self, likelihood: Likelihood, inst: &Inst) {
        let condition = self.vector(inst.args[0]);
        let cold = |arm: usize| arm == 0 && likelihood == Likelihood::Cold;
        let inline = |arm: usize| is_cheap(&inst.blocks[arm]) && !cold(arm);
        let shapes: Vec<Shape> =
            inst.results.iter().map(|&result| self.shapes.get(result)).collect();
        // The second arm's results are blended over the first's, so start with one that needs no branch.
        let order = if inline(0) { [0, 1] } else { [1, 0] };
        let mut results: Vec<Vector> = Vec::new();
        for (round, arm) in order.into_iter().enumerate() {
            let block = &inst.blocks[arm];
            let taken = match arm {
                0 => condition.clone(),
                _ => self.lanewise(Op::Not, DType::Bool, condition.shape, &[&condition]),
            };
            let blends = round == 1 && (inline(arm) || condition.shape != Shape::Uniform);
            let run = |this: &mut Self, earlier: Vec<Vector>| -> Vec<Vector> {
                let yields = this.block(block);
                let merge = |(i, vector): (usize, &Vector)| match blends {
                    true => this.blend(inst.results[i], shapes[i], &taken, vector, &earlier[i]),
                    false => this.reshape(vector, shapes[i]),
                };
                yields.iter().enumerate().map(merge).collect()
            };
            if inline(arm) {
                results = run(self, results);
                continue;
            }
            if round == 0 {
                let zero = |(&result, &shape)| self.zero(self.function.ty(result), shape);
                results = inst.results.iter().zip(&shapes).map(zero).collect();
            }
            let active = self.enter(&taken, needs_a_lane(block));
            results =
                self.region(Region::Conditional { cold: cold(arm) }, &results, |this, earlier| {
                    this.active = active;
                    run(this, earlier)
                });
        }
        self.define(&inst.results, results);
    }

    /// Tests whether any active lane has `taken` set, and returns those lanes.
    fn enter(&mut self, taken: &Vector, exactly: bool) -> Active {
        if taken.shape == Shape::Uniform && !exactly {
            self.test_any(taken);
            return self.active.clone();
        }
        let mut active = self.restricted(taken);
        if exactly {
            active = Active::exactly(self.exact_mask(&active));
        }
        self.test_active(&active);
        active
    }

    pub(super) fn repeat(&mut self, inst: &Inst) -> Vec<Vector> {
        let body = &inst.blocks[0];
        let lanes_shape = self.shapes.get(body.yields[0]);
        let diverges = lanes_shape != Shape::Uniform;
        let starts = inst.args.iter().zip(&body.params);
        let mut state: Vec<_> =
            starts.map(|(&arg, &param)| self.vector_as(arg, self.shapes.get(param))).collect();

        // A result must stop changing when its lane leaves; the rest of the state may run on. Each
        // result has its place in the state: the parameter's, or its own if their shapes differ.
        let mut places: Vec<usize> = (0..state.len()).collect();
        let frozen: Vec<usize> =
            (0..state.len()).filter(|&i| diverges && self.used[inst.results[i].index()]).collect();
        for &i in &frozen {
            let (result, shape) = (inst.results[i], self.shapes.get(inst.results[i]));
            if shape != state[i].shape {
                places[i] = state.len();
                state.push(self.zero(self.function.ty(result), shape));
            }
        }
        if diverges {
            let lanes = self.exact_mask(&self.active.clone());
            state.push(self.reshape(&lanes, lanes_shape));
        }

        let mut cursors = self.cursors_of(inst);
        self.set_cursors(&cursors, inst);
        // What only a cursor follows leaves the state. Its first value stands in for it in dead code.
        let dropped = cursors.counters.iter().filter(|it| !it.needs_vector).map(|it| it.place);
        let dropped = Vec::from_iter(dropped);
        let kept = |all: Vec<Vector>| {
            Vec::from_iter((0..).zip(all).filter(|it| !dropped.contains(&it.0)).map(|it| it.1))
        };
        let with_dropped = |mut kept: Vec<Vector>| {
            dropped.iter().for_each(|&place| kept.insert(place, state[place].clone()));
            kept
        };
        let after = self.region(Region::Loop, &kept(state.clone()), |this, current| {
            let current = with_dropped(current);
            this.cursors = std::mem::take(&mut cursors.indices);
            this.define(&body.params, current.iter().cloned());
            let lanes = current.last().filter(|_| diverges);
            if let Some(lanes) = lanes {
                this.active = Active::exactly(lanes.clone());
            }
            let mut yields = this.loop_body(body);
            this.cursors.clear();
            let mut again = yields.remove(0);
            let mut next = current.clone();
            for (i, vector) in yields.iter().enumerate() {
                next[i] = this.reshape(vector, current[i].shape);
            }
            if let Some(lanes) = lanes {
                for &i in &frozen {
                    let kept = &current[places[i]];
                    next[places[i]] =
                        this.blend(inst.results[i], kept.shape, lanes, &yields[i], kept);
                }
                again = this.both(lanes, &again);
                next[current.len() - 1] = again.clone();
            }
            if !this.advance_cursors(&cursors) {
                this.test_any(&again);
            }
            kept(next)
        });
        let after = with_dropped(after);
        places.iter().map(|&place| after[place].clone()).collect()
    }

    /// Calls a function once for each slice that has an active lane.
    pub(super) fn call(&mut self, callee: FunctionId, inst: &Inst) {
        let function = self.function;
        let lanes = self.exact_mask(&self.active.clone());
        let mut args = vec![self.reshape(&lanes, Shape::Narrow)];
        args.extend(
            inst.args.iter().map(|&arg| self.vector_as(arg, Shape::varying(function.ty(arg)))),
        );
        let types = || inst.results.iter().map(|&result| function.ty(result));
        let skipped: Vec<_> =
            types().map(|ty| self.zero(ty, Shape::varying(ty)).slice(0)).collect();
        let mut results: Vec<_> =
            skipped.iter().map(|like| Vector { shape: like.shape, parts: Parts::new() }).collect();
        for slice in 0..self.slices {
            self.test_any(&args[0].slice(slice));
            let returned = self.region(Region::Conditional { cold: false }, &skipped, |this, _| {
                this.export(args.iter().flat_map(|arg| arg.slice(slice).parts));
                this.code.insts.push(MachineInst::Call(callee.index()));
                this.import(types())
            });
            results
                .iter_mut()
                .zip(returned)
                .for_each(|(result, vector)| result.parts.extend(vector.parts));
        }
        self.define(&inst.results, results);
    }
}
