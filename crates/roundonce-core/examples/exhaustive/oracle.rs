//! Expected results, by `f64` arithmetic and comparison with a list of a format's values.
//!
//! An operation gives a stand-in: the exact result, or an `f64` on the same side of every value
//! and every midpoint of a 16-bit format.

use roundonce_core::Rounding;

pub const INVALID: u8 = 16;
pub const DIVIDE_BY_ZERO: u8 = 8;
const OVERFLOW: u8 = 4;
const UNDERFLOW: u8 = 2;
const INEXACT: u8 = 1;

/// The upper bits of an `f64` that decide between which two values of a format it lies.
const KEY_BITS: u32 = 11 + 10;
/// The bits after the key and one more, which matter to nearest only if all are zero.
const LOW_BITS: u32 = 63 - KEY_BITS - 1;

/// A 16-bit format.
pub struct Table {
    /// The number for each pattern.
    numbers: Box<[f64; 1 << 16]>,
    /// The numbers from +0 up, and then the power of two that would follow the largest.
    ladder: Vec<f64>,
    /// For each key, the last finite step of the ladder that is not above it.
    floors: Vec<u16>,
    /// What `round` gives to nearest, by the key, the next bit, and whether any lower one is set.
    nearest: Vec<u16>,
    least_normal: f64,
    quiet: u16,
}

impl Table {
    pub fn new(exponent_bits: u32) -> Self {
        let fraction_bits = 15 - exponent_bits;
        let (binade, bias) = (1_u16 << fraction_bits, (1 << (exponent_bits - 1)) - 1);
        let infinity = 0x8000 - binade;
        let step = |bits: u16| {
            let (field, fraction) = (bits / binade, bits % binade);
            let significand = if field == 0 { fraction } else { binade + fraction };
            f64::from(significand)
                * 2_f64.powi(i32::from(field.max(1)) - bias - fraction_bits as i32)
        };
        let ladder: Vec<f64> = (0..=infinity).map(step).collect();
        let magnitude = |bits: u16| match bits {
            _ if bits < infinity => step(bits),
            _ if bits == infinity => f64::INFINITY,
            _ => f64::NAN,
        };
        let positive = (0..0x8000).map(magnitude);
        let numbers: Box<[f64]> = positive.clone().chain(positive.map(|x| -x)).collect();
        let floor = |key: u64| {
            let number = f64::from_bits(key << (63 - KEY_BITS));
            ladder[1..infinity.into()].partition_point(|&step| step <= number) as u16
        };
        let mut table = Self {
            nearest: Vec::new(),
            numbers: numbers.try_into().unwrap(),
            floors: (0..1 << KEY_BITS).map(floor).collect(),
            least_normal: step(binade),
            quiet: binade / 2,
            ladder,
        };
        let nearest = |index: u64| {
            let number = f64::from_bits((index >> 1 << LOW_BITS) + index % 2);
            table.round(number, Rounding::NearestEven).0
        };
        table.nearest = (0..4 << KEY_BITS).map(nearest).collect();
        table
    }

    #[inline(always)]
    pub fn number(&self, bits: u16) -> f64 {
        self.numbers[usize::from(bits)]
    }

    #[inline(always)]
    pub fn is_signalling(&self, bits: u16) -> bool {
        self.number(bits).is_nan() && bits & self.quiet == 0
    }

    #[inline(always)]
    pub fn nan(&self) -> u16 {
        self.infinity() | self.quiet
    }

    #[inline(always)]
    fn infinity(&self) -> u16 {
        self.ladder.len() as u16 - 1
    }

    #[inline(always)]
    pub fn nearest(&self, number: f64) -> u16 {
        let bits = number.abs().to_bits();
        let index = bits >> LOW_BITS << 1 | u64::from(bits << (64 - LOW_BITS) != 0);
        self.nearest[index as usize] | u16::from(number.is_sign_negative() & !number.is_nan()) << 15
    }

    /// The pattern, and the flags that rounding raises.
    #[inline(always)]
    pub fn round(&self, number: f64, mode: Rounding) -> (u16, u8) {
        let (negative, x) = (number.is_sign_negative(), number.abs());
        let sign = u16::from(negative) << 15;
        if !x.is_finite() {
            return (if x.is_nan() { self.nan() } else { sign | self.infinity() }, 0);
        }
        let goes_up = |below: f64, above: f64, below_is_odd: bool| {
            let middle = (below + above) / 2.0;
            match mode {
                Rounding::NearestEven => (x > middle) | (x == middle) & below_is_odd,
                Rounding::NearestAway => x >= middle,
                Rounding::TowardZero => false,
                Rounding::Up => (x > below) & !negative,
                Rounding::Down => (x > below) & negative,
            }
        };
        let floor = self.floors[(x.to_bits() >> (63 - KEY_BITS)) as usize];
        let (below, above) = (self.ladder[usize::from(floor)], self.ladder[usize::from(floor) + 1]);
        let magnitude = floor + u16::from(goes_up(below, above, floor % 2 == 1));

        // With no limit on the exponent, the steps below the least normal would be half as long.
        let last_tiny = self.least_normal - self.ladder[1] / 2.0;
        let is_tiny = x < self.least_normal && !goes_up(last_tiny, self.least_normal, true);
        let flags = match () {
            () if x == below => 0,
            () if is_tiny => INEXACT | UNDERFLOW,
            () if x >= above || magnitude == self.infinity() => INEXACT | OVERFLOW,
            () => INEXACT,
        };
        (sign | magnitude, flags)
    }
}

/// The stand-in for `a + b`. The mode decides only the sign of a zero.
#[inline(always)]
pub fn sum(a: f64, b: f64, mode: Rounding) -> f64 {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    // A term this small shows only by its sign. Any larger one adds exactly, as each has few bits.
    let least = large.abs() / f64::from(1 << 30);
    let vanishes = small != 0.0 && small.abs() < least && large.is_finite();
    let small = if vanishes { least.copysign(small) } else { small };
    if mode == Rounding::Down { -(-large - small) } else { large + small }
}

/// A two-operand operation that rounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
}

impl Arithmetic {
    #[inline(always)]
    fn stand_in(self, x: f64, y: f64, mode: Rounding) -> f64 {
        // A product is exact, and a quotient of short numbers never comes close to another one.
        match self {
            Self::Add => sum(x, y, mode),
            Self::Sub => sum(x, -y, mode),
            Self::Mul => x * y,
            Self::Div => x / y,
        }
    }

    /// The pattern to nearest.
    #[inline(always)]
    pub fn nearest(self, table: &Table, a: u16, b: u16) -> u16 {
        table.nearest(self.stand_in(table.number(a), table.number(b), Rounding::NearestEven))
    }

    /// The pattern and the flags.
    #[inline(always)]
    pub fn expected(self, table: &Table, a: u16, b: u16, mode: Rounding) -> (u16, u8) {
        let (x, y) = (table.number(a), table.number(b));
        let stand_in = self.stand_in(x, y, mode);
        let (bits, flags) = table.round(stand_in, mode);
        let makes_nan = stand_in.is_nan() && !x.is_nan() && !y.is_nan();
        if makes_nan || table.is_signalling(a) || table.is_signalling(b) {
            (bits, INVALID)
        } else if stand_in.is_infinite() && x.is_finite() && y.is_finite() {
            (bits, DIVIDE_BY_ZERO)
        } else {
            (bits, flags)
        }
    }
}

/// The pattern and the flags for the `f32` with these bits.
#[inline(always)]
pub fn cast(table: &Table, bits: u32, mode: Rounding) -> (u16, u8) {
    let number = f32::from_bits(bits);
    let (rounded, flags) = table.round(number.into(), mode);
    (rounded, if number.is_nan() && bits & 1 << 22 == 0 { INVALID } else { flags })
}

/// The pattern for `a * b + c`.
#[inline(always)]
pub fn fma(table: &Table, [a, b, c]: [u16; 3]) -> u16 {
    let product = table.number(a) * table.number(b);
    table.nearest(sum(product, table.number(c), Rounding::NearestEven))
}

/// The patterns of `fmin`, `fmax`, `minimum` and `maximum`.
#[inline(always)]
pub fn extremes(table: &Table, a: u16, b: u16) -> [u16; 4] {
    let (x, y, nan) = (table.number(a), table.number(b), table.nan());
    match (x.is_nan(), y.is_nan()) {
        (true, true) => [nan; 4],
        (true, false) => [b, b, nan, nan],
        (false, true) => [a, a, nan, nan],
        _ if x < y || x == y && x.is_sign_negative() => [a, b, a, b],
        _ => [b, a, b, a],
    }
}
