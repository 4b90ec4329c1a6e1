//! The table's rows for the math functions: one for each function in each format.

/// Invokes `$consumer` on the given rows, and then those of the math functions.
///
/// `$d` is a dollar sign, which the inner macro needs and this one cannot write.
#[doc(hidden)]
#[macro_export]
macro_rules! with_math_rows {
    (($d:tt) $consumer:ident $($rows:tt)*) => {
        macro_rules! append_math_rows {
            ($d(#[doc = $d doc:literal] $d variant:ident $d module:ident::$d name:ident $d single:ident($d($d arg:ident),*);)*) => {
                $consumer! {
                    $($rows)*
                    $d(
                        #[doc = $d doc]
                        Plain roundonce_ $d name($d($d arg: f64),*) -> f64
                            = $d name, stringify!($d name($d($d arg),*));
                        #[doc = $d doc]
                        Plain roundonce_ $d single($d($d arg: f32),*) -> f32
                            = $d single, stringify!($d name($d($d arg),*));
                        #[doc = concat!("roundonce_", stringify!($d name), " in f16.")]
                        Plain roundonce_ $d name _f16($d($d arg: F16),*) -> F16
                            = Elementary::$d name, stringify!($d name($d($d arg),*));
                        #[doc = concat!("roundonce_", stringify!($d name), " in bf16.")]
                        Plain roundonce_ $d name _bf16($d($d arg: Bf16),*) -> Bf16
                            = Elementary::$d name, stringify!($d name($d($d arg),*));
                    )*
                }
            };
        }
        $crate::functions!(append_math_rows);
    };
}

/// Invokes `$consumer` on a `Rounded` row for each math function in each format. These are for C alone,
/// since five modes of each would make the headers for GPUs many times as long.
#[doc(hidden)]
#[macro_export]
macro_rules! rounded_math_rows {
    ($consumer:ident) => {
        $crate::rounded_math_rows! { ($) $consumer }
    };
    (($d:tt) $consumer:ident) => {
        macro_rules! with_a_mode {
            ($d(#[doc = $d doc:literal] $d variant:ident $d module:ident::$d name:ident $d single:ident($d($d arg:ident),*);)*) => {
                $consumer! {$d(
                    #[doc = concat!("roundonce_", stringify!($d name), " in any mode.")]
                    Rounded roundonce_ $d name _rounded($d($d arg: f64),*) -> f64 = rounded::$d name, "";
                    #[doc = concat!("roundonce_", stringify!($d single), " in any mode.")]
                    Rounded roundonce_ $d single _rounded($d($d arg: f32),*) -> f32 = rounded::$d name, "";
                    #[doc = concat!("roundonce_", stringify!($d name), "_f16 in any mode.")]
                    Rounded roundonce_ $d name _f16_rounded($d($d arg: F16),*) -> F16 = rounded::$d name, "";
                    #[doc = concat!("roundonce_", stringify!($d name), "_bf16 in any mode.")]
                    Rounded roundonce_ $d name _bf16_rounded($d($d arg: Bf16),*) -> Bf16 = rounded::$d name, "";
                )*}
            };
        }
        $crate::functions!(with_a_mode);
    };
}
