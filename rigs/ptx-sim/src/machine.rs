//! Runs threads, one at a time.

use crate::code::{Access, Action, Function, Register, Source, Variable};
use crate::memory::{Memory, Stack};
use crate::types::mask;
use crate::{Fallible, Program};

/// The registers of one call: `None` until written.
type Registers = Vec<Option<u64>>;

fn set(registers: &mut Registers, register: Register, value: u64) {
    registers[register.index as usize] = Some(value & mask(register.bits));
}

/// A thread that has stopped at a barrier.
pub struct Waiting {
    /// The instruction after the barrier.
    pub next: usize,
    registers: Registers,
    stack: Stack,
}

pub struct Thread<'a> {
    program: &'a Program,
    pub memory: Memory<'a>,
    pub special: [u32; 4],
    pub line: u32,
    /// Allocations left by finished calls.
    spare: Vec<Registers>,
}

impl<'a> Thread<'a> {
    pub fn new(program: &'a Program, memory: Memory<'a>) -> Self {
        Self { program, memory, special: [0; 4], line: 0, spare: Vec::new() }
    }

    /// Runs the entry as far as a barrier, or to its end.
    pub fn start(
        &mut self,
        entry: &'a Function,
        parameters: &[&[u8]],
    ) -> Fallible<Option<Waiting>> {
        self.memory.enter(entry)?;
        self.memory.set_parameters(parameters);
        let registers = self.unwritten_registers(entry);
        self.take_turn(entry, registers, 0)
    }

    pub fn resume(&mut self, entry: &'a Function, state: Waiting) -> Fallible<Option<Waiting>> {
        self.memory.resume(entry, state.stack);
        self.take_turn(entry, state.registers, state.next)
    }

    fn take_turn(
        &mut self,
        entry: &'a Function,
        registers: Registers,
        first: usize,
    ) -> Fallible<Option<Waiting>> {
        let Some((registers, next)) = self.execute(entry, 0, registers, first)? else {
            self.memory.leave();
            return Ok(None);
        };
        Ok(Some(Waiting { next, registers, stack: self.memory.suspend() }))
    }

    fn unwritten_registers(&mut self, function: &Function) -> Registers {
        let mut registers = self.spare.pop().unwrap_or_default();
        registers.clear();
        registers.resize(function.register_count, None);
        registers
    }

    fn call(
        &mut self,
        callee: &'a Function,
        caller: usize,
        results: &[Variable],
        arguments: &[Variable],
    ) -> Fallible<()> {
        let frame = self.memory.enter(callee)?;
        self.memory.pass((caller, arguments), (frame, callee.parameters()));
        let registers = self.unwritten_registers(callee);
        self.execute(callee, frame, registers, 0)?;
        self.memory.pass((frame, callee.results()), (caller, results));
        self.memory.leave();
        Ok(())
    }

    #[inline(always)]
    fn get(&self, registers: &Registers, source: Source) -> Fallible<u64> {
        Ok(match source {
            Source::Register(index) => {
                registers[index as usize].ok_or("reads a register that was never written")?
            }
            Source::Constant(bits) => bits,
            Source::InFrame(address) => self.memory.in_frame(address),
            Source::Special(index) => self.special[index].into(),
        })
    }

    fn address(&self, registers: &Registers, access: &Access) -> Fallible<u64> {
        Ok(self.get(registers, access.base)?.wrapping_add(access.offset))
    }

    /// Up to four elements, each extended to 64 bits.
    fn load(&mut self, registers: &Registers, access: &Access, count: usize) -> Fallible<[u64; 4]> {
        let (mut bytes, size) = ([0; 32], access.ty.size());
        self.memory.read(
            access.space,
            self.address(registers, access)?,
            &mut bytes[..count * size],
        )?;
        let word =
            |i: usize| u64::from_le_bytes(*bytes[i * size..].first_chunk().expect("8 bytes"));
        Ok([0, 1, 2, 3].map(|i| access.ty.value(word(i)) as u64))
    }

    fn store(&mut self, registers: &Registers, access: &Access, values: &[u64]) -> Fallible<()> {
        let (mut bytes, size) = ([0; 32], access.ty.size());
        for (i, value) in values.iter().enumerate() {
            bytes[i * size..][..8].copy_from_slice(&value.to_le_bytes());
        }
        self.memory.write(
            access.space,
            self.address(registers, access)?,
            &bytes[..values.len() * size],
        )
    }

    #[inline(always)]
    fn get_all(&self, registers: &Registers, sources: &[Source]) -> Fallible<[u64; 4]> {
        let mut values = [0; 4];
        for (value, &source) in values.iter_mut().zip(sources) {
            *value = self.get(registers, source)?;
        }
        Ok(values)
    }

    /// Runs from the instruction `next`. At a barrier, it gives the registers and where to go on.
    fn execute(
        &mut self,
        function: &'a Function,
        frame: usize,
        mut registers: Registers,
        mut next: usize,
    ) -> Fallible<Option<(Registers, usize)>> {
        let body =
            function.body.as_ref().ok_or_else(|| format!("`{}` is not defined", function.name))?;
        while let Some(instruction) = body.get(next) {
            (next, self.line) = (next + 1, instruction.line);
            if let Some((predicate, wanted)) = instruction.guard
                && self.get(&registers, predicate)? != u64::from(wanted)
            {
                continue;
            }
            match &instruction.action {
                Action::Compute(result, sources, formula) => {
                    let value = formula(self.get_all(&registers, sources)?);
                    set(&mut registers, *result, value);
                }
                Action::Unpack { fields, bits, source } => {
                    let whole = self.get(&registers, *source)?;
                    for (i, field) in (0..).zip(fields) {
                        field.inspect(|&field| set(&mut registers, field, whole >> (i * bits)));
                    }
                }
                Action::Load(access, results) => {
                    for (result, value) in
                        results.iter().zip(self.load(&registers, access, results.len())?)
                    {
                        result.inspect(|&result| set(&mut registers, result, value));
                    }
                }
                Action::Store(access, sources) => {
                    let values = self.get_all(&registers, sources)?;
                    self.store(&registers, access, &values[..sources.len()])?;
                }
                Action::Atomic(access, result, operand, formula) => {
                    let [old, ..] = self.load(&registers, access, 1)?;
                    let new = formula([old, self.get(&registers, *operand)?, 0, 0]);
                    self.store(&registers, access, &[new])?;
                    result.inspect(|&result| set(&mut registers, result, old));
                }
                Action::Branch(target) => next = *target,
                Action::Call { callee, results, arguments } => {
                    self.call(&self.program.functions[*callee], frame, results, arguments)?;
                }
                Action::Barrier => return Ok(Some((registers, next))),
                Action::Return => break,
                Action::Trap => return Err("traps".into()),
            }
        }
        self.spare.push(registers);
        Ok(None)
    }
}
