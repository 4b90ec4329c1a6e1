//! A module as a CUDA `asm` statement, for each generation of GPU.

use roundonce_ir::{Module, Table};
use roundonce_ptx::{Chip, Inline};

const LINE_WIDTH: usize = 100;

/// Writes statements, and gathers the constant tables that they read.
#[derive(Default)]
pub struct Statements {
    tables: Vec<Table>,
}

impl Statements {
    /// Lines that run a module. `operands` are its output and then its inputs, each with its
    /// constraint. With `paired`, each holds two elements.
    pub fn write(&mut self, module: &Module, paired: bool, operands: &[String]) -> String {
        let compile = if paired { Inline::compile_pair } else { Inline::compile };
        let mut variants: Vec<(Chip, String)> = Chip::GENERATIONS
            .map(|chip| (chip, self.statement(compile(module, true, chip), operands)))
            .into();
        variants.dedup_by(|later, earlier| later.1 == earlier.1);
        let (_, oldest) = variants.remove(0);
        if variants.is_empty() {
            return oldest;
        }
        let mut text = String::new();
        for (chip, statement) in variants.iter().rev() {
            let directive = if text.is_empty() { "#if" } else { "#elif" };
            text += &format!("{directive} ROUNDONCE_ARCH_ >= {}0\n{statement}", chip.number());
        }
        text + &format!("#else\n{oldest}#endif\n")
    }

    fn statement(&mut self, inline: Inline, operands: &[String]) -> String {
        let tables = inline.tables.into_iter().map(|table| {
            let known = self.tables.iter().position(|known| *known == table);
            let number = known.unwrap_or(self.tables.len());
            self.tables.extend(known.is_none().then_some(table));
            format!("\"l\"(detail::table{number}())")
        });
        let inputs: Vec<String> = operands[1..].iter().cloned().chain(tables).collect();
        let lines = wrap(inline.text.lines().map(str::trim), LINE_WIDTH - 10);
        let template = lines.join("\\n\"\n      \"");
        format!("  asm(\"{template}\"\n      : {} : {});\n", operands[0], inputs.join(", "))
    }

    /// A function for each table that gives its address.
    pub fn tables(&self) -> String {
        let define = |(number, table): (usize, &Table)| {
            let (ty, suffix) = if table.ty.size() == 8 {
                ("unsigned long long", "ull")
            } else {
                ("unsigned", "u")
            };
            let entries = table.entries.iter().map(|entry| format!("{entry:#x}{suffix},"));
            let entries = wrap(entries, LINE_WIDTH - 4).join("\n    ");
            format!(
                "ROUNDONCE_FUNCTION_ const {ty} *table{number}() {{\n  \
                 static const {ty} entries[] = {{\n    {entries}\n  }};\n  return entries;\n}}\n\n"
            )
        };
        self.tables.iter().enumerate().map(define).collect()
    }
}

/// Fills lines with the pieces, with a space between them.
fn wrap(pieces: impl Iterator<Item: AsRef<str>>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces {
        let piece = piece.as_ref();
        match lines.last_mut() {
            Some(line) if line.len() + 1 + piece.len() <= width => line.extend([" ", piece]),
            _ => lines.push(piece.into()),
        }
    }
    lines
}
