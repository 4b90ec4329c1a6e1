//! Random numbers, each a function of a seed and an index alone. Expressions and kernels both record them from here.
//!
//! The generator is Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011). It only
//! adds, rotates and flips 32-bit words, which every back end does in all its lanes.

use crate::DType;
use crate::graph::functions::Distribution;
use roundonce_core::Rounding::{NearestEven, TowardZero};
use roundonce_ir::{Math, Op, evaluate};

const ROTATIONS: [[u64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
const KEY_PARITY: u64 = 0x1bd1_1bda;

/// Something that records operations. A pair of nodes here is the low half of 64 bits, and the high half.
pub(crate) trait Generator {
    type Node: Copy;

    fn op(&mut self, op: Op, operands: &[Self::Node]) -> Self::Node;
    fn constant(&mut self, dtype: DType, bits: u64) -> Self::Node;

    /// The number for a seed and an index, each a `u64`. It is a `u64` for bits, and otherwise in `dtype`.
    fn random(
        &mut self,
        distribution: Distribution,
        dtype: DType,
        operands: [Self::Node; 2],
    ) -> Self::Node {
        let [key, counter] = operands.map(|whole| {
            let high = self.with_integer(Op::Shr, whole, DType::U64, 32);
            [whole, high].map(|it| self.op(Op::Cast(DType::U32, TowardZero), &[it]))
        });
        let bits = self.threefry(key, counter);
        let node = match distribution {
            Distribution::Bits => return self.joined(bits),
            Distribution::Uniform => self.uniform(bits, dtype),
            Distribution::Normal if dtype == DType::F64 => {
                let angle = self.threefry(bits, counter);
                self.normal(bits, angle, dtype)
            }
            Distribution::Normal => self.normal(bits, [bits[1], bits[0]], DType::F32),
        };
        self.op(Op::Cast(dtype, NearestEven), &[node])
    }

    fn joined(&mut self, words: [Self::Node; 2]) -> Self::Node {
        let [low, high] = words.map(|it| self.op(Op::Cast(DType::U64, TowardZero), &[it]));
        let high = self.with_integer(Op::Shl, high, DType::U64, 32);
        self.op(Op::Or, &[low, high])
    }

    fn with_integer(&mut self, op: Op, x: Self::Node, dtype: DType, number: u64) -> Self::Node {
        let number = self.constant(dtype, number);
        self.op(op, &[x, number])
    }

    fn float(&mut self, number: f64, dtype: DType) -> Self::Node {
        let bits = evaluate(Op::Cast(dtype, NearestEven), DType::F64, &[number.to_bits()]);
        self.constant(dtype, bits)
    }

    fn threefry(&mut self, key: [Self::Node; 2], counter: [Self::Node; 2]) -> [Self::Node; 2] {
        let mixed = self.op(Op::Xor, &key);
        let keys = [key[0], key[1], self.with_integer(Op::Xor, mixed, DType::U32, KEY_PARITY)];
        let [mut x, mut y] = [0, 1].map(|it| self.op(Op::ADD, &[counter[it], key[it]]));
        for injection in 1..=5 {
            for rotation in ROTATIONS[(injection - 1) % 2] {
                x = self.op(Op::ADD, &[x, y]);
                let left = self.with_integer(Op::Shl, y, DType::U32, rotation);
                let right = self.with_integer(Op::Shr, y, DType::U32, 32 - rotation);
                let rotated = self.op(Op::Or, &[left, right]);
                y = self.op(Op::Xor, &[rotated, x]);
            }
            let second = keys[(injection + 1) % 3];
            let second = self.with_integer(Op::ADD, second, DType::U32, injection as u64);
            x = self.op(Op::ADD, &[x, keys[injection % 3]]);
            y = self.op(Op::ADD, &[y, second]);
        }
        [x, y]
    }

    /// As many of the top bits as `dtype` holds, as a fraction in f32 or f64. No step rounds.
    fn uniform(&mut self, bits: [Self::Node; 2], dtype: DType) -> Self::Node {
        let precision = dtype.format().expect("a float").fraction_bits() + 1;
        let (word, unsigned, signed, float) = match dtype {
            DType::F64 => (self.joined(bits), DType::U64, DType::I64, DType::F64),
            _ => (bits[1], DType::U32, DType::I32, DType::F32),
        };
        let top = self.with_integer(Op::Shr, word, unsigned, (unsigned.bits() - precision).into());
        // Processors convert signed integers more quickly.
        let top = self.op(Op::Bitcast(signed), &[top]);
        let whole = self.op(Op::Cast(float, NearestEven), &[top]);
        let unit = self.float(1.0 / (1_u64 << precision) as f64, float);
        self.op(Op::MUL, &[whole, unit])
    }

    /// Box and Muller's transform of two uniform numbers.
    fn normal(
        &mut self,
        radius: [Self::Node; 2],
        angle: [Self::Node; 2],
        dtype: DType,
    ) -> Self::Node {
        let [radius, angle] = [radius, angle].map(|bits| self.uniform(bits, dtype));
        let [one, minus_two, turn] =
            [1.0, -2.0, std::f64::consts::TAU].map(|it| self.float(it, dtype));
        let positive = self.op(Op::SUB, &[one, radius]);
        let logarithm = self.op(Op::math(Math::Log), &[positive]);
        let square = self.op(Op::MUL, &[minus_two, logarithm]);
        let radius = self.op(Op::SQRT, &[square]);
        let angle = self.op(Op::MUL, &[turn, angle]);
        let cosine = self.op(Op::math(Math::Cos), &[angle]);
        self.op(Op::MUL, &[radius, cosine])
    }
}
