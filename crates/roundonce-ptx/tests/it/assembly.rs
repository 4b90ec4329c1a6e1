//! What NVIDIA's own tools make of the PTX.

use crate::launches::wide_sum;
use crate::tools::{self, assemble, batches};
use roundonce_check::{Part, Suite};
use roundonce_ir::Module;
use roundonce_ptx::{Chip, Code};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::{fs, thread};

#[test]
#[ignore = "needs ptxas"]
fn ptxas_accepts_the_conformance_suite() {
    let modules = Mutex::new(vec![(wide_sum(300), true)]);
    let record = |module: &Module, fused| {
        modules.lock().unwrap().push((module.clone(), fused));
        roundonce_check::reference(module, fused)
    };
    let suite = &Suite::from_env(&record);
    thread::scope(|scope| {
        for part in Part::ALL {
            scope.spawn(move || assert!(suite.run(part).passed()));
        }
    });
    let modules = modules.into_inner().unwrap();
    for chip in Chip::GENERATIONS {
        let compile = |(module, fused): &(Module, bool)| {
            Code::compile(module, *fused, chip).text().to_owned()
        };
        let texts: BTreeSet<String> = modules.iter().map(compile).collect();
        println!("{chip}: {} distinct kernels of {}", texts.len(), modules.len());
        let queue = Mutex::new(batches(&texts).into_iter().enumerate());
        let next = || queue.lock().unwrap().next();
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().unwrap().get() {
                scope.spawn(|| {
                    while let Some((number, batch)) = next() {
                        // Optimising would take most of the time, and rejects nothing.
                        fs::remove_file(assemble(&format!("suite{number}"), &batch, chip, 0).0)
                            .unwrap();
                    }
                });
            }
        });
    }
}

/// The opcodes of a kernel of `%a`, `%b` and `%c`, whose instructions define `%y`.
fn opcodes(name: &str, ty: &str, instructions: &str, chip: u32) -> Vec<String> {
    let declarations = format!("input @a: {ty}\ninput @b: {ty}\ninput @c: {ty}\noutput @y: {ty}");
    let loads = "%a = load @a\n%b = load @b\n%c = load @c";
    let text =
        format!("version 1\n{declarations}\nkernel {{\n{loads}\n{instructions}\nstore @y, %y\n}}");
    let chip = Chip::new(chip).unwrap();
    tools::opcodes(name, Code::compile(&text.parse().unwrap(), true, chip).text(), chip)
}

fn count(opcodes: &[String], part: &str) -> usize {
    opcodes.iter().filter(|opcode| opcode.contains(part)).count()
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn a_bf16_fma_is_one_packed_instruction_for_each_pair() {
    for chip in [80, 90] {
        let opcodes = opcodes("packed", "bf16", "%y = fma %a, %b, %c", chip);
        // Four pairs in the wide loop, and one element in the loop for the rest.
        let counts = ["FMA", "BF16_V2", "LDG.E.128", "STG.E.128"].map(|part| count(&opcodes, part));
        assert_eq!(counts, [5, 5, 3, 1], "sm_{chip}: {opcodes:?}");
    }
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn a_product_and_a_sum_stay_apart() {
    for chip in [80, 90] {
        // One wide loop and one for the rest, where f64 takes 2 + 1 instructions and the others 4 + 1.
        for (ty, each) in [("f64", 3), ("f32", 5), ("f16", 5), ("bf16", 5)] {
            let opcodes = opcodes("apart", ty, "%p = mul %a, %b\n%y = add %p, %c", chip);
            let count = |parts: [&str; 3]| parts.map(|part| count(&opcodes, part));
            match ty {
                "f64" => assert_eq!(count(["FMA", "DMUL", "DADD"]), [0, each, each], "{opcodes:?}"),
                "f32" => assert_eq!(count(["FMA", "FMUL", "FADD"]), [0, each, each], "{opcodes:?}"),
                // In 16 bits an FMA with 1 or -0 may serve as either, so only the total tells.
                _ => {
                    let total: usize = count(["HFMA2", "HMUL2", "HADD2"]).iter().sum();
                    assert_eq!(total, 2 * each, "{ty} on sm_{chip}: {opcodes:?}");
                }
            }
        }
    }
}

/// The driver would set a stack aside for every thread that the card can hold.
#[test]
#[ignore = "needs ptxas"]
fn scratch_arrays_and_tables_of_arguments_take_no_stack() {
    let chip = Chip::new(90).unwrap();
    let stack_bytes = |module: &Module, limit| {
        let code = Code::compile_with_scratch(module, true, chip, limit);
        tools::stack_bytes("stack", code.text(), chip)
    };
    let largest: Module = "version 1\ninput @i: u32\noutput @y: f64\nlocal @a: f64 [32768]
        kernel {\n%i = load @i\n%on = eq %i, %i\n%y = read @a, %on, %i\nstore @y, %y\n}"
        .parse()
        .unwrap();
    assert_eq!([usize::MAX, 1024].map(|limit| stack_bytes(&largest, limit)), [256 << 10, 0]);
    assert_eq!(stack_bytes(&wide_sum(300), 0), 0);
}
