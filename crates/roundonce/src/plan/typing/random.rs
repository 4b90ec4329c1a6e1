//! Random numbers, each a function of a seed and an index alone.
//!
//! The generator is Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011). It only
//! adds, rotates and flips 32-bit words, which every back end does in all its lanes.

use super::{Mention, Planner, Value, common};
use crate::graph::Call;
use crate::graph::functions::Distribution;
use crate::plan::NodeId;
use crate::{DType, Error, ErrorKind, Number, Result};
use roundonce_core::Rounding::{NearestEven, TowardZero};
use roundonce_ir::{Math, Op, evaluate};

/// The low half of 64 bits, and the high half.
type Words = [NodeId; 2];

const ROTATIONS: [[u64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
const KEY_PARITY: u64 = 0x1bd1_1bda;

impl Planner<'_> {
    pub(super) fn random(
        &mut self,
        distribution: Distribution,
        call: &Call,
        operands: &[Mention],
    ) -> Result<Value> {
        let dtype = call.dtype().unwrap_or(DType::F64);
        if !dtype.is_float() {
            let message = format!("`{}` gives floats, not {dtype}", call.written);
            return Err(Error::new(ErrorKind::Type, message).with_help("write `random_bits`"));
        }
        let (key, counter) = (self.words(operands[0], call)?, self.words(operands[1], call)?);
        let bits = self.threefry(key, counter);
        let node = match distribution {
            Distribution::Bits => return Ok(Value::Typed(self.joined(bits), DType::U64)),
            Distribution::Uniform => self.uniform(bits, dtype),
            Distribution::Normal if dtype == DType::F64 => {
                let angle = self.threefry(bits, counter);
                self.normal(bits, angle, dtype)
            }
            Distribution::Normal => self.normal(bits, [bits[1], bits[0]], DType::F32),
        };
        let rounded = self.map.op(Op::Cast(dtype, NearestEven), &[node]);
        Ok(Value::Typed(self.widened(rounded, dtype), dtype))
    }

    /// The halves of an integer, modulo 2^64.
    fn words(&mut self, operand: Mention, call: &Call) -> Result<Words> {
        if common(&[operand]).is_float() {
            let message = format!("`{}` takes whole numbers, not {}", call.written, operand.ty());
            return Err(Error::new(ErrorKind::Type, message).at(operand.1));
        }
        let operand = match operand.0 {
            Value::Weak(..) => {
                let mask = Mention(Value::constant(Number::Int(u64::MAX.into())), operand.1);
                self.apply("&", &[operand, mask])?
            }
            _ => operand,
        };
        let whole = self.cast(operand, DType::U64, TowardZero)?;
        let high = self.with_integer(Op::Shr, whole, DType::U64, 32);
        Ok([whole, high].map(|it| self.map.op(Op::Cast(DType::U32, TowardZero), &[it])))
    }

    fn joined(&mut self, words: Words) -> NodeId {
        let [low, high] = words.map(|it| self.map.op(Op::Cast(DType::U64, TowardZero), &[it]));
        let high = self.with_integer(Op::Shl, high, DType::U64, 32);
        self.map.op(Op::Or, &[low, high])
    }

    fn with_integer(&mut self, op: Op, x: NodeId, dtype: DType, number: u64) -> NodeId {
        let number = self.map.constant(dtype, number);
        self.map.op(op, &[x, number])
    }

    fn float(&mut self, number: f64, dtype: DType) -> NodeId {
        let bits = evaluate(Op::Cast(dtype, NearestEven), DType::F64, &[number.to_bits()]);
        self.map.constant(dtype, bits)
    }

    fn threefry(&mut self, key: Words, counter: Words) -> Words {
        let mixed = self.map.op(Op::Xor, &key);
        let keys = [key[0], key[1], self.with_integer(Op::Xor, mixed, DType::U32, KEY_PARITY)];
        let [mut x, mut y] = [0, 1].map(|it| self.map.op(Op::ADD, &[counter[it], key[it]]));
        for injection in 1..=5 {
            for rotation in ROTATIONS[(injection - 1) % 2] {
                x = self.map.op(Op::ADD, &[x, y]);
                let left = self.with_integer(Op::Shl, y, DType::U32, rotation);
                let right = self.with_integer(Op::Shr, y, DType::U32, 32 - rotation);
                let rotated = self.map.op(Op::Or, &[left, right]);
                y = self.map.op(Op::Xor, &[rotated, x]);
            }
            let second = keys[(injection + 1) % 3];
            let second = self.with_integer(Op::ADD, second, DType::U32, injection as u64);
            x = self.map.op(Op::ADD, &[x, keys[injection % 3]]);
            y = self.map.op(Op::ADD, &[y, second]);
        }
        [x, y]
    }

    /// As many of the top bits as `dtype` holds, as a fraction in f32 or f64. No step rounds.
    fn uniform(&mut self, bits: Words, dtype: DType) -> NodeId {
        let precision = dtype.format().expect("a float").fraction_bits() + 1;
        let (word, unsigned, signed, float) = match dtype {
            DType::F64 => (self.joined(bits), DType::U64, DType::I64, DType::F64),
            _ => (bits[1], DType::U32, DType::I32, DType::F32),
        };
        let top = self.with_integer(Op::Shr, word, unsigned, (unsigned.bits() - precision).into());
        // Processors convert signed integers more quickly.
        let top = self.map.op(Op::Bitcast(signed), &[top]);
        let whole = self.map.op(Op::Cast(float, NearestEven), &[top]);
        let unit = self.float(1.0 / (1_u64 << precision) as f64, float);
        self.map.op(Op::MUL, &[whole, unit])
    }

    /// Box and Muller's transform of two uniform numbers.
    fn normal(&mut self, radius: Words, angle: Words, dtype: DType) -> NodeId {
        let [radius, angle] = [radius, angle].map(|bits| self.uniform(bits, dtype));
        let [one, minus_two, turn] =
            [1.0, -2.0, std::f64::consts::TAU].map(|it| self.float(it, dtype));
        let positive = self.map.op(Op::SUB, &[one, radius]);
        let logarithm = self.map.op(Op::Math(Math::Log), &[positive]);
        let square = self.map.op(Op::MUL, &[minus_two, logarithm]);
        let radius = self.map.op(Op::SQRT, &[square]);
        let angle = self.map.op(Op::MUL, &[turn, angle]);
        let cosine = self.map.op(Op::Math(Math::Cos), &[angle]);
        self.map.op(Op::MUL, &[radius, cosine])
    }
}
