//! A 16-bit array has few possible values, so what is costly to compute from one can be looked up.

mod parts;
mod whole;

use crate::array::layout::Few;
use crate::plan::{Map, NodeId};
use roundonce_ir::{DType, Executable, Module};
use std::sync::{Arc, Mutex};

const ENTRIES: usize = 1 << 16;
/// A lookup takes about as long as this many vector instructions.
const LOOKUP_WORK: usize = 36;

/// The tables of one expression, made once enough elements have come, in one call or in several,
/// that they add little to the work.
pub(super) struct Collapse {
    kind: Kind,
    state: Mutex<State>,
}

enum Kind {
    /// One table of results of this type, for the latest values of the scalars.
    Whole(DType),
    /// Code that looks these nodes up.
    Parts(Vec<NodeId>),
}

#[derive(Default)]
struct State {
    scalars: Few<u64>,
    elements: usize,
    code: Option<Arc<dyn Executable>>,
}

impl Collapse {
    /// `None` unless tables would be quicker than the map's `work`.
    pub(super) fn new(map: &Map, work: usize) -> Option<Self> {
        let kind = match (&map.input_types[..], &map.result_types[..]) {
            _ if work <= LOOKUP_WORK => return None,
            ([input], &[result]) if input.size() == 2 => Kind::Whole(result),
            // The rest of the work remains, and a vector's lookups are slower.
            _ if work <= 2 * LOOKUP_WORK => return None,
            _ => Kind::Parts(parts::find(map)?),
        };
        Some(Self { kind, state: Mutex::default() })
    }

    pub(super) fn is_made(&self) -> bool {
        self.state.lock().is_ok_and(|state| state.code.is_some())
    }

    /// What stands in for a map's `code` on `count` more elements, if it pays by now.
    ///
    /// # Safety
    ///
    /// Each of `scalars` points to a `u64`, and they are the scalar parameters of `code`.
    pub(super) unsafe fn get(
        &self,
        (map, code): (&Map, &dyn Executable),
        load: impl Fn(Module) -> Option<Box<dyn Executable>>,
        scalars: &[*mut u8],
        count: usize,
    ) -> Option<Arc<dyn Executable>> {
        // Never waiting also means that a `fork` while this is locked does no harm.
        let mut state = self.state.try_lock().ok()?;
        let (scalars_within, elements_to_pay) = match self.kind {
            Kind::Whole(_) => (scalars, 4 * ENTRIES),
            // These take compilations too.
            Kind::Parts(_) => (&[][..], 128 * ENTRIES),
        };
        // SAFETY: the caller vouches for the pointers.
        let values: Few<u64> =
            scalars_within.iter().map(|word| unsafe { word.cast::<u64>().read() }).collect();
        if state.scalars != values {
            *state = State { scalars: values, ..State::default() };
        }
        let was_paid = state.elements >= elements_to_pay;
        state.elements = state.elements.saturating_add(count);
        if !was_paid && state.elements >= elements_to_pay {
            state.code = match &self.kind {
                // SAFETY: as above.
                Kind::Whole(result) => unsafe { whole::Table::new(code, scalars, *result) }
                    .map(|table| Arc::new(table) as _),
                Kind::Parts(nodes) => parts::compile(map, load, nodes).map(Arc::from),
            };
        }
        state.code.clone()
    }
}
