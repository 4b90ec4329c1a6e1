//! The conformance suite, the vector files and the recorded math results on each machine.

use roundonce_check::{Backend, Part, Report, Suite};
use roundonce_cpu::{Code, Processor};
use roundonce_llvm::Machine;
use roundonce_remote::{ENTRY, Guest};

fn direct(guest: Guest, processor: Processor) -> Box<Backend<'static>> {
    Box::new(move |module, fused| {
        guest.load(module, &Code::compile(module, fused, processor).object(ENTRY))
    })
}

fn llvm(guest: Guest, machine: Machine) -> Box<Backend<'static>> {
    Box::new(move |module, fused| {
        let object = roundonce_llvm::Code::compile(module, fused, &machine).object(ENTRY);
        guest.load(module, &object.map_err(|error| error.to_string())?)
    })
}

fn vector_files(suite: &Suite) -> Report {
    suite.vector_files()
}

macro_rules! machines {
    ($($name:ident: $backend:expr;)*) => {
        /// Each machine's name and back end.
        pub fn all() -> Vec<(&'static str, Box<Backend<'static>>)> {
            vec![$((stringify!($name), $backend)),*]
        }

        $(mod $name {
            use super::*;
            machines!(@ $backend;
                files |suite| suite.run(Part::Files),
                operations |suite| suite.run(Part::Operations),
                scalars |suite| suite.run(Part::Scalars),
                constants |suite| suite.run(Part::Constants),
                layouts |suite| suite.run(Part::Layouts),
                programs |suite| suite.run(Part::Programs),
                memory |suite| suite.run(Part::Memory),
                math_digests |suite| suite.math_samples(),
                vector_files super::vector_files);
        })*
    };
    (@ $backend:expr; $($test:ident $run:expr),*) => {$(
        #[test]
        #[ignore = "needs an emulator"]
        fn $test() {
            let run: fn(&Suite) -> Report = $run;
            run(&Suite::from_env(&*$backend)).assert_passed();
        }
    )*};
}

machines! {
    // AVX2 is tested on hardware, so these two tell a bug of an emulator from one of ours.
    avx2_bochs: direct(Guest::skylake_x(), Processor::Avx2);
    avx2_qemu: direct(Guest::x86_64("Haswell"), Processor::Avx2);
    avx512: direct(Guest::skylake_x(), Processor::Avx512);
    neon_baseline: direct(Guest::aarch64("cortex-a53"), Processor::Neon { fp16: false, bf16: false });
    neon_full: direct(Guest::aarch64("max"), Processor::Neon { fp16: true, bf16: true });
    nehalem: llvm(Guest::x86_64("Nehalem"), Machine::nehalem());
    riscv64: llvm(Guest::riscv64("rv64"), Machine::riscv64());
    riscv64_vector: llvm(Guest::riscv64("rv64,v=true,vlen=128,vext_spec=v1.0"), Machine::new("riscv64-linux-gnu", "generic-rv64", "+v").unwrap());
    llvm_aarch64: llvm(Guest::aarch64("cortex-a53"), Machine::new("aarch64-linux-gnu", "cortex-a53", "").unwrap());
}
