//! What only AArch64 code has: listings from our own table, and fields of short reach.

use object::{Object, ObjectSection};
use roundonce_check::{Part, Suite, reference};
use roundonce_cpu::{Code, Processor};
use roundonce_ir::{Builder, DType, Likelihood, Module, Table, Values};
use roundonce_remote::{ENTRY, Guest};
use std::process::Command;

fn text(object: &[u8]) -> Vec<u8> {
    let file = object::File::parse(object).unwrap();
    file.section_by_name(".text").unwrap().data().unwrap().to_vec()
}

fn assert_reassembles(code: &Code) {
    let folder = tempfile::tempdir().unwrap();
    let [source, object] = ["k.s", "k.o"].map(|name| folder.path().join(name));
    std::fs::write(&source, code.assembly(ENTRY)).unwrap();
    let status = Command::new("aarch64-linux-gnu-as").arg(&source).arg("-o").arg(&object).status();
    assert!(status.unwrap().success());
    let (theirs, ours) = (text(&std::fs::read(object).unwrap()), text(&code.object(ENTRY)));
    assert!(theirs == ours, "{}", code.lowered());
}

#[test]
#[ignore = "needs the GNU assembler for AArch64"]
fn listings_assemble_to_the_same_bytes() {
    let backend = |module: &Module, fused| {
        for extended in [false, true] {
            let processor = Processor::Neon { fp16: extended, bf16: extended };
            assert_reassembles(&Code::compile(module, fused, processor));
        }
        reference(module, fused)
    };
    for part in [Part::Programs, Part::Memory] {
        Suite::from_env(&backend).run(part).assert_passed();
    }
}

/// A branch over 1 MiB of code, with constants behind a table of 128 KiB.
#[test]
#[ignore = "needs an emulator"]
fn far_branches_and_far_constants() {
    const ROUNDS: u64 = 36_000;
    let entry = |index: u64| index * 0x9e37_79b9;
    let builder = Builder::new();
    let x = builder.val(builder.load(builder.input(DType::U64)));
    let table = builder.table(Table { ty: DType::U64, entries: (0..1 << 14).map(entry).collect() });
    let start = builder.val(builder.lookup(table, x.value));
    let long = || Values::from_slice(&[(1..=ROUNDS).fold(start, |v, i| (v ^ i) + (v >> 3)).value]);
    let short = || Values::from_slice(&[start.value]);
    let y = builder.branch(Likelihood::Usual, x.lt(8000).value, long, short)[0];
    builder.store(builder.output(DType::U64), y);
    let module = builder.finish();

    let code = Code::compile(&module, true, Processor::NEON_BASELINE);
    let object = code.object(ENTRY);
    let constants = (128 << 10) + 32 * ROUNDS as usize;
    assert!(object.len() - constants > 1_100_000, "{}", object.len());
    let kernel = Guest::aarch64("cortex-a53").load(&module, &object).unwrap();
    let mut x: Vec<u64> = (0..37).map(|i| i * 449).collect();
    let mut y = vec![0_u64; x.len()];
    // SAFETY: both arrays have that many elements.
    unsafe { kernel.run(&[x.as_mut_ptr().cast(), y.as_mut_ptr().cast()], x.len(), false) }.unwrap();
    let expected = |&x: &u64| {
        let rounds = 1..=if x < 8000 { ROUNDS } else { 0 };
        rounds.fold(entry(x), |v, i| (v ^ i).wrapping_add(v >> 3))
    };
    assert_eq!(y, x.iter().map(expected).collect::<Vec<_>>());
}
