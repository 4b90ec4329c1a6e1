//! The conformance suite, the vector files and the recorded math results on each machine.

use roundonce_check::math::{Extent, Subject};
use roundonce_check::{Backend, Part, Report, Suite, vectors};
use roundonce_cpu::{Code, Processor};
use roundonce_remote::{ENTRY, Guest};

fn direct(guest: Guest, processor: Processor) -> Box<Backend<'static>> {
    Box::new(move |module, fused| {
        guest.load(module, &Code::compile(module, fused, processor).object(ENTRY))
    })
}

/// One item in `CHECK_SHARE`.
fn share<T>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    items.step_by(std::env::var("CHECK_SHARE").map_or(1, |n| n.parse().expect("CHECK_SHARE")))
}

fn vector_files(suite: &Suite) -> Report {
    let found = vectors::find(&[std::env::var_os("VECTORS").expect("VECTORS").into()]).unwrap();
    let run = |path: &std::path::PathBuf| vectors::VectorFile::read(path).unwrap().run(suite);
    share(found.runnable.iter()).map(run).sum()
}

fn math_digests(suite: &Suite) -> Report {
    share(Subject::all()).map(|subject| suite.math(subject, Extent::Sample)).sum()
}

macro_rules! machines {
    ($($name:ident: $backend:expr;)*) => {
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
                math_digests super::math_digests,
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
    avx2_bochs: direct(Guest::skylake_x(), Processor::Avx2);
    avx2_qemu: direct(Guest::x86_64("Haswell"), Processor::Avx2);
    avx512: direct(Guest::skylake_x(), Processor::Avx512);
    neon_baseline: direct(Guest::aarch64("cortex-a53"), Processor::Neon { fp16: false, bf16: false });
    neon_full: direct(Guest::aarch64("max"), Processor::Neon { fp16: true, bf16: true });
}
