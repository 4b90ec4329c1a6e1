//! Computations that round once, but are no single [`Op`]. Each records itself as several.

mod decimals;
mod float8;
mod narrowing;
mod whole_power;

use crate::on_words::OnWords;
use crate::{Builder, DType, Op, Rounding, Val, Value};
use roundonce_core::math::{lerp, likelihood};

/// An exact value of f32 or f64 operands, which may be rounded straight to a narrower format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// An arithmetic operation or a math function, in its rounding mode.
    Op(Op),
    /// `a + t*(b - a)`, of the operands `a`, `b` and `t`.
    Lerp,
    /// A float to the power of an `i64` or a `u64`, which is not rounded first.
    WholePower(Rounding),
    /// `x*log(y)`, and +0 where `x` is zero unless `y` is a NaN.
    XLogY,
    /// `log(exp(a) + exp(b))`.
    LogAddExp,
    /// The multiple of 10 to minus this power that is nearest, with ties to even.
    Decimals(i8),
    /// The f32 that a `u8` is the code of, in this FP8 type.
    FromFloat8(DType),
    /// The code in this FP8 type, as a `u8`, and whether the largest number stands for any beyond it.
    ToFloat8(DType, Rounding, bool),
}

impl Formula {
    /// Records the result in `to`, which is the format of the first operand or a narrower one.
    pub fn record(self, builder: &Builder, to: DType, args: &[Value]) -> Value {
        let args = Vec::from_iter(args.iter().map(|&arg| builder.val(arg)));
        match self {
            Self::Op(op) => narrowing::rounded_once(op, to, &args),
            Self::Lerp => interpolation(to, [args[0], args[1], args[2]]),
            Self::WholePower(mode) => whole_power::power(to, mode, args[0], args[1]),
            Self::XLogY | Self::LogAddExp => {
                let [a, b] = [0, 1].map(|at| widened(args[at]).typed());
                let (nearest, odd): (_, fn(_, _, _) -> _) = match self {
                    Self::XLogY => (likelihood::xlogy(builder, a, b), likelihood::odd_xlogy),
                    _ => (likelihood::logaddexp(builder, a, b), likelihood::odd_logaddexp),
                };
                narrowing::narrow(nearest.val(), to, Rounding::NearestEven, || {
                    odd(builder, a, b).val()
                })
            }
            Self::Decimals(decimals) => decimals::round(to, widened(args[0]), decimals),
            Self::FromFloat8(from) => float8::decoded(from, args[0]),
            Self::ToFloat8(to, mode, saturates) => float8::encoded(to, mode, saturates, args[0]),
        }
        .value
    }

    /// Its rounding mode, if it can have any.
    pub fn rounding(self) -> Option<Rounding> {
        match self {
            Self::Op(op) => op.rounding(),
            Self::WholePower(mode) => Some(mode),
            _ => None,
        }
    }

    /// Whether it only changes how a number is stored, in a few instructions.
    pub fn is_conversion(self) -> bool {
        matches!(self, Self::FromFloat8(_) | Self::ToFloat8(..))
    }

    /// The most decimals, and the most places before the point: f64 holds each such power of ten.
    pub const MAX_DECIMALS: u8 = 22;

    /// It on the bit patterns of f64, whatever the floating-point state. Each call compiles it anew.
    pub fn evaluate(self, args: &[u64]) -> u64 {
        OnWords::new().run(&vec![DType::F64; args.len()], args, |args| {
            let (builder, values) =
                (args[0].builder, Vec::from_iter(args.iter().map(|arg| arg.value)));
            builder.val(self.record(builder, DType::F64, &values))
        })
    }
}

fn widened(value: Val<'_>) -> Val<'_> {
    if value.ty() == DType::F64 { value } else { value.cast(DType::F64) }
}

/// [`Formula::Lerp`] in f64, on bit patterns and whatever the floating-point state.
pub fn evaluate_lerp(args: [u64; 3]) -> u64 {
    static KERNEL: OnWords = OnWords::new();
    KERNEL
        .run(&[DType::F64; 3], &args, |args| interpolation(DType::F64, [args[0], args[1], args[2]]))
}

/// [`Formula::WholePower`] of an f64 and an `i64`, on bit patterns and whatever the floating-point state.
pub fn evaluate_whole_power(mode: Rounding, args: [u64; 2]) -> u64 {
    static KERNELS: [OnWords; Rounding::ALL.len()] =
        [const { OnWords::new() }; Rounding::ALL.len()];
    KERNELS[mode as usize].run(&[DType::F64, DType::I64], &args, |args| {
        whole_power::power(DType::F64, mode, args[0], args[1])
    })
}

fn interpolation(to: DType, [a, b, t]: [Val<'_>; 3]) -> Val<'_> {
    let cx = a.builder;
    match (a.ty(), to) {
        (DType::F32, DType::F32) => lerp::in_f32(cx, a.typed(), b.typed(), t.typed()).val(),
        (DType::F32, _) => lerp::for_16_bits(cx, a.typed(), b.typed(), t.typed()).val().cast(to),
        _ => {
            let nearest = lerp::in_f64(cx, a.typed(), b.typed(), t.typed()).val();
            let odd = || lerp::odd_of_f64(cx, a.typed(), b.typed(), t.typed()).val();
            narrowing::narrow(nearest, to, Rounding::NearestEven, odd)
        }
    }
}
