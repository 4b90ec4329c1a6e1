//! Declarations, scopes and statements.

use crate::code::{Action, Function, Global, Instruction, Register, Space, Variable};
use crate::decode::{self, Context, Operand};
use crate::lexer::Lexer;
use crate::scope::{Scopes, Symbol};
use crate::types::{Isa, Type};
use crate::{Error, Fallible, Program, memory};

const MOST_PARAMETER_BYTES: usize = 4096;
const MOST_SHARED_BYTES: usize = 48 << 10;
const LARGEST_VARIABLE: u64 = 1 << 30;

pub fn parse(text: &str) -> Result<Program, Error> {
    let mut lexer = Lexer::new(text);
    let isa = header(&mut lexer).map_err(|message| Error { line: lexer.line, message })?;
    let program = Program { isa, functions: Vec::new(), globals: Vec::new() };
    let mut parser = Parser { line: lexer.line, lexer, scopes: Scopes::new(), program };
    while !parser.lexer.peek().is_empty() {
        parser.item().map_err(|message| Error { line: parser.line, message })?;
    }
    Ok(parser.program)
}

fn header(lexer: &mut Lexer) -> Fallible<Isa> {
    lexer.expect(".version")?;
    let numbers = lexer.next().split_once('.');
    let version = numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
    lexer.expect(".target")?;
    let target = lexer.next().strip_prefix("sm_").and_then(|number| number.parse().ok());
    lexer.expect(".address_size")?;
    lexer.expect("64")?;
    Isa::new(version.ok_or("unknown version")?, target.ok_or("unknown target")?)
}

fn directive_type(lexer: &mut Lexer) -> Fallible<Type> {
    let word = lexer.next();
    word.strip_prefix('.').and_then(Type::named).ok_or_else(|| format!("unknown type `{word}`"))
}

/// What follows the state space in a declaration.
fn variable<'a>(lexer: &mut Lexer<'a>, space: Space) -> Fallible<(&'a str, Type, Variable)> {
    let align = if lexer.accept(".align") { Some(lexer.integer()?) } else { None };
    let (ty, name, mut length) = (directive_type(lexer)?, lexer.name()?, 1);
    if lexer.accept("[") {
        length = lexer.integer()?;
        lexer.expect("]")?;
    }
    let (align, size) =
        (align.unwrap_or(ty.size() as u64), length.saturating_mul(ty.size() as u64));
    if !align.is_power_of_two() || size == 0 || align.max(size) > LARGEST_VARIABLE {
        return Err(format!("`{name}` has an impossible size or alignment"));
    }
    Ok((name, ty, Variable { space, align, size: size as usize, start: 0 }))
}

fn parameters<'a>(lexer: &mut Lexer<'a>) -> Fallible<Vec<(&'a str, Type, Variable)>> {
    if !lexer.accept("(") {
        return Ok(Vec::new());
    }
    lexer.list(")", |lexer| lexer.expect(".param").and_then(|()| variable(lexer, Space::Param)))
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    /// Where the current statement starts.
    line: u32,
    scopes: Scopes<'a>,
    program: Program,
}

/// A function while it is parsed.
#[derive(Default)]
struct Draft {
    function: Function,
    instructions: Vec<Instruction>,
    /// The instruction after each label.
    labels: Vec<usize>,
}

impl<'a> Parser<'a> {
    fn item(&mut self) -> Fallible<()> {
        self.line = self.lexer.line;
        match self.lexer.next() {
            ".visible" | ".weak" => Ok(()),
            ".global" => self.global(),
            ".func" => self.function(false),
            ".entry" => self.function(true),
            other => Err(format!("unknown directive `{other}`")),
        }
    }

    fn global(&mut self) -> Fallible<()> {
        let (name, ty, Variable { align, size, .. }) = variable(&mut self.lexer, Space::Global)?;
        let literal = |lexer: &mut Lexer| match lexer.float() {
            Some((width, bits)) if width == ty.bits && !ty.is_integer() => Ok(bits),
            None if ty.format().is_none() => lexer.integer(),
            _ => Err(format!("an initializer of `{name}` has another type")),
        };
        let values = match self.lexer.accept("=") {
            true if self.lexer.accept("{") => self.lexer.list("}", literal)?,
            true => vec![literal(&mut self.lexer)?],
            false => Vec::new(),
        };
        let bytes = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(ty.size()));
        let mut bytes: Vec<u8> = bytes.collect();
        if bytes.len() > size {
            return Err(format!("`{name}` has too many initializers"));
        }
        bytes.resize(size, 0);
        let address = memory::global_address(self.program.globals.len(), align);
        self.program.globals.push(Global { align, bytes });
        self.scopes.declare(name, Symbol::Global(address))?;
        self.lexer.expect(";")
    }

    fn function(&mut self, is_entry: bool) -> Fallible<()> {
        let results = if is_entry { Vec::new() } else { parameters(&mut self.lexer)? };
        let (name, takes) = (self.lexer.name()?, parameters(&mut self.lexer)?);
        let index = match self.scopes.find(name) {
            Ok(Symbol::Function(index)) if self.program.functions[index].body.is_none() => index,
            _ => {
                self.scopes.declare(name, Symbol::Function(self.program.functions.len()))?;
                self.program.functions.push(Function::default());
                self.program.functions.len() - 1
            }
        };
        let (result_count, parameter_count) = (results.len(), takes.len());
        let signature = |variables| Function {
            name: name.into(),
            is_entry,
            result_count,
            parameter_count,
            variables,
            ..Function::default()
        };
        let mut draft = Draft { function: signature(Vec::new()), ..Draft::default() };
        self.scopes.open();
        for (name, _, variable) in results.into_iter().chain(takes) {
            self.declare_variable(&mut draft.function, name, variable)?;
        }
        if is_entry && draft.function.frame_size() > MOST_PARAMETER_BYTES {
            return Err(format!("the parameters take more than {MOST_PARAMETER_BYTES} bytes"));
        }
        self.program.functions[index] = signature(draft.function.variables.clone());
        if is_entry && self.lexer.accept(".reqntid") {
            draft.function.required_threads = Some(self.lexer.integer()?);
        }
        if !self.lexer.accept(";") {
            self.lexer.expect("{")?;
            self.block(&mut draft)?;
            for instruction in &mut draft.instructions {
                if let Action::Branch(target) = &mut instruction.action {
                    *target = draft.labels[*target];
                }
            }
            let body = Some(draft.instructions);
            self.program.functions[index] = Function { body, ..draft.function };
        }
        self.scopes.close();
        Ok(())
    }

    fn declare_variable(
        &mut self,
        owner: &mut Function,
        name: &'a str,
        variable: Variable,
    ) -> Fallible<()> {
        let variable = Variable { start: owner.frame_size(), ..variable };
        owner.variables.push(variable);
        self.scopes.declare(name, Symbol::Variable(owner.variables.len() - 1, variable))
    }

    /// A label is visible in all of its block, so this reads ahead to the closing brace.
    fn declare_labels(&mut self, draft: &mut Draft) -> Fallible<()> {
        let (mut ahead, mut depth) = (self.lexer.clone(), 1);
        while depth > 0 {
            match ahead.next() {
                "" => return Err("a block is not closed".into()),
                "{" => depth += 1,
                "}" => depth -= 1,
                name if depth == 1 && ahead.peek() == ":" => {
                    self.scopes.declare(name, Symbol::Label(draft.labels.len()))?;
                    draft.labels.push(0);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// What follows an opening brace.
    fn block(&mut self, draft: &mut Draft) -> Fallible<()> {
        self.scopes.open();
        self.declare_labels(draft)?;
        while !self.lexer.accept("}") {
            self.line = self.lexer.line;
            match self.lexer.next() {
                "{" => self.block(draft)?,
                ".reg" => self.registers(&mut draft.function)?,
                ".shared" if draft.function.is_entry => self.shared(&mut draft.function)?,
                ".pragma" => drop(self.lexer.list(";", |lexer| Ok(lexer.next()))?),
                space @ (".local" | ".param") => {
                    let space = if space == ".local" { Space::Local } else { Space::Param };
                    let (name, _, variable) = variable(&mut self.lexer, space)?;
                    self.declare_variable(&mut draft.function, name, variable)?;
                    self.lexer.expect(";")?;
                }
                name if self.lexer.accept(":") => match self.scopes.find(name)? {
                    Symbol::Label(label) => draft.labels[label] = draft.instructions.len(),
                    _ => return Err(format!("`{name}` is declared twice")),
                },
                first => draft.instructions.push(self.instruction(first, &draft.function)?),
            }
        }
        self.scopes.close();
        Ok(())
    }

    fn shared(&mut self, entry: &mut Function) -> Fallible<()> {
        let (name, _, variable) = variable(&mut self.lexer, Space::Shared)?;
        let address = memory::variable_address(entry.shared.len(), variable.align);
        entry.shared.push(Variable { start: entry.shared_size(), ..variable });
        if entry.shared_size() > MOST_SHARED_BYTES {
            return Err(format!("the shared variables take more than {MOST_SHARED_BYTES} bytes"));
        }
        self.scopes.declare(name, Symbol::Global(address))?;
        self.lexer.expect(";")
    }

    fn registers(&mut self, owner: &mut Function) -> Fallible<()> {
        let (bits, scopes) = (directive_type(&mut self.lexer)?.bits, &mut self.scopes);
        let declare = |lexer: &mut Lexer<'a>| {
            let (name, first) =
                (lexer.name()?, Register { index: owner.register_count as u32, bits });
            if !lexer.accept("<") {
                owner.register_count += 1;
                return scopes.declare(name, Symbol::Register(first));
            }
            let count = u32::try_from(lexer.integer()?).map_err(|_| "too many registers")?;
            owner.register_count += count as usize;
            lexer.expect(">")?;
            scopes.declare_family(name, count, first)
        };
        self.lexer.list(";", declare).map(drop)
    }

    fn instruction(&mut self, first: &'a str, owner: &Function) -> Fallible<Instruction> {
        let (lexer, scopes) = (&mut self.lexer, &self.scopes);
        let (mut opcode, mut guard) = (first, None);
        if first == "@" {
            let wanted = !lexer.accept("!");
            guard = Some((Operand::parse(lexer, scopes)?.source(Type::PRED)?, wanted));
            opcode = lexer.name()?;
        }
        let context = Context { isa: self.program.isa, functions: &self.program.functions, owner };
        let action = lexer
            .list(";", |lexer| Operand::parse(lexer, scopes))
            .and_then(|operands| decode::instruction(opcode, &operands, &context))
            .map_err(|problem| format!("`{opcode}`: {problem}"))?;
        Ok(Instruction { line: self.line, guard, action })
    }
}
