//! How a float comes down to a narrower type than it was computed in.
//!
//! A single operation is planned again, to round straight to that type. A directed result keeps its
//! direction, and an input that was only moved keeps its bits. Anything else is cast.

use super::{Mention, Planner, Value};
use crate::DType;
use crate::graph::Call;
use crate::graph::functions::Rule;
use crate::plan::{Fold, Node, NodeId, Reduction};
use roundonce_core::Rounding::{self, NearestEven};
use roundonce_ir::{Formula, Op, evaluate};
use smallvec::SmallVec;
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Default)]
pub(super) struct Narrowing {
    /// The type of each node, as far as it was asked for.
    types: Vec<DType>,
    /// The inputs and written casts.
    settled: HashSet<NodeId>,
    /// The operations on those and on numbers, the reductions, and what has a `rounding` keyword.
    singles: HashSet<NodeId>,
    /// The casts of 16-bit values up to their working type, which the text does not have.
    widenings: HashSet<NodeId>,
    /// For an operation that its `rounding` keyword took to 16 bits, the same one in f32.
    in_f32: HashMap<NodeId, NodeId>,
    /// The views of single operations, as they are when those are rounded once to a type.
    rounded_views: HashMap<(NodeId, DType, Rounding), Option<NodeId>>,
    /// What stands for a node in a narrower type, where a cast to nearest will not do.
    better: HashMap<(NodeId, DType), Option<Better>>,
}

#[derive(Clone, Copy)]
struct Better {
    node: NodeId,
    is_directed: bool,
}

impl Planner<'_> {
    /// A node of type `dtype` in the working type.
    pub(super) fn widened(&mut self, node: NodeId, dtype: DType) -> NodeId {
        if self.working(dtype) == dtype {
            return node;
        }
        let wide = self.map.op(Op::Cast(self.working(dtype), NearestEven), &[node]);
        self.narrowing.widenings.insert(wide);
        wide
    }

    /// The same for an input.
    pub(super) fn settled(&mut self, node: NodeId, dtype: DType) -> NodeId {
        let node = self.widened(node, dtype);
        self.narrowing.settled.insert(node);
        node
    }

    /// Whether the node is an input or a written cast.
    pub(super) fn is_settled(&self, node: NodeId) -> bool {
        self.narrowing.settled.contains(&node)
    }

    pub(super) fn mark_single(&mut self, node: NodeId) {
        self.narrowing.singles.insert(node);
    }

    /// Makes a view count as what it has the elements of. `is_widened` says that it is cast up.
    pub(super) fn inherit(&mut self, view: NodeId, moved: &[NodeId], is_widened: bool) {
        let Narrowing { settled, singles, widenings, .. } = &mut self.narrowing;
        if moved.iter().all(|node| settled.contains(node)) {
            settled.insert(view);
        }
        if is_widened && moved.iter().all(|node| widenings.contains(node)) {
            widenings.insert(view);
        }
        if moved.iter().any(|node| singles.contains(node)) {
            singles.insert(view);
        }
    }

    /// Notes how the value of a call may be narrowed, and rounds it to 16 bits if the call asks to.
    pub(super) fn conclude(&mut self, call: &Call, operands: &[Mention], value: Value) -> Value {
        let Value::Typed(node, dtype) = value else { return value };
        let is_plain = |operand: &Mention| match operand.0 {
            Value::Typed(node, _) => self.is_settled(node),
            Value::Weak(..) => true,
            Value::Complex(..) => false,
        };
        let is_wider = self.working(dtype) != dtype;
        let (is_single, is_rounded_here) = match call.rule() {
            Rule::Cast(_) | Rule::Bitcast | Rule::Random(_) => {
                self.narrowing.settled.insert(node);
                return value;
            }
            Rule::Rearrange(_) | Rule::Complex(_) => return value,
            Rule::Reduce(_) | Rule::Sweep(..) | Rule::Contract(_) | Rule::Exact => {
                (call.dtype().is_none() || is_wider, call.dtype().is_some())
            }
            _ => (
                call.rounding().is_some() || operands.iter().all(is_plain),
                call.rounding().is_some(),
            ),
        };
        if is_single {
            self.narrowing.singles.insert(node);
        }
        if !(is_wider && is_rounded_here) {
            return value;
        }
        let rounded = self.cast_to_16_bits(node, dtype, NearestEven);
        let rounded = self.widened(rounded, dtype);
        if call.rounding().is_some() {
            self.narrowing.in_f32.insert(rounded, node);
        }
        Value::Typed(rounded, dtype)
    }

    /// The operation as it was before a `rounding` keyword took it to 16 bits, or else the node.
    pub(super) fn before_16_bits(&self, node: NodeId) -> NodeId {
        self.narrowing.in_f32.get(&node).copied().unwrap_or(node)
    }

    /// A written cast of a 16-bit value, which is held in f32.
    pub(super) fn cast_to_16_bits(&mut self, node: NodeId, to: DType, mode: Rounding) -> NodeId {
        self.single_in(node, to, mode).unwrap_or_else(|| {
            let node = self.unwidened(node).0;
            self.map.op(Op::Cast(to, mode), &[node])
        })
    }

    /// The node rounded once to `to`, if it is a single operation. Its own mode wins over `mode`.
    pub(super) fn single_in(&mut self, node: NodeId, to: DType, mode: Rounding) -> Option<NodeId> {
        self.narrowing.singles.contains(&node).then(|| self.rounded_once(node, to, mode))?
    }

    fn rounded_once(&mut self, node: NodeId, to: DType, mode: Rounding) -> Option<NodeId> {
        let from = self.type_of(node);
        let (op, operands) = match self.map.nodes[node as usize].clone() {
            Node::Reduce(index, terms) if from != to && mode == NearestEven => {
                let (reduction, span) = self.reductions[index].clone();
                reduction.fold.rounds_once().then_some(())?;
                self.reductions.push((Reduction { result: to, ..reduction }, span));
                return Some(self.map.push(Node::Reduce(self.reductions.len() - 1, terms)));
            }
            Node::Product(index, _, operands) if from != to && mode == NearestEven => {
                return Some(self.map.push(Node::Product(index, to, operands)));
            }
            Node::Exact(formula, _, operands) if from != to && mode == NearestEven => {
                return Some(self.map.push(Node::Exact(formula, to, operands)));
            }
            Node::View(index, operands) if from != to => {
                if let Some(&known) = self.narrowing.rounded_views.get(&(node, to, mode)) {
                    return known;
                }
                let rounded = self.view_rounded_once(index, operands, to, mode);
                self.narrowing.rounded_views.insert((node, to, mode), rounded);
                return rounded;
            }
            _ if to.size() >= from.size() => return None,
            Node::Formula(formula, _, operands)
                if mode == NearestEven && !formula.is_conversion() =>
            {
                return Some(self.map.push(Node::Formula(formula, to, operands)));
            }
            Node::Formula(Formula::WholePower(own), _, operands) => {
                let formula = Formula::WholePower(if own == NearestEven { mode } else { own });
                return Some(self.map.push(Node::Formula(formula, to, operands)));
            }
            Node::Op(Op::MulAdd, operands) if self.context.rules.fused => (Op::Fma(mode), operands),
            Node::Op(op, operands) => match op.rounding()? {
                NearestEven => (op.with_rounding(mode), operands),
                _ => (op, operands),
            },
            _ => return None,
        };
        let narrow = operands.iter().map(|&operand| self.exactly_in(operand, to));
        Some(match narrow.collect::<Option<SmallVec<[_; 3]>>>() {
            Some(narrow) => self.map.op(op, &narrow),
            None => self.map.push(Node::Formula(Formula::Op(op), to, operands)),
        })
    }

    fn view_rounded_once(
        &mut self,
        index: usize,
        mut operands: SmallVec<[NodeId; 3]>,
        to: DType,
        mode: Rounding,
    ) -> Option<NodeId> {
        let moved = self.views[index].0.moved(operands.len());
        let once = Vec::from_iter(operands[..moved].iter().map(|&it| self.single_in(it, to, mode)));
        once.iter().any(Option::is_some).then_some(())?;
        for (operand, once) in operands.iter_mut().zip(once) {
            *operand = once.unwrap_or_else(|| match mode {
                NearestEven => self.narrowed(*operand, to),
                _ => self.map.op(Op::Cast(to, mode), &[*operand]),
            });
        }
        Some(self.map.push(Node::View(index, operands)))
    }

    /// The same value in a narrower type, if it is known to have one.
    fn exactly_in(&mut self, node: NodeId, to: DType) -> Option<NodeId> {
        if let Node::Constant(from, bits) = self.map.nodes[node as usize] {
            let narrow = evaluate(Op::Cast(to, NearestEven), from, &[bits]);
            let is_exact = evaluate(Op::Cast(from, NearestEven), to, &[narrow]) == bits;
            return is_exact.then(|| self.map.constant(to, narrow));
        }
        Some(self.unwidened(node)).filter(|&(_, dtype)| dtype == to).map(|(node, _)| node)
    }

    /// The float that was cast up to `node`, or else the node itself, with its type.
    pub(super) fn unwidened(&mut self, mut node: NodeId) -> (NodeId, DType) {
        loop {
            let dtype = self.type_of(node);
            let Node::Op(Op::Cast(..), ref operands) = self.map.nodes[node as usize] else {
                return (node, dtype);
            };
            let (source, narrow) = (operands[0], self.narrowing.types[operands[0] as usize]);
            if !narrow.is_float() || narrow.size() >= dtype.size() {
                return (node, dtype);
            }
            node = source;
        }
    }

    /// A float in the type `to`.
    pub(super) fn narrowed(&mut self, root: NodeId, to: DType) -> NodeId {
        let from = self.type_of(root);
        if from == to {
            return root;
        }
        if to.size() > from.size() {
            return self.map.op(Op::Cast(to, NearestEven), &[root]);
        }
        let (mut pending, mut reached) = (vec![root], BTreeSet::new());
        while let Some(node) = pending.pop() {
            if !self.narrowing.better.contains_key(&(node, to)) && reached.insert(node) {
                pending.extend(self.chosen_among(node));
            }
        }
        for node in reached {
            let better = self.better(node, to);
            self.narrowing.better.insert((node, to), better);
        }
        self.best(root, to)
    }

    fn best(&mut self, node: NodeId, to: DType) -> NodeId {
        match self.narrowing.better[&(node, to)] {
            Some(better) => better.node,
            None => self.map.op(Op::Cast(to, NearestEven), &[node]),
        }
    }

    /// The floats of which the node gives one, perhaps with another sign. Rounding them instead of
    /// it gives the same number.
    fn chosen_among(&self, node: NodeId) -> &[NodeId] {
        use Op::*;
        match &self.map.nodes[node as usize] {
            Node::View(index, operands) => &operands[..self.views[*index].0.moved(operands.len())],
            Node::Op(Select, operands) => &operands[1..],
            Node::Op(Neg | Abs | CopySign | Min | Max | MinNumber | MaxNumber, operands) => {
                operands
            }
            Node::Reduce(index, terms)
                if matches!(
                    self.reductions[*index].0.fold,
                    Fold::Combine(Min | Max | MinNumber | MaxNumber)
                ) =>
            {
                terms
            }
            _ => &[],
        }
    }

    /// What was [chosen among](Self::chosen_among) has been looked at already.
    fn better(&mut self, node: NodeId, to: DType) -> Option<Better> {
        let choices = SmallVec::<[_; 2]>::from_slice(self.chosen_among(node));
        if choices.is_empty() {
            return self.better_leaf(node, to);
        }
        let better = choices.iter().filter_map(|&choice| self.narrowing.better[&(choice, to)]);
        let is_directed = better.map(|better| better.is_directed).max()?;
        let node = match self.map.nodes[node as usize].clone() {
            Node::Op(op, mut operands) if is_directed || op.moves_bits() => {
                let first = operands.len() - choices.len();
                operands[first..].iter_mut().for_each(|choice| *choice = self.best(*choice, to));
                self.map.op(op, &operands)
            }
            Node::View(index, mut operands) => {
                operands[..choices.len()]
                    .iter_mut()
                    .for_each(|choice| *choice = self.best(*choice, to));
                self.map.push(Node::View(index, operands))
            }
            Node::Reduce(index, terms) if is_directed => {
                let (term, wide) = (self.best(terms[0], to), self.type_of(node));
                let term = self.map.op(Op::Cast(wide, NearestEven), &[term]);
                let extreme = self.map.push(Node::Reduce(index, SmallVec::from_elem(term, 1)));
                self.map.op(Op::Cast(to, NearestEven), &[extreme])
            }
            _ => return None,
        };
        Some(Better { node, is_directed })
    }

    fn better_leaf(&mut self, node: NodeId, to: DType) -> Option<Better> {
        let was_widened = self.narrowing.widenings.contains(&node);
        let (node, dtype) = self.unwidened(node);
        if was_widened && dtype == to {
            return Some(Better { node, is_directed: false });
        }
        let mode = match self.map.nodes[node as usize] {
            Node::Op(Op::Cast(_, mode), _) => mode,
            Node::Op(op, _) => op.rounding()?,
            Node::Formula(formula, ..) => formula.rounding()?,
            _ => return None,
        };
        (mode != NearestEven).then(|| {
            let once = self.rounded_once(node, to, NearestEven);
            let node = once.unwrap_or_else(|| self.map.op(Op::Cast(to, mode), &[node]));
            Better { node, is_directed: true }
        })
    }

    pub(super) fn type_of(&mut self, node: NodeId) -> DType {
        self.map.extend_types(&mut self.narrowing.types, |index| self.reductions[index].0.result);
        self.narrowing.types[node as usize]
    }
}
