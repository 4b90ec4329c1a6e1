//! The handle through which a kernel's body records variables and control flow.

use super::bundle::{self, Bundle};
use super::neighbours::Step;
use super::recorder::{Recorder, Role};
use super::tape::{Block, Header, LIVE, LOOPING, Nodes, RUNNING, ScopeId, Statement, VariableId};
use super::{Bool, Data, Integer, IntoValue, Operand, UInt, UInt3, Value};
use crate::{DType, Error, ErrorKind};
use std::cell::{RefCell, RefMut};
use std::marker::PhantomData;
use std::panic::Location;

/// The kernel that is being built, by convention `k`.
///
/// Its methods record control flow that runs with the kernel, in which invocations may go different
/// ways. Each closure is called once, to record its block. Rust's own `if` and `for` run while the
/// kernel is built, and so specialise and unroll it.
///
/// A change to a Rust variable would happen once, however often the block runs. So a block cannot
/// change one that is declared outside it. Use a [`Var`] instead.
///
/// ```compile_fail,E0596
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut sum = x;
/// k.for_range(0_u32, 3, |_| {
///     sum += x;
///     y.set(sum);
/// });
/// # });
/// ```
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut scale = 1.0_f32;
/// k.if_(x.lt(0.0), || scale = -1.0);
/// y.set(x * scale);
/// # });
/// ```
#[derive(Clone, Copy)]
pub struct Builder<'k> {
    recorder: &'k RefCell<Recorder>,
    /// Keeps `'k` from shrinking to a lifetime that two kernels share.
    brand: PhantomData<fn(&'k ()) -> &'k ()>,
}

impl<'k> Builder<'k> {
    pub(super) fn new(recorder: &'k RefCell<Recorder>) -> Self {
        Self { recorder, brand: PhantomData }
    }

    /// No user's code may run while this is held.
    pub(super) fn recorder(self) -> RefMut<'k, Recorder> {
        self.recorder.borrow_mut()
    }

    /// Whether the target has instructions for [`fma`](Value::fma).
    pub fn fma_is_fast(self) -> bool {
        self.recorder().capabilities.fma_is_fast
    }

    /// Whether [`mul_add`](Value::mul_add) rounds once in this kernel.
    pub fn mul_add_fuses(self) -> bool {
        self.recorder().capabilities.mul_add_fuses
    }

    /// Whether the target is a GPU, which can neither [call the host](Self::host) nor
    /// [print](Self::print).
    pub fn is_gpu(self) -> bool {
        self.recorder().capabilities.is_gpu
    }

    /// The invocation's number, from 0. In a launch of several dimensions, x counts fastest.
    pub fn index(self) -> UInt<'k> {
        Value::from_nodes(self, &[self.recorder().invocation])
    }

    /// The width, height and depth of the launch. Those that it lacks are 1.
    pub fn size(self) -> UInt3<'k> {
        Value::from_nodes(self, &self.recorder().extents)
    }

    /// The invocation's x, y and z in the launch.
    pub fn position(self) -> UInt3<'k> {
        let (index, [width, height, _]) = (self.index(), self.size().to_array());
        let row = self.quotient(index, width);
        let z = self.quotient(row, height);
        let position = Value::new([index - row * width, row - z * height, z]);
        for (axis, &node) in position.nodes().iter().enumerate() {
            self.recorder().neighbours.note_source(node, Step::Axis(axis));
        }
        position
    }

    /// `dividend / divisor`, for a divisor that all invocations share and that is not zero.
    fn quotient(self, dividend: UInt<'k>, divisor: UInt<'k>) -> UInt<'k> {
        const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
        if self.is_gpu() {
            return dividend / divisor;
        }
        // A CPU has no vector division of integers. Centred on its remainders, the true quotient is at least
        // 1/(2·divisor) from a tie, and the product errs by less than 2^-19/divisor.
        let divisor = divisor.cast::<f64>();
        let centred = dividend.cast::<f64>() - (divisor - 1.0) * 0.5;
        centred.mul_add(1.0 / divisor, ROUNDER).bitcast::<u64>().cast()
    }

    /// A constant, such as `0.5_f32` or `[0_u8, 0, 255]`, as a value.
    pub fn constant<D: Data>(self, constant: D) -> Value<'k, D> {
        constant.into_value(self)
    }

    /// Declares a variable, which lasts to the end of the current block.
    pub fn var<D: Data>(self, initial: impl IntoValue<'k, Data = D>) -> Var<'k, D> {
        let initial = initial.into_value(self);
        Var::new(self, self.recorder().declare(initial.nodes()))
    }

    #[track_caller]
    fn block(self, role: Role, body: impl FnOnce(ScopeId)) -> Block {
        let scope = self.recorder().open(role, Location::caller());
        body(scope);
        self.recorder().close(scope)
    }

    /// Runs `then` if the condition holds.
    #[track_caller]
    pub fn if_(self, condition: Bool<'k>, then: impl Fn()) {
        self.if_else(condition, then, || {});
    }

    /// Runs one of two arms, and gives the values that it returns, if any.
    #[track_caller]
    pub fn if_else<R: Bundle<'k>>(
        self,
        condition: Bool<'k>,
        then: impl Fn() -> R,
        otherwise: impl Fn() -> R,
    ) -> R {
        let zero = |ty| self.recorder().constant(ty, 0);
        let zeros: Nodes = bundle::types::<R>().into_iter().map(zero).collect();
        let first = self.recorder().declare(&zeros);
        let give = |results: R| self.recorder().set(first, &bundle::nodes(results));
        let then = self.block(Role::Arm, |_| give(then()));
        let otherwise = self.block(Role::Arm, |_| give(otherwise()));
        self.recorder().branch(condition.nodes()[0], [then, otherwise]);
        let results: Nodes = (0..zeros.len()).map(|i| self.recorder().get(first + i)).collect();
        bundle::from_nodes(self, &results)
    }

    /// Runs `body` until it [breaks](Self::break_) or returns.
    #[track_caller]
    pub fn loop_(self, body: impl Fn()) {
        let body = self.block(Role::LoopBody, |_| body());
        self.recorder().repeat(Header::Forever, body);
    }

    /// Runs `body` for as long as the condition, which is computed before each round, holds.
    #[track_caller]
    pub fn while_(self, condition: impl Fn() -> Bool<'k>, body: impl Fn()) {
        let test = self.block(Role::LoopTest, |_| {
            let result = self.recorder().declare_results(&[DType::Bool]);
            let condition = condition();
            self.recorder().set(result, condition.nodes());
        });
        let body = self.block(Role::LoopBody, |_| body());
        self.recorder().repeat(Header::While(test), body);
    }

    /// Runs `body` for each integer in `start..end`. If both are literals, give one a type: `0_u32`.
    ///
    /// Where the range is the same for all invocations, a CPU counts once for a whole group of them.
    /// A counter that ends at a slice's [`len`](super::Slice::len) indexes it with no check.
    #[track_caller]
    pub fn for_range<T: Integer>(
        self,
        start: impl IntoValue<'k, Data = T>,
        end: impl IntoValue<'k, Data = T>,
        body: impl Fn(Value<'k, T>),
    ) {
        let [start, end] = [start.into_value(self), end.into_value(self)].map(|n| n.nodes()[0]);
        let mut counter = start;
        let body = self.block(Role::LoopBody, |_| {
            counter = self.recorder().node(T::DTYPE);
            self.recorder().tape.nodes[counter.0 as usize].below = Some(end);
            body(Value::from_nodes(self, &[counter]));
        });
        self.recorder().repeat(Header::Counted { counter, start, end }, body);
    }

    /// Leaves the innermost loop, as in `k.if_(done, || k.break_())`.
    #[track_caller]
    pub fn break_(self) {
        self.recorder().leave_round(LOOPING, "break_", Location::caller());
    }

    /// Goes on to the next round of the innermost loop.
    #[track_caller]
    pub fn continue_(self) {
        self.recorder().leave_round(LIVE, "continue_", Location::caller());
    }

    /// Ends the invocation. Its outputs keep what it has set so far.
    #[track_caller]
    pub fn return_(self) {
        let exit = Return { k: self, scope: Recorder::KERNEL_BODY, first: 0, result: PhantomData };
        exit.return_(());
    }

    /// Defines a function from one [`Bundle`] to another, which can return early.
    ///
    /// The body may use the values, variables and slices around it. It is inlined unless it is
    /// large, is called more than once, and uses only its arguments. A plain Rust function on values
    /// is always inlined, and is all that it takes where there is no early return.
    ///
    /// ```
    /// # use roundonce::dsl::*;
    /// let program = Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
    ///     let ratio = k.function(|(a, b): (Float, Float), exit| {
    ///         k.if_(b.eq(0.0), || exit.return_(a));
    ///         a / b
    ///     });
    ///     y.set(ratio.call((x + 6.0, x)));
    /// });
    /// let mut y = [0.0; 2];
    /// program.compile(&Default::default())?.launch(2, (&[0.0, 2.0], &mut y))?;
    /// assert_eq!(y, [6.0, 4.0]);
    /// # Ok::<(), roundonce::Error>(())
    /// ```
    #[track_caller]
    pub fn function<A: Bundle<'k>, R: Bundle<'k>>(
        self,
        body: impl Fn(A, Return<'k, R>) -> R,
    ) -> Function<'k, A, R> {
        let mut params = Nodes::new();
        let body = self.block(Role::Function, |scope| {
            params.extend(bundle::types::<A>().into_iter().map(|ty| self.recorder().node(ty)));
            let first = self.recorder().declare_results(&bundle::types::<R>());
            let exit = Return { k: self, scope, first, result: PhantomData };
            let results = body(bundle::from_nodes(self, &params), exit);
            self.recorder().set(first, &bundle::nodes(results));
        });
        Function { k: self, id: self.recorder().define_function(params, body), types: PhantomData }
    }
}

/// A variable of one invocation, which branches and loops can change. It is used like a `Cell`.
///
/// Copies stand for the same variable. Rust allows `+=` and its relatives only on a `mut` name of
/// the closure's own, so a block first makes such a copy:
///
/// ```
/// # use roundonce::dsl::*;
/// let program = Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, mut y)| {
///     y += x;
///     k.for_range(0_u32, 3, |_| {
///         let mut y = y;
///         y += x;
///     });
/// });
/// let mut y = [0.0];
/// program.compile(&Default::default())?.launch(1, (&[1.5], &mut y))?;
/// assert_eq!(y, [6.0]);
/// # Ok::<(), roundonce::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Var<'k, D: Data> {
    k: Builder<'k>,
    first: VariableId,
    data: PhantomData<D>,
}

impl<'k, D: Data> Var<'k, D> {
    pub(super) fn new(k: Builder<'k>, first: VariableId) -> Self {
        Self { k, first, data: PhantomData }
    }

    /// What it holds at this point.
    pub fn get(self) -> Value<'k, D> {
        Value::from_lanes(self.k, |lane| self.k.recorder().get(self.first + lane))
    }

    /// Replaces what it holds.
    pub fn set(self, value: impl Operand<'k, D>) {
        let value = value.operand(self.k);
        self.k.recorder().set(self.first, value.nodes());
    }

    /// `self.set(change(self.get()))`.
    pub fn update(self, change: impl FnOnce(Value<'k, D>) -> Value<'k, D>) {
        self.set(change(self.get()));
    }
}

/// A [function](Builder::function) within a kernel.
#[derive(Clone, Copy)]
#[must_use = "a function does nothing until it is called"]
pub struct Function<'k, A, R> {
    k: Builder<'k>,
    id: usize,
    types: PhantomData<fn(A) -> R>,
}

impl<'k, A: Bundle<'k>, R: Bundle<'k>> Function<'k, A, R> {
    /// Calls it.
    pub fn call(self, args: A) -> R {
        let results = self.k.recorder().call(self.id, bundle::nodes(args));
        bundle::from_nodes(self.k, &results)
    }
}

/// The early way out of a [function](Builder::function).
#[derive(Clone, Copy)]
pub struct Return<'k, R> {
    k: Builder<'k>,
    scope: ScopeId,
    first: VariableId,
    result: PhantomData<fn(R)>,
}

impl<'k, R: Bundle<'k>> Return<'k, R> {
    /// Leaves the function with this result.
    #[track_caller]
    pub fn return_(self, result: R) {
        let mut recorder = self.k.recorder();
        if recorder.function() != self.scope {
            let message = format!("the `return_` at {} is in another function", Location::caller());
            let help =
                "a function is left through its own `Return`, the second argument of its body";
            return recorder.fail(Error::new(ErrorKind::Value, message).with_help(help));
        }
        recorder.set(self.first, &bundle::nodes(result));
        recorder.push(Statement::Jump(RUNNING));
    }
}

/// The other blocks refuse a change to an outer Rust variable too, even to one that they own.
///
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut n = x;
/// k.if_else(x.lt(0.0), || n = -x, || {});
/// # });
/// ```
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut n = x;
/// k.if_else(x.lt(0.0), || {}, || n = -x);
/// # });
/// ```
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut n = x;
/// k.loop_(|| n = n + x);
/// # });
/// ```
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut n = x;
/// k.while_(|| { n = n + x; n.lt(9.0) }, || {});
/// # });
/// ```
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut n = x;
/// k.while_(|| y.get().lt(9.0), || { n = n + x; y.set(n) });
/// # });
/// ```
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut n = x;
/// k.for_range(0_u32, 3, move |_| { n = n + x; y.set(n) });
/// # });
/// ```
/// ```compile_fail,E0594
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut n = x;
/// k.function(|(), _| n = n + x).call(());
/// # });
/// ```
/// ```compile_fail,E0596
/// # use roundonce::dsl::*;
/// # Program::<(In<f32>, Out<f32>)>::new(["x", "y"], |k, (x, y)| {
/// let mut steps = [1.0_f32, 2.0].into_iter();
/// k.for_range(0_u32, 2, |_| y.set(x + steps.next().unwrap()));
/// # });
/// ```
#[cfg(doctest)]
struct BlocksChangeNoRustVariable;
