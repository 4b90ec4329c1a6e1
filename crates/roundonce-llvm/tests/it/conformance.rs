//! The conformance suite, on this CPU.

use roundonce_check::{Part, Report, Suite};
use roundonce_ir::{Executable, Module};
use roundonce_llvm::{Code, Error, Machine};

fn check(machine: Result<Machine, Error>, run: impl FnOnce(&Suite) -> Report) {
    let machine = machine.unwrap();
    let backend = move |module: &Module, fused| -> Result<Box<dyn Executable>, String> {
        let routine = Code::compile(module, fused, &machine).load();
        Ok(Box::new(routine.map_err(|error| error.to_string())?))
    };
    run(&Suite::from_env(&backend)).assert_passed();
}

fn math(suite: &Suite) -> Report {
    suite.math_samples()
}

macro_rules! suite {
    ($name:ident, $machine:expr) => {
        suite!($name, $machine; files Files, operations Operations, scalars Scalars,
            constants Constants, layouts Layouts, programs Programs, memory Memory);
    };
    ($name:ident, $machine:expr; $($test:ident $part:ident),*) => {
        mod $name {
            use super::*;
            $(
                #[test]
                #[ignore = "needs LLVM"]
                fn $test() {
                    check($machine, |suite| suite.run(Part::$part));
                }
            )*
            #[test]
            #[ignore = "needs LLVM"]
            fn math_digests() {
                check($machine, math);
            }
        }
    };
}

suite!(host, Machine::host());
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
suite!(sse2, Ok(Machine::x86_64()));
