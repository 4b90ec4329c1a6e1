//! Compiled code, and the bounded cache that lets equal maps share it.

use super::Few;
use super::per_process::PerProcess;
use super::reduce::{Hints, Loop};
use super::table::Collapse;
use crate::backend::Loaded;
use crate::plan::Map;
use crate::{Backend, Result};
use roundonce_ir::{Executable, Kind, Module, Op};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

const MAX_KERNELS: usize = 256;
/// Bounds the memory of the cache when its kernels are huge.
const MAX_NODES: usize = 1 << 19;
/// Further patterns of broadcasting run the general code on staged copies. No map has more folds on a GPU.
const MAX_VARIANTS: usize = 8;
/// On a CPU, a sum and a dot product each have four more.
const MAX_FOLDS: usize = MAX_VARIANTS + 8;
/// Roughly how many vector operations run in the time of one interpreted operation.
pub(crate) const INTERPRETER_SLOWDOWN: usize = 256;

/// A map has no names, and its fusion is resolved, so equal keys mean equal code.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    map: Arc<Map>,
    backend: Backend,
    fused: bool,
}

/// Further forms of one map's code, each compiled when it is first needed.
pub(super) struct Variants<K, T, const N: usize = MAX_VARIANTS>([OnceLock<(K, Result<T>)>; N]);

impl<K, T, const N: usize> Default for Variants<K, T, N> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| OnceLock::new()))
    }
}

impl<K: Clone + PartialEq, T, const N: usize> Variants<K, T, N> {
    /// `None` if there is no room for it.
    pub(super) fn get(&self, key: &K, compile: impl Fn() -> Result<T>) -> Option<Result<&T>> {
        for slot in &self.0 {
            // Compiling outside the cell means that a `fork` meanwhile leaves nothing locked.
            if slot.get().is_none() {
                let code = compile();
                slot.get_or_init(|| (key.clone(), code));
            }
            if let Some((_, code)) = slot.get().filter(|variant| variant.0 == *key) {
                return Some(code.as_ref().map_err(Clone::clone));
            }
        }
        None
    }
}

/// Roughly how many vector instructions one invocation takes, and at least 1.
fn work(module: &Module) -> usize {
    let kernel = &module.kernel;
    let of_operation = |op: Op, size: usize, is_float: bool| match op {
        Op::Math(_) if size == 8 => 180,
        Op::Math(_) => 60,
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
    kernel.body.insts.iter().map(of_inst).sum()
}

/// One map on one back end.
pub(crate) struct Compiled {
    key: Key,
    general: Loaded,
    /// By which inputs are scalar parameters.
    variants: Variants<Few<bool>, Box<dyn Executable>>,
    folds: Variants<Loop, Box<dyn Executable>, MAX_FOLDS>,
    pub(super) hints: Hints,
    pub(super) table: Option<Collapse>,
    #[cfg(feature = "cuda")]
    pub(super) routines: super::gpu::Routines,
    cost: usize,
}

impl Compiled {
    fn new(key: Key) -> Result<Self> {
        let module = key.map.module(&[]);
        let (general, work) = (key.backend.load(&module, key.fused)?, work(&module));
        let slowdown = if general.backend == Backend::Reference { INTERPRETER_SLOWDOWN } else { 1 };
        let cost = key.map.bytes_per_element() + work * slowdown;
        // The interpreter stays literal, as the reference for everything else.
        let table = (general.backend != Backend::Reference)
            .then(|| Collapse::new(&key.map, work))
            .flatten();
        Ok(Self {
            general,
            variants: Default::default(),
            folds: Default::default(),
            hints: Hints::default(),
            table,
            #[cfg(feature = "cuda")]
            routines: super::gpu::Routines::new(&key.map, key.backend, key.fused),
            cost,
            key,
        })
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

    /// The code that takes every input as a packed array.
    #[inline]
    pub(super) fn executable(&self) -> &dyn Executable {
        &*self.general.executable
    }

    /// The code that takes one element, in place of an array, for each input marked `uniform`.
    pub(super) fn with_uniform_inputs(&self, uniform: &Few<bool>) -> Option<&dyn Executable> {
        let load = || self.backend().load(&self.key.map.module(uniform), self.key.fused);
        self.variants.get(uniform, || Ok(load()?.executable))?.ok().map(Box::as_ref)
    }

    pub(super) fn map(&self) -> &Map {
        &self.key.map
    }

    /// The code that folds the results.
    pub(super) fn fold(&self, kind: Loop) -> Result<&dyn Executable> {
        let load = || self.backend().load(&kind.module(&self.key.map, false), self.key.fused);
        self.folds
            .get(&kind, || Ok(load()?.executable))
            .expect("every fold has room")
            .map(Box::as_ref)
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
    use crate::{DType, lang};

    fn code(text: &str) -> Arc<Compiled> {
        let plan = lang::plan(
            &lang::parse(text).unwrap(),
            &[("a", DType::I32.into())],
            &Default::default(),
            false,
        );
        let key = Key { map: plan.unwrap().last.map, backend: Backend::Reference, fused: false };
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
