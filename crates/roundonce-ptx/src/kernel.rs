//! A whole PTX module: tables, functions, and the entry with its loops over the grid.

use crate::body::{Body, Lanes, Surroundings, load_block, parameter_block, store_block};
use crate::locals::Home;
use crate::memory::{self, Elements, VECTOR_BYTES};
use crate::writer::{Class, Reg, Writer, define, emit, list};
use crate::{Chip, ENTRY};
use roundonce_ir::{Array, Kind, Module, Param, ParamId, Role, TableId};
use std::fmt::Write;

/// A launch takes at most 4 KiB of parameters.
const MOST_WORDS: usize = 500;
/// A longer body is not bound by memory, so more copies of it would only cost registers.
const LARGEST_BODY: usize = 2048;

pub(crate) fn passes_table(module: &Module) -> bool {
    module.params.len() > MOST_WORDS
}

/// Enough for the narrowest array to fill the widest access.
pub(crate) fn elements_per_thread(module: &Module) -> usize {
    let (mut size, mut alone) = (0, module.has_groups());
    module.kernel.body.walk(&mut |inst| {
        size += 1;
        alone |= inst.kind == Kind::Loop || inst.kind.is_access();
    });
    let arrays = module.params.iter().filter(|param| param.role.is_stream());
    let filling = arrays.map(|param| VECTOR_BYTES / param.ty.size()).max().unwrap_or(1);
    let affordable = if alone { 1 } else { LARGEST_BODY / size.max(1) };
    filling.min(1 << affordable.max(1).ilog2())
}

pub(crate) fn module(
    module: &Module,
    chip: Chip,
    elements_per_thread: usize,
    takes_scratch: bool,
) -> String {
    let (major, minor) = chip.ptx_version();
    let mut text =
        format!(".version {major}.{minor}\n.target {}\n.address_size 64\n", chip.generation());
    for (index, table) in module.tables.iter().enumerate() {
        let entries = list(table.entries.iter().map(|entry| format!("{entry:#x}")));
        let (class, length) = (Class::of(table.ty), table.entries.len());
        let _ =
            writeln!(text, "\n.global .align 8 .{class} table{index}[{length}] = {{{entries}}};");
    }
    for (index, function) in module.functions.iter().enumerate() {
        let [takes, gives] = [&function.body.params, &function.body.yields];
        let mut out = Writer::default();
        let args = load_block(&mut out, "args", function, takes);
        let nothing = Launch {
            module,
            words: &Words::Loaded(Vec::new()),
            locals: Home::Stack,
            first: None,
            count: 1,
        };
        let results = Body::new(&mut out, chip, module, function, &nothing, 1).function(&args);
        store_block(&mut out, "results", function, gives, &results);
        emit!(out, "ret");
        let (results, args) = (parameter_block("results", gives), parameter_block("args", takes));
        let _ = write!(text, "\n.func ({results}) function{index}({args})\n{}", out.finish());
    }
    let words = if passes_table(module) { 1 } else { module.params.len() };
    let params = (0..words).map(|index| format!("arg{index}")).chain(["count".to_owned()]);
    let params = params.chain(takes_scratch.then(|| "scratch".to_owned()));
    let params = list(params.map(|name| format!(".param .u64 {name}")));
    let _ = writeln!(text, "\n.visible .entry {ENTRY}({params})");
    if module.has_groups() {
        let _ = writeln!(text, ".reqntid {}", Module::GROUP);
    }
    text + &entry(module, chip, elements_per_thread, takes_scratch)
}

fn entry(module: &Module, chip: Chip, elements_per_thread: usize, takes_scratch: bool) -> String {
    let mut writer = Writer::default();
    let out = &mut writer;
    let words = Words::new(out, module);
    let count = define!(out, Class::B64, "ld.param.u64", "[count]");
    let [thread, block_size, block, blocks] = ["tid", "ntid", "ctaid", "nctaid"]
        .map(|name| define!(out, Class::B32, "mov.u32", "%{name}.x"));
    let thread = define!(out, Class::B64, "cvt.u64.u32", "{thread}");
    let thread = define!(out, Class::B64, "mad.wide.u32", "{block}, {block_size}, {thread}");
    let threads = define!(out, Class::B64, "mul.wide.u32", "{blocks}, {block_size}");
    let locals = match takes_scratch {
        true => Home::in_scratch(out, thread, threads),
        false => Home::on_stack(out, &module.locals),
    };

    for (index, array) in module.shared.iter().enumerate() {
        let bytes = array.length as usize * array.ty.size();
        emit!(out, ".shared .align 16 .b8 shared{index}[{bytes}]");
    }

    // Runs invocations `start..end`, of which each thread takes `count` at a time.
    let grid_loop = |out: &mut Writer, start: Reg, end: Reg, count: usize| {
        let [again, done] = [(); 2].map(|()| out.label());
        let first = define!(out, Class::B64, "mad.lo.u64", "{thread}, {count}, {start}");
        out.bind(&again);
        let finished = define!(out, Class::Pred, "setp.ge.u64", "{first}, {end}");
        emit!(out, "@{finished} bra {done}");
        locals.clear(out, module);
        let launch = Launch { module, words: &words, locals, first: Some(first), count };
        Body::new(out, chip, module, &module.kernel, &launch, count).kernel();
        // A loop would cost registers, so a block takes a second group only to save scratch memory.
        if !module.has_groups() || takes_scratch {
            if module.has_groups() {
                // The next group has the same shared arrays.
                emit!(out, "bar.sync 0");
            }
            emit!(out, "mad.lo.u64 {first}, {threads}, {count}, {first}");
            emit!(out, "bra {again}");
        }
        out.bind(&done);
    };

    let mut start = define!(out, Class::B64, "mov.b64", "0");
    if elements_per_thread > 1 {
        let arrays = module.params.iter().enumerate().filter(|(_, param)| param.role.is_stream());
        let all = arrays.fold(start, |all, (index, _)| {
            let address = words.get(out, module, index);
            define!(out, Class::B64, "or.b64", "{all}, {address}")
        });
        let offsets = define!(out, Class::B64, "and.b64", "{all}, {}", VECTOR_BYTES - 1);
        let aligned = define!(out, Class::Pred, "setp.eq.u64", "{offsets}, 0");
        let whole = define!(
            out,
            Class::B64,
            "and.b64",
            "{count}, {:#x}",
            !(elements_per_thread as u64 - 1)
        );
        let end = define!(out, Class::B64, "selp.b64", "{whole}, 0, {aligned}");
        grid_loop(out, start, end, elements_per_thread);
        start = end;
    }
    grid_loop(out, start, count, 1);
    emit!(out, "ret");
    writer.finish()
}

/// The kernel's parameters: each is a scalar's value, or an array's global address.
enum Words {
    Loaded(Vec<Reg>),
    /// The address of their table. Each is loaded where it is used, since so many would not stay in
    /// registers, and the driver would set aside room for them on the stack of every thread.
    InTable(Reg),
}

impl Words {
    fn new(out: &mut Writer, module: &Module) -> Self {
        let argument =
            |out: &mut Writer, index| define!(out, Class::B64, "ld.param.u64", "[arg{index}]");
        if passes_table(module) {
            let address = argument(out, 0);
            return Self::InTable(define!(out, Class::B64, "cvta.to.global.u64", "{address}"));
        }
        let load = |(index, &param)| {
            let word = argument(out, index);
            Self::decode(out, param, word)
        };
        Self::Loaded(module.params.iter().enumerate().map(load).collect())
    }

    fn get(&self, out: &mut Writer, module: &Module, index: usize) -> Reg {
        match self {
            Self::Loaded(words) => words[index],
            Self::InTable(table) => {
                let word = define!(out, Class::B64, "ld.global.u64", "[{table}+{}]", 8 * index);
                Self::decode(out, module.params[index], word)
            }
        }
    }

    fn decode(out: &mut Writer, param: Param, word: Reg) -> Reg {
        match param.role {
            Role::Scalar => memory::from_word(out, param.ty, word),
            _ => define!(out, Class::B64, "cvta.to.global.u64", "{word}"),
        }
    }
}

/// The invocations that a thread is running: `count` of them from `first`.
struct Launch<'a> {
    module: &'a Module,
    words: &'a Words,
    locals: Home,
    /// `None` in a function, which has no access to the parameters.
    first: Option<Reg>,
    count: usize,
}

impl Launch<'_> {
    fn word(&self, out: &mut Writer, param: ParamId) -> Reg {
        self.words.get(out, self.module, param.index())
    }

    fn address(&self, out: &mut Writer, param: ParamId) -> Reg {
        let (first, size) =
            (self.first.expect("a kernel"), self.module.params[param.index()].ty.size());
        let start = self.word(out, param);
        define!(out, Class::B64, "mad.lo.u64", "{first}, {size}, {start}")
    }
}

impl Surroundings for Launch<'_> {
    fn load(&self, out: &mut Writer, id: ParamId) -> Lanes {
        let param = self.module.params[id.index()];
        if param.role == Role::Scalar {
            return Lanes::new(vec![self.word(out, id); self.count]);
        }
        let address = self.address(out, id);
        memory::load(out, param.ty, address, self.count)
    }

    fn store(&self, out: &mut Writer, id: ParamId, lanes: &mut Lanes) {
        let address = self.address(out, id);
        memory::store(out, self.module.params[id.index()].ty, address, lanes);
    }

    fn index(&self, out: &mut Writer, lane: usize) -> Reg {
        let first = define!(out, Class::B32, "cvt.u32.u64", "{}", self.first.expect("a kernel"));
        define!(out, Class::B32, "add.u32", "{first}, {lane}")
    }

    fn array(&self, out: &mut Writer, array: Array) -> Elements {
        match array {
            Array::Buffer(param) => {
                let first = self.word(out, param);
                Elements::packed(out, "global", first, self.module.element_type(array))
            }
            Array::Local(local) => self.locals.elements(out, &self.module.locals, local.index()),
            Array::Shared(shared) => {
                let first = define!(out, Class::B64, "mov.u64", "shared{}", shared.0);
                Elements::packed(out, "shared", first, self.module.element_type(array))
            }
        }
    }

    fn table(&self, out: &mut Writer, table: TableId) -> Reg {
        define!(out, Class::B64, "mov.u64", "table{}", table.0)
    }

    fn inlines_calls(&self) -> bool {
        false
    }
}
