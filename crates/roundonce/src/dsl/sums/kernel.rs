//! What a kernel does to add a float.

use super::{ADDITIONS, ANY_SPECIAL, Cut, HEADER, MINUS_INFINITY, PLUS_INFINITY, USED};
use crate::DType;
use crate::dsl::data::from_bits;
use crate::dsl::memory::Memory;
use crate::dsl::{Bool, Builder, Numeric, UInt, Unsigned, Value};
use roundonce_ir::Update;

/// The digits of one buffer.
#[derive(Clone, Copy)]
struct Digits<'k> {
    k: Builder<'k>,
    memory: Memory,
    cut: Cut,
    /// The element, and whether it exists.
    index: UInt<'k>,
    in_bounds: Bool<'k>,
}

/// Adds `term` to an element of the memory with this number.
pub fn add<'k, T: Numeric>(k: Builder<'k>, id: usize, index: UInt<'k>, term: Value<'k, T>) {
    let mut recorder = k.recorder();
    let in_bounds = Value::from_nodes(k, &[recorder.check(id, index.nodes()[0])]);
    let (memory, may_repeat) =
        (Memory { ty: DType::U64, ..recorder.memories[id] }, recorder.may_repeat());
    recorder.interface.additions += u64::from(!may_repeat);
    drop(recorder);

    let digits = Digits { k, memory, cut: Cut::of(T::DTYPE), index, in_bounds };
    if may_repeat {
        digits.update(Update::AddUnshared, k.constant(ADDITIONS as u32), k.constant(1));
    }
    match T::DTYPE {
        DType::F64 => digits.add(term.cast::<f64>().bitcast::<u64>()),
        _ => digits.add(term.cast::<f32>().bitcast::<u32>()),
    }
}

impl<'k> Digits<'k> {
    fn update(self, update: Update, word: UInt<'k>, value: Value<'k, u64>) {
        let place = [self.in_bounds.nodes()[0], word.nodes()[0]];
        self.k.recorder().write(self.memory, Some(update), place, value.nodes());
    }

    fn word(self, plane: UInt<'k>) -> UInt<'k> {
        plane * UInt::from_nodes(self.k, &[self.memory.len]) + self.index + HEADER as u32
    }

    fn used(self) -> Value<'k, u64> {
        let (always, word) = (self.k.constant(true), self.k.constant(USED as u32));
        Value::from_nodes(
            self.k,
            &self.k.recorder().read(self.memory, always.nodes()[0], word.nodes()[0]),
        )
    }

    /// Adds the float with these bits.
    fn add<W: Unsigned>(self, bits: Value<'k, W>) {
        let Self { k, cut, .. } = self;
        let (format, number) = (cut.format(), |n: u64| k.constant(from_bits::<W>(n)));
        let (magnitude, fraction_bits) =
            (bits & number(format.magnitude_mask()), number(format.fraction_bits().into()));
        let (is_negative, is_finite) =
            (bits.ne(magnitude), magnitude.lt(number(format.infinity())));

        let binade = (magnitude >> fraction_bits).max(number(1)) - number(1);
        let significand = is_finite.select(magnitude - (binade << fraction_bits), number(0));
        let plane = (binade >> number(cut.stride.ilog2().into())).cast::<u32>();
        let shift = binade & number((cut.stride - 1).into());
        if cut.reach == 1 {
            let digit = (significand << shift).cast::<i32>();
            self.update(
                Update::AddUnshared,
                self.word(plane),
                is_negative.select(-digit, digit).cast(),
            );
        } else {
            for above in 0..cut.reach {
                let piece = if above == 0 {
                    significand << shift
                } else {
                    significand >> (number(32 * u64::from(above)) - shift)
                };
                let digit = (piece & number(u32::MAX.into())).cast::<i64>();
                self.update(
                    Update::AddUnshared,
                    self.word(plane + above),
                    is_negative.select(-digit, digit).cast(),
                );
            }
        }

        // Either cut has 32 bits for its planes. A stale read only makes a needless update.
        let bit = 1_u32 << (plane >> cut.sharing);
        let is_new = (bit & !self.used().cast::<u32>()).ne(0) & magnitude.ne(number(0));
        k.if_(is_new | !is_finite, || {
            let mark = is_finite.select(bit.cast::<u64>(), ANY_SPECIAL);
            self.update(Update::Or, k.constant(USED as u32), mark);
            let infinity = is_negative.select(MINUS_INFINITY, PLUS_INFINITY);
            let kind = magnitude
                .eq(number(format.infinity()))
                .select(infinity, PLUS_INFINITY | MINUS_INFINITY);
            k.if_(!is_finite, || self.update(Update::Or, self.word(k.constant(cut.planes)), kind));
        });
    }
}
