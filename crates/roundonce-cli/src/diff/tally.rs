//! What is counted and summed over some pairs of elements.

use super::element::two_to;

/// How far apart two values may be and still count as equal.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub rtol: f64,
    pub atol: f64,
    pub max_ulp: Option<u64>,
    pub equal_nan: bool,
}

impl Tolerance {
    /// For finite values only.
    #[inline(always)]
    pub fn allows(self, error: f64, reference: f64, ulps: u64) -> bool {
        (error <= self.atol + self.rtol * reference.abs())
            | self.max_ulp.is_some_and(|most| ulps <= most)
    }
}

/// The figures that merge exactly, in any order.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The pairs whose bits differ, or across types, whose values do.
    pub differing: u64,
    /// The pairs beyond the tolerance; without one, those that differ.
    pub failing: u64,
    pub nans: [u64; 2],
    /// The pairs with a NaN or an infinity, which the norms and the histogram leave out.
    pub not_finite: u64,
    /// Those of them that are neither two NaNs nor the same infinity.
    pub broken: u64,
    pub max_abs: f64,
    pub max_ulp: u64,
}

impl Counts {
    pub fn merge(&mut self, other: &Self) {
        self.differing += other.differing;
        self.failing += other.failing;
        self.nans = [self.nans[0] + other.nans[0], self.nans[1] + other.nans[1]];
        self.not_finite += other.not_finite;
        self.broken += other.broken;
        self.max_abs = self.max_abs.max(other.max_abs);
        self.max_ulp = self.max_ulp.max(other.max_ulp);
    }
}

#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    /// Of `a - b`.
    pub error: Squares,
    /// Of `b`.
    pub reference: Squares,
    /// Of each `a - b` that is not zero.
    pub binades: Binades,
}

/// A sum of squares that neither overflows nor underflows: tiny, ordinary and huge terms are
/// summed apart, each on its own scale.
#[derive(Clone, Copy, Default)]
pub struct Squares(pub [f64; 3]);

const SHIFT: i32 = 600;

impl Squares {
    /// Adds the square of `size`, or if that has overflowed, of `a - b`.
    #[inline]
    pub fn add(&mut self, size: f64, [a, b]: [f64; 2]) {
        let (part, scaled) = match size {
            f64::INFINITY => (2, a * two_to(-SHIFT) - b * two_to(-SHIFT)),
            _ if size > two_to(450) => (2, size * two_to(-SHIFT)),
            _ if size < two_to(-450) => (0, size * two_to(SHIFT)),
            _ => (1, size),
        };
        self.0[part] += scaled * scaled;
    }

    /// Adds a sum that is zero or between 2^-900 and 2^900.
    pub fn add_ordinary(&mut self, sum: f64) {
        self.0[1] += sum;
    }

    /// The square root, as a factor and a power of two.
    fn root(self) -> (f64, i32) {
        let demoted = |sum: f64| sum * two_to(-SHIFT) * two_to(-SHIFT);
        match self.0 {
            [tiny, 0.0, 0.0] => (tiny.sqrt(), -SHIFT),
            [tiny, ordinary, 0.0] => ((ordinary + demoted(tiny)).sqrt(), 0),
            [_, ordinary, huge] => ((huge + demoted(ordinary)).sqrt(), SHIFT),
        }
    }

    /// The ratio of the two norms, which is 0 if the first is.
    pub fn relative_to(self, reference: Self) -> f64 {
        let ((over, up), (under, down)) = (self.root(), reference.root());
        let half = two_to((up - down) / 2);
        if over == 0.0 { 0.0 } else { over / under * half * half }
    }

    /// The binade of the root mean square of `terms` values, unless all are zero.
    pub fn typical_binade(self, terms: u64) -> Option<i32> {
        let (root, shift) = self.root();
        (root > 0.0).then(|| binade(root / (terms as f64).sqrt()) + shift)
    }
}

/// The exponent of the power of two at or below a positive `size`; 1024 for infinity.
pub fn binade(size: f64) -> i32 {
    match size.to_bits() >> 52 {
        0 => size.to_bits().ilog2() as i32 - 1074,
        biased => biased as i32 - 1023,
    }
}

/// How many values lie between each power of two and the next.
#[derive(Default)]
pub struct Binades {
    lowest: i32,
    counts: Vec<u64>,
}

impl Binades {
    #[inline]
    pub fn add(&mut self, binade: i32, count: u64) {
        if self.counts.is_empty() {
            self.lowest = binade;
        } else if binade < self.lowest {
            self.counts.splice(..0, (binade..self.lowest).map(|_| 0));
            self.lowest = binade;
        }
        let place = (binade - self.lowest) as usize;
        if place >= self.counts.len() {
            self.counts.resize(place + 1, 0);
        }
        self.counts[place] += count;
    }

    /// The binades that hold any, from the lowest.
    pub fn iter(&self) -> impl Iterator<Item = (i32, u64)> {
        (self.lowest..).zip(self.counts.iter().copied()).filter(|&(_, count)| count > 0)
    }
}
