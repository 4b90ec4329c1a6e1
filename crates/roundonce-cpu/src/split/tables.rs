//! Lookups in constant tables.
//!
//! Gathers are slow on many processors. The 64-bit tables that a block reads at one index are
//! therefore interleaved into rows, and plain loads fetch two columns of a row at a time.

use super::shape::Shape;
use super::{Splitter, Vector};
use crate::isa::Isa;
use crate::machine::{Parts, Pool};
use roundonce_ir::{Block, DType, Inst, Kind, Module, Op, Table, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// More columns than this would not fit in the registers while they are transposed.
const WIDEST_ROW: usize = 8;

/// Interleaved tables.
struct Row {
    /// Their offset in the pool.
    start: u32,
    /// The value that each column defines.
    results: Vec<Value>,
}

/// The row of each lookup that has one, by its result.
#[derive(Default)]
pub(super) struct Rows(FxHashMap<Value, Rc<Row>>);

impl Rows {
    /// Finds the rows of a block and of those in it.
    pub fn add<I: Isa>(&mut self, module: &Module, block: &Block, pool: &mut Pool) {
        let mut rows: Vec<Vec<(Value, &Table)>> = Vec::new();
        let mut open = FxHashMap::default();
        for inst in &block.insts {
            inst.blocks.iter().for_each(|inner| self.add::<I>(module, inner, pool));
            let Kind::Lookup(id) = inst.kind else { continue };
            let table = &module.tables[id.index()];
            if table.ty.bits() == 64 && 8 * table.entries.len() > I::LARGEST_PERMUTED_TABLE {
                let row = open.entry((inst.args[0], table.entries.len())).or_insert(usize::MAX);
                if rows.get(*row).is_none_or(|row| row.len() == WIDEST_ROW) {
                    *row = rows.len();
                    rows.push(Vec::new());
                }
                rows[*row].push((inst.results[0], table));
            }
        }
        for columns in rows {
            let (results, tables): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
            let row = Rc::new(Row { start: pool.intern(&interleave(&tables)), results });
            self.0.extend(row.results.iter().map(|&result| (result, row.clone())));
        }
    }
}

/// One more entry follows the last row, for an odd column to be loaded with.
fn interleave(tables: &[&Table]) -> Vec<u8> {
    let mut bytes = vec![0; 8 * (tables.len() * tables[0].entries.len() + 1)];
    let words = bytes.as_chunks_mut().0;
    for (column, table) in tables.iter().enumerate() {
        for (row, entry) in table.entries.iter().enumerate() {
            words[row * tables.len() + column] = entry.to_le_bytes();
        }
    }
    bytes
}

impl<I: Isa> Splitter<'_, '_, I> {
    /// The first lookup of a row defines the results of them all.
    pub(super) fn lookup(&mut self, table: &Table, inst: &Inst) {
        let row = self.rows.0.get(&inst.results[0]).cloned();
        if row.as_ref().is_some_and(|row| row.results[0] != inst.results[0]) {
            return;
        }
        let (index, last) = (self.vector(inst.args[0]), table.entries.len() as u64 - 1);
        let Some(row) = row else {
            let Vector { shape, parts } =
                self.with_constant(Op::And, table.ty.unsigned(), &index, last);
            let parts = parts.iter().map(|&part| I::lookup(&mut self.code, table, part)).collect();
            return self.define(&inst.results, [Vector { shape, parts }]);
        };
        // A whole slice of offsets fits in one register.
        let pack =
            |halves: &[_]| I::pack_indices(&mut self.code, [halves[0], halves[halves.len() - 1]]);
        let parts = index.parts.chunks(2).map(pack).collect();
        let shape = if index.shape == Shape::Wide { Shape::Narrow } else { index.shape };
        let rows = self.with_constant(Op::And, DType::U32, &Vector { shape, parts }, last);
        let offsets = match 8 * row.results.len() as u64 {
            size if size.is_power_of_two() => {
                self.with_constant(Op::Shl, DType::U32, &rows, size.ilog2().into())
            }
            size => self.with_constant(Op::MUL, DType::U32, &rows, size),
        };
        let mut columns =
            vec![Vector { shape: index.shape, parts: Parts::new() }; row.results.len()];
        for offsets in offsets.parts {
            let halves = I::columns(&mut self.code, row.start, offsets, columns.len());
            for parts in halves.into_iter().take(index.shape.registers(1)) {
                columns.iter_mut().zip(parts).for_each(|(column, part)| column.parts.push(part));
            }
        }
        self.define(&row.results, columns);
    }

    fn with_constant(&mut self, op: Op, ty: DType, vector: &Vector, bits: u64) -> Vector {
        let constant = self.splat(ty, bits);
        self.lanewise(op, ty, vector.shape, &[vector, &constant])
    }
}
