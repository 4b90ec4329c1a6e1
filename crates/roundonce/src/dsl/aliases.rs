//! Short names for the usual values. They stop at four lanes, since `Int8` or `Float16` would read
//! as a scalar's width.

use super::Value;
use crate::{Bf16, F16};

macro_rules! aliases {
    ($($ty:ident: $($scalar:ident)?, $two:ident $three:ident $four:ident;)*) => {$(
        $(
            #[doc = concat!("One `", stringify!($ty), "` in a kernel.")]
            pub type $scalar<'k> = Value<'k, $ty>;
        )?
        aliases!(@vectors $ty, $two 2, $three 3, $four 4);
    )*};
    (@vectors $ty:ident, $($name:ident $width:literal),*) => {$(
        #[doc = concat!("A vector of ", $width, " `", stringify!($ty), "` in a kernel.")]
        pub type $name<'k> = Value<'k, [$ty; $width]>;
    )*};
}

aliases! {
    f32: Float, Float2 Float3 Float4;
    f64: Double, Double2 Double3 Double4;
    F16: , F16x2 F16x3 F16x4;
    Bf16: , Bf16x2 Bf16x3 Bf16x4;
    i32: Int, Int2 Int3 Int4;
    u32: UInt, UInt2 UInt3 UInt4;
    bool: Bool, Bool2 Bool3 Bool4;
}

macro_rules! matrices {
    ($($name:ident $ty:ident $size:literal,)*) => {$(
        #[doc = concat!("A matrix of ", $size, " by ", $size, " `", stringify!($ty), "` in a kernel.")]
        pub type $name<'k> = super::Matrix<'k, $ty, $size, $size>;
    )*};
}

matrices! {
    Float2x2 f32 2, Float3x3 f32 3, Float4x4 f32 4,
    Double2x2 f64 2, Double3x3 f64 3, Double4x4 f64 4,
}
