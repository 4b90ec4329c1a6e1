//! Memory that a kernel indexes, with its bounds checks.

use super::interface::{Slot, Usage};
use super::recorder::Recorder;
use super::tape::{ARRAY_BITS, Node, Nodes, ScopeId, Statement};
use super::{AtomicInteger, Builder, Data, Numeric, Operand, UInt, Value, sums};
use crate::error::shortened;
use crate::{DType, Element, Error, ErrorKind};
use roundonce_ir::{Array, Local, LocalId, Op, Role, Update};
use std::marker::PhantomData;

/// An array of elements, as one invocation sees it.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub array: Array,
    pub ty: DType,
    /// The lanes of an element.
    pub width: usize,
    pub len: Node,
    /// The element of `array` at which the invocation's part starts.
    pub start: Option<Node>,
    pub scope: ScopeId,
}

impl Recorder {
    pub(super) fn add_memory(&mut self, memory: Memory, name: &str, len: Length) -> usize {
        const MOST: usize = 1 << ARRAY_BITS;
        if self.memories.len() == MOST {
            self.fail(Error::new(ErrorKind::Limit, format!("a kernel has at most {MOST} arrays")));
        }
        self.memories.push(memory);
        self.interface.arrays.push((name.to_owned(), len));
        self.memories.len() - 1
    }

    /// Checks an index into a memory, and returns whether it is in bounds.
    pub(super) fn check(&mut self, id: usize, index: Node) -> Node {
        let Memory { len, scope, .. } = self.memories[id];
        self.reach(scope, "an array");
        self.keep_inline();
        self.used(&[index]);
        let constant = |node| self.tape.node(node).constant;
        let end = self.tape.node(index).below;
        let constant_end = end.and_then(constant).or(constant(index).map(|index| index + 1));
        if end == Some(len) || constant_end.zip(constant(len)).is_some_and(|(end, len)| end <= len)
        {
            return self.constant(DType::Bool, 1);
        }
        if self.tape.fault.is_none() {
            let fault = self.param(Role::Buffer, DType::U64, Slot::Fault);
            self.tape.fault = Some((fault, self.invocation));
        }
        let in_bounds = self.op(Op::Lt, &[index, len]);
        self.push(Statement::Check { array: id, in_bounds });
        in_bounds
    }

    /// The position of a memory among the arguments, if it is a [`Buffer`](super::Buffer) of scalars.
    fn read_only_scalars(&self, id: usize) -> Option<usize> {
        let Length::OfArgument(position) = self.interface.arrays[id].1 else { return None };
        let declared = &self.interface.declared[position];
        (declared.usage == Usage::Buffer && declared.width == 1).then_some(position)
    }

    /// Where each lane of an element lies in the whole array.
    fn places(&mut self, memory: Memory, index: Node) -> Nodes {
        let element = memory.start.map_or(index, |start| self.op(Op::ADD, &[start, index]));
        if memory.width == 1 {
            return Nodes::from_slice(&[element]);
        }
        let first = self.op_with(Op::MUL, element, memory.width);
        (0..memory.width).map(|lane| self.op_with(Op::ADD, first, lane)).collect()
    }

    pub(super) fn read(&mut self, memory: Memory, in_bounds: Node, index: Node) -> Nodes {
        let Memory { array, ty, .. } = memory;
        let places = self.places(memory, index);
        let read =
            |index| self.define(ty, |result| Statement::Read { array, in_bounds, index, result });
        places.into_iter().map(read).collect()
    }

    pub(super) fn write(
        &mut self,
        memory: Memory,
        update: Option<Update>,
        [in_bounds, index]: [Node; 2],
        values: &[Node],
    ) {
        self.used(values);
        for (index, &value) in self.places(memory, index).into_iter().zip(values) {
            self.push(Statement::Write { array: memory.array, update, in_bounds, index, value });
        }
    }
}

/// How many elements an array has, for the error that names it.
#[derive(Clone, Copy)]
pub(super) enum Length {
    Fixed(usize),
    OfArgument(usize),
}

/// The position of an element: a value of any integer type, or a constant. A negative one is out of bounds.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index",
    note = "use an integer, such as `x.cast::<i32>()`, and read a variable with `.get()`"
)]
pub trait Index<'k> {
    #[doc(hidden)]
    fn index(self, k: Builder<'k>) -> UInt<'k>;
}

impl<'k, I: Operand<'k, u32>> Index<'k> for I {
    fn index(self, k: Builder<'k>) -> UInt<'k> {
        self.operand(k)
    }
}

// No array has 2^31 elements, so a negative number wraps to beyond the end of any.
macro_rules! indices {
    ($($($index:ty),+ => |$this:ident, $k:pat_param| $convert:expr;)*) => {$($(
        impl<'k> Index<'k> for $index {
            fn index(self, $k: Builder<'k>) -> UInt<'k> {
                let $this = self;
                $convert
            }
        }
    )+)*};
}

indices! {
    i32 => |index, k| k.constant(index.cast_unsigned());
    Value<'k, i8>, Value<'k, i16>, Value<'k, i32>, Value<'k, u8>, Value<'k, u16> => |index, _| index.cast();
    Value<'k, i64>, Value<'k, u64> => |index, _| index.cast::<u64>().min(u64::from(u32::MAX)).cast();
}

/// What the three kinds of slice have in common.
#[derive(Clone, Copy)]
pub(super) struct Handle<'k, D> {
    k: Builder<'k>,
    id: usize,
    data: PhantomData<D>,
}

impl<'k, D: Data> Handle<'k, D> {
    pub(super) fn new(k: Builder<'k>, id: usize) -> Self {
        Self { k, id, data: PhantomData }
    }

    fn len(self) -> UInt<'k> {
        Value::from_nodes(self.k, &[self.k.recorder().memories[self.id].len])
    }

    fn read(self, index: impl Index<'k>) -> Value<'k, D> {
        let index = index.index(self.k).nodes()[0];
        let mut recorder = self.k.recorder();
        let (in_bounds, memory) = (recorder.check(self.id, index), recorder.memories[self.id]);
        if let Some(argument) = recorder.read_only_scalars(self.id) {
            recorder.neighbours.note_read(argument, memory.ty, [in_bounds, index]);
        }
        Value::from_nodes(self.k, &recorder.read(memory, in_bounds, index))
    }

    fn write(self, update: Option<Update>, index: impl Index<'k>, value: impl Operand<'k, D>) {
        let (index, value) = (index.index(self.k).nodes()[0], value.operand(self.k));
        let mut recorder = self.k.recorder();
        let (in_bounds, memory) = (recorder.check(self.id, index), recorder.memories[self.id]);
        recorder.write(memory, update, [in_bounds, index], value.nodes());
    }
}

/// A [`Buffer`](super::Buffer), which every invocation can read and none can write.
///
/// ```compile_fail,E0599
/// # use roundonce::dsl::*;
/// Program::<(Buffer<f32>,)>::new(["shared"], |_, (shared,)| shared.set(0, 1.0));
/// ```
#[derive(Clone, Copy)]
pub struct Slice<'k, D: Data>(pub(super) Handle<'k, D>);

impl<'k, D: Data> Slice<'k, D> {
    /// The number of elements.
    pub fn len(self) -> UInt<'k> {
        self.0.len()
    }

    /// An element. An index that is out of bounds [fails the launch](super::Routine::launch).
    pub fn get(self, index: impl Index<'k>) -> Value<'k, D> {
        self.0.read(index)
    }
}

/// Elements that belong to one invocation: its part of [`Chunks`](super::Chunks), or a
/// [local array](Builder::array).
#[derive(Clone, Copy)]
pub struct SliceMut<'k, D: Data>(pub(super) Handle<'k, D>);

impl<'k, D: Data> SliceMut<'k, D> {
    /// The number of elements.
    pub fn len(self) -> UInt<'k> {
        self.0.len()
    }

    /// An element. An index that is out of bounds [fails the launch](super::Routine::launch).
    pub fn get(self, index: impl Index<'k>) -> Value<'k, D> {
        self.0.read(index)
    }

    /// Sets an element. An index that is out of bounds [fails the launch](super::Routine::launch).
    pub fn set(self, index: impl Index<'k>, value: impl Operand<'k, D>) {
        self.0.write(None, index, value);
    }
}

/// An [`Atomic`](super::Atomic) buffer, which every invocation can update in the one way `U`. None
/// can read it, so the order of the updates cannot show.
///
/// ```compile_fail,E0599
/// # use roundonce::dsl::*;
/// Program::<(Atomic<u32, atomic::Add>,)>::new(["bins"], |_, (bins,)| bins.max(0, 1));
/// ```
#[derive(Clone, Copy)]
pub struct AtomicSlice<'k, T: Numeric, U>(pub(super) Handle<'k, T>, pub(super) PhantomData<U>);

impl<'k, T: Numeric, U> AtomicSlice<'k, T, U> {
    /// The number of elements.
    pub fn len(self) -> UInt<'k> {
        self.0.len()
    }
}

/// The elements that take the update `U`: integers of 32 and 64 bits take all, and floats take [`atomic::Add`].
#[diagnostic::on_unimplemented(message = "`{Self}` does not take the atomic update `{U}`")]
pub trait Updatable<U>: Numeric {}

impl Updatable<atomic::Add> for f64 {}
impl Updatable<atomic::Add> for f32 {}
impl Updatable<atomic::Add> for crate::F16 {}
impl Updatable<atomic::Add> for crate::Bf16 {}

macro_rules! updates {
    ($($kind:ident $method:ident $doc:literal,)*) => {
        /// The ways in which an [`Atomic`](super::Atomic) buffer can be updated.
        pub mod atomic {
            /// One of the types in this module.
            pub trait Update: Copy + 'static + sealed::Sealed {}

            mod sealed {
                pub trait Sealed {}
            }

            $(
                #[doc = $doc]
                #[derive(Clone, Copy, Debug)]
                pub enum $kind {}
                impl sealed::Sealed for $kind {}
                impl Update for $kind {}
            )*
        }

        $(impl<T: AtomicInteger> Updatable<atomic::$kind> for T {})*

        $(impl<'k, T: Updatable<atomic::$kind>> AtomicSlice<'k, T, atomic::$kind> {
            #[doc = $doc]
            /// An index that is out of bounds [fails the launch](super::Routine::launch).
            pub fn $method(self, index: impl Index<'k>, value: impl Operand<'k, T>) {
                match T::DTYPE.is_float() {
                    true => sums::add(self.0.k, self.0.id, index.index(self.0.k), value.operand(self.0.k)),
                    false => self.0.write(Some(Update::$kind), index, value),
                }
            }
        })*
    };
}

updates! {
    Add add "Adds the value to the element. Integers wrap. Floats add exactly, and each element is rounded once, when the launch ends.",
    Min min "Keeps the lesser of the value and the element.",
    Max max "Keeps the greater of the value and the element.",
    And and "Clears the element's bits that the value lacks.",
    Or or "Sets the element's bits that the value has.",
    Xor xor "Flips the element's bits that the value has.",
}

impl<'k> Builder<'k> {
    /// Declares an array of zeros that the invocation has to itself, to the end of the current block.
    ///
    /// The name is for errors. A kernel's arrays hold at most 32,768 scalars in all.
    pub fn array<D: Data>(self, name: &str, len: usize) -> SliceMut<'k, D> {
        let mut recorder = self.recorder();
        let (ty, width) = (D::Scalar::DTYPE, D::WIDTH);
        let room = (Local::MOST_ELEMENTS as usize).saturating_sub(recorder.local_scalars);
        // The IR has no empty array, so one of no elements gets one that every index misses.
        let scalars =
            len.max(1).checked_mul(width).filter(|&scalars| scalars <= room).unwrap_or_else(|| {
                let (name, most) = (shortened(name), Local::MOST_ELEMENTS);
                let message = format!("with `{name}`, the local arrays hold over {most} scalars");
                recorder.fail(Error::new(ErrorKind::Limit, message));
                1
            });
        recorder.local_scalars += scalars;
        recorder.tape.locals.push(Local { ty, length: scalars as u32 });
        let array = Array::Local(LocalId(recorder.tape.locals.len() as u32 - 1));
        let (scope, count) = (recorder.scope(), recorder.constant(DType::U32, len as u64));
        let memory = Memory { array, ty, width, len: count, start: None, scope };
        let slice =
            SliceMut(Handle::new(self, recorder.add_memory(memory, name, Length::Fixed(len))));
        let (may_repeat, zero) = (recorder.may_repeat(), recorder.constant(ty, 0));
        drop(recorder);
        if may_repeat {
            self.for_range(0, slice.len(), |i| {
                slice.set(i, Value::<D>::from_lanes(self, |_| zero))
            });
        }
        slice
    }
}
