//! The table's rows for the math functions: one for each function in each format.

/// Invokes `$consumer` on the given rows, and then those of the math functions.
///
/// `$d` is a dollar sign, which the inner macro needs and this one cannot write.
#[doc(hidden)]
#[macro_export]
macro_rules! with_math_rows {
    (($d:tt) $consumer:ident $($rows:tt)*) => {
        macro_rules! append_math_rows {
            ($d($d functions:tt)*) => {
                $crate::math_rows! { $consumer [$($rows)*] [] $d($d functions)* }
            };
        }
        $crate::functions!(append_math_rows);
    };
}

/// Moves each row of `functions!` into the second list, with its names in libm, and then writes
/// the table. libm has no activations.
#[doc(hidden)]
#[macro_export]
macro_rules! math_rows {
    ($consumer:ident $rows:tt [$($done:tt)*]
        #[doc = $doc:literal] $variant:ident activation::$name:ident $single:ident $args:tt;
        $($rest:tt)*
    ) => {
        $crate::math_rows! { $consumer $rows [$($done)* $doc $name $single $args;] $($rest)* }
    };
    ($consumer:ident $rows:tt [$($done:tt)*]
        #[doc = $doc:literal] $variant:ident $module:ident::$name:ident $single:ident $args:tt;
        $($rest:tt)*
    ) => {
        $crate::math_rows! {
            $consumer $rows [$($done)* $doc $name $single $args libm $name $single;] $($rest)*
        }
    };
    ($consumer:ident [$($rows:tt)*] [$(
        $doc:literal $name:ident $single:ident($($arg:ident),*)
            $(libm $libm:ident $libm_single:ident)?;
    )*]) => {
        $consumer! {
            $($rows)*
            $(
                #[doc = $doc]
                Plain roundonce_ $name($($arg: f64),*) -> f64
                    = $name, stringify!($name($($arg),*)) $(, libm $libm)?;
                #[doc = $doc]
                Plain roundonce_ $single($($arg: f32),*) -> f32
                    = $single, stringify!($name($($arg),*)) $(, libm $libm_single)?;
                #[doc = concat!("roundonce_", stringify!($name), " in f16.")]
                Plain roundonce_ $name _f16($($arg: F16),*) -> F16
                    = Elementary::$name, stringify!($name($($arg),*));
                #[doc = concat!("roundonce_", stringify!($name), " in bf16.")]
                Plain roundonce_ $name _bf16($($arg: Bf16),*) -> Bf16
                    = Elementary::$name, stringify!($name($($arg),*));
            )*
        }
    };
}
