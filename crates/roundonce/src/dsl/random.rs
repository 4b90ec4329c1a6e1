//! Random numbers, which are those of the expression language.

use super::recorder::Recorder;
use super::tape::Node;
use super::{Builder, Operand, Real, Value};
use crate::graph::functions::Distribution;
use crate::random::Generator;
use crate::{DType, Element};
use roundonce_ir::Op;

impl Generator for Recorder {
    type Node = Node;

    fn op(&mut self, op: Op, operands: &[Node]) -> Node {
        self.op(op, operands)
    }

    fn constant(&mut self, dtype: DType, bits: u64) -> Node {
        self.constant(dtype, bits)
    }
}

/// A random number depends on its seed and its index alone, so no order of the invocations changes it. To draw
/// several in one invocation, give each its own index or seed.
impl<'k> Builder<'k> {
    fn random<T: Element>(
        self,
        distribution: Distribution,
        operands: [Value<'k, u64>; 2],
    ) -> Value<'k, T> {
        let node = self.recorder().random(distribution, T::DTYPE, operands.map(|it| it.nodes()[0]));
        Value::from_nodes(self, &[node])
    }

    /// 64 random bits, from Threefry-2x32.
    pub fn random_bits(
        self,
        seed: impl Operand<'k, u64>,
        index: impl Operand<'k, u64>,
    ) -> Value<'k, u64> {
        self.random(Distribution::Bits, [seed.operand(self), index.operand(self)])
    }

    /// A number from 0 up to, but not including, 1.
    pub fn random_uniform<T: Real>(
        self,
        seed: impl Operand<'k, u64>,
        index: impl Operand<'k, u64>,
    ) -> Value<'k, T> {
        self.random(Distribution::Uniform, [seed.operand(self), index.operand(self)])
    }

    /// A number from the standard normal distribution.
    pub fn random_normal<T: Real>(
        self,
        seed: impl Operand<'k, u64>,
        index: impl Operand<'k, u64>,
    ) -> Value<'k, T> {
        self.random(Distribution::Normal, [seed.operand(self), index.operand(self)])
    }
}
