//! Removes what no effect or result depends on.

use crate::{Block, Inst, Kind, Module, Value, Values};

/// Removes unused instructions, and unused results of `if` and `loop`.
pub fn remove_dead_code(module: &mut Module) {
    for function in module.functions.iter_mut().chain([&mut module.kernel]) {
        let mut live = Live(vec![false; function.value_count()]);
        live.mark_all(&function.body.yields);
        live.mark_block(&function.body);
        live.sweep(&mut function.body);
    }
}

struct Live(Vec<bool>);

impl Live {
    fn has(&self, value: Value) -> bool {
        self.0[value.index()]
    }

    fn mark_all(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.0[value.index()] = true);
    }

    fn needs(&self, inst: &Inst) -> bool {
        inst.results.iter().any(|&result| self.has(result)) || inst.has_effect()
    }

    /// Which results of an `if` or a `loop` stay. A loop's also stay for its own use.
    fn kept(&self, inst: &Inst) -> Vec<bool> {
        let carried = |i: usize| inst.blocks[0].params.get(i).is_some_and(|&param| self.has(param));
        inst.results.iter().enumerate().map(|(i, &result)| self.has(result) || carried(i)).collect()
    }

    fn mark_block(&mut self, block: &Block) {
        for inst in block.insts.iter().rev() {
            if !self.needs(inst) {
                continue;
            }
            if inst.blocks.is_empty() {
                self.mark_all(&inst.args);
                continue;
            }
            let mut kept = self.kept(inst);
            loop {
                for inner in &inst.blocks {
                    self.mark_all(&select(&inner.yields, &kept));
                    self.mark_block(inner);
                }
                if std::mem::replace(&mut kept, self.kept(inst)) == kept {
                    break;
                }
            }
            self.mark_all(&if inst.kind == Kind::Loop {
                select(&inst.args, &kept)
            } else {
                inst.args.clone()
            });
        }
    }

    fn sweep(&self, block: &mut Block) {
        block.insts.retain(|inst| self.needs(inst));
        for inst in block.insts.iter_mut().filter(|inst| !inst.blocks.is_empty()) {
            let kept = self.kept(inst);
            inst.results = select(&inst.results, &kept);
            if inst.kind == Kind::Loop {
                inst.args = select(&inst.args, &kept);
                inst.blocks[0].params = select(&inst.blocks[0].params, &kept);
            }
            for inner in &mut inst.blocks {
                inner.yields = select(&inner.yields, &kept);
                self.sweep(inner);
            }
        }
    }
}

/// The values that `kept` picks from the end of a list, after any before them: a loop's condition.
fn select(values: &[Value], kept: &[bool]) -> Values {
    let (leading, rest) = values.split_at(values.len() - kept.len());
    let picked = rest.iter().zip(kept).filter_map(|(value, &keep)| keep.then_some(value));
    leading.iter().chain(picked).copied().collect()
}
