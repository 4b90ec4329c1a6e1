//! Cuts a map with reductions and views into stages.
//!
//! Each reduction is a stage, into whose loop its terms are fused. A value that several stages need is
//! computed in each of them, unless it is costly: then it is a stage too. So is each view and each
//! product, and what those read.

use super::map::{Map, Node, NodeId, WORTH_STORING};
use super::product::Product;
use super::reduction::Reduction;
use super::stage::{Input, Stage, Work};
use super::view::View;
use crate::DType;
use crate::error::Span;
use std::collections::HashMap;

/// Which stages compute a node. A stage is named by its node, and the last by `NodeId::MAX`.
#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    One(NodeId),
    Many,
    /// A view or a product needs it as an array.
    Viewed,
}

/// A map before it is cut.
pub(crate) struct Whole<'a> {
    pub(crate) map: Map,
    /// The argument and first use of each of its inputs.
    pub(crate) inputs: &'a [(usize, Span)],
    pub(crate) reductions: &'a [(Reduction, Span)],
    pub(crate) views: &'a [(View, Span)],
    pub(crate) products: &'a [(Product, Span)],
    /// The results of stages count as further arguments, after so many.
    pub(crate) arguments: usize,
}

impl Whole<'_> {
    /// The stages in order, and the one that gives the results.
    pub(crate) fn cut(mut self) -> (Vec<Stage>, Stage) {
        if self.reductions.is_empty() && self.views.is_empty() && self.products.is_empty() {
            self.map.remove_unused();
            return (Vec::new(), Stage::new(self.map, self.inputs, None));
        }
        self.share_equal_nodes();
        let types = self.map.types(|index| self.reductions[index].0.result);
        let (mut stages, mut stored) = (Vec::new(), HashMap::new());
        for id in self.stage_nodes() {
            let stage = match &self.map.nodes[id as usize] {
                Node::Reduce(index, terms) => {
                    self.stage(terms, Some(self.reductions[*index].clone()), &types, &stored)
                }
                Node::View(index, operands) => {
                    let ((view, span), inputs) =
                        (self.views[*index].clone(), self.arrays(operands, &stored));
                    Stage { inputs, work: Work::View(view), dtype: types[id as usize], span }
                }
                Node::Product(index, dtype, operands) => {
                    let ((product, span), inputs) =
                        (self.products[*index].clone(), self.arrays(operands, &stored));
                    let terms = Map::of_factors([0, 1].map(|it| types[operands[it] as usize]));
                    Stage {
                        inputs,
                        work: Work::Product(terms.into(), product),
                        dtype: *dtype,
                        span,
                    }
                }
                _ => self.stage(&[id], None, &types, &stored),
            };
            stored.insert(id, (self.arguments + stages.len(), stage.span));
            stages.push(stage);
        }
        let last = self.stage(&self.map.results, None, &types, &stored);
        (stages, last)
    }

    fn arrays(&self, operands: &[NodeId], stored: &HashMap<NodeId, (usize, Span)>) -> Vec<Input> {
        let input = |operand: &NodeId| {
            let (source, span) =
                self.source(*operand, stored).expect("it is an argument or a stage");
            Input { source, span, results: Default::default() }
        };
        operands.iter().map(input).collect()
    }

    /// Points every use at the first of equal nodes, so that `exp(x)/sum(exp(x))` has one `exp`.
    fn share_equal_nodes(&mut self) {
        let (mut firsts, mut first_of) = (HashMap::new(), Vec::new());
        for (id, node) in self.map.nodes.iter_mut().enumerate() {
            node.operands_mut().iter_mut().for_each(|it| *it = first_of[*it as usize]);
            let key = match &*node {
                Node::Reduce(index, terms) => {
                    (Node::Reduce(0, terms.clone()), Some(&self.reductions[*index].0), None, None)
                }
                Node::View(index, operands) => {
                    (Node::View(0, operands.clone()), None, Some(&self.views[*index].0), None)
                }
                Node::Product(index, dtype, operands) => (
                    Node::Product(0, *dtype, operands.clone()),
                    None,
                    None,
                    Some(&self.products[*index].0),
                ),
                other => (other.clone(), None, None, None),
            };
            first_of.push(*firsts.entry(key).or_insert(id as NodeId));
        }
        self.map.results.iter_mut().for_each(|it| *it = first_of[*it as usize]);
    }

    /// The nodes that get a stage, in order.
    fn stage_nodes(&self) -> Vec<NodeId> {
        let nodes = &self.map.nodes;
        let mut costs: Vec<usize> = Vec::with_capacity(nodes.len());
        for node in nodes {
            let operands = node.operands().iter().map(|&operand| costs[operand as usize]);
            costs.push(match node {
                _ if node.is_costly() => usize::MAX,
                Node::Op(..) | Node::Formula(..) => operands.fold(1, usize::saturating_add),
                _ => 0,
            });
        }
        let mut users = vec![Users::None; nodes.len()];
        self.map.results.iter().for_each(|&it| users[it as usize] = Users::One(NodeId::MAX));
        let mut cuts = Vec::new();
        for (id, node) in nodes.iter().enumerate().rev() {
            let user = match users[id] {
                Users::None => continue,
                user if matches!(node, Node::Reduce(..) | Node::View(..) | Node::Product(..))
                    || user == Users::Viewed && !matches!(node, Node::Input(_))
                    || user == Users::Many && costs[id] > WORTH_STORING =>
                {
                    cuts.push(id as NodeId);
                    Users::One(id as NodeId)
                }
                user => user,
            };
            for &operand in node.operands() {
                let others = &mut users[operand as usize];
                *others = match *others {
                    _ if matches!(node, Node::View(..) | Node::Product(..)) => Users::Viewed,
                    Users::Viewed => Users::Viewed,
                    same if same == Users::None || same == user => user,
                    _ => Users::Many,
                };
            }
        }
        cuts.reverse();
        cuts
    }

    /// Where a node is found as an array, if it is an argument or an earlier stage.
    fn source(&self, id: NodeId, stored: &HashMap<NodeId, (usize, Span)>) -> Option<(usize, Span)> {
        let argument = if let Node::Input(input) = self.map.nodes[id as usize] {
            self.inputs.get(input)
        } else {
            None
        };
        stored.get(&id).or(argument).copied()
    }

    /// What computes `roots` from the arguments and from the `stored` results of earlier stages.
    fn stage(
        &self,
        roots: &[NodeId],
        reduction: Option<(Reduction, Span)>,
        types: &[DType],
        stored: &HashMap<NodeId, (usize, Span)>,
    ) -> Stage {
        let (mut renamed, mut pending) = (HashMap::new(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if renamed.insert(id, 0).is_none() && !stored.contains_key(&id) {
                pending.extend(self.map.nodes[id as usize].operands());
            }
        }
        let mut needed = Vec::from_iter(renamed.keys().copied());
        needed.sort_unstable();

        // Every stage takes all the scalars, so that one list serves a whole call.
        let mut map = Map { scalar_types: self.map.scalar_types.clone(), ..Map::default() };
        let mut inputs = Vec::new();
        for id in needed {
            let mut node = self.map.nodes[id as usize].clone();
            let new = if let Some(source) = self.source(id, stored) {
                inputs.push(source);
                map.input(types[id as usize])
            } else {
                node.operands_mut().iter_mut().for_each(|operand| *operand = renamed[operand]);
                map.push(node)
            };
            renamed.insert(id, new);
        }
        map.results = roots.iter().map(|root| renamed[root]).collect();
        map.result_types = roots.iter().map(|&root| types[root as usize]).collect();
        Stage::new(map, &inputs, reduction)
    }
}

impl Stage {
    fn new(mut map: Map, inputs: &[(usize, Span)], reduction: Option<(Reduction, Span)>) -> Self {
        let first_span = inputs.first().map(|input| input.1).unwrap_or_default();
        let input = |(&(source, span), results)| Input { source, span, results };
        let inputs = inputs.iter().zip(map.dependents()).map(input).collect();
        let Some((reduction, span)) = reduction else {
            return Self {
                inputs,
                dtype: map.result_types[0],
                work: Work::Map(map.into()),
                span: first_span,
            };
        };
        if reduction.needs_equal_ranks {
            let terms = map.results.len() - 2;
            map.results.truncate(terms);
            map.result_types.truncate(terms);
        }
        Self { inputs, dtype: reduction.result, work: Work::Reduce(map.into(), reduction), span }
    }
}
