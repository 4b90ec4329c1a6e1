//! One case through every public function that computes it.

use roundonce_core::{self as ours, Bf16, F16, Flags, Float, Rounding, rounded, software};

/// A way to compute something, its result, and the flags if it reports any.
pub type Answer = (&'static str, u64, Option<u8>);

pub trait Subject: Float {
    fn of(bits: u64) -> Self;
    fn bits(self) -> u64;
    /// The results of the functions that take no mode and report no flags.
    fn plain(operation: &str, operands: &[Self]) -> Vec<(&'static str, Self)>;
    /// The results of this type's own conversions from `value`.
    fn narrowed(_: f64, _: Option<f32>) -> Vec<Self> {
        Vec::new()
    }
}

/// An operator of Rust's or an instruction may give any NaN.
fn any_nan<T: Subject>(value: T) -> T {
    if value.partial_cmp(&value).is_none() {
        rounded::convert(value, Rounding::Up).0
    } else {
        value
    }
}

macro_rules! native {
    ($type:ty: $fma:ident $sqrt:ident $min:ident $max:ident $minimum:ident $maximum:ident
     $rint:ident $even:ident $round:ident $floor:ident $ceil:ident $trunc:ident) => {
        impl Subject for $type {
            fn of(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            fn plain(operation: &str, operands: &[Self]) -> Vec<(&'static str, Self)> {
                let root = |result| vec![("root", result)];
                match (operation, operands) {
                    ("fma", &[a, b, c]) => {
                        vec![
                            ("root", any_nan(ours::$fma(a, b, c))),
                            ("software", software::$fma(a, b, c)),
                        ]
                    }
                    ("sqrt", &[a]) => {
                        vec![("root", ours::$sqrt(a)), ("software", software::$sqrt(a))]
                    }
                    ("fmin", &[a, b]) => root(ours::$min(a, b)),
                    ("fmax", &[a, b]) => root(ours::$max(a, b)),
                    ("minimum", &[a, b]) => root(ours::$minimum(a, b)),
                    ("maximum", &[a, b]) => root(ours::$maximum(a, b)),
                    ("rint", &[a]) => vec![("rint", ours::$rint(a)), ("roundeven", ours::$even(a))],
                    ("round_away", &[a]) => root(ours::$round(a)),
                    ("floor", &[a]) => root(ours::$floor(a)),
                    ("ceil", &[a]) => root(ours::$ceil(a)),
                    ("trunc", &[a]) => root(ours::$trunc(a)),
                    _ => Vec::new(),
                }
            }
        }
    };
}
native!(f64: fma sqrt fmin fmax fminimum fmaximum rint roundeven round floor ceil trunc);
native!(f32: fmaf sqrtf fminf fmaxf fminimumf fmaximumf rintf roundevenf roundf floorf ceilf truncf);

macro_rules! half {
    ($type:ty) => {
        impl Subject for $type {
            fn of(bits: u64) -> Self {
                Self::from_bits(bits as u16)
            }
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            fn plain(operation: &str, operands: &[Self]) -> Vec<(&'static str, Self)> {
                let result = match (operation, operands) {
                    ("add", &[a, b]) => a + b,
                    ("sub", &[a, b]) => a - b,
                    ("mul", &[a, b]) => a * b,
                    ("div", &[a, b]) => a / b,
                    ("fma", &[a, b, c]) => a.mul_add(b, c),
                    ("sqrt", &[a]) => a.sqrt(),
                    ("fmin", &[a, b]) => a.min(b),
                    ("fmax", &[a, b]) => a.max(b),
                    ("minimum", &[a, b]) => a.minimum(b),
                    ("maximum", &[a, b]) => a.maximum(b),
                    ("rint", &[a]) => a.round_ties_even(),
                    ("round_away", &[a]) => a.round(),
                    ("floor", &[a]) => a.floor(),
                    ("ceil", &[a]) => a.ceil(),
                    ("trunc", &[a]) => a.trunc(),
                    _ => return Vec::new(),
                };
                vec![("method", result)]
            }
            fn narrowed(double: f64, single: Option<f32>) -> Vec<Self> {
                [Self::from_f64(double)].into_iter().chain(single.map(Self::from_f32)).collect()
            }
        }
    };
}
half!(F16);
half!(Bf16);

fn flagged<T: Subject>((result, flags): (T, Flags)) -> Answer {
    ("rounded", result.bits(), Some(flags.bits()))
}

fn convert<From: Subject, To: Subject>(bits: u64, mode: Rounding) -> Vec<Answer> {
    let value = From::of(bits);
    let mut answers = vec![flagged(rounded::convert::<From, To>(value, mode))];
    if mode == Rounding::NearestEven {
        let single = (size_of::<From>() <= 4).then(|| rounded::convert(value, mode).0);
        let results = To::narrowed(rounded::convert(value, mode).0, single);
        answers.extend(results.into_iter().map(|result| ("method", result.bits(), None)));
    }
    answers
}

/// Every answer to an operation, named as in vector files, whose result is a `T`.
pub fn answers<T: Subject>(operation: &str, mode: Rounding, bits: &[u64]) -> Vec<Answer> {
    let operands: Vec<T> = bits.iter().map(|&bits| T::of(bits)).collect();
    let explicit = match (operation, &operands[..]) {
        ("from_f64", _) => return convert::<f64, T>(bits[0], mode),
        ("from_f32", _) => return convert::<f32, T>(bits[0], mode),
        ("from_f16", _) => return convert::<F16, T>(bits[0], mode),
        ("from_bf16", _) => return convert::<Bf16, T>(bits[0], mode),
        ("add", &[a, b]) => Some(rounded::add(a, b, mode)),
        ("sub", &[a, b]) => Some(rounded::sub(a, b, mode)),
        ("mul", &[a, b]) => Some(rounded::mul(a, b, mode)),
        ("div", &[a, b]) => Some(rounded::div(a, b, mode)),
        ("sqrt", &[a]) => Some(rounded::sqrt(a, mode)),
        ("fma", &[a, b, c]) => Some(rounded::fma(a, b, c, mode)),
        _ => None,
    };
    let mut answers = Vec::from_iter(explicit.map(flagged));
    if explicit.is_none() || mode == Rounding::NearestEven {
        let plain = T::plain(operation, &operands);
        answers.extend(plain.into_iter().map(|(path, result)| (path, result.bits(), None)));
    }
    answers
}
