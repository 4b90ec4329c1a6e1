//! The kinds of parameter, and the Rust arguments that fit each.

use super::interface::{Declared, MOST_PARAMETERS, Usage};
use super::memory::{Handle, atomic::Update};
use super::{AtomicSlice, Builder, Data, Slice, SliceMut, Updatable, Value, Var};
use crate::device::Place;
use crate::{DType, Element};
use std::marker::PhantomData;

/// One `D` for all invocations, which get it as a [`Value`]. A new one never recompiles.
pub struct Uniform<D>(PhantomData<D>);

/// A `&[D]` with one element for each invocation, which gets its own as a [`Value`].
pub struct In<D>(PhantomData<D>);

/// A `&mut [D]` with one element for each invocation. That is a [`Var`] which starts at zero, and
/// is stored when the invocation ends.
pub struct Out<D>(PhantomData<D>);

/// As [`Out`], but the [`Var`] starts as the element, so the slice is updated in place.
pub struct InOut<D>(PhantomData<D>);

/// A `&[D]` of any length, all of which every invocation can read as a [`Slice`].
pub struct Buffer<D>(PhantomData<D>);

/// A `&mut [D]` cut into one equal chunk for each invocation, which gets its own as a [`SliceMut`].
pub struct Chunks<D>(PhantomData<D>);

/// A `&mut [T]` of any length that every invocation can update as an [`AtomicSlice`], in one of the
/// ways in [`atomic`](super::atomic).
///
/// Floats can only be added to. Each element then becomes the exact sum of its old value and of all that the launch
/// adds to it, rounded once. If what is added comes to zero, the element stays as it is. One launch makes at most
/// 2³¹ − 1 such additions, to a slice of at most 30 million elements that is not on a GPU.
pub struct Atomic<T, U>(PhantomData<(T, U)>);

/// A parameter's name. Only a [`Program`](super::Program) can make one, so a kernel's body cannot
/// declare a parameter for which a launch has no argument.
///
/// ```compile_fail,E0308
/// # use roundonce::dsl::*;
/// Program::<(Out<f32>,)>::new(["y"], |k, (y,)| y.set(In::<f32>::declare(k, "x")));
/// ```
pub struct Name(pub(super) String);

/// [`Uniform`], [`In`], [`Out`], [`InOut`], [`Buffer`], [`Chunks`] or [`Atomic`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of parameter",
    note = "wrap a type in `Uniform`, `In`, `Out`, `InOut`, `Buffer`, `Chunks` or `Atomic`"
)]
pub trait Parameter: 'static + sealed::Sealed {
    /// What the kernel's body gets for it.
    type Handle<'k>: Copy;

    #[doc(hidden)]
    fn declare<'k>(k: Builder<'k>, name: &Name) -> Self::Handle<'k>;
}

/// A tuple of 1 to 16 [`Parameter`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a signature",
    note = "write a tuple of parameters, such as `(In<f32>, Out<f32>)` or `(InOut<f32>,)`"
)]
pub trait Signature: 'static + sealed::Sealed {
    /// What the kernel's body gets: a tuple of each parameter's handle.
    type Handles<'k>: Copy;
    /// An array with a name for each parameter.
    type Names<'n>: AsRef<[&'n str]>;

    #[doc(hidden)]
    fn declare<'k>(k: Builder<'k>, names: &[Name]) -> Self::Handles<'k>;
}

/// What a launch takes for the parameter `P`: the data itself for a [`Uniform`], and otherwise a
/// reference to a slice, an array or a `Vec`, which is `&mut` if the kernel writes to it. With the
/// `cuda` feature, such a reference to a `DeviceArray` fits too.
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit the parameter `{P}`")]
pub trait Argument<P>: sealed::Argument<P> {}

impl<P, A: sealed::Argument<P>> Argument<P> for A {}

/// A tuple of one [`Argument`] for each parameter of the signature `S`.
///
/// ```compile_fail,E0277
/// # use roundonce::dsl::*;
/// fn run(routine: Routine<(Out<f32>,)>, y: &mut [f64]) { routine.launch(1, (y,)); }
/// ```
/// ```compile_fail,E0277
/// # use roundonce::dsl::*;
/// fn run(routine: Routine<(Out<f32>,)>, y: &[f32]) { routine.launch(1, (y,)); }
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit the signature `{S}`")]
pub trait Arguments<S>: sealed::Arguments<S> {}

/// An argument without its type. It is valid while the argument is neither moved nor used.
#[derive(Clone, Copy)]
pub struct Raw {
    pub(super) address: *mut u8,
    /// The count of elements, or on the GPU, of scalars.
    pub(super) len: usize,
    /// The scalar type of an array on the GPU.
    pub(super) dtype: Option<DType>,
    pub(super) place: Place,
}

pub(super) mod sealed {
    use super::Raw;

    pub trait Sealed {}

    #[diagnostic::on_unimplemented(message = "`{Self}` does not fit the parameter `{P}`")]
    pub trait Argument<P> {
        fn raw(&mut self) -> Raw;
    }

    pub trait Arguments<S> {
        type Raws: AsRef<[Raw]>;
        fn raw(&mut self) -> Self::Raws;
    }
}

fn declare<D: Data>(k: Builder<'_>, name: &Name, usage: Usage) -> usize {
    let (ty, width) = (D::Scalar::DTYPE, D::WIDTH);
    k.recorder().declare_parameter(Declared { name: name.0.clone(), usage, ty, width })
}

fn indexed<D: Data>(k: Builder<'_>, position: usize) -> Handle<'_, D> {
    Handle::new(k, k.recorder().indexed(position))
}

macro_rules! parameters {
    ($($kind:ident: $handle:ident = |$k:ident, $position:ident| $make:expr;)*) => {$(
        impl<D: Data> sealed::Sealed for $kind<D> {}

        impl<D: Data> Parameter for $kind<D> {
            type Handle<'k> = $handle<'k, D>;

            fn declare<'k>($k: Builder<'k>, name: &Name) -> $handle<'k, D> {
                let $position = declare::<D>($k, name, Usage::$kind);
                $make
            }
        }
    )*};
}

parameters! {
    Uniform: Value = |k, position| Value::from_nodes(k, &k.recorder().uniform(position));
    In: Value = |k, position| Value::from_nodes(k, &k.recorder().input(position).0);
    Out: Var = |k, position| Var::new(k, k.recorder().output(position));
    InOut: Var = |k, position| Var::new(k, k.recorder().output(position));
    Buffer: Slice = |k, position| Slice(indexed(k, position));
    Chunks: SliceMut = |k, position| SliceMut(indexed(k, position));
}

impl<T: Updatable<U>, U: Update> sealed::Sealed for Atomic<T, U> {}

impl<T: Updatable<U>, U: Update> Parameter for Atomic<T, U> {
    type Handle<'k> = AtomicSlice<'k, T, U>;

    fn declare<'k>(k: Builder<'k>, name: &Name) -> AtomicSlice<'k, T, U> {
        AtomicSlice(
            indexed(
                k,
                declare::<T>(k, name, if T::DTYPE.is_float() { Usage::Sum } else { Usage::Atomic }),
            ),
            PhantomData,
        )
    }
}

impl<D: Data> sealed::Argument<Uniform<D>> for D {
    #[inline]
    fn raw(&mut self) -> Raw {
        Raw { address: std::ptr::from_mut(self).cast(), len: 1, place: Place::Host, dtype: None }
    }
}

macro_rules! shared_slices {
    ($($kind:ty),*) => {$(
        impl<D: Data, A: AsRef<[D]> + ?Sized> sealed::Argument<$kind> for &A {
            #[inline]
            fn raw(&mut self) -> Raw {
                let slice = A::as_ref(self);
                Raw { address: slice.as_ptr().cast_mut().cast(), len: slice.len(), place: Place::Host, dtype: None }
            }
        }
    )*};
}
shared_slices!(In<D>, Buffer<D>);

macro_rules! exclusive_slices {
    ($($kind:ty $([$update:ident])?),*) => {$(
        impl<D: Data, A: AsMut<[D]> + ?Sized $(, $update)?> sealed::Argument<$kind> for &mut A {
            #[inline]
            fn raw(&mut self) -> Raw {
                let slice = A::as_mut(self);
                Raw { address: slice.as_mut_ptr().cast(), len: slice.len(), place: Place::Host, dtype: None }
            }
        }
    )*};
}
exclusive_slices!(Out<D>, InOut<D>, Chunks<D>, Atomic < D, U > [U]);

macro_rules! tuples {
    ([$($p:ident $a:ident $i:tt)*]) => {};
    ([$($p:ident $a:ident $i:tt)*] $next_p:ident $next_a:ident $next_i:tt $($rest:tt)*) => {
        tuples!(@implement $next_i, $($p $a $i)* $next_p $next_a $next_i);
        tuples!([$($p $a $i)* $next_p $next_a $next_i] $($rest)*);
    };
    (@implement $last:tt, $($p:ident $a:ident $i:tt)*) => {
        const _: () = assert!($last < MOST_PARAMETERS);

        impl<$($p: Parameter),*> sealed::Sealed for ($($p,)*) {}

        impl<$($p: Parameter),*> Signature for ($($p,)*) {
            type Handles<'k> = ($($p::Handle<'k>,)*);
            type Names<'n> = [&'n str; $last + 1];

            fn declare<'k>(k: Builder<'k>, names: &[Name]) -> Self::Handles<'k> {
                ($($p::declare(k, &names[$i]),)*)
            }
        }

        impl<$($p, $a: Argument<$p>),*> Arguments<($($p,)*)> for ($($a,)*) {}

        impl<$($p, $a: Argument<$p>),*> sealed::Arguments<($($p,)*)> for ($($a,)*) {
            type Raws = [Raw; $last + 1];

            #[inline]
            fn raw(&mut self) -> Self::Raws {
                [$(self.$i.raw()),*]
            }
        }
    };
}

tuples!([]
    P0 A0 0 P1 A1 1 P2 A2 2 P3 A3 3 P4 A4 4 P5 A5 5 P6 A6 6 P7 A7 7
    P8 A8 8 P9 A9 9 P10 A10 10 P11 A11 11 P12 A12 12 P13 A13 13 P14 A14 14 P15 A15 15
);
