//! The guests notice each thing that a kernel must not do, and go on afterwards.

use roundonce_ir::{Builder, DType};
use roundonce_remote::Guest;
use std::process::Command;

#[repr(align(4096))]
struct Page([u8; 4096]);

/// Assembles a kernel whose one output of 8 bytes ends with its page, and runs it.
fn run(guest: &Guest, architecture: &str, body: &str) -> Result<[u8; 8], String> {
    let folder = tempfile::tempdir().unwrap();
    let source = format!("kernel: {body}; ret; .data; kernel_scratch_bytes: .quad 0\n");
    std::fs::write(folder.path().join("k.s"), source).unwrap();
    let mut compiler = Command::new(format!("{architecture}-linux-gnu-gcc"));
    assert!(compiler.current_dir(&folder).args(["-c", "k.s"]).status().unwrap().success());
    let builder = Builder::new();
    builder.output(DType::U8);
    let object = std::fs::read(folder.path().join("k.o")).unwrap();
    let mut page = Page([0; 4096]);
    let output = page.0.last_chunk_mut().unwrap();
    let kernel = guest.load(&builder.finish(), &object)?;
    // SAFETY: the output has 8 elements, and the kernel touches only a copy.
    unsafe { kernel.run(&[output.as_mut_ptr()], 8, false) }.map_err(|fault| fault.to_string())?;
    Ok(*output)
}

/// `first` loads the output's address. The last of `bodies` stores the count there.
fn check(guest: &Guest, architecture: &str, first: &str, bodies: [&str; 6]) {
    let complaints = [
        "an illegal instruction, from code+0x",
        "a bad access at byte 8 of @p0",
        "it writes to byte -1 of @p0",
        "it changes the float state",
        &format!("it changes {}", bodies[4].split([' ', ',', '%']).next_back().unwrap()),
    ];
    for (body, complaint) in bodies.iter().zip(complaints) {
        let problem = run(guest, architecture, &format!("{first}; {body}")).unwrap_err();
        assert!(problem.starts_with(complaint), "{body}: {problem}");
    }
    let stored = run(guest, architecture, &format!("{first}; {}", bodies[5]));
    assert_eq!(stored, Ok(8_u64.to_le_bytes()));
}

#[test]
#[ignore = "needs an emulator"]
fn x86_64() {
    let bodies = [
        "ud2",
        "mov 8(%rax), %al",
        "mov %dl, -1(%rax)",
        "push $0x1f81; ldmxcsr (%rsp); pop %rax",
        "inc %r15",
        "mov %rdx, (%rax)",
    ];
    for guest in [Guest::skylake_x(), Guest::x86_64("Nehalem")] {
        check(&guest, "x86_64", "mov (%rdi), %rax", bodies);
    }
    let uses_avx = run(&Guest::x86_64("Nehalem"), "x86_64", "vzeroupper");
    assert!(uses_avx.unwrap_err().starts_with("an illegal instruction"));
    let loses_stack = run(&Guest::skylake_x(), "x86_64", "mov $16, %esp");
    assert!(loses_stack.unwrap_err().starts_with("the emulator stopped"));
}

#[test]
#[ignore = "needs an emulator"]
fn aarch64() {
    let bodies = [
        "udf 0",
        "ldrb w1, [x0, 8]",
        "sturb w2, [x0, -1]",
        "mov x1, 1; msr fpsr, x1",
        "fneg d15, d15",
        "str x2, [x0]",
    ];
    check(&Guest::aarch64("cortex-a53"), "aarch64", "ldr x0, [x0]", bodies);
}

#[test]
#[ignore = "needs an emulator"]
fn riscv64() {
    let bodies = [
        "unimp",
        "lb a1, 8(a0)",
        "sb a2, -1(a0)",
        "fsflagsi 1",
        "fneg.d fs11, fs11",
        "sd a2, (a0)",
    ];
    check(&Guest::riscv64("rv64"), "riscv64", "ld a0, (a0)", bodies);
}
