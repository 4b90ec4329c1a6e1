//! a + t·b - t·a for any finite f64, whose terms may overflow, underflow or cancel.

use super::{NEGLIGIBLE, Scaled, Wide, confine};
use crate::lanes::exact::{Double, two_product, two_sum};
use crate::lanes::{Lanes, Mask, Ordered, Real};
use crate::math::kit::{at_least, power_of_two, two_to};
use crate::odd;

/// Two words that lie between the same values and ties of every format as the exact result.
pub fn lerp<L: Lanes>(cx: L, a: L::F64, b: L::F64, t: L::F64) -> Scaled<L, Wide<L>> {
    let split = |x: L::F64| {
        let (significand, exponent) = confine(cx, x, 0.0, 0.0);
        (x.eq(0.0_f64).select(x, significand), exponent)
    };
    let [(a, of_a), (b, of_b), (t, of_t)] = [a, b, t].map(split);
    let exponents = [of_a, of_t + of_b, of_t + of_a];

    // A term far below the next one counts only by its sign, so each wide gap is closed up.
    let [top, middle, bottom] = descending::<L>(exponents);
    let upper_excess = at_least(top - middle - NEGLIGIBLE, 0.0);
    let lower_excess = at_least(middle - bottom - NEGLIGIBLE, 0.0);
    let [for_a, for_tb, for_ta] = exponents.map(|exponent| {
        let upper = exponent.le(middle).select(upper_excess, cx.f64(0.0));
        let lower = exponent.le(bottom).select(lower_excess, cx.f64(0.0));
        power_of_two::<L>(exponent - top + upper + lower)
    });
    let (tb, ta) = (two_product(t, b * for_tb), two_product(-t, a * for_ta));

    // The last place is left for the approximate sum, and what then remains is its error.
    let mut words = [a * for_a, tb.hi, tb.lo, ta.hi, ta.lo, cx.f64(0.0)];
    (2..=5).for_each(|count| absorb_last(&mut words[..count]));
    let sum = words[1..5].iter().fold(words[0], |sum, &word| sum + word);
    words[5] = -sum;
    absorb_last(&mut words);
    let error = words[1..].iter().fold(words[0], |error, &word| odd::sum(cx, word, error));

    // So small a sum means that the two upper terms cancelled, and left the third with its own scale.
    let scale = sum.abs().lt(two_to(-200)).select(top - lower_excess, top);
    (two_sum(sum, error), scale)
}

fn descending<L: Lanes>([x, y, z]: [L::F64; 3]) -> [L::F64; 3] {
    let ordered = |p: L::F64, q: L::F64| p.lt(q).select((q, p), (p, q));
    let (x, y) = ordered(x, y);
    let (y, z) = ordered(y, z);
    let (x, y) = ordered(x, y);
    [x, y, z]
}

/// Shewchuk's growing of an expansion: if all words but the last ascend without sharing or
/// adjoining a bit, then afterwards all do. Their sum stays exactly the same.
fn absorb_last<R: Real>(words: &mut [R]) {
    let Some((last, earlier)) = words.split_last_mut() else { return };
    for word in earlier {
        Double { hi: *last, lo: *word } = two_sum(*last, *word);
    }
}
