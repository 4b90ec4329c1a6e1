//! The elementary functions, as methods.

use super::{Data, Operand, Real, Value};
use roundonce_ir::{Math, Op};

macro_rules! methods {
    ($($(#[$doc:meta])* $variant:ident $module:ident::$name:ident $c_name:ident($first:ident $(, $other:ident)*);)*) => {
        /// Each function is rounded once, to nearest even. They have C's names, so `log` is Rust's `ln`.
        impl<'k, D: Data<Scalar: Real>> Value<'k, D> {$(
            $(#[$doc])*
            #[doc = concat!("Here ", stringify!($first), " is `self`.")]
            pub fn $name(self $(, $other: impl Operand<'k, D>)*) -> Self {
                self.apply(Op::Math(Math::$variant), &[$($other.operand(self.k)),*])
            }
        )*}
    };
}
roundonce_math::functions!(methods);
