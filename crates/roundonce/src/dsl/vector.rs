//! The operations that cross the lanes of a small vector.

use super::data::Numeric;
use super::tape::Node;
use super::{Operand, Value};
use crate::{Element, Error, ErrorKind};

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
