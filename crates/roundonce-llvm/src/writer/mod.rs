//! Writes the instructions and basic blocks of LLVM's text IR.

mod types;

pub(crate) use types::{Operand, Type};

use roundonce_ir::DType;
use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Label(u32);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

pub(crate) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A global's name, whatever characters it has.
pub(crate) fn symbol(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'_' | b'.' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("@\"{}\"", name.bytes().map(escape).collect::<String>())
}

/// Writes an instruction without a result.
macro_rules! emit {
    ($out:expr, $($format:tt)*) => { $out.line(format_args!($($format)*)) };
}

/// Writes an instruction, and gives its result of this type.
macro_rules! define {
    ($out:expr, $ty:expr, $($format:tt)*) => { $out.define($ty, format_args!($($format)*)) };
}

pub(crate) use {define, emit};

/// What the code around a branch or a loop should favour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hint {
    None,
    /// The condition is seldom true.
    Cold,
    /// The loop is not worth unrolling.
    Rolled,
}

/// A module in the making.
#[derive(Default)]
pub(crate) struct Writer {
    text: String,
    declarations: BTreeSet<String>,
    /// Where the current function's `alloca`s go in the text.
    frame_position: usize,
    block: u32,
    names: u32,
    metadata: Vec<String>,
}

/// Whoever has a writer can nest blocks in it, and be handed back inside them.
pub(crate) trait Writes: Sized {
    fn out(&mut self) -> &mut Writer;

    /// Runs `arm(self, true)` or `arm(self, false)` as a scalar condition says. Both give values
    /// of the same types.
    fn choose(
        &mut self,
        condition: &Operand,
        hint: Hint,
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let out = self.out();
        let [yes, no, join] = [(); 3].map(|()| out.label());
        out.branch(condition, [yes, no], hint);
        let [(first, yes), (second, no)] = [(yes, true), (no, false)].map(|(label, taken)| {
            self.out().bind(label);
            let values = arm(self, taken);
            emit!(self.out(), "br label {join}");
            (values, Label(self.out().block))
        });
        let out = self.out();
        out.bind(join);
        let merge = |(a, b): (&Operand, &Operand)| {
            define!(out, a.ty, "phi {} [{}, {yes}], [{}, {no}]", a.ty, a.name, b.name)
        };
        first.iter().zip(&second).map(merge).collect()
    }

    /// Runs `body` if a scalar condition holds, else gives `otherwise`.
    fn when(
        &mut self,
        condition: &Operand,
        hint: Hint,
        otherwise: &[Operand],
        mut body: impl FnMut(&mut Self) -> Vec<Operand>,
    ) -> Vec<Operand> {
        self.choose(
            condition,
            hint,
            |this, taken| if taken { body(this) } else { otherwise.into() },
        )
    }

    /// Runs `body` at least once. It takes the state, and gives whether to go on and the next
    /// state. The last state is the result.
    fn repeat(
        &mut self,
        start: &[Operand],
        hint: Hint,
        body: impl FnOnce(&mut Self, &[Operand]) -> (Operand, Vec<Operand>),
    ) -> Vec<Operand> {
        let out = self.out();
        let (before, [head, latch, after]) = (Label(out.block), [(); 3].map(|()| out.label()));
        emit!(out, "br label {head}");
        out.bind(head);
        let merge = |Operand { ty, name }: &Operand| {
            let next = out.names + 1;
            define!(out, *ty, "phi {ty} [{name}, {before}], [%v{next}.next, {latch}]")
        };
        let state: Vec<_> = start.iter().map(merge).collect();
        let (again, next) = body(self, &state);
        let out = self.out();
        emit!(out, "br label {latch}");
        out.bind(latch);
        for (Operand { ty, name }, value) in state.iter().zip(&next) {
            emit!(out, "{name}.next = bitcast {value} to {ty}");
        }
        out.branch(&again, [head, after], hint);
        out.bind(after);
        next
    }

    /// Runs `body` on each number from `start` by `step`, at least once and while below `end`.
    fn count(
        &mut self,
        [start, end]: [&Operand; 2],
        step: u32,
        hint: Hint,
        body: impl FnOnce(&mut Self, &Operand),
    ) {
        self.repeat(std::slice::from_ref(start), hint, |this, state| {
            body(this, &state[0]);
            let next = this.out().with_constant("add", &state[0], step.into());
            (this.out().compare("icmp ult", &next, end), vec![next])
        });
    }
}

impl Writes for Writer {
    fn out(&mut self) -> &mut Writer {
        self
    }
}

impl Writer {
    /// Writes a line outside any function.
    pub fn global(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    pub fn line(&mut self, instruction: fmt::Arguments) {
        self.global(format_args!("  {instruction}"));
    }

    pub fn define(&mut self, ty: Type, instruction: fmt::Arguments) -> Operand {
        self.names += 1;
        let result = ty.named(format_args!("%v{}", self.names));
        emit!(self, "{} = {instruction}", result.name);
        result
    }

    /// Writes a function, from what follows `define`. `body` ends with a `ret`.
    pub fn function(&mut self, header: impl Display, body: impl FnOnce(&mut Self)) {
        self.global(format_args!("\ndefine {header} {{"));
        let entry = self.label();
        self.bind(entry);
        self.frame_position = self.text.len();
        body(self);
        self.global("}");
    }

    /// Reserves bytes on the stack for the whole of the current function.
    pub fn allocate(&mut self, bytes: usize, align: usize, space: u32) -> Operand {
        self.names += 1;
        let name = format!("%v{}", self.names);
        let line = format!("  {name} = alloca [{bytes} x i8], align {align}, addrspace({space})\n");
        self.text.insert_str(self.frame_position, &line);
        self.frame_position += line.len();
        Type::pointer(space).named(name)
    }

    pub fn finish(mut self) -> String {
        self.global("");
        std::mem::take(&mut self.declarations).iter().for_each(|line| self.global(line));
        for (number, node) in std::mem::take(&mut self.metadata).iter().enumerate() {
            self.global(format_args!("!{number} = {node}"));
        }
        self.text
    }

    fn label(&mut self) -> Label {
        self.names += 1;
        Label(self.names)
    }

    fn bind(&mut self, label: Label) {
        self.block = label.0;
        self.global(format_args!("b{}:", label.0));
    }

    fn branch(&mut self, condition: &Operand, [yes, no]: [Label; 2], hint: Hint) {
        let number = self.metadata.len();
        let (kind, node) = match hint {
            Hint::None => return emit!(self, "br {condition}, label {yes}, label {no}"),
            Hint::Cold => ("prof", r#"!{!"branch_weights", i32 1, i32 2000}"#.into()),
            Hint::Rolled => (
                "llvm.loop",
                format!(r#"distinct !{{!{number}, !{{!"llvm.loop.unroll.disable"}}}}"#),
            ),
        };
        self.metadata.push(node);
        emit!(self, "br {condition}, label {yes}, label {no}, !{kind} !{number}");
    }

    /// Declares `llvm.NAME`, and gives the text of a call to it.
    pub fn intrinsic_call(
        &mut self,
        result: impl Display,
        name: &str,
        args: &[&Operand],
    ) -> String {
        let types = list(args.iter().map(|arg| arg.ty));
        self.declarations.insert(format!("declare {result} @llvm.{name}({types})"));
        format!("call {result} @llvm.{name}({})", list(args))
    }

    /// Calls an intrinsic that is named after, and gives, the type of its first argument.
    pub fn intrinsic(&mut self, name: &str, args: &[&Operand]) -> Operand {
        let ty = args[0].ty;
        let call = self.intrinsic_call(ty, &format!("{name}.{}", ty.suffix()), args);
        define!(self, ty, "{call}")
    }

    pub fn binary(&mut self, name: &str, a: &Operand, b: &Operand) -> Operand {
        define!(self, a.ty, "{name} {a}, {}", b.name)
    }

    pub fn with_constant(&mut self, name: &str, a: &Operand, bits: u64) -> Operand {
        self.binary(name, a, &a.ty.constant(bits))
    }

    pub fn compare(&mut self, test: &str, a: &Operand, b: &Operand) -> Operand {
        define!(self, Type::BOOL.times(a.ty.lanes), "{test} {a}, {}", b.name)
    }

    pub fn select(&mut self, condition: &Operand, yes: &Operand, no: &Operand) -> Operand {
        define!(self, yes.ty, "select {condition}, {yes}, {no}")
    }

    /// Converts each lane.
    pub fn convert(&mut self, name: &str, a: &Operand, to: Type) -> Operand {
        let to = to.times(a.ty.lanes);
        if a.ty == to { a.clone() } else { define!(self, to, "{name} {a} to {to}") }
    }

    /// Converts each lane to an integer of another width.
    pub fn resize(&mut self, a: &Operand, signed: bool, bits: u32) -> Operand {
        let widen = if signed { "sext" } else { "zext" };
        self.convert(if bits < a.ty.bits() { "trunc" } else { widen }, a, Type::integer(bits))
    }

    /// A vector as it is, or a scalar in so many lanes.
    pub fn spread(&mut self, a: &Operand, lanes: u32) -> Operand {
        let ty = a.ty.times(lanes);
        if a.ty == ty {
            return a.clone();
        }
        let first = define!(self, ty, "insertelement {ty} poison, {a}, i32 0");
        define!(self, ty, "shufflevector {first}, {ty} poison, <{lanes} x i32> zeroinitializer")
    }

    /// One lane of a vector, or a scalar as it is.
    pub fn lane(&mut self, a: &Operand, lane: &Operand) -> Operand {
        if a.ty.lanes == 1 {
            return a.clone();
        }
        define!(self, a.ty.times(1), "extractelement {a}, {lane}")
    }

    /// The address of an element, or of one for each lane of `index`.
    pub fn element(&mut self, ty: Type, start: &Operand, index: &Operand) -> Operand {
        define!(self, start.ty.times(index.ty.lanes), "getelementptr {ty}, {start}, {index}")
    }

    pub fn load(&mut self, ty: Type, address: &Operand, align: usize) -> Operand {
        define!(self, ty, "load {ty}, {address}, align {align}")
    }

    /// An element from its [stored](Type::stored) form, where any byte but zero is true.
    pub fn decode(&mut self, ty: DType, stored: Operand) -> Operand {
        match ty {
            DType::Bool => self.compare("icmp ne", &stored, &stored.ty.constant(0)),
            _ => stored,
        }
    }

    pub fn store(&mut self, value: &Operand, address: &Operand, align: usize) {
        emit!(self, "store {value}, {address}, align {align}");
    }
}
