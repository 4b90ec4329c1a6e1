//! Reads a module from text.

use super::lexer::{Lexer, Token};
use super::names::ROLES;
use super::{ParseError, VERSION, parse_literal};
use crate::verify::{Owner, Site, result_types};
use crate::{
    Array, Block, DType, Function, FunctionId, Inst, Kind, Likelihood, Local, LocalId, MAX_NESTING,
    Module, Op, Param, ParamId, Role, SharedId, Table, TableId, Update, Value, Values, verify,
};
use rustc_hash::FxHashMap;
use std::str::FromStr;

type Result<T> = std::result::Result<T, ParseError>;

impl FromStr for Module {
    type Err = ParseError;

    /// Reads and [verifies](verify) a module.
    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser {
            lexer: Lexer::new(text),
            module: Module::default(),
            symbols: FxHashMap::default(),
            sites: FxHashMap::default(),
            scope: Scope::new(Owner::Kernel),
        };
        parser.module()?;
        match verify(&parser.module) {
            Ok(()) => Ok(parser.module),
            Err(error) => Err(parser.lexer.error(parser.sites[&error.site], error.message)),
        }
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    module: Module,
    /// Keyed by what the symbol is and by its name.
    symbols: FxHashMap<(&'static str, &'a str), u32>,
    /// Where each part starts, for the verifier's errors.
    sites: FxHashMap<Site, Token<'a>>,
    scope: Scope<'a>,
}

/// The function being read.
struct Scope<'a> {
    owner: Owner,
    function: Function,
    visible: FxHashMap<&'a str, Value>,
    /// The keys of `visible`, oldest first.
    names: Vec<&'a str>,
    constants: FxHashMap<(DType, u64), Value>,
    next_inst: usize,
}

impl Scope<'_> {
    fn new(owner: Owner) -> Self {
        let (function, visible, names, constants) = Default::default();
        Self { owner, function, visible, names, constants, next_inst: 0 }
    }
}

/// The name of a new value, and its type if the text gives it.
type Definition<'a> = (Token<'a>, Option<DType>);

impl<'a> Parser<'a> {
    fn module(&mut self) -> Result<()> {
        self.lexer.skip_blank_lines();
        self.lexer.expect("version")?;
        self.lexer.read(&format!("version {VERSION}"), |text| (text == VERSION).then_some(()))?;
        loop {
            self.end_line()?;
            let role = ROLES.iter().find(|(word, _)| self.lexer.accept(word));
            if let Some(&(_, role)) = role {
                self.param(role)?;
            } else if self.module.scratch.is_none() && self.lexer.accept("scratch") {
                let number = self.module.locals.len();
                let local = self.sized("local", number, Site::Local)?;
                self.module.locals.push(local);
                self.module.scratch = Some(LocalId(number as u32));
            } else if self.lexer.accept("local") {
                let local = self.sized("local", self.module.locals.len(), Site::Local)?;
                self.module.locals.push(local);
            } else if self.lexer.accept("shared") {
                let array = self.sized("shared array", self.module.shared.len(), Site::Shared)?;
                self.module.shared.push(array);
            } else if self.lexer.accept("table") {
                self.table()?;
            } else if self.lexer.accept("function") {
                self.function()?;
            } else if self.lexer.accept("kernel") {
                self.module.kernel = self.body(Owner::Kernel)?;
                self.lexer.skip_blank_lines();
                return self.lexer.expect("");
            } else {
                return Err(self.lexer.unexpected("a parameter, a table, a function or `kernel`"));
            }
        }
    }

    fn end_line(&mut self) -> Result<()> {
        self.lexer.expect("\n")?;
        self.lexer.skip_blank_lines();
        Ok(())
    }

    fn ty(&mut self) -> Result<DType> {
        self.lexer.read("a type", DType::from_name)
    }

    fn literal(&mut self, ty: DType) -> Result<u64> {
        self.lexer.read(&format!("a constant that fits {ty}"), |text| parse_literal(ty, text))
    }

    /// Reads `@name: type`.
    fn typed_symbol(&mut self, what: &'static str, index: usize, site: Site) -> Result<DType> {
        let name = self.lexer.name('@')?;
        self.declare(what, name, index)?;
        self.sites.insert(site, name);
        self.lexer.expect(":")?;
        self.ty()
    }

    fn declare(&mut self, what: &'static str, name: Token<'a>, index: usize) -> Result<()> {
        match self.symbols.insert((what, name.text), index as u32) {
            None => Ok(()),
            Some(_) => Err(self.lexer.error(name, format!("{what} {} exists already", name.text))),
        }
    }

    /// Reads a declared symbol, and the comma between it and any operands.
    fn symbol(&mut self, what: &'static str) -> Result<u32> {
        let name = self.lexer.name('@')?;
        if self.lexer.next.text != "\n" {
            self.lexer.expect(",")?;
        }
        let unknown =
            || self.lexer.error(name, format!("no earlier {what} is named {}", name.text));
        self.symbols.get(&(what, name.text)).copied().ok_or_else(unknown)
    }

    fn param(&mut self, role: Role) -> Result<()> {
        let index = self.module.params.len();
        let ty = self.typed_symbol("parameter", index, Site::Param(index))?;
        self.module.params.push(Param { role, ty });
        Ok(())
    }

    /// Reads `@name: type [length]`.
    fn sized(
        &mut self,
        what: &'static str,
        index: usize,
        site: fn(usize) -> Site,
    ) -> Result<Local> {
        let ty = self.typed_symbol(what, index, site(index))?;
        self.lexer.expect("[")?;
        let length = self.lexer.read("a length", |text| text.parse().ok())?;
        self.lexer.expect("]").map(|()| Local { ty, length })
    }

    fn array(&mut self) -> Result<Array> {
        if self.symbols.contains_key(&("local", self.lexer.next.text)) {
            return Ok(Array::Local(LocalId(self.symbol("local")?)));
        } else if self.symbols.contains_key(&("shared array", self.lexer.next.text)) {
            return Ok(Array::Shared(SharedId(self.symbol("shared array")?)));
        }
        Ok(Array::Buffer(ParamId(self.symbol("parameter")?)))
    }

    fn table(&mut self) -> Result<()> {
        let index = self.module.tables.len();
        let ty = self.typed_symbol("table", index, Site::Table(index))?;
        self.lexer.expect("=")?;
        self.lexer.expect("[")?;
        self.lexer.skip_blank_lines();
        let mut entries = Vec::new();
        while self.lexer.next.text != "]" {
            entries.push(self.literal(ty)?);
            let more = self.lexer.accept(",");
            self.lexer.skip_blank_lines();
            if !more {
                break;
            }
        }
        self.module.tables.push(Table { ty, entries });
        self.lexer.expect("]")
    }

    fn function(&mut self) -> Result<()> {
        let (name, index) = (self.lexer.name('@')?, self.module.functions.len());
        let mut function = self.body(Owner::Function(index))?;
        function.name = name.text[1..].into();
        self.module.functions.push(function);
        self.declare("function", name, index)
    }

    fn body(&mut self, owner: Owner) -> Result<Function> {
        self.sites.insert(Site::Body(owner), self.lexer.next);
        self.scope = Scope::new(owner);
        self.scope.function.body = self.block(&[], 0)?;
        Ok(std::mem::take(&mut self.scope.function))
    }

    /// A parameter without a type takes that of the value at its position in `start`.
    fn block(&mut self, start: &[Value], depth: usize) -> Result<Block> {
        if depth > MAX_NESTING {
            let message = format!("blocks nest more than {MAX_NESTING} deep");
            return Err(self.lexer.error(self.lexer.next, message));
        }
        let outer_names = self.scope.names.len();
        let mut block = Block { params: self.block_params(start)?, ..Block::default() };
        self.lexer.expect("{")?;
        self.lexer.skip_blank_lines();
        while !matches!(self.lexer.next.text, "yield" | "}" | "") {
            block.insts.push(self.inst(depth)?);
            self.end_line()?;
        }
        if self.lexer.accept("yield") {
            block.yields = self.operands()?;
            self.lexer.skip_blank_lines();
        }
        self.lexer.expect("}")?;
        for name in self.scope.names.drain(outer_names..) {
            self.scope.visible.remove(name);
        }
        Ok(block)
    }

    fn block_params(&mut self, start: &[Value]) -> Result<Values> {
        let mut params = Values::new();
        if self.lexer.accept("(") {
            for (index, (name, stated)) in self.definitions()?.into_iter().enumerate() {
                let ty = stated.or(start.get(index).map(|&value| self.scope.function.ty(value)));
                let untyped = || self.lexer.error(name, format!("{} needs a type", name.text));
                params.push(self.define(name, ty.ok_or_else(untyped)?)?);
            }
            self.lexer.expect(")")?;
        }
        Ok(params)
    }

    fn inst(&mut self, depth: usize) -> Result<Inst> {
        let definitions = self.definitions()?;
        if !definitions.is_empty() {
            self.lexer.expect("=")?;
        }
        let word = self.lexer.next;
        self.sites.insert(Site::Inst(self.scope.owner, self.scope.next_inst), word);
        self.scope.next_inst += 1;
        let (kind, args) = (self.kind()?, self.operands()?);
        let mut inst = Inst { kind, args, results: Values::new(), blocks: Vec::new() };
        let mut more = matches!(self.lexer.next.text, "(" | "{");
        while more {
            inst.blocks.push(self.block(&inst.args, depth + 1)?);
            more = self.lexer.accept("else");
        }
        inst.results = self.results(word, &inst, definitions)?;
        Ok(inst)
    }

    fn kind(&mut self) -> Result<Kind> {
        let word = self.lexer.take();
        let atomic = word.text.strip_prefix("atomic.");
        if let Some(update) = Update::ALL.into_iter().find(|update| atomic == Some(update.name())) {
            return Ok(Kind::Atomic(update, ParamId(self.symbol("parameter")?)));
        }
        Ok(match word.text {
            "load" => Kind::Load(ParamId(self.symbol("parameter")?)),
            "store" => Kind::Store(ParamId(self.symbol("parameter")?)),
            "index" => Kind::Index,
            "barrier" => Kind::Barrier,
            "read" => Kind::Read(self.array()?),
            "write" => Kind::Write(self.array()?),
            "host" => Kind::Host(ParamId(self.symbol("parameter")?)),
            "lookup" => Kind::Lookup(TableId(self.symbol("table")?)),
            "call" => Kind::Call(FunctionId(self.symbol("function")?)),
            "if" => Kind::If(Likelihood::Usual),
            "if.cold" => Kind::If(Likelihood::Cold),
            "loop" => Kind::Loop,
            _ => {
                self.lexer.next = word;
                Kind::Op(self.lexer.read("an instruction", Op::from_name)?)
            }
        })
    }

    fn results(&mut self, word: Token, inst: &Inst, names: Vec<Definition<'a>>) -> Result<Values> {
        let types = result_types(&self.module, &self.module.functions, &self.scope.function, inst)
            .map_err(|message| self.lexer.error(word, message))?;
        if types.len() != names.len() {
            let message =
                format!("`{}` has {} results, not {}", word.text, types.len(), names.len());
            return Err(self.lexer.error(word, message));
        }
        let define = |((name, stated), ty): (Definition<'a>, DType)| match stated {
            Some(stated) if stated != ty => {
                Err(self.lexer.error(name, format!("{} is {ty}, not {stated}", name.text)))
            }
            _ => self.define(name, ty),
        };
        names.into_iter().zip(types).map(define).collect()
    }

    fn definitions(&mut self) -> Result<Vec<Definition<'a>>> {
        let mut definitions = Vec::new();
        let mut more = self.lexer.next.text.starts_with('%');
        while more {
            let name = self.lexer.name('%')?;
            definitions.push((name, self.lexer.accept(":").then(|| self.ty()).transpose()?));
            more = self.lexer.accept(",");
        }
        Ok(definitions)
    }

    fn define(&mut self, name: Token<'a>, ty: DType) -> Result<Value> {
        let value = self.scope.function.new_value(ty);
        if self.scope.visible.insert(name.text, value).is_some() {
            return Err(self.lexer.error(name, format!("{} is defined already", name.text)));
        }
        self.scope.names.push(name.text);
        Ok(value)
    }

    fn operands(&mut self) -> Result<Values> {
        let mut operands = Values::new();
        let mut more = !matches!(self.lexer.next.text, "\n" | "(" | "{" | "}" | "");
        while more {
            operands.push(self.operand()?);
            more = self.lexer.accept(",");
        }
        Ok(operands)
    }

    fn operand(&mut self) -> Result<Value> {
        if self.lexer.next.text.starts_with('%') {
            let name = self.lexer.name('%')?;
            let unknown = || self.lexer.error(name, format!("{} is not defined here", name.text));
            return self.scope.visible.get(name.text).copied().ok_or_else(unknown);
        }
        let ty = self.lexer.read("a value like `%x` or `f32:1.5`", DType::from_name)?;
        self.lexer.expect(":")?;
        let bits = self.literal(ty)?;
        let Scope { constants, function, .. } = &mut self.scope;
        Ok(*constants.entry((ty, bits)).or_insert_with(|| function.new_constant(ty, bits)))
    }
}
