//! The contexts in which generic code runs as ordinary Rust. They differ only in speed.

use crate::arch::{Hardware, Instruction};
use crate::software;

/// A way to do the operations that `core` lacks. Each one is a [`Lanes`](super::Lanes) context.
#[allow(missing_docs)]
pub trait Host: Copy {
    fn fma_f32(self, a: f32, b: f32, c: f32) -> f32;
    fn fma_f64(self, a: f64, b: f64, c: f64) -> f64;
}

/// Looks for the FMA instruction at each use. [`dispatch!`](crate::dispatch) looks only once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalar;

/// Never uses the FMA instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Software;

impl Software {
    /// Runs `work` out of line, so that a caller that dispatches stays small.
    #[inline(never)]
    pub fn enter<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// Evaluates `dispatch!(|cx| body)` in the fastest context that this processor has.
///
/// Whatever `body` calls must be `#[inline(always)]` to get the instruction inline.
#[doc(hidden)]
#[macro_export]
macro_rules! dispatch {
    (|$cx:ident| $body:expr) => {
        match $crate::lanes::Hardware::detect() {
            Some($cx) => $cx.enter(
                #[inline(always)]
                move || $body,
            ),
            None => {
                let $cx = $crate::lanes::Software;
                $cx.enter(move || $body)
            }
        }
    };
}

macro_rules! host {
    ($context:ty, |$this:tt, $a:ident, $b:ident, $c:ident| $single:expr, $double:expr) => {
        impl Host for $context {
            #[inline(always)]
            fn fma_f32(self, $a: f32, $b: f32, $c: f32) -> f32 {
                let $this = self;
                $single
            }
            #[inline(always)]
            fn fma_f64(self, $a: f64, $b: f64, $c: f64) -> f64 {
                let $this = self;
                $double
            }
        }
    };
}
host!(Hardware, |cx, a, b, c| cx.fused_f32(a, b, c), cx.fused_f64(a, b, c));
host!(Software, |_, a, b, c| software::fmaf(a, b, c), software::fma(a, b, c));
host!(Scalar, |_, a, b, c| crate::fmaf(a, b, c), crate::fma(a, b, c));
