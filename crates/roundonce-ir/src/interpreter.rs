//! The reference back end: runs a module as written, one invocation at a time.

use crate::element::Element;
use crate::op::ones;
use crate::{
    Array, Block, DType, Executable, Fault, Function, HostFunction, Inst, Kind, Module, Op,
    ParamId, Role, Value, evaluate,
};
use smallvec::SmallVec;

/// Runs a module without generating code or using the processor's floating-point unit.
#[derive(Clone, Debug)]
pub struct Interpreter {
    module: Module,
    fused: bool,
}

impl Interpreter {
    /// An interpreter for a well-formed module. `fused` says whether `mul_add` rounds once.
    pub fn new(module: Module, fused: bool) -> Self {
        Self { module, fused }
    }
}

impl Executable for Interpreter {
    unsafe fn run(&self, args: &[*mut u8], count: usize, _streaming: bool) -> Result<(), Fault> {
        let Module { functions, kernel, locals, .. } = &self.module;
        // Nothing recurses, so each function needs only one frame.
        let mut callees: Vec<Frame> = functions.iter().map(Frame::new).collect();
        let mut frame = Frame::new(kernel);
        frame.locals = locals.iter().map(|local| vec![0; local.length as usize]).collect();
        for index in 0..count {
            let cleared = frame.locals.iter_mut().enumerate().filter(|it| self.module.clears(it.0));
            cleared.for_each(|(_, local)| local.fill(0));
            Invocation { interpreter: self, args, index }.run(
                &kernel.body,
                &mut frame,
                &mut callees,
            );
        }
        Ok(())
    }
}

type Bits = SmallVec<[u64; 4]>;

/// The current bits of each value of a function.
struct Frame<'a> {
    function: &'a Function,
    bits: Vec<u64>,
    locals: Vec<Vec<u64>>,
}

impl<'a> Frame<'a> {
    fn new(function: &'a Function) -> Self {
        let values = (0..function.value_count() as u32).map(Value);
        let bits = values.map(|value| function.constant(value).unwrap_or(0)).collect();
        Self { function, bits, locals: Vec::new() }
    }

    fn get(&self, values: &[Value]) -> Bits {
        values.iter().map(|value| self.bits[value.index()]).collect()
    }

    fn set(&mut self, values: &[Value], bits: &[u64]) {
        values.iter().zip(bits).for_each(|(value, &bits)| self.bits[value.index()] = bits);
    }
}

/// Made only by [`Executable::run`], whose contract covers `args` up to `index`.
struct Invocation<'a> {
    interpreter: &'a Interpreter,
    args: &'a [*mut u8],
    index: usize,
}

impl Invocation<'_> {
    fn run(&self, block: &Block, frame: &mut Frame, callees: &mut [Frame]) -> Bits {
        for inst in &block.insts {
            if let Kind::Op(op) = inst.kind {
                let mut args = [0; 3];
                for (bits, arg) in args.iter_mut().zip(&inst.args) {
                    *bits = frame.bits[arg.index()];
                }
                let ty = frame.function.ty(inst.args[inst.args.len() - 1]);
                frame.bits[inst.results[0].index()] =
                    self.operate(op, ty, &args[..inst.args.len()]);
            } else {
                let results = self.execute(inst, frame, callees);
                frame.set(&inst.results, &results);
            }
        }
        frame.get(&block.yields)
    }

    fn operate(&self, op: Op, ty: DType, args: &[u64]) -> u64 {
        if op == Op::MulAdd && !self.interpreter.fused {
            return evaluate(Op::ADD, ty, &[evaluate(Op::MUL, ty, &args[..2]), args[2]]);
        }
        evaluate(op, ty, args)
    }

    fn execute(&self, inst: &Inst, frame: &mut Frame, callees: &mut [Frame]) -> Bits {
        let args = frame.get(&inst.args);
        let one = |bits| Bits::from_elem(bits, 1);
        match inst.kind {
            Kind::Op(_) => unreachable!("operations run inline"),
            Kind::Load(param) => one(self.element(param, self.index).read()),
            Kind::Index => one(u64::from(self.index as u32)),
            Kind::Read(_) if args[0] == 0 => one(0),
            Kind::Read(Array::Buffer(param)) => one(self.element(param, args[1] as usize).read()),
            Kind::Read(Array::Local(local)) => one(frame.locals[local.index()][args[1] as usize]),
            Kind::Write(_) | Kind::Atomic(..) if args[0] == 0 => Bits::new(),
            Kind::Write(Array::Buffer(param)) => {
                self.element(param, args[1] as usize).write(args[2]);
                Bits::new()
            }
            Kind::Write(Array::Local(local)) => {
                frame.locals[local.index()][args[1] as usize] = args[2];
                Bits::new()
            }
            Kind::Atomic(update, param) => {
                self.element(param, args[1] as usize).update(update, args[2]);
                Bits::new()
            }
            Kind::Read(Array::Shared(_)) | Kind::Write(Array::Shared(_)) | Kind::Barrier => {
                unreachable!("only a device runs groups")
            }
            Kind::Host(param) => {
                // SAFETY: the caller of `Executable::run` passed a valid function.
                let function = unsafe { &*self.args[param.index()].cast::<HostFunction>() };
                one(function.apply(args.into_iter()) & ones(frame.function.ty(inst.results[0])))
            }
            Kind::Store(param) => {
                self.element(param, self.index).write(args[0]);
                Bits::new()
            }
            Kind::Lookup(table) => {
                let entries = &self.interpreter.module.tables[table.index()].entries;
                one(entries[args[0] as usize % entries.len()])
            }
            Kind::Call(function) => {
                let (earlier, rest) = callees.split_at_mut(function.index());
                let body = &rest[0].function.body;
                rest[0].set(&body.params, &args);
                self.run(body, &mut rest[0], earlier)
            }
            Kind::If(_) => self.run(&inst.blocks[usize::from(args[0] == 0)], frame, callees),
            Kind::Loop => {
                let (body, mut state) = (&inst.blocks[0], args);
                loop {
                    frame.set(&body.params, &state);
                    state = self.run(body, frame, callees);
                    if state.remove(0) == 0 {
                        return state;
                    }
                }
            }
        }
    }

    /// An element of a parameter.
    fn element(&self, id: ParamId, index: usize) -> Element {
        let param = self.interpreter.module.params[id.index()];
        let index = if param.role == Role::Scalar { 0 } else { index };
        // SAFETY: the caller of `Executable::run` vouches for each element that the kernel uses.
        unsafe {
            Element::new(self.args[id.index()].wrapping_add(index * param.ty.size()), param.ty)
        }
    }
}
