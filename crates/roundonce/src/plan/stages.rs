//! Cuts a map with reductions into stages.
//!
//! Each reduction is a stage, into whose loop its terms are fused. A value that several stages need is
//! computed in each of them, unless it is costly: then it is a stage too, and is stored.

use super::{Input, Map, Node, NodeId, Reduction, Stage};
use crate::DType;
use crate::error::Span;
use roundonce_ir::Op;
use std::collections::HashMap;

/// Storing a value and loading it again costs about this many operations.
const WORTH_STORING: usize = 16;

/// Which stages compute a node. A stage is named by its node, and the last by `NodeId::MAX`.
#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    One(NodeId),
    Many,
}

/// A map before it is cut.
pub(crate) struct Whole<'a> {
    pub(crate) map: Map,
    /// The argument and first use of each of its inputs.
    pub(crate) inputs: &'a [(usize, Span)],
    pub(crate) reductions: &'a [(Reduction, Span)],
    /// The results of stages count as further arguments, after so many.
    pub(crate) arguments: usize,
}

impl Whole<'_> {
    /// The stages in order, and the one that gives the results.
    pub(crate) fn cut(mut self) -> (Vec<Stage>, Stage) {
        if self.reductions.is_empty() {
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
                _ => self.stage(&[id], None, &types, &stored),
            };
            let first_input = stage.inputs.first().map(|input| input.span);
            let span = stage.reduction.as_ref().map(|it| it.1).or(first_input);
            stored
                .insert(id, (self.arguments + stages.len(), span.unwrap_or(self.reductions[0].1)));
            stages.push(stage);
        }
        let mut last = self.stage(&self.map.results, None, &types, &stored);
        let mut read_later = vec![false; stages.len()];
        for stage in stages.iter_mut().chain([&mut last]).rev() {
            let read =
                stage.inputs.iter().filter_map(|input| input.arg.checked_sub(self.arguments));
            stage.frees =
                read.filter(|&index| !std::mem::replace(&mut read_later[index], true)).collect();
        }
        (stages, last)
    }

    /// Points every use at the first of equal nodes, so that `exp(x)/sum(exp(x))` has one `exp`.
    fn share_equal_nodes(&mut self) {
        let (mut firsts, mut first_of) = (HashMap::new(), Vec::new());
        for (id, node) in self.map.nodes.iter_mut().enumerate() {
            node.operands_mut().iter_mut().for_each(|it| *it = first_of[*it as usize]);
            let key = match &*node {
                Node::Reduce(index, terms) => {
                    (Node::Reduce(0, terms.clone()), Some(&self.reductions[*index].0))
                }
                other => (other.clone(), None),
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
                Node::Op(Op::Math(_), _) => usize::MAX,
                Node::Op(..) => operands.fold(1, usize::saturating_add),
                _ => 0,
            });
        }
        let mut users = vec![Users::None; nodes.len()];
        self.map.results.iter().for_each(|&it| users[it as usize] = Users::One(NodeId::MAX));
        let mut cuts = Vec::new();
        for (id, node) in nodes.iter().enumerate().rev() {
            let user = match users[id] {
                Users::None => continue,
                user if matches!(node, Node::Reduce(..))
                    || user == Users::Many && costs[id] > WORTH_STORING =>
                {
                    cuts.push(id as NodeId);
                    Users::One(id as NodeId)
                }
                user => user,
            };
            for &operand in node.operands() {
                let others = &mut users[operand as usize];
                *others = if [Users::None, user].contains(others) { user } else { Users::Many };
            }
        }
        cuts.reverse();
        cuts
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
            let argument =
                if let Node::Input(input) = node { self.inputs.get(input) } else { None };
            let new = if let Some(&source) = stored.get(&id).or(argument) {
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
    fn new(map: Map, inputs: &[(usize, Span)], reduction: Option<(Reduction, Span)>) -> Self {
        let input = |(&(arg, span), results)| Input { arg, span, results };
        Self {
            inputs: inputs.iter().zip(map.dependents()).map(input).collect(),
            map: map.into(),
            frees: Vec::new(),
            reduction,
        }
    }

    /// The type of what it leaves for later stages.
    pub(crate) fn dtype(&self) -> DType {
        self.reduction.as_ref().map_or(self.map.result_types[0], |reduction| reduction.0.result)
    }
}
