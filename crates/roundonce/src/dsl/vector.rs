//! The operations that cross the lanes of a small vector.

use super::data::{Numeric, Real, Signed};
use super::tape::Node;
use super::{Builder, Operand, Value};
use crate::{Bf16, Element, Error, ErrorKind, F16};

/// Some lanes of `T` for [`Value::of`]: a constant, a scalar value, a vector value, or a tuple of up to eight of those.
#[diagnostic::on_unimplemented(message = "`{Self}` does not give lanes of `{T}`")]
pub trait Lanes<'k, T: Element>: Copy {
    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    const HAS_VALUE: bool;
    #[doc(hidden)]
    fn builder(self) -> Option<Builder<'k>>;
    #[doc(hidden)]
    fn append(self, k: Builder<'k>, lanes: &mut Vec<Value<'k, T>>);
}

macro_rules! constant_lanes {
    ($([$($generics:tt)*] $constant:ty => $lane:ty;)*) => {$(
        impl<'k, $($generics)*> Lanes<'k, $lane> for $constant {
            const COUNT: usize = 1;
            const HAS_VALUE: bool = false;

            fn builder(self) -> Option<Builder<'k>> {
                None
            }

            fn append(self, k: Builder<'k>, lanes: &mut Vec<Value<'k, $lane>>) {
                lanes.push(self.operand(k));
            }
        }
    )*};
}
constant_lanes!([T: Element] T => T; [] f64 => F16; [] f64 => Bf16;);

impl<'k, D: super::Data> Lanes<'k, D::Scalar> for Value<'k, D> {
    const COUNT: usize = D::WIDTH;
    const HAS_VALUE: bool = true;

    fn builder(self) -> Option<Builder<'k>> {
        Some(self.k)
    }

    fn append(self, _: Builder<'k>, lanes: &mut Vec<Value<'k, D::Scalar>>) {
        const { assert!(D::HAS_LANES, "a struct or a matrix has no lanes") };
        lanes.extend((0..D::WIDTH).map(|lane| self.lane(lane)));
    }
}

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        impl<'k, T: Element, $($part: Lanes<'k, T>),*> Lanes<'k, T> for ($($part,)*) {
            const COUNT: usize = 0 $(+ $part::COUNT)*;
            const HAS_VALUE: bool = false $(|| $part::HAS_VALUE)*;

            fn builder(self) -> Option<Builder<'k>> {
                None$(.or(self.$position.builder()))*
            }

            fn append(self, k: Builder<'k>, lanes: &mut Vec<Value<'k, T>>) {
                $(self.$position.append(k, lanes);)*
            }
        }
    )*};
}

tuples! {
    (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

macro_rules! named_lanes {
    ($($name:ident $lane:literal),*) => {$(
        #[doc = concat!("Lane ", $lane, ".")]
        pub fn $name(self) -> Value<'k, T> {
            const { assert!($lane < N, "the vector has no such lane") };
            self.extract($lane)
        }
    )*};
}

/// Lanes are chosen while the kernel is built, and one that does not exist fails the compilation.
/// To choose as the kernel runs, use a [local array](super::Builder::array).
impl<'k, T: Element, const N: usize> Value<'k, [T; N]> {
    /// A vector of these lanes.
    pub fn new(lanes: [Value<'k, T>; N]) -> Self {
        Self::from_lanes(lanes[0].k, |lane| lanes[lane].nodes()[0])
    }

    /// A vector of a tuple's scalars, vectors and constants, in order, as in `Float4::of((position, 1.0))`.
    ///
    /// ```compile_fail,E0080
    /// # use roundonce::dsl::*;
    /// Program::<(In<[f32; 2]>, Out<[f32; 4]>)>::new(["x", "y"], |_, (x, y)| y.set(Float4::of((x, 1.0))));
    /// ```
    pub fn of<L: Lanes<'k, T>>(parts: L) -> Self {
        const { assert!(L::COUNT == N, "the parts have another count of lanes than the vector") };
        const { assert!(L::HAS_VALUE, "for a vector of constants alone, write `k.constant([...])`") };
        let mut lanes = Vec::new();
        parts.append(parts.builder().expect("one part is a value"), &mut lanes);
        Self::new(std::array::from_fn(|lane| lanes[lane]))
    }

    /// A vector with this in every lane.
    pub fn splat(lane: Value<'k, T>) -> Self {
        Self::new([lane; N])
    }

    /// Every lane.
    pub fn to_array(self) -> [Value<'k, T>; N] {
        std::array::from_fn(|lane| self.extract(lane))
    }

    fn node(self, lane: usize) -> Node {
        self.nodes().get(lane).copied().unwrap_or_else(|| {
            let message = format!("a vector of {N} lanes has no lane {lane}");
            self.k.recorder().fail(Error::new(ErrorKind::Range, message));
            self.nodes()[0]
        })
    }

    /// One lane.
    pub fn extract(self, lane: usize) -> Value<'k, T> {
        Value::from_nodes(self.k, &[self.node(lane)])
    }

    named_lanes!(x 0, y 1, z 2, w 3);

    /// A copy with one lane replaced.
    pub fn insert(self, lane: usize, value: impl Operand<'k, T>) -> Self {
        self.node(lane);
        let new = value.operand(self.k).nodes()[0];
        Self::from_lanes(self.k, |other| if other == lane { new } else { self.node(other) })
    }

    /// A vector of the listed lanes: `swizzle([2, 1, 0])` is a shader's `.zyx`.
    pub fn swizzle<const M: usize>(self, lanes: [usize; M]) -> Value<'k, [T; M]> {
        Value::from_lanes(self.k, |lane| self.node(lanes[lane]))
    }

    fn fold(self, combine: fn(Value<'k, T>, Value<'k, T>) -> Value<'k, T>) -> Value<'k, T> {
        (1..N).map(|lane| self.extract(lane)).fold(self.extract(0), combine)
    }
}

impl<'k, T: Numeric, const N: usize> Value<'k, [T; N]> {
    /// `((x + y) + z) + …`: the lanes are added from first to last, and each sum is rounded.
    pub fn sum(self) -> Value<'k, T> {
        self.fold(|a, b| a + b)
    }

    /// `(self * other).sum()`: each product is rounded, and they are added from first to last.
    pub fn dot(self, other: impl Operand<'k, [T; N]>) -> Value<'k, T> {
        (self * other).sum()
    }
}

impl<'k, T: Signed> Value<'k, [T; 3]> {
    /// The cross product. Each lane is a difference of two rounded products, so `a.cross(a)` is zero.
    pub fn cross(self, other: impl Operand<'k, [T; 3]>) -> Self {
        let (other, next, last) = (other.operand(self.k), [1, 2, 0], [2, 0, 1]);
        self.swizzle(next) * other.swizzle(last) - self.swizzle(last) * other.swizzle(next)
    }
}

impl<'k, T: Real, const N: usize> Value<'k, [T; N]> {
    /// `self.dot(self).sqrt()`, as in a shader. The squares may overflow or underflow, which
    /// [`hypot`](Self::hypot) does not.
    pub fn length(self) -> Value<'k, T> {
        self.dot(self).sqrt()
    }

    /// `(self - other).length()`.
    pub fn distance(self, other: impl Operand<'k, [T; N]>) -> Value<'k, T> {
        (self - other).length()
    }

    /// `self / self.length()`, which is NaN for a vector of zeros.
    pub fn normalize(self) -> Self {
        self / self.length()
    }
}

impl<'k, const N: usize> Value<'k, [bool; N]> {
    /// Whether any lane is true.
    pub fn any(self) -> Value<'k, bool> {
        self.fold(|a, b| a | b)
    }

    /// Whether every lane is true.
    pub fn all(self) -> Value<'k, bool> {
        self.fold(|a, b| a & b)
    }

    /// The lanes of `yes` where this is true, and of `no` elsewhere.
    pub fn select<T: Element>(
        self,
        yes: impl Operand<'k, [T; N]>,
        no: impl Operand<'k, [T; N]>,
    ) -> Value<'k, [T; N]> {
        yes.operand(self.k).where_else(no.operand(self.k), |lane| self.nodes()[lane])
    }
}
