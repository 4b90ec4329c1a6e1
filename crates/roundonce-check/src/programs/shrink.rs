//! Cuts a failing program down to the part that fails.

use roundonce_ir::{Block, Function, Inst, Kind, Module, Op, Value};
use std::collections::HashSet;

/// A smaller module for which `fails` still holds. Its parameters stay as they are.
pub fn shrink(mut module: Module, fails: impl Fn(&Module) -> bool) -> Module {
    loop {
        let before = module.clone();
        for owner in (0..=module.functions.len()).rev() {
            let mut position = 0;
            while let Some(smaller) = bypass(&module, owner, position) {
                if smaller != module && fails(&smaller) {
                    module = smaller;
                } else {
                    position += 1;
                }
            }
        }
        if module == before {
            return module;
        }
    }
}

/// The module with one use of a value replaced by something simpler, and without what then goes
/// unused. Each use has two positions: for zero, and for an operand of the value's definition.
fn bypass(module: &Module, owner: usize, position: usize) -> Option<Module> {
    let mut module = module.clone();
    let function = module.functions.get_mut(owner).unwrap_or(&mut module.kernel);
    let mut body = std::mem::take(&mut function.body);
    let old = **uses(&mut body).iter().rev().nth(position / 2)?;
    let new = match function.constant(old) {
        Some(_) => old,
        None if position.is_multiple_of(2) => function.new_constant(function.ty(old), 0),
        None => operand_like(function, &body, old).unwrap_or(old),
    };
    **uses(&mut body).iter_mut().rev().nth(position / 2)? = new;
    sweep(&mut body, &mut HashSet::new());
    function.body = body;
    Some(module)
}

/// Every use in order, apart from those that make a loop end.
fn uses(body: &mut Block) -> Vec<&mut Value> {
    let (mut counting, mut found) = (HashSet::new(), Vec::new());
    body.walk(&mut |inst| {
        if inst.kind == Kind::Loop {
            counting.extend(inst.blocks[0].yields.iter().take(2).chain(&inst.args[..1]));
        }
    });
    body.walk(&mut |inst| {
        if inst.kind == Kind::Op(Op::And) && counting.contains(&inst.results[0]) {
            counting.insert(inst.args[0]);
        }
    });
    collect(body, 0, &counting, &mut found);
    found
}

/// A loop starts its counter from its first argument, and its block yields whether to go on and
/// then the next count.
fn collect<'a>(
    block: &'a mut Block,
    fixed: usize,
    counting: &HashSet<Value>,
    found: &mut Vec<&'a mut Value>,
) {
    for Inst { kind, args, results, blocks } in &mut block.insts {
        let is_loop = usize::from(*kind == Kind::Loop);
        if !matches!(kind, Kind::Op(_)) || !counting.contains(&results[0]) {
            found.extend(args.iter_mut().skip(is_loop));
        }
        blocks.iter_mut().for_each(|nested| collect(nested, 2 * is_loop, counting, found));
    }
    found.extend(block.yields.iter_mut().skip(fixed));
}

/// An argument, of the same type, of the instruction that defines a value.
fn operand_like(function: &Function, body: &Block, value: Value) -> Option<Value> {
    let mut found = None;
    body.walk(&mut |inst| {
        if inst.results.contains(&value) {
            found = inst.args.iter().copied().find(|&arg| function.ty(arg) == function.ty(value));
        }
    });
    found
}

/// Removes unused instructions without the passes, which may be what is failing.
fn sweep(block: &mut Block, used: &mut HashSet<Value>) {
    used.extend(&block.yields);
    block.insts.reverse();
    block.insts.retain_mut(|inst| {
        let needed = inst.has_effect() || inst.results.iter().any(|result| used.contains(result));
        if needed {
            inst.blocks.iter_mut().for_each(|nested| sweep(nested, used));
            used.extend(&inst.args);
        }
        needed
    });
    block.insts.reverse();
}
