//! The ring of numbers of any length, which is exact.
//!
//! A number has a sign, and digits of 32 bits in the kernel's scratch array. Its room there is enough
//! for the worst operands, but the work follows the digits that it really has.

use super::extent::Extent;
use super::ring::{Approximation, Measured, Ring, Sign, two_sum, two_to};
use crate::control::{always, count, each, each_from_first, read, write};
use crate::{Array, Builder, DType, Format, Local, Op, Val};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::{Rc, Weak};

const DIGIT: u64 = u32::MAX as u64;

pub(super) struct Digits<'b> {
    builder: &'b Builder,
    /// The parts of the array that were given out, in order. One is free once its numbers are dropped.
    rooms: RefCell<Vec<Weak<Range<u32>>>>,
    end: Cell<u32>,
}

/// Its lowest and its highest digit are not zero, so a zero has none.
#[derive(Clone)]
pub(super) struct Number<'b> {
    /// The place of the lowest digit in the array, and the count of digits, as `u32`.
    first: Val<'b>,
    length: Val<'b>,
    /// The lowest digit's unit is 2^32 to the power of this `i32`.
    exponent: Val<'b>,
    is_negative: Val<'b>,
    extent: Extent,
    /// The parts of the array that it may lie in.
    rooms: Vec<Rc<Range<u32>>>,
}

/// The digits that two terms cover together, with one more for a carry.
struct Span<'b> {
    exponent: Val<'b>,
    length: Val<'b>,
}

impl<'b> Digits<'b> {
    pub fn new(builder: &'b Builder) -> Self {
        Self { builder, rooms: RefCell::default(), end: Cell::new(1) }
    }

    /// The length that the array has needed so far.
    pub fn room(&self) -> u32 {
        self.end.get()
    }

    fn array(&self) -> Array {
        Array::Local(self.builder.scratch(Local { ty: DType::U32, length: self.room() }))
    }

    /// The first free part of the array that holds any number of this extent, and what computing it writes.
    fn take_room(&self, extent: Extent) -> Rc<Range<u32>> {
        let length = ((extent.high - extent.low) / 32 + 4) as u32;
        let mut rooms = self.rooms.borrow_mut();
        rooms.retain(|room| room.strong_count() > 0);
        let (mut start, mut place) = (0, 0);
        for taken in rooms.iter().filter_map(Weak::upgrade) {
            if length.saturating_add(start) <= taken.start {
                break;
            }
            (start, place) = (taken.end, place + 1);
        }
        let room = Rc::new(start..length.saturating_add(start));
        rooms.insert(place, Rc::downgrade(&room));
        self.end.set(self.room().max(room.end));
        room
    }

    /// The digit at this place from a number's lowest, as a `u64`. Outside the number it is zero.
    fn digit(&self, of: &Number<'b>, place: Val<'b>) -> Val<'b> {
        read(self.array(), place.lt(of.length), of.first + place).cast(DType::U64)
    }

    /// The number whose digits `next` gives in turn, from their place and a carry that it may change.
    fn filled(
        &self,
        (extent, is_negative): (Extent, Val<'b>),
        Span { exponent, length }: Span<'b>,
        next: impl FnOnce(Val<'b>, &mut Val<'b>) -> Val<'b>,
    ) -> Number<'b> {
        let (room, zero) = (self.take_room(extent), count(self.builder, 0_u32));
        let start = count(self.builder, room.start);
        let mut state = [self.builder.bits(DType::U64, 0), length, zero];
        each([zero, length], &mut state, |place, state| {
            let digit = next(place, &mut state[0]).cast(DType::U32);
            write(self.array(), always(self.builder), start + place, digit);
            state[1] = digit.ne(0_u64).select(state[1].min(place), state[1]);
            state[2] = digit.ne(0_u64).select(place + 1_u64, state[2]);
        });
        let (lowest, end) = (state[1].min(state[2]), state[2]);
        let (first, length, exponent) = (start + lowest, end - lowest, exponent + lowest.signed());
        Number { first, length, exponent, is_negative, extent, rooms: vec![room] }
    }

    fn span(&self, [a, b]: [&Number<'b>; 2]) -> Span<'b> {
        // A zero has no place, so it takes that of the other term.
        let [(a_low, a_end), (b_low, b_end)] = [(a, b), (b, a)].map(|(own, other)| {
            let low = own.length.eq(0_u64).select(other.exponent, own.exponent);
            (low, low + own.length.signed())
        });
        let are_zeros = (a.length | b.length).eq(0_u64);
        let (exponent, end) = (a_low.min(b_low), a_end.max(b_end));
        Span { exponent, length: (!are_zeros).select((end - exponent).unsigned() + 1_u64, 0_u64) }
    }

    /// A digit of the sum of two terms, or of its negative, in two's complement.
    fn digit_of_sum(
        &self,
        (terms, is_negated): ([&Number<'b>; 2], Val<'b>),
        position: Val<'b>,
        carry: &mut Val<'b>,
    ) -> Val<'b> {
        let total = terms.iter().fold(*carry, |total, term| {
            let digit = self.digit(term, (position - term.exponent).unsigned());
            total + (term.is_negative ^ is_negated).select(digit.constant(0_u64) - digit, digit)
        });
        *carry = (total.signed() >> 32_u64).unsigned();
        total & DIGIT
    }

    fn sign_of(&self, is_zero: Val<'b>, is_negative: Val<'b>) -> Sign<'b> {
        let one = self.builder.bits(DType::F64, Format::F64.one());
        let value = is_zero.select(one.constant(0.0), is_negative.select(-one, one));
        Sign { value, is_sure: always(self.builder) }
    }
}

impl<'b> Ring<'b> for Digits<'b> {
    type Number = Number<'b>;

    fn builder(&self) -> &'b Builder {
        self.builder
    }

    fn leaf(&self, value: Val<'b>, extent: Extent) -> Number<'b> {
        let magnitude = value.abs().peek();
        let shift = (magnitude >> 52_u64).max(1_u64) - 1_u64;
        let whole = magnitude - (shift << 52_u64);
        // The least subnormal is 2^14 times the unit of the digit -34.
        let (offset, bit) = ((shift + 14_u64) >> 5_u64, (shift + 14_u64) & 31_u64);
        let exponent = offset.cast(DType::I32) - 34_u64;
        let span = Span { exponent, length: count(self.builder, 3_u32) };
        self.filled((extent, value.lt(0.0)), span, |place, _| {
            let dropped = place.cast(DType::U64) * 32_u64 - bit;
            place.eq(0_u64).select(whole << bit, whole >> dropped)
        })
    }

    fn sum(&self, a: &Number<'b>, b: &Number<'b>) -> Number<'b> {
        let (span, is_negative) = (self.span([a, b]), self.sign_of_sum(a, b).value.lt(0.0));
        let exponent = span.exponent;
        self.filled((a.extent.sum(b.extent), is_negative), span, |place, carry| {
            self.digit_of_sum(([a, b], is_negative), exponent + place.signed(), carry)
        })
    }

    fn product(&self, a: &Number<'b>, b: &Number<'b>) -> Number<'b> {
        let span = Span { exponent: a.exponent + b.exponent, length: a.length + b.length };
        let kind = (a.extent.product(b.extent), a.is_negative ^ b.is_negative);
        self.filled(kind, span, |place, carry| {
            // The halves of the products are added apart, so that neither sum overflows.
            let (mut halves, end) = ([*carry, carry.constant(0_u64)], place + 1_u64);
            let places = [end - end.min(b.length), end.min(a.length)];
            each_from_first(places, place.constant(1_u64), &mut halves, |own, halves| {
                let product = self.digit(a, own).binary(Op::MulHalves, self.digit(b, place - own));
                (halves[0], halves[1]) =
                    (halves[0] + (product & DIGIT), halves[1] + (product >> 32_u64));
            });
            *carry = (halves[0] >> 32_u64) + halves[1];
            halves[0]
        })
    }

    fn negative(&self, a: &Number<'b>) -> Number<'b> {
        Number { is_negative: !a.is_negative, ..a.clone() }
    }

    fn magnitude(&self, a: &Number<'b>) -> Number<'b> {
        Number { is_negative: !always(self.builder), ..a.clone() }
    }

    fn select(&self, condition: Val<'b>, yes: &Number<'b>, no: &Number<'b>) -> Number<'b> {
        let mut rooms = [&yes.rooms[..], &no.rooms].concat();
        rooms.sort_by_key(|room| room.start);
        rooms.dedup();
        Number {
            first: condition.select(yes.first, no.first),
            length: condition.select(yes.length, no.length),
            exponent: condition.select(yes.exponent, no.exponent),
            is_negative: condition.select(yes.is_negative, no.is_negative),
            extent: yes.extent.either(no.extent),
            rooms,
        }
    }

    fn sign(&self, a: &Number<'b>) -> Sign<'b> {
        self.sign_of(a.length.eq(0_u64), a.is_negative)
    }

    /// It stores nothing, so the terms may lie any distance apart.
    fn sign_of_sum(&self, a: &Number<'b>, b: &Number<'b>) -> Sign<'b> {
        let (Span { exponent, length }, never) = (self.span([a, b]), !always(self.builder));
        // The carry, and the union of the digits.
        let mut state = [self.builder.bits(DType::U64, 0); 2];
        each([length.constant(0_u64), length], &mut state, |place, state| {
            state[1] = state[1]
                | self.digit_of_sum(([a, b], never), exponent + place.signed(), &mut state[0]);
        });
        self.sign_of(state[1].eq(0_u64), state[0].ne(0_u64))
    }
}

impl<'b> Measured<'b> for Digits<'b> {
    fn approximation(&self, a: &Number<'b>) -> Approximation<'b> {
        let [first, second, third, fourth] = [1, 2, 3, 4].map(|down: u32| {
            let digit = self.digit(a, a.length - u64::from(down)).cast(DType::U32);
            digit.cast(DType::F64) * two_to(32 * (4 - down as i32))
        });
        let [head, lost] = two_sum(first, second);
        let scale = (a.exponent + a.length.signed() - 4_u64) * 32_u64;
        let words = two_sum(head, lost + (third + fourth));
        Approximation { words, scale, is_sure: always(self.builder) }
    }

    fn scaled(&self, a: Number<'b>, scale: Val<'b>) -> Number<'b> {
        Number { exponent: a.exponent + (scale >> 5_u64), ..a }
    }
}
