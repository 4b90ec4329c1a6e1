//! Finds the values that may differ between the active lanes of a group.

use roundonce_ir::{Array, Function, Inst, Kind, Module, Role, Value};

pub(super) fn varying(module: &Module, function: &Function) -> Vec<bool> {
    let mut scan = Scan { module, varies: vec![false; function.value_count()] };
    scan.raise(&function.body.params, true);
    function.body.insts.iter().for_each(|inst| scan.visit(inst));
    scan.varies
}

struct Scan<'a> {
    module: &'a Module,
    varies: Vec<bool>,
}

impl Scan<'_> {
    fn raise(&mut self, values: &[Value], varies: bool) {
        values.iter().for_each(|value| self.varies[value.index()] |= varies);
    }

    /// Returns whether anything changed.
    fn flow(&mut self, from: &[Value], to: &[Value]) -> bool {
        from.iter().zip(to).fold(false, |changed, (from, to)| {
            let raises = self.varies[from.index()] && !self.varies[to.index()];
            self.varies[to.index()] |= raises;
            changed | raises
        })
    }

    fn visit(&mut self, inst: &Inst) {
        let varies = match inst.kind {
            Kind::Load(param) => self.module.params[param.index()].role != Role::Scalar,
            Kind::Op(_) | Kind::Lookup(_) | Kind::Read(Array::Buffer(_)) => {
                inst.args.iter().any(|arg| self.varies[arg.index()])
            }
            Kind::If(_) => {
                for arm in &inst.blocks {
                    arm.insts.iter().for_each(|inner| self.visit(inner));
                    self.flow(&arm.yields, &inst.results);
                }
                self.varies[inst.args[0].index()]
            }
            Kind::Loop => {
                let body = &inst.blocks[0];
                self.flow(&inst.args, &body.params);
                loop {
                    body.insts.iter().for_each(|inner| self.visit(inner));
                    if !self.flow(&body.yields[1..], &body.params) {
                        break;
                    }
                }
                self.flow(&body.params, &inst.results);
                // Lanes that leave at different times take different states with them.
                self.varies[body.yields[0].index()]
            }
            _ => true,
        };
        self.raise(&inst.results, varies);
    }
}
