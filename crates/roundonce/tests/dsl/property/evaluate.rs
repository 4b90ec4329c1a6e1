//! A program in plain Rust, one invocation at a time.

use super::*;

#[derive(Default)]
pub struct Outcome {
    pub y: u32,
    pub chunk: [u32; CHUNK],
    pub bins: [u32; BINS],
    /// The first array that was indexed out of bounds, where the evaluation stopped.
    pub overran: Option<Array>,
}

enum Jump {
    Break,
    Continue,
    Return(u32),
    Overran(Array),
}

struct Machine<'a> {
    source: &'a Source,
    /// The names that every function but a closed one can see.
    outermost: Vec<u32>,
    /// How many of those the current function sees, and its own.
    shared: usize,
    own: Vec<u32>,
    arrays: [Vec<u32>; 4],
}

pub fn invocation(source: &Source, x: u32, uniform: u32, table: &[u32]) -> Outcome {
    let start =
        |i: u32| if i % 3 == 2 { uniform.wrapping_add(i) } else { x.wrapping_mul(2 * i + 3) };
    let outermost: Vec<_> =
        [x, uniform, 0].into_iter().chain((0..source.variables as u32).map(start)).collect();
    let arrays = [table.to_vec(), vec![0; LOCAL], vec![0; CHUNK], vec![0; BINS]];
    let mut machine =
        Machine { source, shared: outermost.len(), outermost, own: Vec::new(), arrays };
    let ending = machine.run(&source.body);
    let Machine { outermost: names, arrays: [_, _, chunk, bins], .. } = machine;
    let y = match ending {
        Err(Jump::Overran(array)) => return Outcome { overran: Some(array), ..Outcome::default() },
        Err(Jump::Return(value)) => value ^ names[2],
        _ => {
            names[2..names.len() - 1].iter().fold(0_u32, |y, &v| y.wrapping_mul(31).wrapping_add(v))
        }
    };
    Outcome { y, chunk: chunk.try_into().unwrap(), bins: bins.try_into().unwrap(), overran: None }
}

impl Machine<'_> {
    fn name(&mut self, name: usize) -> &mut u32 {
        match name.checked_sub(self.shared) {
            Some(own) => &mut self.own[own],
            None => &mut self.outermost[name],
        }
    }

    fn element(&mut self, array: Array, index: u32) -> Result<&mut u32, Jump> {
        self.arrays[array as usize].get_mut(index as usize).ok_or(Jump::Overran(array))
    }

    fn expr(&mut self, expr: &Expr) -> Result<u32, Jump> {
        Ok(match expr {
            Expr::Constant(constant) => *constant,
            Expr::Name(name) => *self.name(*name),
            Expr::Binary(operator, operands) => {
                let (a, b) = (self.expr(&operands[0])?, self.expr(&operands[1])?);
                match operator {
                    Operator::Add => a.wrapping_add(b),
                    Operator::Multiply => a.wrapping_mul(b | 1),
                    Operator::Xor => a ^ (b >> 3),
                    Operator::Divide => a.checked_div(b & 15).unwrap_or(0),
                    Operator::WideProduct => ((u64::from(a) * u64::from(b)) >> 16) as u32,
                    Operator::Hypot => (a as f32 * a as f32 + b as f32 * b as f32).sqrt().to_bits(),
                }
            }
            Expr::Choice(choice) => {
                let (condition, yes, no) = &**choice;
                let chosen = if self.condition(condition)? { yes } else { no };
                self.expr(chosen)?
            }
            Expr::Read(array, index) => {
                let index = self.index(index)?;
                *self.element(*array, index)?
            }
            Expr::Call(id, args) => {
                let function = &self.source.functions[*id];
                let params = vec![self.expr(&args[0])?, self.expr(&args[1])?];
                let shared = if function.is_closed { 0 } else { self.outermost.len() };
                let caller = (self.shared, std::mem::replace(&mut self.own, params));
                self.shared = shared;
                let ending = self.run(&function.body).and_then(|()| self.expr(&function.result));
                (self.shared, self.own) = caller;
                match ending {
                    Err(Jump::Return(value)) => value,
                    other => other?,
                }
            }
        })
    }

    fn condition(&mut self, Condition(value, bound): &Condition) -> Result<bool, Jump> {
        Ok(self.expr(value)? % 7 < *bound)
    }

    fn index(&mut self, Index(value, modulus): &Index) -> Result<u32, Jump> {
        Ok(self.expr(value)? % modulus)
    }

    /// Forgets the names that `body` declares.
    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.own.len();
        let result = body(self);
        self.own.truncate(count);
        result
    }

    /// Runs a loop's body, and returns whether to go on.
    fn round(&mut self, counter: Option<u32>, body: &Block) -> Result<bool, Jump> {
        let ending = self.scoped(|this| {
            this.own.extend(counter);
            this.run(body)
        });
        match ending {
            Ok(()) | Err(Jump::Continue) => Ok(true),
            Err(Jump::Break) => Ok(false),
            Err(other) => Err(other),
        }
    }

    fn run(&mut self, block: &Block) -> Result<(), Jump> {
        for statement in block {
            match statement {
                Statement::Let(value) | Statement::Var(value) => {
                    let value = self.expr(value)?;
                    self.own.push(value);
                }
                Statement::Set(name, value) => *self.name(*name) = self.expr(value)?,
                Statement::Write(array, index, value) => {
                    let (index, value) = (self.index(index)?, self.expr(value)?);
                    let element = self.element(*array, index)?;
                    *element =
                        if *array == Array::Bins { element.wrapping_add(value) } else { value };
                }
                Statement::If(condition, then, otherwise) => {
                    let arm = if self.condition(condition)? { then } else { otherwise };
                    self.scoped(|this| this.run(arm))?;
                }
                Statement::For(start, end, body) => {
                    for counter in self.expr(start)? % 2..self.expr(end)? % 5 {
                        if !self.round(Some(counter), body)? {
                            break;
                        }
                    }
                }
                Statement::While(before, condition, body) => {
                    for tests in 1.. {
                        let holds = self.scoped(|this| {
                            this.run(before)?;
                            this.condition(condition)
                        })?;
                        if !(holds && tests <= 3 && self.round(None, body)?) {
                            break;
                        }
                    }
                }
                Statement::Loop(body) => {
                    for _ in 0..3 {
                        if !self.round(None, body)? {
                            break;
                        }
                    }
                }
                Statement::Break => return Err(Jump::Break),
                Statement::Continue => return Err(Jump::Continue),
                Statement::Return(value) => return Err(Jump::Return(self.expr(value)?)),
            }
        }
        Ok(())
    }
}
