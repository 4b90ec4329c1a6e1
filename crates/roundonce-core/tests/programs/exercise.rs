//! Calls every numeric function on a fixed series of operands, and sums up the results.

use core::hint::black_box;
use roundonce_core::*;
use roundonce_math::Elementary;

/// A source of operands, and a digest of results.
pub struct Run {
    state: u64,
    pub digest: u64,
}

trait Bits: Float {
    fn draw(run: &mut Run) -> Self;
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($type:ty: $word:ty),*) => {$(
        impl Bits for $type {
            fn draw(run: &mut Run) -> Self {
                let [a, b, kind] = [run.next(), run.next(), run.next()].map(|word| word as $word);
                let (one, infinity) = (Self::from(1_u8).to_bits(), Self::INFINITY.to_bits());
                let near_one = (a & !infinity | one) & <$word>::MAX << (b % <$word>::BITS as $word / 2);
                black_box(Self::from_bits(match kind % 8 {
                    0 => a,
                    1 => a & !infinity,
                    2 => [0, infinity, infinity + 1, infinity - 1][b as usize % 4] | a & !(<$word>::MAX >> 1),
                    3 => a & b,
                    _ => near_one,
                }))
            }
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
        }
    )*};
}
bits!(f64: u64, f32: u32, F16: u16, Bf16: u16);

macro_rules! native {
    ($run:ident, $type:ty: $fma:ident $sqrt:ident; $($unary:ident)*; $($binary:ident)*) => {
        let [a, b, c, d]: [$type; 4] = $run.draw();
        // The instruction has its own NaN.
        let fused = $fma(a, b, c);
        $run.note(if fused.is_nan() { 0 } else { fused.bits() });
        $run.values([software::$fma(a, b, c), software::$sqrt(a), $sqrt(a)]);
        $run.values([$($unary(a * 99.0),)* $($binary(a, b),)*]);
        $run.values([horner(a, black_box(&[b, c, d][..])), estrin(a, &[b, c, d, b, c])]);
        $run.values([two_sum(a, b).1, fast_two_sum(a, b).1, two_product(a, b).1]);
        let (x, y) = (DoubleWord::new(a, b), DoubleWord::new(c, d));
        for word in [x + y, x - y, x * y, x / y, x.sqrt()] {
            $run.values([word.hi(), word.lo()]);
        }
    };
}

macro_rules! half {
    ($run:ident, $type:ty) => {
        let [a, b, c]: [$type; 3] = $run.draw();
        $run.values([a + b, a - b, a * b, a / b, a % b, a.fma(b, c), a.sqrt(), a.recip()]);
        $run.values([a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract()]);
        $run.values([a.min(b), a.max(b), a.minimum(b), a.maximum(b), a.signum(), a.copysign(b)]);
        let terms = [a, b, c].into_iter();
        $run.values::<$type, 2>([terms.clone().sum(), terms.product()]);
        let narrowed = [<$type>::from_f32(f32::draw($run)), <$type>::from_f64(f64::draw($run))];
        $run.values(narrowed);
        $run.note(a.to_f32().bits() ^ a.to_f64().bits());
        $run.note(a.total_cmp(&b) as u64 ^ u64::from(a < b) << 8 ^ (a.classify() as u64) << 9);
    };
}

macro_rules! math {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($($arg:ident),*);)*) => {
        fn math<T: Bits + Elementary>(run: &mut Run) {$({
            let [$($arg),*] = run.draw();
            run.values([<T as Elementary>::$name($($arg),*)]);
        })*}
    };
}
roundonce_core::functions!(math);

impl Run {
    pub fn new() -> Self {
        Self { state: black_box(1), digest: 0 }
    }

    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        self.state ^ self.state >> 32
    }

    pub fn note(&mut self, word: u64) {
        self.digest = (self.digest ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    }

    fn draw<T: Bits, const N: usize>(&mut self) -> [T; N] {
        core::array::from_fn(|_| T::draw(self))
    }

    fn values<T: Bits, const N: usize>(&mut self, values: [T; N]) {
        values.into_iter().for_each(|value| self.note(value.bits()));
    }

    fn flagged<T: Bits>(&mut self, (value, flags): (T, Flags)) {
        self.note(value.bits());
        self.note(flags.bits().into());
    }

    fn in_a_mode<T: Bits>(&mut self) {
        let [a, b, c]: [T; 3] = self.draw();
        let (word, mode) = (self.next(), Rounding::ALL[(self.next() % 5) as usize]);
        self.flagged(rounded::add(a, b, mode));
        self.flagged(rounded::sub(a, b, mode));
        self.flagged(rounded::mul(a, b, mode));
        self.flagged(rounded::div(a, b, mode));
        self.flagged(rounded::sqrt(a, mode));
        self.flagged(rounded::fma(a, b, c, mode));
        self.flagged(rounded::round_to_integral(a, mode));
        self.flagged::<Bf16>(rounded::fma_narrowing(a, b, c, mode));
        self.flagged::<F16>(rounded::convert(a, mode));
        self.flagged::<f32>(rounded::convert(a, mode));
        self.flagged::<T>(rounded::from_integer(word as i64, mode));
        self.flagged::<T>(rounded::from_integer(word as u16, mode));
        self.note(rounded::to_integer::<T, i8>(a, mode).0 as u64);
        self.note(rounded::to_integer::<T, u64>(a, mode).0);
        // Its result may depend on the target.
        black_box(mul_add_relaxed(a, b, c));
    }

    pub fn step(&mut self) {
        let run = self;
        native!(run, f64: fma sqrt; round roundeven rint floor ceil trunc; fmin fmax fminimum fmaximum);
        native!(run, f32: fmaf sqrtf; roundf roundevenf rintf floorf ceilf truncf; fminf fmaxf fminimumf fmaximumf);
        half!(run, F16);
        half!(run, Bf16);
        run.in_a_mode::<f64>();
        run.in_a_mode::<f32>();
        run.in_a_mode::<F16>();
        run.in_a_mode::<Bf16>();
        // These cost more than all the rest.
        if run.next() % 16 == 0 {
            math::<f64>(run);
        }
        math::<f32>(run);
        math::<F16>(run);
        math::<Bf16>(run);
    }
}
