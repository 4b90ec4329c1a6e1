//! Registers, labels and lines of one PTX function.

use roundonce_ir::DType;
use std::fmt::{self, Write};

/// The kinds of register. They have no type but their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Pred,
    B16,
    B32,
    B64,
}

impl Class {
    const ALL: [Self; 4] = [Self::Pred, Self::B16, Self::B32, Self::B64];

    /// An 8- or 16-bit integer is extended to 32 bits.
    pub fn of(ty: DType) -> Self {
        match ty {
            DType::Bool => Self::Pred,
            DType::F16 | DType::Bf16 => Self::B16,
            _ if ty.bits() == 64 => Self::B64,
            _ => Self::B32,
        }
    }

    /// Names have no `%`, which inline assembly would need escaped.
    fn prefix(self) -> &'static str {
        ["p", "h", "r", "d"][self as usize]
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["pred", "b16", "b32", "b64"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg(u32);

impl Reg {
    pub fn class(self) -> Class {
        Class::ALL[self.0 as usize % 4]
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.class().prefix(), self.0 / 4)
    }
}

/// Writes one instruction.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => { $writer.line(format_args!($($format)*)) };
}

/// Writes `opcode result, operands` for a new register of a class, and gives that register.
macro_rules! define {
    ($writer:expr, $class:expr, $opcode:literal, $($operands:tt)*) => {
        $writer.define($class, format_args!($opcode), format_args!($($operands)*))
    };
}
pub(crate) use {define, emit};

#[derive(Default)]
pub(crate) struct Writer {
    text: String,
    registers: [u32; 4],
    labels: u32,
    opaque_truth: Option<Reg>,
}

impl Writer {
    pub fn register(&mut self, class: Class) -> Reg {
        self.registers[class as usize] += 1;
        Reg((self.registers[class as usize] - 1) * 4 + class as u32)
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    pub fn bind(&mut self, label: &str) {
        let _ = writeln!(self.text, "{label}:");
    }

    pub fn line(&mut self, instruction: fmt::Arguments) {
        let _ = writeln!(self.text, "\t{instruction};");
    }

    /// Opens or closes a scope.
    pub fn brace(&mut self, brace: char) {
        let _ = writeln!(self.text, "\t{brace}");
    }

    pub fn define(
        &mut self,
        class: Class,
        opcode: fmt::Arguments,
        operands: fmt::Arguments,
    ) -> Reg {
        let result = self.register(class);
        emit!(self, "{opcode} {result}, {operands}");
        result
    }

    pub fn copy(&mut self, to: Reg, from: Reg) {
        emit!(self, "mov.{} {to}, {from}", to.class());
    }

    /// A register with a constant.
    pub fn constant(&mut self, ty: DType, bits: u64) -> Reg {
        let (class, bits) = match ty {
            DType::Bool => return define!(self, Class::Pred, "setp.ne.b32", "{bits}, 0"),
            DType::I8 => (Class::B32, u64::from(bits as i8 as u32)),
            DType::I16 => (Class::B32, u64::from(bits as i16 as u32)),
            _ => (Class::of(ty), bits),
        };
        define!(self, class, "mov.{class}", "{bits:#x}")
    }

    /// A predicate that is true, although `ptxas` does not know it: that the grid has a block.
    pub fn opaque_truth(&mut self) -> Reg {
        if let Some(truth) = self.opaque_truth {
            return truth;
        }
        // It is set at the start of the function, which comes before every use.
        let rest = std::mem::take(&mut self.text);
        let blocks = define!(self, Class::B32, "mov.u32", "%nctaid.x");
        let truth = define!(self, Class::Pred, "setp.ne.u32", "{blocks}, 0");
        self.text += &rest;
        *self.opaque_truth.insert(truth)
    }

    /// The lower and the upper half of a 32-bit register.
    pub fn split(&mut self, pair: Reg) -> [Reg; 2] {
        let [low, high] = [(); 2].map(|()| self.register(Class::B16));
        emit!(self, "mov.b32 {{{low}, {high}}}, {pair}");
        [low, high]
    }

    pub fn join(&mut self, low: Reg, high: Reg) -> Reg {
        define!(self, Class::B32, "mov.b32", "{{{low}, {high}}}")
    }

    /// The declarations and the instructions, in braces.
    pub fn finish(self) -> String {
        let mut text = String::from("{\n");
        for (class, count) in
            Class::ALL.into_iter().zip(self.registers).filter(|&(_, count)| count > 0)
        {
            let _ = writeln!(text, "\t.reg .{class} {}<{count}>;", class.prefix());
        }
        text + &self.text + "}\n"
    }
}

/// Items with commas between them.
pub(crate) fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
