//! What a graph compiles to.

use super::map::{Map, ResultSet};
use super::parts;
use super::product::Product;
use super::prologue::Prologue;
use super::reduction::Reduction;
use super::view::View;
use crate::array::RawView;
use crate::array::layout::Few;
use crate::error::Span;
use crate::{DType, Warning};
use std::sync::Arc;

pub(crate) struct Plan {
    /// Computes the maps' scalars from the weak arguments.
    pub(crate) prologue: Prologue,
    /// What the results are computed from, each after its inputs. A plain map has none.
    pub(crate) stages: Vec<Stage>,
    /// The map that gives the results.
    pub(crate) last: Stage,
    /// The type of each result. The last stage gives their [parts](super::parts).
    pub(crate) result_types: Vec<DType>,
    /// The warnings that no argument's value affects.
    pub(crate) warnings: Vec<Warning>,
}

/// One loop over arrays, or a view of some. All but the last give one array.
pub(crate) struct Stage {
    pub(crate) inputs: Vec<Input>,
    pub(crate) work: Work,
    pub(crate) dtype: DType,
    pub(crate) span: Span,
}

pub(crate) enum Work {
    Map(Arc<Map>),
    /// A reduction, and the map that gives its terms.
    Reduce(Arc<Map>, Reduction),
    View(View),
    /// A product of its first two inputs, and the map from an element of each to a term. Any third is its bias.
    Product(Arc<Map>, Product),
}

pub(crate) struct Input {
    /// The position of an argument. The stages count on after the arguments.
    pub(crate) source: usize,
    pub(crate) span: Span,
    /// The results of the map that depend on it, and so take its shape.
    pub(crate) results: ResultSet,
}

impl Plan {
    /// The stages, and then the last.
    pub(crate) fn all(&self) -> impl DoubleEndedIterator<Item = &Stage> + Clone {
        self.stages.iter().chain([&self.last])
    }

    /// The outputs of the last stage, given one or none for each result.
    pub(crate) fn parts_of(&self, outputs: &[Option<&RawView>]) -> Few<Option<RawView>> {
        let types = self.result_types.iter().map(|&it| it.into());
        parts::listed(types, |(at, part)| {
            outputs[at].map(|output| output.part(part, self.result_map().result_types[at]))
        })
    }

    pub(crate) fn stage(&self, index: usize) -> &Stage {
        self.stages.get(index).unwrap_or(&self.last)
    }

    #[inline]
    pub(crate) fn result_map(&self) -> &Arc<Map> {
        self.last.map().expect("the last stage is a map")
    }
}

impl Stage {
    #[inline]
    pub(crate) fn map(&self) -> Option<&Arc<Map>> {
        if let Work::Map(map) | Work::Reduce(map, _) | Work::Product(map, _) = &self.work {
            Some(map)
        } else {
            None
        }
    }

    pub(crate) fn view(&self) -> Option<&View> {
        if let Work::View(view) = &self.work { Some(view) } else { None }
    }

    pub(crate) fn reduction(&self) -> Option<&Reduction> {
        if let Work::Reduce(_, reduction) = &self.work { Some(reduction) } else { None }
    }

    pub(crate) fn product(&self) -> Option<&Product> {
        if let Work::Product(_, product) = &self.work { Some(product) } else { None }
    }

    /// Whether it is a reduction or a product.
    pub(crate) fn combines_terms(&self) -> bool {
        matches!(self.work, Work::Reduce(..) | Work::Product(..))
    }

    /// The inputs of each factor, if the stage is a `dot` whose factors must have one rank.
    pub(crate) fn factors(&self) -> Option<[impl Iterator<Item = &Input> + Clone; 2]> {
        let Work::Reduce(map, reduction) = &self.work else { return None };
        let inputs_of = |factor| {
            let result = map.results.len() + factor;
            self.inputs.iter().filter(move |input| input.results.contains(result))
        };
        reduction.needs_equal_ranks.then(|| [0, 1].map(inputs_of))
    }
}
