//! Every operation on every type that it takes, against the interpreter.

use crate::launch::{Columns, HOSTILE_STATES, Layout};
use crate::random::Random;
use crate::suite::Trial;
use crate::values::{edges, key_values, near_tie, random_bits, traps, wide_edges};
use crate::{Report, Suite};
use roundonce_ir::{Builder, DType, Math, Module, Op, Rounding, Value};

/// One operation on one type.
#[derive(Clone, Copy)]
pub struct Cell {
    pub op: Op,
    pub ty: DType,
    fused: bool,
}

impl Cell {
    pub fn new(op: Op, ty: DType) -> Self {
        Self { op, ty, fused: true }
    }

    fn all() -> Vec<Self> {
        let mut cells = Vec::new();
        for op in crate::math::tried_operations() {
            for &ty in DType::NATIVE.iter().filter(|&&ty| op.result_type(ty).is_some()) {
                cells.push(Self::new(op, ty));
                cells.extend((op == Op::MulAdd).then_some(Self { op, ty, fused: false }));
            }
        }
        cells
    }

    fn operand_types(self) -> Vec<DType> {
        let mut types = vec![self.ty; self.op.arity()];
        if self.op == Op::Select {
            types[0] = DType::Bool;
        }
        types
    }

    /// The kernel that applies the operation to arrays. Its last parameter is the output.
    pub fn kernel(self) -> Module {
        let builder = Builder::new();
        let operands = self.load_arrays(&builder);
        self.store(&builder, &operands);
        builder.finish()
    }

    fn load_arrays(self, builder: &Builder) -> Vec<Value> {
        self.operand_types().into_iter().map(|ty| builder.load(builder.input(ty))).collect()
    }

    fn store(self, builder: &Builder, operands: &[Value]) {
        let result = builder.op(self.op, operands);
        builder.store(builder.output(builder.ty(result)), result);
    }

    /// Each way to choose at least one operand, as a bit mask.
    fn choices(self) -> std::ops::Range<usize> {
        1..1 << self.op.arity()
    }

    /// Whether it is tried on more than arrays. Math in f64 is long, so two functions stand for all.
    fn has_every_form(self) -> bool {
        match self.op {
            Op::Math(function, _) if self.ty == DType::F64 => {
                matches!(function, Math::Sin | Math::Hypot)
            }
            _ => true,
        }
    }

    fn has_shortcuts(self) -> bool {
        match self.op {
            Op::Math(..) => false,
            Op::Cast(_, mode) => mode == Rounding::default(),
            op => op.arithmetic_rounding().is_none_or(|mode| mode == Rounding::default()),
        }
    }

    /// Operands that are near a tie, or else random.
    fn hard_row(self, random: &mut Random) -> Vec<u64> {
        let tie = random.percent(75).then(|| near_tie(self.op, self.ty, random)).flatten();
        tie.unwrap_or_else(|| {
            self.operand_types().iter().map(|&ty| random_bits(ty, random)).collect()
        })
    }

    /// A column for each operand: `values` crossed, then the known traps and `extra` hard rows.
    fn columns(
        self,
        values: impl Fn(DType) -> Vec<u64>,
        extra: usize,
        random: &mut Random,
    ) -> Columns {
        let sets: Columns = self.operand_types().into_iter().map(values).collect();
        let crossed: usize = sets.iter().map(Vec::len).product();
        let mut run = 1;
        let column = |set: &Vec<u64>| {
            let column = (0..crossed).map(|row| set[row / run % set.len()]).collect();
            run *= set.len();
            column
        };
        let mut columns: Columns = sets.iter().map(column).collect();
        for row in
            traps(self.op, self.ty).into_iter().chain((0..extra).map(|_| self.hard_row(random)))
        {
            columns.iter_mut().zip(row).for_each(|(column, bits)| column.push(bits));
        }
        columns
    }

    /// Columns in which every operand takes each of its key values, without crossing them.
    fn short_columns(self, random: &mut Random) -> Columns {
        let mut columns = self.columns(|_| Vec::new(), 20, random);
        for (column, ty) in columns.iter_mut().zip(self.operand_types()) {
            let start = column.len();
            column.extend(key_values(ty).iter().cycle().take(17));
            random.shuffle(&mut column[start..]);
        }
        columns
    }

    fn trial(self, module: &Module, mut columns: Columns, layouts: Vec<Layout>) -> Trial {
        columns.resize(module.params.len(), Vec::new());
        Trial::interpreted(module, self.fused, columns, layouts)
    }
}

fn each_cell(
    suite: &Suite,
    form: &str,
    test: impl Fn(Cell, &str, &mut Random) -> Report,
) -> Report {
    let mut report = Report::default();
    for cell in Cell::all() {
        let policy = if cell.fused { "" } else { "unfused " };
        let name = format!("{policy}{} on {} {form}", cell.op, cell.ty);
        if suite.includes(&name) && (form == "arrays" || cell.has_every_form()) {
            report.absorb(test(cell, &name, &mut Random::named(&name)));
        }
    }
    report
}

pub fn arrays(suite: &Suite) -> Report {
    each_cell(suite, "arrays", |cell, name, random| {
        let values = |ty: DType| match cell.op.arity() {
            1 if ty.bits() == 16 && suite.effort > 1 => (0..1 << 16).collect(),
            1 => wide_edges(ty).to_vec(),
            2 => edges(ty).to_vec(),
            _ => key_values(ty).to_vec(),
        };
        let extra = suite.effort * 300 * cell.op.arity().pow(2);
        let (module, columns) = (cell.kernel(), cell.columns(values, extra, random));
        let mut layouts = vec![Layout::plain(columns[0].len())];
        if !HOSTILE_STATES.is_empty() {
            layouts.push(Layout { float_state: Some(random.pick(HOSTILE_STATES)), ..layouts[0] });
        }
        suite.test(name, &module, cell.fused, &[cell.trial(&module, columns, layouts)])
    })
}

/// One kernel for each cell, with an output for each mix of scalar and array operands.
pub fn scalars(suite: &Suite) -> Report {
    each_cell(suite, "scalars", |cell, name, random| {
        let builder = Builder::new();
        let arrays = cell.load_arrays(&builder);
        let scalars: Vec<Value> =
            arrays.iter().map(|&a| builder.load(builder.scalar(builder.ty(a)))).collect();
        for choice in cell.choices() {
            let operand = |i: usize| if choice >> i & 1 == 1 { scalars[i] } else { arrays[i] };
            cell.store(&builder, &(0..arrays.len()).map(operand).collect::<Vec<_>>());
        }
        let (module, short) = (builder.finish(), cell.short_columns(random));
        let count = if arrays.len() == 1 { 3 } else { short[0].len() };
        let trial = |row: usize| {
            let scalars = short.iter().map(|column| vec![column[row]]);
            let columns = short.iter().cloned().chain(scalars).collect();
            cell.trial(&module, columns, vec![Layout::plain(count)])
        };
        suite.test(name, &module, cell.fused, &(0..short[0].len()).map(trial).collect::<Vec<_>>())
    })
}

/// One kernel for each mix of constant and array operands, with an output for each constant.
pub fn constants(suite: &Suite) -> Report {
    each_cell(suite, "constants", |cell, name, random| {
        let mut report = Report::default();
        let (types, short) = (cell.operand_types(), cell.short_columns(random));
        let length = short[0].len();
        for choice in cell.choices() {
            let folds = choice + 1 == cell.choices().end;
            // The other modes, and math functions, take long code, and no shortcuts that depend on a constant.
            let rows = if cell.has_shortcuts() || folds { 18..length } else { length - 4..length };
            let builder = Builder::new();
            let arrays = cell.load_arrays(&builder);
            for row in rows {
                let operand = |i: usize| match choice >> i & 1 {
                    1 => builder.constant(types[i], short[i][row]),
                    _ => arrays[i],
                };
                cell.store(&builder, &(0..arrays.len()).map(operand).collect::<Vec<_>>());
            }
            let module = builder.finish();
            let layouts = vec![Layout::plain(if folds { 3 } else { length })];
            let trial = cell.trial(&module, short.clone(), layouts);
            report.absorb(suite.test(name, &module, cell.fused, &[trial]));
        }
        report
    })
}
