//! An elementwise computation with types, and its IR.

use crate::DType;
use roundonce_ir::exact::Exact;
use roundonce_ir::{Builder, Formula, Module, Op, ParamId, Rounding, Value};
use smallvec::SmallVec;
use std::sync::Arc;

/// Storing a value and loading it again costs about this many operations.
pub(super) const WORTH_STORING: usize = 16;

/// Some of a map's results.
#[derive(Clone, Copy, Default)]
pub(crate) struct ResultSet(u128);

impl ResultSet {
    #[inline]
    pub(crate) fn contains(self, result: usize) -> bool {
        self.0 >> result & 1 == 1
    }
}

pub(crate) type NodeId = u32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Input(usize),
    Scalar(usize),
    Constant(DType, u64),
    Op(Op, SmallVec<[NodeId; 3]>),
    /// Several operations that round once, to this type.
    Formula(Formula, DType, SmallVec<[NodeId; 3]>),
    /// A whole formula of operands of any types, which is rounded once to this type.
    Exact(Arc<Exact>, DType, SmallVec<[NodeId; 3]>),
    /// One of a list of reductions, on these terms. No stage has one left.
    Reduce(usize, SmallVec<[NodeId; 3]>),
    /// One of a list of views, of these arrays. No stage has one left.
    View(usize, SmallVec<[NodeId; 3]>),
    /// One of a list of products, of these arrays and in this type. No stage has one left.
    Product(usize, DType, SmallVec<[NodeId; 3]>),
}

impl Node {
    pub(crate) fn operands(&self) -> &[NodeId] {
        match self {
            Self::Op(_, operands)
            | Self::Formula(.., operands)
            | Self::Exact(.., operands)
            | Self::Reduce(_, operands)
            | Self::Product(.., operands)
            | Self::View(_, operands) => operands,
            _ => &[],
        }
    }

    pub(super) fn operands_mut(&mut self) -> &mut [NodeId] {
        match self {
            Self::Op(_, operands)
            | Self::Formula(.., operands)
            | Self::Exact(.., operands)
            | Self::Reduce(_, operands)
            | Self::Product(.., operands)
            | Self::View(_, operands) => operands,
            _ => &mut [],
        }
    }

    /// Whether it takes dozens of instructions, as a math function does.
    pub(crate) fn is_costly(&self) -> bool {
        matches!(self, Self::Op(Op::Math(..), _) | Self::Exact(..))
            || matches!(self, Self::Formula(formula, ..) if !formula.is_conversion())
    }
}

/// One elementwise computation. It holds no names, places or arguments' values, so it serves as
/// the key of the kernel cache. Its parameters are the inputs, the results, then the scalars.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Map {
    pub(crate) input_types: Vec<DType>,
    pub(crate) scalar_types: Vec<DType>,
    /// Each comes after its operands.
    pub(crate) nodes: Vec<Node>,
    pub(crate) results: Vec<NodeId>,
    pub(crate) result_types: Vec<DType>,
}

impl Map {
    /// The map that gives its one input in another type. A NaN that becomes an f64 may have any bits
    /// unless it was one, which spares the packing of a product two operations.
    pub(crate) fn cast(from: DType, to: DType) -> Self {
        let mut map = Self::default();
        let input = map.input(from);
        let cast = map.converted(input, from, to);
        (map.results, map.result_types) = match to {
            DType::F64 if from != to => (vec![map.op(Op::Peek, &[cast])], vec![DType::U64]),
            _ => (vec![cast], vec![to]),
        };
        map
    }

    /// The terms of a product's sums, from an element of each factor: two floats of one type, or else
    /// the integer that is their product.
    pub(crate) fn of_factors([first, second]: [DType; 2]) -> Self {
        let mut map = Self::default();
        let dtype = if first == second {
            first
        } else if first.size().max(second.size()) < 8 {
            DType::F32
        } else {
            DType::F64
        };
        let inputs = [first, second].map(|it| (map.input(it), it));
        let factors = inputs.map(|(input, from)| map.converted(input, from, dtype));
        map.results = match dtype {
            _ if dtype.is_float() => factors.into(),
            DType::Bool => vec![map.op(Op::And, &factors)],
            _ => vec![map.op(Op::MUL, &factors)],
        };
        map.result_types = vec![dtype; map.results.len()];
        map
    }

    fn converted(&mut self, node: NodeId, from: DType, to: DType) -> NodeId {
        if from == to { node } else { self.op(Op::Cast(to, Rounding::NearestEven), &[node]) }
    }

    pub(crate) fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        (self.nodes.len() - 1) as NodeId
    }

    pub(crate) fn input(&mut self, dtype: DType) -> NodeId {
        self.input_types.push(dtype);
        self.push(Node::Input(self.input_types.len() - 1))
    }

    pub(crate) fn scalar(&mut self, dtype: DType) -> NodeId {
        self.scalar_types.push(dtype);
        self.push(Node::Scalar(self.scalar_types.len() - 1))
    }

    pub(crate) fn constant(&mut self, dtype: DType, bits: u64) -> NodeId {
        self.push(Node::Constant(dtype, bits))
    }

    pub(crate) fn op(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        self.push(Node::Op(op, SmallVec::from_slice(operands)))
    }

    pub(crate) fn is_costly(&self) -> bool {
        let operations = self.nodes.iter().filter(|node| !node.operands().is_empty()).count();
        operations > WORTH_STORING || self.nodes.iter().any(Node::is_costly)
    }

    pub(crate) fn bytes_per_element(&self) -> usize {
        self.input_types.iter().chain(&self.result_types).map(|dtype| dtype.size()).sum()
    }

    /// The type of each node, given that of each reduction.
    pub(crate) fn types(&self, reduced: impl Fn(usize) -> DType) -> Vec<DType> {
        let mut types = Vec::with_capacity(self.nodes.len());
        self.extend_types(&mut types, reduced);
        types
    }

    /// Adds the type of each node that `types` does not cover yet.
    pub(crate) fn extend_types(&self, types: &mut Vec<DType>, reduced: impl Fn(usize) -> DType) {
        for node in &self.nodes[types.len()..] {
            types.push(match node {
                Node::Input(input) => self.input_types[*input],
                Node::Scalar(scalar) => self.scalar_types[*scalar],
                Node::Constant(dtype, _)
                | Node::Formula(_, dtype, _)
                | Node::Exact(_, dtype, _)
                | Node::Product(_, dtype, _) => *dtype,
                Node::Reduce(index, _) => reduced(*index),
                Node::View(_, operands) => types[operands[0] as usize],
                Node::Op(op, operands) => {
                    let last = types[operands[operands.len() - 1] as usize];
                    op.result_type(last).expect("the planner checked the types")
                }
            });
        }
    }

    /// Drops the operations that no result depends on, which would otherwise be lowered in vain.
    pub(super) fn remove_unused(&mut self) {
        let mut used = Vec::from_iter(self.nodes.iter().map(|node| node.operands().is_empty()));
        self.results.iter().for_each(|&result| used[result as usize] = true);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if used[id] {
                node.operands().iter().for_each(|&operand| used[operand as usize] = true);
            }
        }
        let mut renamed = Vec::with_capacity(used.len());
        for (mut node, is_used) in std::mem::take(&mut self.nodes).into_iter().zip(used) {
            node.operands_mut().iter_mut().for_each(|it| *it = renamed[*it as usize]);
            renamed.push(if is_used { self.push(node) } else { NodeId::MAX });
        }
        self.results.iter_mut().for_each(|it| *it = renamed[*it as usize]);
    }

    /// The map of some of its results, with the same parameters otherwise.
    pub(crate) fn part(&self, results: std::ops::Range<usize>) -> Self {
        let mut part = Self {
            input_types: self.input_types.clone(),
            scalar_types: self.scalar_types.clone(),
            nodes: self.nodes.clone(),
            results: self.results[results.clone()].into(),
            result_types: self.result_types[results].into(),
        };
        part.remove_unused();
        part
    }

    /// The input that a result merely repeats, if it does.
    pub(crate) fn repeated_input(&self, result: usize) -> Option<usize> {
        if let Node::Input(input) = self.nodes[self.results[result] as usize] {
            Some(input)
        } else {
            None
        }
    }

    /// For each input, the results that depend on it.
    pub(crate) fn dependents(&self) -> Vec<ResultSet> {
        let mut reaches = vec![0; self.nodes.len()];
        for (index, &node) in self.results.iter().enumerate() {
            reaches[node as usize] |= 1 << index;
        }
        let mut dependents = vec![ResultSet::default(); self.input_types.len()];
        for (id, node) in self.nodes.iter().enumerate().rev() {
            let results = reaches[id];
            match node {
                Node::Input(input) => dependents[*input] = ResultSet(results),
                _ => node.operands().iter().for_each(|&n| reaches[n as usize] |= results),
            }
        }
        dependents
    }

    /// The map in IR. An input that is marked `uniform` becomes a scalar parameter in its place.
    pub(crate) fn module(&self, uniform: &[bool]) -> Module {
        self.module_with(uniform, |_, _, _| None)
    }

    /// The same, where `instead` may compute a node from the inputs in a way of its own.
    pub(crate) fn module_with(
        &self,
        uniform: &[bool],
        instead: impl Fn(&Builder, NodeId, &[ParamId]) -> Option<Value>,
    ) -> Module {
        let builder = Builder::new();
        let input = |(index, &dtype)| match uniform.get(index) {
            Some(&true) => builder.scalar(dtype),
            _ => builder.input(dtype),
        };
        let inputs: Vec<_> = self.input_types.iter().enumerate().map(input).collect();
        let outputs: Vec<_> =
            self.result_types.iter().map(|&dtype| builder.output(dtype)).collect();
        let scalars: Vec<_> =
            self.scalar_types.iter().map(|&dtype| builder.scalar(dtype)).collect();

        let values = self.values(
            &builder,
            |i| builder.load(inputs[i]),
            |i| builder.load(scalars[i]),
            |id| instead(&builder, id, &inputs),
        );
        for (output, &node) in outputs.into_iter().zip(&self.results) {
            builder.store(output, values[node as usize]);
        }
        builder.finish()
    }

    /// Records the computation of the results from each input and scalar.
    pub(crate) fn build(
        &self,
        builder: &Builder,
        input: impl Fn(usize) -> Value,
        scalar: impl Fn(usize) -> Value,
    ) -> Vec<Value> {
        let values = self.values(builder, input, scalar, |_| None);
        self.results.iter().map(|&node| values[node as usize]).collect()
    }

    /// Records each node, unless `instead` gives its value.
    pub(crate) fn values(
        &self,
        builder: &Builder,
        input: impl Fn(usize) -> Value,
        scalar: impl Fn(usize) -> Value,
        instead: impl Fn(NodeId) -> Option<Value>,
    ) -> Vec<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(self.nodes.len());
        for (id, node) in (0..).zip(&self.nodes) {
            let operands = node.operands().iter().map(|&node| values[node as usize]);
            let operands = SmallVec::<[_; 3]>::from_iter(operands);
            let value = instead(id).unwrap_or_else(|| match node {
                Node::Input(index) => input(*index),
                Node::Scalar(index) => scalar(*index),
                Node::Constant(dtype, bits) => builder.constant(*dtype, *bits),
                Node::Op(op, _) => builder.op(*op, &operands),
                Node::Formula(formula, to, _) => formula.record(builder, *to, &operands),
                Node::Exact(formula, to, _) => formula.record(builder, *to, &operands),
                Node::Reduce(..) | Node::View(..) | Node::Product(..) => {
                    unreachable!("it is a stage of its own")
                }
            });
            values.push(value);
        }
        values
    }
}
