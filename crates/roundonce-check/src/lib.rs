//! The conformance suite that every back end runs.
//!
//! A [`Backend`] is a function from a module to something that runs it. A [`Suite`] feeds it
//! kernels and compares bits: with written values for [`vectors`] and text files, and with the
//! reference interpreter for the rest. [`conformance_tests!`] makes one `#[test]` of each part.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

mod consecutive;
mod files;
mod launch;
mod layouts;
pub mod math;
mod matrix;
mod notices;
pub mod products;
mod programs;
mod random;
mod report;
mod suite;
mod values;
pub mod vectors;

pub use launch::{BUFFER_LENGTH, Fenced};
pub use notices::{announce, skip};
pub use programs::{random_memory_program, random_program, steered_program};
pub use random::Random;
pub use report::{Failure, Report};
pub use roundonce_ir::{Executable, Fault, Module};
pub use suite::{Backend, Part, Suite, reference, seed};
pub use values::mixed_column;

/// Defines a `#[test]` for each [`Part`] of the suite, on the [`Backend`] given.
///
/// After `, "name" if` comes a `Result`: where that is an error, the tests [`skip`] under that name.
/// After `; without` comes a text for [`Suite::without`]. See [`Suite::from_env`] for longer runs and
/// for repeating one random program.
#[macro_export]
macro_rules! conformance_tests {
    ($backend:expr $(, $name:literal if $usable:expr)? $(; without $text:literal)?) => {
        $crate::conformance_tests!(@ |part| {
            $(if let Err(reason) = $usable {
                return $crate::skip($name, reason);
            })?
            $crate::Suite::from_env(&$backend)$(.without($text))?.run(part).assert_passed();
        };
            files Files, operations Operations, scalars Scalars, constants Constants,
            layouts Layouts, programs Programs, memory Memory);
    };
    (@ $run:expr; $($test:ident $part:ident),*) => {$(
        #[test]
        fn $test() {
            let run: fn($crate::Part) = $run;
            run($crate::Part::$part);
        }
    )*};
}
