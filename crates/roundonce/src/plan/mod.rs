//! What an expression compiles to: arithmetic on the host, any stages that reduce, and
//! then a map over the elements.

mod reduction;
mod stages;

pub(crate) use reduction::{Extents, Fold, Reduction};
pub(crate) use stages::Whole;

use crate::error::Span;
use crate::lang::Prologue;
use crate::{DType, Warning};
use roundonce_ir::{Builder, Module, Op, ParamId, Value};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) struct Plan {
    /// Computes the map's scalars from the weak arguments.
    pub(crate) prologue: Prologue,
    /// What must be computed before the results, in order. Without reductions there is nothing.
    pub(crate) stages: Vec<Stage>,
    pub(crate) last: Stage,
    /// Those that no argument's value affects.
    pub(crate) warnings: Vec<Warning>,
}

pub(crate) struct Stage {
    /// Where each of the map's inputs comes from.
    pub(crate) inputs: Vec<Input>,
    pub(crate) map: Arc<Map>,
    /// What is made of the map's results, if they are not stored.
    pub(crate) reduction: Option<(Reduction, Span)>,
    /// The earlier stages whose results it is the last to read.
    pub(crate) frees: Vec<usize>,
}

pub(crate) struct Input {
    /// The results of stages count on after the arguments.
    pub(crate) arg: usize,
    pub(crate) span: Span,
    /// The results that depend on it, and so take its shape.
    pub(crate) results: ResultSet,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ResultSet(u128);

impl ResultSet {
    pub(crate) const CAPACITY: usize = u128::BITS as usize;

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
    /// One of a list of reductions, on these terms. No stage has one left.
    Reduce(usize, SmallVec<[NodeId; 3]>),
}

impl Node {
    pub(crate) fn operands(&self) -> &[NodeId] {
        if let Self::Op(_, operands) | Self::Reduce(_, operands) = self { operands } else { &[] }
    }

    fn operands_mut(&mut self) -> &mut [NodeId] {
        if let Self::Op(_, operands) | Self::Reduce(_, operands) = self {
            operands
        } else {
            &mut []
        }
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

    pub(crate) fn bytes_per_element(&self) -> usize {
        self.input_types.iter().chain(&self.result_types).map(|dtype| dtype.size()).sum()
    }

    /// The type of each node, given that of each reduction.
    pub(crate) fn types(&self, reduced: impl Fn(usize) -> DType) -> Vec<DType> {
        let mut types: Vec<DType> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            types.push(match node {
                Node::Input(input) => self.input_types[*input],
                Node::Scalar(scalar) => self.scalar_types[*scalar],
                Node::Constant(dtype, _) => *dtype,
                Node::Reduce(index, _) => reduced(*index),
                Node::Op(op, operands) => {
                    let last = types[operands[operands.len() - 1] as usize];
                    op.result_type(last).expect("the planner checked the types")
                }
            });
        }
        types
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
            let value = instead(id).unwrap_or_else(|| match node {
                Node::Input(index) => input(*index),
                Node::Scalar(index) => scalar(*index),
                Node::Constant(dtype, bits) => builder.constant(*dtype, *bits),
                Node::Op(op, operands) => {
                    let operands = operands.iter().map(|&node| values[node as usize]);
                    builder.op(*op, &operands.collect::<SmallVec<[_; 3]>>())
                }
                Node::Reduce(..) => unreachable!("a reduction is a stage of its own"),
            });
            values.push(value);
        }
        values
    }
}
