//! An image as source for the GNU assembler, decoded by the table that encoded it.

use super::opcodes::{ALL, half_precision};
use crate::program::Image;
use crate::source::{label, source};
use std::collections::BTreeSet;

const ARRANGEMENTS: [&str; 8] = ["8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d"];
const CONDITIONS: [&str; 16] = [
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv",
];

/// Reads the fields of one instruction.
#[derive(Default)]
struct Fields {
    word: u32,
    offset: u64,
    /// The bits that have been read.
    read: u32,
    target: Option<u64>,
    /// Whether fields that must be equal are not.
    differ: bool,
}

impl Fields {
    fn bits(&mut self, first: u32, count: u32) -> usize {
        let mask = (1 << count) - 1;
        self.read |= mask << first;
        (self.word >> first & mask) as usize
    }

    fn signed(&mut self, first: u32, count: u32) -> i64 {
        (self.bits(first, count) as i64) << (64 - count) >> (64 - count)
    }

    fn pick(&mut self, first: u32, names: &[&str]) -> String {
        names[self.bits(first, names.len().ilog2())].to_owned()
    }

    fn branch(&mut self, first: u32, count: u32) -> String {
        let target = self.offset.wrapping_add_signed(4 * self.signed(first, count));
        label(*self.target.insert(target))
    }

    fn or_stack(&mut self, first: u32) -> String {
        let register = self.bits(first, 5);
        if register == 31 { "sp".to_owned() } else { format!("x{register}") }
    }

    /// The logarithm of the bytes that a load or a store moves.
    fn scale(&mut self) -> usize {
        self.bits(30, 2) + 4 * self.bits(23, 1)
    }

    /// The width of the lanes of a shift by an immediate, and that width plus a count to the left.
    fn shift(&mut self) -> (usize, usize) {
        let field = self.bits(16, 7).max(8);
        (1 << field.ilog2(), field)
    }

    fn number(&mut self, name: &str) -> i64 {
        let unsigned = match name {
            "d" => self.bits(0, 5),
            "n" => self.bits(5, 5),
            "a" => self.bits(10, 5),
            "m" => self.bits(16, 5),
            "twice" => {
                self.differ = self.bits(5, 5) != self.bits(16, 5);
                self.bits(5, 5)
            }
            "q" => self.bits(30, 1),
            "left" => self.shift().1 - self.shift().0,
            "right" => 2 * self.shift().0 - self.shift().1,
            "word" => self.bits(19, 2),
            "loaded word" => 2 * self.bits(30, 1) + self.bits(12, 1),
            "scale" => self.scale(),
            "offset" => self.bits(10, 12) << self.scale(),
            "pair offset" => {
                let size = self.bits(30, 2);
                return self.signed(15, 7) << (2 + if self.bits(26, 1) == 1 { size } else { 1 });
            }
            "immediate" => self.bits(10, 12) << (12 * self.bits(22, 1)),
            "extension" => self.bits(10, 3),
            _ => unreachable!("no field is called {name}"),
        };
        unsigned as i64
    }

    fn field(&mut self, name: &str) -> String {
        match name {
            "T" => ARRANGEMENTS[2 * self.bits(22, 2) + self.bits(30, 1)].to_owned(),
            "W" => self.pick(22, &["8h", "4s", "2d", "1q"]),
            "F" => self.pick(22, &["4s", "2d"]),
            "S" => ARRANGEMENTS[2 * self.shift().0.ilog2() as usize - 5].to_owned(),
            "singles" => self.pick(30, &["2s", "4s"]),
            "repeated" => self.pick(10, &["16b", "8h", "4s", "2d"]),
            "2" => self.pick(30, &["", "2"]),
            "u" => self.pick(29, &["s", "u"]),
            "r" => self.pick(31, &["w", "x"]),
            "exclusive" => self.pick(30, &["w", "x"]),
            "ld" => self.pick(22, &["st", "ld"]),
            "moved" => {
                let names = [["b w", "h w", " w", " x", ""], [" b", " h", " s", " d", " q"]];
                names[self.bits(26, 1)][self.scale()].to_owned()
            }
            "paired" if self.bits(26, 1) == 1 => self.pick(30, &["s", "d", "q", ""]),
            "paired" => self.pick(30, &["w", "", "x", ""]),
            "d|sp" => self.or_stack(0),
            "n|sp" => self.or_stack(5),
            "shifted" => match self.bits(10, 6) {
                0 => String::new(),
                count => format!(", lsl #{count}"),
            },
            "halfword" => format!("{:#x}, lsl #{}", self.bits(5, 16), 16 * self.bits(21, 2)),
            "choice" => self.pick(12, &CONDITIONS),
            "condition" => self.pick(0, &CONDITIONS),
            "far" => self.branch(0, 26),
            "near" => self.branch(5, 19),
            _ => self.number(name).to_string(),
        }
    }

    fn fill(&mut self, template: &str) -> String {
        let mut text = String::new();
        for (position, piece) in template.split(['{', '}']).enumerate() {
            text += &if position % 2 == 1 { self.field(piece) } else { piece.to_owned() };
        }
        text.replace('<', "{").replace('>', "}")
    }
}

/// The fixed bits of each instruction, which bits those are, and its text.
fn patterns() -> Vec<(u32, u32, String)> {
    let listed = ALL.iter().map(|&(opcode, text)| (opcode.bits, text.to_owned()));
    let halves = ALL.iter().filter(|(_, text)| text.contains("{F}"));
    let halves =
        halves.map(|(opcode, text)| (half_precision(opcode.bits), text.replace("{F}", "4h")));
    let pattern = |(bits, text): (u32, String)| {
        let mut fields = Fields::default();
        fields.fill(&text);
        (bits, !fields.read, text)
    };
    listed.chain(halves).map(pattern).collect()
}

/// The source asks for no more extensions than the code may use, so the assembler checks that.
pub(crate) fn assembly(image: &Image, name: &str, fp16: bool, bf16: bool) -> String {
    let patterns = patterns();
    let (mut targets, mut instructions) = (BTreeSet::new(), Vec::new());
    for (offset, &bytes) in (0..).step_by(4).zip(image.bytes[..image.code_size].as_chunks().0) {
        let word = u32::from_le_bytes(bytes);
        let mut matches = patterns.iter().filter(|&&(bits, fixed, _)| word & fixed == bits);
        let text = matches.find_map(|(.., template)| {
            let mut fields = Fields { word, offset, ..Fields::default() };
            let text = fields.fill(template);
            targets.extend(fields.target);
            (!fields.differ).then_some(text)
        });
        instructions.push((offset, text.expect("the table has every instruction")));
    }
    let extension = |present, name| if present { name } else { "" };
    let version = if fp16 || bf16 { "8.2" } else { "8" };
    format!("\t.arch armv{version}-a{}{}\n", extension(fp16, "+fp16"), extension(bf16, "+bf16"))
        + &source(image, name, &targets, instructions.into_iter())
}
