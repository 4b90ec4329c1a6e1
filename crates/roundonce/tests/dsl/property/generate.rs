//! Makes a program from a seed.

use super::*;

/// What the place that is being generated may use.
#[derive(Clone)]
struct Scope {
    /// Whether each name is a variable.
    names: Vec<bool>,
    functions: Vec<usize>,
    has_memory: bool,
    in_loop: bool,
    depth: usize,
}

struct Generator<'a> {
    random: &'a mut Random,
    may_overrun: bool,
    /// Statements that are left, which keeps a program small however it nests.
    budget: usize,
}

pub fn source(random: &mut Random) -> Source {
    // Up to far more live values than there are registers.
    let variables = [1, 3, 8, 40][random.below(4)];
    let mut generator = Generator { may_overrun: random.below(3) == 0, random, budget: 0 };
    let names = [vec![false, false], vec![true; 1 + variables]].concat();
    let mut outer =
        Scope { names, functions: Vec::new(), has_memory: true, in_loop: false, depth: 0 };
    let mut functions: Vec<Function> = Vec::new();
    for id in 0..generator.random.below(4) {
        let is_closed = generator.random.below(2) == 0;
        let mut scope = Scope { depth: 1, ..outer.clone() };
        if is_closed {
            (scope.names, scope.has_memory) = (Vec::new(), false);
            scope.functions.retain(|&callee| functions[callee].is_closed);
        }
        scope.names.extend([false, false]);
        generator.budget = 8;
        // A long closed function is called, not inlined.
        let long = if is_closed && generator.random.below(3) == 0 { 150 } else { 0 };
        let mut body = Block::new();
        for _ in 0..long {
            let last = Expr::Name(scope.names.len() - 1);
            let operands =
                [last, generator.expr(&Scope { functions: Vec::new(), ..scope.clone() }, 1)];
            body.push(Statement::Let(Expr::Binary(Operator::Add, Box::new(operands))));
            scope.names.push(false);
        }
        body.extend(generator.statements(&mut scope, 4));
        functions.push(Function { is_closed, body, result: generator.expr(&scope, 2) });
        outer.functions.push(id);
    }
    generator.budget = 50;
    Source { variables, functions, body: generator.statements(&mut outer, 10) }
}

impl Generator<'_> {
    fn expr(&mut self, scope: &Scope, depth: usize) -> Expr {
        use Operator::*;
        let pair = |this: &mut Self| Box::new([(); 2].map(|()| this.expr(scope, depth - 1)));
        match self.random.below(if depth == 0 { 8 } else { 24 }) {
            0 => Expr::Constant(self.random.bits() as u32),
            1 => Expr::Name(1),
            2..8 => Expr::Name(self.random.below(scope.names.len())),
            8 => {
                let [yes, no] = *pair(self);
                Expr::Choice(Box::new((self.condition(scope, depth - 1), yes, no)))
            }
            9 | 10 if scope.has_memory => {
                let array = [Array::Table, Array::Local, Array::Chunk][self.random.below(3)];
                Expr::Read(array, Box::new(self.index(scope, array, depth - 1)))
            }
            11 if !scope.functions.is_empty() => {
                Expr::Call(scope.functions[self.random.below(scope.functions.len())], pair(self))
            }
            _ => {
                let operators = [Add, Add, Add, Multiply, Xor, Xor, Divide, WideProduct, Hypot];
                Expr::Binary(operators[self.random.below(operators.len())], pair(self))
            }
        }
    }

    fn condition(&mut self, scope: &Scope, depth: usize) -> Condition {
        Condition(self.expr(scope, depth), 1 + self.random.below(6) as u32)
    }

    fn index(&mut self, scope: &Scope, array: Array, depth: usize) -> Index {
        let overruns = self.may_overrun && self.random.below(4) == 0;
        let len = [TABLE, LOCAL, CHUNK, BINS][array as usize];
        Index(self.expr(scope, depth), (len + usize::from(overruns)) as u32)
    }

    fn statements(&mut self, scope: &mut Scope, most: usize) -> Block {
        let count = 1 + self.random.below(most);
        (0..count).map(|_| self.statement(scope)).collect()
    }

    fn inner(scope: &Scope, in_loop: bool) -> Scope {
        Scope { in_loop, depth: scope.depth + 1, ..scope.clone() }
    }

    fn jump(&mut self, scope: &Scope) -> Statement {
        match self.random.below(5) {
            0 | 1 if scope.in_loop => Statement::Break,
            2 | 3 if scope.in_loop => Statement::Continue,
            _ => Statement::Return(self.expr(scope, 1)),
        }
    }

    fn statement(&mut self, scope: &mut Scope) -> Statement {
        self.budget = self.budget.saturating_sub(1);
        let nests = self.budget > 0 && scope.depth < 5;
        let variables: Vec<_> = (0..scope.names.len()).filter(|&name| scope.names[name]).collect();
        match self.random.below(20) {
            0..3 if nests => {
                let arm = |this: &mut Self| {
                    let scope = &mut Self::inner(scope, scope.in_loop);
                    let mut block =
                        if this.random.below(4) == 0 { vec![] } else { this.statements(scope, 3) };
                    block.extend((this.random.below(4) == 0).then(|| this.jump(scope)));
                    block
                };
                Statement::If(self.condition(scope, 1), arm(self), arm(self))
            }
            3 | 4 if nests => {
                let mut inner = Self::inner(scope, true);
                inner.names.push(false);
                Statement::For(
                    self.expr(scope, 0),
                    self.expr(scope, 0),
                    self.statements(&mut inner, 5),
                )
            }
            5 if nests => {
                let test = &mut Self::inner(scope, false);
                let before =
                    if self.random.below(2) == 0 { self.statements(test, 2) } else { vec![] };
                let body = self.statements(&mut Self::inner(scope, true), 5);
                Statement::While(before, self.condition(test, 1), body)
            }
            6 if nests => Statement::Loop(self.statements(&mut Self::inner(scope, true), 5)),
            7..10 if scope.depth > 0 => {
                let condition = Condition(self.expr(scope, 1), 1 + self.random.below(2) as u32);
                Statement::If(condition, vec![self.jump(scope)], Vec::new())
            }
            10 | 11 if scope.has_memory => {
                let array = [Array::Local, Array::Chunk, Array::Bins][self.random.below(3)];
                Statement::Write(array, self.index(scope, array, 1), self.expr(scope, 2))
            }
            kind if kind == 12 || kind == 13 || variables.is_empty() => {
                let (value, is_variable) = (self.expr(scope, 2), kind != 12);
                scope.names.push(is_variable);
                if is_variable { Statement::Var(value) } else { Statement::Let(value) }
            }
            _ => {
                // The newest variables are the ones that may die with a loop.
                let newest = variables.len().min([2, usize::MAX][self.random.below(2)]);
                let name = variables[variables.len() - 1 - self.random.below(newest)];
                let change = Box::new([Expr::Name(name), self.expr(scope, 2)]);
                Statement::Set(name, Expr::Binary(Operator::Add, change))
            }
        }
    }
}
