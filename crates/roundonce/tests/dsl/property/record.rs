//! A program as a kernel.

use super::*;
use roundonce::dsl;

#[derive(Clone, Copy)]
enum Name<'k> {
    Value(UInt<'k>),
    Variable(Var<'k, u32>),
}

#[derive(Clone)]
struct Scope<'k> {
    k: Builder<'k>,
    names: Vec<Name<'k>>,
    functions: Vec<dsl::Function<'k, [UInt<'k>; 2], UInt<'k>>>,
    exit: Option<Return<'k, UInt<'k>>>,
    y: Var<'k, u32>,
    table: Slice<'k, u32>,
    local: SliceMut<'k, u32>,
    chunk: SliceMut<'k, u32>,
    bins: AtomicSlice<'k, u32, atomic::Add>,
}

pub fn kernel<'k>(
    k: Builder<'k>,
    args: <Signature as dsl::Signature>::Handles<'k>,
    source: &Source,
) {
    let (x, uniform, y, table, chunk, bins) = args;
    let mut names = vec![Name::Value(x), Name::Value(uniform), Name::Variable(y)];
    let start = |i: u32| if i % 3 == 2 { uniform + i } else { x * (2 * i + 3) };
    names.extend((0..source.variables as u32).map(|i| Name::Variable(k.var(start(i)))));
    let local = k.array("Local", LOCAL);
    let mut scope =
        Scope { k, names, functions: Vec::new(), exit: None, y, table, local, chunk, bins };
    for function in &source.functions {
        let function = k.function(|params: [UInt; 2], exit| {
            let mut inner = Scope { exit: Some(exit), ..scope.clone() };
            if function.is_closed {
                inner.names.clear();
            }
            inner.names.extend(params.map(Name::Value));
            inner.run(&function.body);
            inner.expr(&function.result)
        });
        scope.functions.push(function);
    }
    scope.clone().run(&source.body);
    // The last variable is left unread, so that it dies with a loop.
    for name in 3..scope.names.len() - 1 {
        y.update(|y| y * 31 + scope.expr(&Expr::Name(name)));
    }
}

impl<'k> Scope<'k> {
    fn expr(&self, expr: &Expr) -> UInt<'k> {
        match expr {
            Expr::Constant(constant) => self.k.constant(*constant),
            Expr::Name(name) => match self.names[*name] {
                Name::Value(value) => value,
                Name::Variable(variable) => variable.get(),
            },
            Expr::Binary(operator, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.expr(operand));
                match operator {
                    Operator::Add => a + b,
                    Operator::Multiply => a * (b | 1),
                    Operator::Xor => a ^ (b >> 3),
                    Operator::Divide => a / (b & 15),
                    Operator::WideProduct => ((a.cast::<u64>() * b.cast::<u64>()) >> 16).cast(),
                    Operator::Hypot => {
                        let sides = UInt2::new([a, b]).cast::<f32>();
                        sides.dot(sides).sqrt().bitcast()
                    }
                }
            }
            Expr::Choice(choice) => {
                let (condition, yes, no) = &**choice;
                self.k.if_else(self.condition(condition), || self.expr(yes), || self.expr(no))
            }
            Expr::Read(Array::Table, index) => self.table.get(self.index(index)),
            Expr::Read(Array::Local, index) => self.local.get(self.index(index)),
            Expr::Read(_, index) => self.chunk.get(self.index(index)),
            Expr::Call(id, args) => {
                self.functions[*id].call(args.each_ref().map(|arg| self.expr(arg)))
            }
        }
    }

    fn condition(&self, Condition(value, bound): &Condition) -> Bool<'k> {
        (self.expr(value) % 7).lt(*bound)
    }

    fn index(&self, Index(value, modulus): &Index) -> UInt<'k> {
        self.expr(value) % *modulus
    }

    fn run(&mut self, block: &Block) {
        let k = self.k;
        for statement in block {
            match statement {
                Statement::Let(value) => self.names.push(Name::Value(self.expr(value))),
                Statement::Var(value) => self.names.push(Name::Variable(k.var(self.expr(value)))),
                Statement::Set(name, value) => match self.names[*name] {
                    Name::Variable(variable) => variable.set(self.expr(value)),
                    Name::Value(_) => unreachable!("only a variable is set"),
                },
                Statement::Write(array, index, value) => {
                    let (index, value) = (self.index(index), self.expr(value));
                    match array {
                        Array::Local => self.local.set(index, value),
                        Array::Chunk => self.chunk.set(index, value),
                        _ => self.bins.add(index, value),
                    }
                }
                Statement::If(condition, then, otherwise) => k.if_else(
                    self.condition(condition),
                    || self.clone().run(then),
                    || self.clone().run(otherwise),
                ),
                Statement::For(start, end, body) => {
                    k.for_range(self.expr(start) % 2, self.expr(end) % 5, |counter| {
                        let mut inner = self.clone();
                        inner.names.push(Name::Value(counter));
                        inner.run(body);
                    });
                }
                Statement::While(before, condition, body) => {
                    let tests = k.var(0_u8);
                    let test = || {
                        let mut inner = self.clone();
                        inner.run(before);
                        tests.update(|tests| tests + 1);
                        inner.condition(condition) & tests.get().le(3)
                    };
                    k.while_(test, || self.clone().run(body));
                }
                Statement::Loop(body) => {
                    let rounds = k.var(0_u64);
                    k.loop_(|| {
                        k.if_(rounds.get().eq(3), || k.break_());
                        rounds.update(|rounds| rounds + 1);
                        self.clone().run(body);
                    });
                }
                Statement::Break => k.break_(),
                Statement::Continue => k.continue_(),
                Statement::Return(value) => match self.exit {
                    Some(exit) => exit.return_(self.expr(value)),
                    None => {
                        self.y.set(self.expr(value) ^ self.y.get());
                        k.return_();
                    }
                },
            }
        }
    }
}
