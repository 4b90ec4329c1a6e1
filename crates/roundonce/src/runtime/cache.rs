//! Compiled code, and the bounded cache that lets equal maps share it.

use super::per_process::PerProcess;
use super::table::Collapse;
use super::variants::Variants;
use crate::array::layout::Few;
use crate::device::{Loaded, Place, Program};
use crate::loops::Loop;
use crate::loops::advance::Advance;
use crate::loops::device::DeviceKernel;
use crate::loops::product::ProductKernel;
use crate::loops::settle::Settle;
use crate::plan::Map;
use crate::{Backend, DType, Result};
use roundonce_ir::{Executable, Kind, Module, Op};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_KERNELS: usize = 256;
/// Bounds the memory of the cache when its kernels are huge.
const MAX_NODES: usize = 1 << 19;
/// Further patterns of broadcasting run the general code on staged copies.
const MAX_PATTERNS: usize = 8;
/// Roughly how many vector operations run in the time of one interpreted operation.
pub(crate) const INTERPRETER_SLOWDOWN: usize = 256;

/// A map has no names, and its fusion is resolved, so equal keys mean equal code.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    map: Arc<Map>,
    backend: Backend,
    fused: bool,
}

/// What a map's code is compiled as.
#[derive(PartialEq)]
enum Form {
    /// The map itself, where each input that is marked is one element in place of an array.
    Map(Few<bool>),
    Fold(Loop),
    Advance(Advance),
    Settle(Settle),
    Product(ProductKernel),
    OnDevice(DeviceKernel),
}

/// What the latest exact sums of a map needed. It changes no result.
#[derive(Default)]
pub(super) struct Hints {
    /// How many words the general loop took.
    pub(super) pressure: AtomicUsize,
    /// The scale that the fixed-point loop took, and how wary of it to be.
    pub(super) guess: AtomicU32,
}

/// Roughly how many vector instructions one invocation takes, and at least 1.
fn work(module: &Module, code: Option<&dyn Executable>) -> usize {
    let kernel = &module.kernel;
    // What a math function costs varies tenfold with its format and the processor, so its code is counted. An
    // instruction for eight lanes weighs one and a half, since most wait for the one before.
    let is_math = |inst: &&roundonce_ir::Inst| matches!(inst.kind, Kind::Op(Op::Math(..)));
    let counted = code.and_then(|code| Some(12 * code.instructions()? / code.lanes()));
    let of_operation = |op: Op, size: usize, is_float: bool| match op {
        Op::Math(..) if size == 8 => 180,
        Op::Math(..) => 60,
        Op::Rem | Op::FloorDiv | Op::Mod | Op::Pow => 40,
        Op::Div(_) | Op::Sqrt(_) => 4 * size.max(4) - 4,
        _ if size == 2 && is_float && !op.moves_bits() => 8,
        _ => size.div_ceil(4),
    };
    let of_inst = |inst: &roundonce_ir::Inst| match inst.kind {
        Kind::Op(op) => {
            let ty = kernel.ty(inst.results[0]);
            of_operation(op, ty.size(), ty.is_float())
        }
        _ => 1,
    };
    let insts = &kernel.body.insts;
    match counted.filter(|_| insts.iter().any(|inst| is_math(&inst))) {
        Some(counted) => counted.max(insts.iter().filter(|inst| !is_math(inst)).map(of_inst).sum()),
        None => insts.iter().map(of_inst).sum(),
    }
}

/// One map on one back end.
pub(crate) struct Compiled {
    key: Key,
    general: Loaded,
    forms: Variants<(Place, Form), Program>,
    /// The code of some of the results.
    parts: Variants<Range<usize>, Arc<Self>>,
    /// The code that packs the factors of a product, and stores its results.
    casts: Variants<[DType; 2], Arc<Self>>,
    pub(super) hints: Hints,
    table: Option<Collapse>,
    cost: usize,
}

impl Compiled {
    fn new(key: Key) -> Result<Self> {
        let module = key.map.module(&[]);
        let general = key.backend.load(key.backend.home(), &module, key.fused)?;
        let work = work(&module, general.program.executable());
        let slowdown = if general.backend == Backend::Reference { INTERPRETER_SLOWDOWN } else { 1 };
        let cost = key.map.bytes_per_element() + work * slowdown;
        // The interpreter stays literal, as the reference for everything else.
        let table = (general.backend != Backend::Reference)
            .then(|| Collapse::new(&key.map, work))
            .flatten();
        Ok(Self {
            general,
            forms: Variants::default(),
            parts: Variants::default(),
            casts: Variants::default(),
            hints: Hints::default(),
            table,
            cost,
            key,
        })
    }

    /// Where a call computes if its arrays are in these places.
    pub(crate) fn place_for(&self, arrays: impl Iterator<Item = Place>) -> Result<Place> {
        self.key.backend.place_for(arrays)
    }

    pub(crate) fn backend(&self) -> Backend {
        self.general.backend
    }

    pub(crate) fn notice(&self) -> Option<&str> {
        self.general.notice.as_deref()
    }

    pub(crate) fn has_table(&self) -> bool {
        self.table.as_ref().is_some_and(Collapse::is_made)
    }

    pub(crate) fn mul_add_fuses(&self) -> bool {
        self.key.fused
    }

    /// A rough, positive measure of the time for one element: bytes moved plus operations.
    #[inline]
    pub(super) fn cost(&self) -> usize {
        self.cost
    }

    /// The code for the host that takes every input as a packed array, unless a device was asked for.
    #[inline]
    pub(super) fn executable(&self) -> Option<&dyn Executable> {
        self.general.program.executable()
    }

    /// The code that takes every input as a packed array.
    pub(super) fn general(&self, place: Place) -> Result<&Program> {
        match place == self.key.backend.home() {
            true => Ok(&self.general.program),
            false => self.form(place, Form::Map(Few::new())),
        }
    }

    /// The code that takes one element, in place of an array, for each input marked `uniform`.
    pub(super) fn with_uniform_inputs(
        &self,
        place: Place,
        uniform: &Few<bool>,
    ) -> Option<&Program> {
        let key = (place, Form::Map(uniform.clone()));
        self.forms.find(&key).or_else(|| {
            let patterns = self.forms.iter().filter(|it| matches!(it.0.1, Form::Map(_))).count();
            (patterns < MAX_PATTERNS).then(|| self.form(place, key.1).ok())?
        })
    }

    /// The code that folds the results.
    pub(super) fn fold(&self, place: Place, kind: Loop) -> Result<&Program> {
        self.form(place, Form::Fold(kind))
    }

    /// The code for the host that estimates a fold of the results.
    pub(super) fn advance(&self, advance: Advance) -> Result<&dyn Executable> {
        Ok(self
            .form(Place::Host, Form::Advance(advance))?
            .executable()
            .expect("it is for the host"))
    }

    /// The code that rounds an estimate.
    pub(super) fn settle(&self, place: Place, settle: Settle) -> Result<&Program> {
        self.form(place, Form::Settle(settle))
    }

    /// A kernel for the product whose terms these are.
    pub(super) fn product(&self, kernel: ProductKernel) -> Result<&dyn Executable> {
        Ok(self.form(Place::Host, Form::Product(kernel))?.executable().expect("it is for the host"))
    }

    pub(super) fn on_device(&self, place: Place, kernel: DeviceKernel) -> Result<&Program> {
        self.form(place, Form::OnDevice(kernel))
    }

    /// The code of a cast, on the same back end.
    pub(super) fn cast(&self, from: DType, to: DType) -> Result<&Self> {
        Ok(self
            .casts
            .get([from, to], || compiled(&Map::cast(from, to).into(), self.key.backend, true))?)
    }

    pub(super) fn part(&self, results: Range<usize>) -> Result<&Self> {
        let Key { map, backend, fused } = &self.key;
        Ok(self
            .parts
            .get(results.clone(), || compiled(&map.part(results).into(), *backend, *fused))?)
    }

    fn form(&self, place: Place, form: Form) -> Result<&Program> {
        let key = (place, form);
        if let Some(program) = self.forms.find(&key) {
            return Ok(program);
        }
        let module = match &key.1 {
            Form::Map(uniform) => self.key.map.module(uniform),
            Form::Advance(advance) => advance.module(&self.key.map),
            Form::Settle(settle) => settle.module(),
            Form::Product(kernel) => kernel.module(),
            Form::OnDevice(kernel) => kernel.module(&self.key.map),
            Form::Fold(kind) => kind.module(&self.key.map, place != Place::Host),
        };
        self.forms.get(key, || Ok(self.backend().load(place, &module, self.key.fused)?.program))
    }

    /// Code that looks results up in tables, if that pays by now and for `count` more elements.
    ///
    /// # Safety
    ///
    /// Each of `scalars` points to a `u64`, and they are the map's.
    pub(super) unsafe fn table(
        &self,
        scalars: &[*mut u8],
        count: usize,
    ) -> Option<Arc<dyn Executable>> {
        let load = |module| match self
            .backend()
            .load(Place::Host, &module, self.key.fused)
            .ok()?
            .program
        {
            Program::Host(executable) => Some(executable),
            Program::Device(..) => None,
        };
        // SAFETY: the caller's promise is passed on.
        unsafe { self.table.as_ref()?.get((self.map(), self.executable()?), load, scalars, count) }
    }

    pub(crate) fn map(&self) -> &Map {
        &self.key.map
    }
}

/// Evicts the least recently used. A `Kernel` keeps its own code alive regardless.
#[derive(Default)]
struct Cache {
    entries: HashMap<Key, (Arc<Compiled>, u64)>,
    clock: u64,
    nodes: usize,
}

impl Cache {
    fn get(&mut self, key: &Key) -> Option<Arc<Compiled>> {
        let (code, last_used) = self.entries.get_mut(key)?;
        self.clock += 1;
        *last_used = self.clock;
        Some(Arc::clone(code))
    }

    /// Gives the code that is then in the cache, which is another thread's if that came first.
    fn insert(&mut self, code: Arc<Compiled>) -> Arc<Compiled> {
        if let Some(earlier) = self.get(&code.key) {
            return earlier;
        }
        self.nodes += code.key.map.nodes.len();
        while (self.entries.len() >= MAX_KERNELS || self.nodes > MAX_NODES)
            && let Some((oldest, _)) = self.entries.iter().min_by_key(|(_, entry)| entry.1)
        {
            let oldest = oldest.clone();
            self.nodes -= oldest.map.nodes.len();
            self.entries.remove(&oldest);
        }
        self.clock += 1;
        self.entries.insert(code.key.clone(), (Arc::clone(&code), self.clock));
        code
    }
}

fn cache() -> MutexGuard<'static, Cache> {
    static CACHE: PerProcess<Mutex<Cache>> = PerProcess::new();
    CACHE.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// The code for `map`, from the cache if it is there. Other threads never wait for a compilation.
pub(crate) fn compiled(map: &Arc<Map>, backend: Backend, fused: bool) -> Result<Arc<Compiled>> {
    let key = Key { map: Arc::clone(map), backend, fused };
    if let Some(code) = cache().get(&key) {
        return Ok(code);
    }
    let code = Arc::new(Compiled::new(key)?);
    Ok(cache().insert(code))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Options, plan, syntax};

    fn code(text: &str) -> Arc<Compiled> {
        let (graph, args) = (syntax::parse(text).unwrap(), [("a", DType::I32.into())]);
        let plan = plan::plan(&graph, &args, Options::new().rules(false)).unwrap();
        let key = Key { map: plan.result_map().clone(), backend: Backend::Reference, fused: false };
        Arc::new(Compiled::new(key).unwrap())
    }

    #[test]
    fn the_least_recently_used_kernel_is_evicted() {
        let mut cache = Cache::default();
        let (busy, idle) = (cache.insert(code("-a")), cache.insert(code("~a")));
        for addend in 0..2 * MAX_KERNELS {
            cache.insert(code(&format!("a + {addend}")));
            assert!(cache.get(&busy.key).is_some());
        }
        assert!(cache.get(&idle.key).is_none());
        assert_eq!(cache.entries.len(), MAX_KERNELS);
        assert_eq!(cache.nodes, cache.entries.keys().map(|key| key.map.nodes.len()).sum());
    }
}
