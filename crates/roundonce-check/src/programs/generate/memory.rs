//! Indexed accesses that stay in range and do not race.

use super::Generator;
use crate::BUFFER_LENGTH;
use roundonce_ir::{Array, DType, Local, Op, ParamId, Rounding, Update, Values};

/// An array, and what invocations may do with it.
#[derive(Clone, Copy)]
pub enum Usage {
    ReadOnly(ParamId, DType),
    /// Each invocation has two elements.
    Owned(ParamId, DType),
    Atomic(ParamId, DType, Update),
    Local(Array, Local),
}

impl Generator {
    pub(super) fn declare_arrays(&self) {
        let builder = &self.builder;
        for _ in 0..2 + self.below(4) {
            let ty = self.ty();
            let usage = match self.below(4) {
                0 => Usage::ReadOnly(builder.buffer(ty), ty),
                1 => Usage::Owned(builder.buffer(ty), ty),
                2 => {
                    let ty = self.pick(&[DType::I32, DType::U32, DType::I64, DType::U64]);
                    Usage::Atomic(builder.buffer(ty), ty, self.pick(&Update::ALL))
                }
                _ => {
                    let local = Local { ty, length: self.pick(&[1, 2, 3, 5, 300]) };
                    Usage::Local(Array::Local(builder.local(local)), local)
                }
            };
            self.arrays.borrow_mut().push(usage);
        }
    }

    pub(super) fn access(&self) -> Values {
        let (builder, usage) = (&self.builder, self.pick(&self.arrays.borrow()));
        let length = match usage {
            Usage::Owned(..) => 2,
            Usage::Local(_, local) => local.length.into(),
            _ => BUFFER_LENGTH as u64,
        };
        // A disabled index may be anything; most are brought in range, or just past it.
        let bits = self.cast(self.raw_bits(self.value(self.ty())), DType::U32, Rounding::default());
        let mut index = builder.val(bits);
        if self.percent(80) {
            index = index.binary(Op::Rem, length + 1);
        }
        let mut enabled = index.lt(length);
        if self.percent(30) {
            enabled = enabled & builder.val(self.value(DType::Bool));
        }
        let (array, ty, writes) = match usage {
            Usage::ReadOnly(buffer, _) if self.percent(40) => {
                // Neighbours that are known to be in range, from an index that may wrap.
                let (before, always) = ((index & 255) - 1, builder.constant(DType::Bool, 1));
                let indices = [1, 2, 200].map(|past| (before + past).value);
                return indices
                    .iter()
                    .map(|&at| builder.read(Array::Buffer(buffer), always, at))
                    .collect();
            }
            Usage::ReadOnly(buffer, ty) => (Array::Buffer(buffer), ty, false),
            Usage::Owned(buffer, ty) => {
                index = builder.val(builder.index()) * 2 + index;
                (Array::Buffer(buffer), ty, self.percent(60))
            }
            Usage::Local(array, local) => (array, local.ty, self.percent(50)),
            Usage::Atomic(buffer, ty, update) => {
                builder.atomic(update, buffer, enabled.value, index.value, self.value(ty));
                return Values::new();
            }
        };
        if writes {
            builder.write(array, enabled.value, index.value, self.value(ty));
            return Values::new();
        }
        Values::from_elem(builder.read(array, enabled.value, index.value), 1)
    }
}
