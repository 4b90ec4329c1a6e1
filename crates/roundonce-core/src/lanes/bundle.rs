//! Groups of lane values that pass through control flow together.

use super::{Lane, Lanes};
use crate::DType;

/// A lane value, or a tuple, array or struct of them.
pub trait Bundle<L: Lanes>: Copy {
    /// Hands each value, in order, to `sink`.
    fn scatter(self, sink: &mut impl FnMut(L::Raw));
    /// Takes each value, in the same order, from `source`.
    fn gather(cx: L, source: &mut impl FnMut(DType) -> L::Raw) -> Self;
    /// [`Lane::choose`] on each value.
    fn choose_all(mask: L::Mask, yes: Self, no: Self) -> Self;
}

impl<V: Lane> Bundle<V::Lanes> for V {
    #[inline(always)]
    fn scatter(self, sink: &mut impl FnMut(<V::Lanes as Lanes>::Raw)) {
        sink(self.into_raw());
    }

    #[inline(always)]
    fn gather(cx: V::Lanes, source: &mut impl FnMut(DType) -> <V::Lanes as Lanes>::Raw) -> Self {
        V::from_raw(cx, source(V::DTYPE))
    }

    #[inline(always)]
    fn choose_all(mask: <V::Lanes as Lanes>::Mask, yes: Self, no: Self) -> Self {
        V::choose(mask, yes, no)
    }
}

impl<L: Lanes, T: Bundle<L>, const N: usize> Bundle<L> for [T; N] {
    #[inline(always)]
    fn scatter(self, sink: &mut impl FnMut(L::Raw)) {
        self.into_iter().for_each(|value| value.scatter(sink));
    }

    #[inline(always)]
    fn gather(cx: L, source: &mut impl FnMut(DType) -> L::Raw) -> Self {
        core::array::from_fn(|_| T::gather(cx, source))
    }

    #[inline(always)]
    fn choose_all(mask: L::Mask, yes: Self, no: Self) -> Self {
        core::array::from_fn(|i| T::choose_all(mask, yes[i], no[i]))
    }
}

/// Implements [`Bundle`] for a struct or tuple from the list of its fields.
macro_rules! bundle {
    ([$($generics:tt)*] $type:ty { $($field:tt),* } => $build:expr) => {
        impl<$($generics)*> $crate::lanes::Bundle<L> for $type {
            #[inline(always)]
            fn scatter(self, sink: &mut impl FnMut(L::Raw)) {
                $($crate::lanes::Bundle::<L>::scatter(self.$field, sink);)*
            }

            #[inline(always)]
            fn gather(cx: L, source: &mut impl FnMut($crate::DType) -> L::Raw) -> Self {
                $build(($({
                    let _ = stringify!($field);
                    $crate::lanes::Bundle::<L>::gather(cx, source)
                },)*))
            }

            #[inline(always)]
            fn choose_all(mask: L::Mask, yes: Self, no: Self) -> Self {
                $build(($($crate::lanes::Bundle::<L>::choose_all(mask, yes.$field, no.$field),)*))
            }
        }
    };
    ($name:ident { $($field:ident),* }) => {
        bundle!([L: $crate::lanes::Lanes] $name<L> { $($field),* }
            => |($($field,)*)| $name { $($field),* });
    };
}
pub(crate) use bundle;

bundle!([L: Lanes, A: Bundle<L>, B: Bundle<L>] (A, B) { 0, 1 } => core::convert::identity);
bundle!([L: Lanes, A: Bundle<L>, B: Bundle<L>, C: Bundle<L>] (A, B, C) { 0, 1, 2 }
    => core::convert::identity);
bundle!([L: Lanes, A: Bundle<L>, B: Bundle<L>, C: Bundle<L>, D: Bundle<L>] (A, B, C, D)
    { 0, 1, 2, 3 } => core::convert::identity);
