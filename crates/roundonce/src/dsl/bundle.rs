//! Groups of values, as branches and functions pass them.

use super::data::from_words;
use super::tape::{Node, Nodes};
use super::{Builder, Data, Value};
use crate::{DType, Element};

/// Any number of values: `()`, a [`Value`], or a tuple or an array of bundles.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel's value, nor a tuple or an array of them",
    note = "make a value of a constant with `k.constant(...)`, and of a variable with `.get()`"
)]
pub trait Bundle<'k>: Copy + sealed::Sealed {
    /// The same with plain Rust data in place of each value, as a host function gets it.
    type Host: 'static;

    #[doc(hidden)]
    fn add_types(types: &mut Vec<DType>);
    #[doc(hidden)]
    fn add_nodes(&self, nodes: &mut Nodes);
    #[doc(hidden)]
    fn take(k: Builder<'k>, nodes: &mut Source<'_>) -> Self;
    #[doc(hidden)]
    const TAKE_HOST: fn(&mut Words<'_>) -> Self::Host;
}

/// The nodes of a bundle. Users cannot make one, so no node gets another type or another kernel.
///
/// ```compile_fail,E0308
/// # use roundonce::dsl::*;
/// fn disguise<'k>(x: Float<'k>) -> UInt<'k> {
///     let mut nodes = Default::default();
///     x.add_nodes(&mut nodes);
///     UInt::take(x.builder(), &mut nodes.into_iter())
/// }
/// ```
pub struct Source<'a>(std::slice::Iter<'a, Node>);

/// The bits of a bundle's scalars, as a kernel passed them to the host.
pub struct Words<'a>(pub(super) std::iter::Copied<std::slice::Iter<'a, u64>>);

mod sealed {
    pub trait Sealed {}
}

pub(super) fn types<'k, B: Bundle<'k>>() -> Vec<DType> {
    let mut types = Vec::new();
    B::add_types(&mut types);
    types
}

pub(super) fn nodes<'k>(bundle: impl Bundle<'k>) -> Nodes {
    let mut nodes = Nodes::new();
    bundle.add_nodes(&mut nodes);
    nodes
}

pub(super) fn from_nodes<'k, B: Bundle<'k>>(k: Builder<'k>, nodes: &[Node]) -> B {
    B::take(k, &mut Source(nodes.iter()))
}

impl<D: Data> sealed::Sealed for Value<'_, D> {}

impl<'k, D: Data> Bundle<'k> for Value<'k, D> {
    type Host = D;

    fn add_types(types: &mut Vec<DType>) {
        types.extend(std::iter::repeat_n(D::Scalar::DTYPE, D::WIDTH));
    }

    fn add_nodes(&self, nodes: &mut Nodes) {
        nodes.extend_from_slice(self.nodes());
    }

    fn take(k: Builder<'k>, nodes: &mut Source<'_>) -> Self {
        Self::from_lanes(k, |_| *nodes.0.next().expect("a node for each lane"))
    }

    const TAKE_HOST: fn(&mut Words<'_>) -> D = |words| {
        // SAFETY: only a kernel's own values become `Words`, and a kernel cannot forge a struct.
        unsafe { from_words(&mut words.0) }
    };
}

impl<B: sealed::Sealed, const N: usize> sealed::Sealed for [B; N] {}

impl<'k, B: Bundle<'k>, const N: usize> Bundle<'k> for [B; N] {
    type Host = [B::Host; N];

    fn add_types(types: &mut Vec<DType>) {
        (0..N).for_each(|_| B::add_types(types));
    }

    fn add_nodes(&self, nodes: &mut Nodes) {
        self.iter().for_each(|item| item.add_nodes(nodes));
    }

    fn take(k: Builder<'k>, nodes: &mut Source<'_>) -> Self {
        std::array::from_fn(|_| B::take(k, nodes))
    }

    const TAKE_HOST: fn(&mut Words<'_>) -> Self::Host =
        |words| std::array::from_fn(|_| B::TAKE_HOST(words));
}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        impl<$($item: sealed::Sealed),*> sealed::Sealed for ($($item,)*) {}

        #[allow(unused_variables, clippy::unused_unit)]
        impl<'k, $($item: Bundle<'k>),*> Bundle<'k> for ($($item,)*) {
            type Host = ($($item::Host,)*);

            fn add_types(types: &mut Vec<DType>) {
                $($item::add_types(types);)*
            }

            fn add_nodes(&self, nodes: &mut Nodes) {
                $(self.$position.add_nodes(nodes);)*
            }

            fn take(k: Builder<'k>, nodes: &mut Source<'_>) -> Self {
                ($($item::take(k, nodes),)*)
            }

            const TAKE_HOST: fn(&mut Words<'_>) -> Self::Host =
                |words| ($($item::TAKE_HOST(words),)*);
        }
    )*};
}

tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5) (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
