//! Finds which values are the same in every lane, and how wide the lanes of the others are.

use roundonce_ir::{Array, DType, Function, Inst, Kind, Module, Role, Value};

/// How a value lies in registers. Where masks of two shapes meet, the later one here is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Shape {
    /// One register, the same in all lanes that are active.
    Uniform,
    /// Two registers of 64-bit lanes for each slice.
    Wide,
    /// One register for each slice.
    Narrow,
}

impl Shape {
    /// The shape of a value that varies.
    pub fn varying(ty: DType) -> Self {
        if ty.bits() == 64 { Self::Wide } else { Self::Narrow }
    }

    pub fn registers(self, slices: usize) -> usize {
        match self {
            Self::Uniform => 1,
            Self::Wide => 2 * slices,
            Self::Narrow => slices,
        }
    }
}

pub(super) struct Shapes<'a> {
    module: &'a Module,
    function: &'a Function,
    shapes: Vec<Shape>,
    changed: bool,
}

impl<'a> Shapes<'a> {
    pub fn of(module: &'a Module, function: &'a Function) -> Self {
        let shapes = vec![Shape::Uniform; function.value_count()];
        let mut this = Self { module, function, shapes, changed: false };
        function.body.params.iter().for_each(|&param| this.raise(param, Shape::Narrow));
        function.body.insts.iter().for_each(|inst| this.visit(inst));
        this
    }

    pub fn get(&self, value: Value) -> Shape {
        self.shapes[value.index()]
    }

    /// Notes that `value` depends on something of this shape.
    fn raise(&mut self, value: Value, source: Shape) {
        let shape = match self.function.ty(value) {
            _ if source == Shape::Uniform => return,
            DType::Bool => source.max(self.get(value)),
            ty => Shape::varying(ty),
        };
        self.changed |= std::mem::replace(&mut self.shapes[value.index()], shape) != shape;
    }

    fn flow(&mut self, from: &[Value], to: &[Value], control: Shape) {
        from.iter().zip(to).for_each(|(&from, &to)| self.raise(to, self.get(from).max(control)));
    }

    fn visit(&mut self, inst: &Inst) {
        match inst.kind {
            Kind::Load(param) if self.module.params[param.index()].role == Role::Scalar => {}
            Kind::Read(Array::Buffer(_))
                if inst.args.iter().all(|&arg| self.get(arg) == Shape::Uniform) => {}
            Kind::Load(_) | Kind::Call(_) | Kind::Index | Kind::Read(_) | Kind::Host(_) => {
                inst.results.iter().for_each(|&result| self.raise(result, Shape::Narrow));
            }
            Kind::Store(_) | Kind::Write(_) | Kind::Atomic(..) | Kind::Barrier => {}
            Kind::Op(_) | Kind::Lookup(_) => {
                inst.args.iter().for_each(|&arg| self.raise(inst.results[0], self.get(arg)));
            }
            Kind::If(_) => {
                for arm in &inst.blocks {
                    arm.insts.iter().for_each(|inner| self.visit(inner));
                    self.flow(&arm.yields, &inst.results, self.get(inst.args[0]));
                }
            }
            Kind::Loop => {
                let body = &inst.blocks[0];
                self.flow(&inst.args, &body.params, Shape::Uniform);
                self.changed = true;
                while self.changed {
                    body.insts.iter().for_each(|inner| self.visit(inner));
                    self.changed = false;
                    self.flow(&body.yields[1..], &body.params, Shape::Uniform);
                }
                // Lanes that leave at different times take different states with them.
                self.flow(&body.params, &inst.results, self.get(body.yields[0]));
            }
        }
    }
}
