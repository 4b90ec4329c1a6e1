//! What LLVM's own tools make of the code for AMD GPUs.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use roundonce_check::{Part, Suite};
use roundonce_ir::{Math, Module, Role};
use roundonce_llvm::amdgpu::{Chip, Code};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

const FORMATS: [&str; 4] = ["f64", "f32", "f16", "bf16"];

/// A kernel of `%a`, `%b` and `%c`, whose instructions define `%y`.
fn kernel(ty: &str, result: &str, instructions: &str) -> Module {
    let inputs = format!("input @a: {ty}\ninput @b: {ty}\nscalar @c: {ty}");
    let loads = "%a = load @a\n%b = load @b\n%c = load @c";
    let body = format!("kernel {{\n{loads}\n{instructions}\nstore @y, %y\n}}");
    format!("version 1\n{inputs}\noutput @y: {result}\n{body}").parse().unwrap()
}

fn compile(module: &Module, chip: Chip) -> Code {
    Code::compile(module, true, chip).unwrap()
}

/// A file of this test's own.
fn file(extension: &str, bytes: &[u8]) -> PathBuf {
    let name = std::thread::current().name().unwrap().replace(':', "-");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension(extension);
    std::fs::write(&path, bytes).unwrap();
    path
}

fn run(line: &str, paths: &[&Path]) -> String {
    let (tool, options) = line.split_once(' ').unwrap();
    let output = Command::new(tool).args(options.split(' ')).args(paths).output().expect(tool);
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{line}: {complaint}");
    String::from_utf8(output.stdout).unwrap()
}

/// The instructions on floats in a code object, other than comparisons.
fn arithmetic(module: &Module, chip: Chip) -> Vec<String> {
    let object = file("co", &compile(module, chip).object("kernel").unwrap());
    let listing = run("llvm-objdump-19 -d", &[&object]);
    assert!(listing.contains("s_endpgm"), "{listing}");
    let on_floats = |word: &&str| ["_f16", "_f32", "_f64"].iter().any(|ty| word.contains(ty));
    let opcodes =
        listing.split_whitespace().filter(on_floats).filter(|word| !word.contains("_cmp"));
    opcodes.map(|word| word.replace("dual_", "").replace("_e32", "").replace("_e64", "")).collect()
}

fn count(opcodes: &[String], starts: &[&str]) -> usize {
    opcodes.iter().filter(|opcode| starts.iter().any(|start| opcode.starts_with(start))).count()
}

#[test]
fn what_a_gpu_cannot_do_is_refused() {
    let refusal = |declaration: &str| {
        let module = format!("version 1\n{declaration}\nkernel {{\n}}").parse().unwrap();
        Code::compile(&module, true, Chip::ALL[0]).unwrap_err().to_string()
    };
    assert!(refusal("host @f: f32").contains("host function"));
    assert!(refusal("local @a: f64[32768]").contains("262144 bytes"));
    assert!("gfx803".parse::<Chip>().unwrap_err().contains("gfx90a, gfx942, gfx1100"));
    assert_eq!(Chip::ALL.map(|chip| chip.to_string().parse::<Chip>().unwrap()), Chip::ALL);
}

#[test]
#[ignore = "needs LLVM and its tools"]
fn only_fma_is_fused() {
    for (chip, ty) in Chip::ALL.into_iter().flat_map(|chip| FORMATS.map(|ty| (chip, ty))) {
        let hardware = if ty == "bf16" { "f32" } else { ty };
        let [fma, fmac, mul, add] =
            ["fma", "fmac", "mul", "add"].map(|op| format!("v_{op}_{hardware}"));
        let fused = arithmetic(&kernel(ty, ty, "%y = fma %a, %b, %c"), chip);
        assert!(count(&fused, &[&fma, &fmac]) >= 1, "{ty} on {chip}: {fused:?}");
        assert!(ty == "bf16" || fused.len() == 1, "{ty} on {chip}: {fused:?}");
        assert_eq!(count(&fused, &["v_mad", "v_mac"]), 0, "{ty} on {chip}: {fused:?}");
        let apart = arithmetic(&kernel(ty, ty, "%p = mul %a, %b\n%y = add %p, %c"), chip);
        assert_eq!(apart, [mul, add], "{ty} on {chip}");
    }
}

#[test]
#[ignore = "needs LLVM and its tools"]
fn approximations_are_corrected() {
    for (chip, ty) in Chip::ALL.into_iter().flat_map(|chip| FORMATS.map(|ty| (chip, ty))) {
        let hardware = if ty == "f64" { ty } else { "f32" };
        let [fixup, fma] = ["div_fixup", "fma"].map(|op| format!("v_{op}_{hardware}"));
        let quotient = arithmetic(&kernel(ty, ty, "%y = div %a, %b"), chip);
        assert_eq!(count(&quotient, &[&fixup]), 1, "{ty} on {chip}: {quotient:?}");
        let root = arithmetic(&kernel(ty, ty, "%y = sqrt %a"), chip);
        assert!(count(&root, &[&fma]) >= 2, "{ty} on {chip}: {root:?}");
    }
}

/// LLVM would make it an fma that adds +0, which loses the sign of a product of -0.
#[test]
#[ignore = "needs LLVM and its tools"]
fn a_narrowed_product_stays_a_product() {
    for chip in Chip::ALL {
        let opcodes = arithmetic(&kernel("f32", "f16", "%p = mul %a, %b\n%y = cast.f16 %p"), chip);
        assert_eq!(opcodes, ["v_mul_f32", "v_cvt_f16_f32"], "{chip}");
    }
}

#[test]
#[ignore = "needs LLVM and its tools"]
fn arithmetic_that_is_the_same_in_every_thread_compiles() {
    for (chip, ty) in Chip::ALL.into_iter().zip(FORMATS) {
        let module = kernel(ty, ty, "%p = mul %c, %c\n%q = sqrt %p\n%y = add %q, %c");
        assert_eq!(count(&arithmetic(&module, chip), &[&format!("v_add_{ty}")]), 1);
    }
}

/// A kernel with a table, a function that is not inlined, and so every kind of relocation.
fn with_relocations() -> Module {
    "version 1\ninput @a: f64\ninput @b: f64\nscalar @c: f64\noutput @y: f64
    table @t: f64 = [1.5, 2.5, 7.0, 9.0]
    kernel {\n%a = load @a\n%b = load @b\n%c = load @c
    %p = fma.rup %a, %b, %c\n%q = fma.rup %p, %a, %c
    %i = bitcast.u64 %q\n%y = lookup @t, %i\nstore @y, %y\n}"
        .parse()
        .unwrap()
}

#[test]
#[ignore = "needs LLVM and its tools"]
fn the_descriptor_keeps_subnormals_and_the_metadata_lists_the_arguments() {
    for chip in Chip::ALL {
        let object = compile(&with_relocations(), chip).object("kernel").unwrap();
        let elf = ElfFile64::<Endianness>::parse(&*object).unwrap();
        let [entry, start] = ["kernel", "kernel.kd"].map(|name| {
            elf.dynamic_symbols().find(|symbol| symbol.name() == Ok(name)).unwrap().address()
        });
        let rodata = elf.section_by_name(".rodata").unwrap();
        let descriptor = rodata.data_range(start, 64).unwrap().unwrap();
        let field = |offset: usize, lowest: u32, width: u32| {
            let word = u64::from_le_bytes(descriptor[offset..][..8].try_into().unwrap());
            word >> lowest & (u64::MAX >> (64 - width))
        };
        assert_eq!((start % 64, entry % 256), (0, 0));
        assert_eq!(field(8, 0, 32), 40, "the size of the arguments");
        assert_eq!(field(16, 0, 64), entry - start, "the way to the code");
        assert_eq!(field(48, 12, 4), 0, "both rounding modes are to nearest");
        assert_eq!(field(48, 16, 4), 0b1111, "subnormal operands and results are kept");
        assert_eq!(field(48, 26, 1), 0, "f16 overflows to infinity");
        assert_eq!(field(56, 11, 1), 0, "the stack has a known size");

        let notes = run("llvm-readelf-19 --all", &[&file("co", &object)]);
        let values = |key| {
            Vec::from_iter(notes.lines().filter_map(|line| Some(line.split_once(key)?.1.trim())))
        };
        let (array, word) = ("global_buffer", "by_value");
        assert_eq!(values(".value_kind:"), [array, array, word, array, word]);
        assert_eq!(values(".offset:"), ["0", "8", "16", "24", "32"]);
        assert_eq!(values("amdhsa.target:"), [format!("amdgcn-amd-amdhsa--{chip}")]);
        assert_eq!((values(".symbol:"), values("ABI Version:")), (vec!["kernel.kd"], vec!["3"]));
    }
}

/// What a loader reads: the header, the segments' rights, the exported symbols, and each
/// section's bytes as found through the segments.
fn as_loaded(bytes: &[u8]) -> impl PartialEq + std::fmt::Debug + use<> {
    let elf = ElfFile64::<Endianness>::parse(bytes).unwrap();
    assert_eq!(elf.dynamic_relocations().into_iter().flatten().count(), 0);
    let sections = [".note", ".rodata", ".text"].map(|name| {
        let section = elf.section_by_name(name).unwrap();
        let mapped = elf.segments().find_map(|segment| {
            assert_eq!(
                segment.address() % segment.align(),
                segment.file_range().0 % segment.align()
            );
            Some((segment.flags(), segment.data_range(section.address(), section.size()).ok()??))
        });
        let (rights, bytes) = mapped.unwrap();
        (name, section.align(), rights, bytes.to_vec())
    });
    let mut symbols: Vec<_> = (elf.dynamic_symbols())
        .map(|it| {
            (it.name().unwrap().to_owned(), it.address(), it.size(), format!("{:?}", it.flags()))
        })
        .collect();
    symbols.sort();
    (bytes[..20].to_vec(), elf.flags(), symbols, sections)
}

#[test]
#[ignore = "needs LLVM and its tools"]
fn the_linker_agrees_with_lld() {
    let mut kinds = String::new();
    for chip in Chip::ALL {
        for module in [with_relocations(), kernel("f32", "f32", "%y = math.sin %a")] {
            let code = compile(&module, chip);
            let (input, ours) = (code.relocatable("k").unwrap(), code.object("k").unwrap());
            let elf = ElfFile64::<Endianness>::parse(&*ours).unwrap();
            // With the same addresses, the relocated bytes must be the same.
            let [note, rodata, text] = [".note", ".rodata", ".text"]
                .map(|name| elf.section_by_name(name).unwrap().address());
            let script = format!(
                "SECTIONS {{ .note {note} : {{ *(.note) }} .rodata {rodata} : {{ *(.rodata*) }}
                .dynsym : {{}} .hash : {{}} .gnu.hash : {{}} .dynstr : {{}} .text {text} : {{ *(.text*) }} }}"
            );
            let paths = [file("so", &[]), file("o", &input), file("ld", script.as_bytes())];
            run("ld.lld-19 -shared -O0 -o", &paths.each_ref().map(PathBuf::as_path));
            assert_eq!(as_loaded(&ours), as_loaded(&std::fs::read(&paths[0]).unwrap()), "{chip}");
            kinds += &run("llvm-readelf-19 -r", &[&paths[1]]);
        }
    }
    assert!(["REL64", "REL32_LO", "REL32_HI"].iter().all(|kind| kinds.contains(kind)));
}

/// The chips take turns, since they get the same text.
fn compile_and_link(modules: impl Iterator<Item = (Module, bool)>) -> usize {
    let mut linked = 0;
    for ((module, fused), chip) in modules.zip(Chip::ALL.into_iter().cycle()) {
        let code = Code::compile(&module, fused, chip).unwrap();
        // Some of LLVM's failures end the process, and then this file says on what.
        file("ll", format!("; {chip}\n{}", code.text("kernel")).as_bytes());
        let object =
            code.object("kernel").unwrap_or_else(|error| panic!("{chip}: {error}\n{module}"));
        let listing = run("llvm-objdump-19 -d", &[&file("co", &object)]);
        for inexact in ["v_mad_f", "v_mac_", "v_madak", "v_madmk", "_mix", "_legacy_f", "<unknown>"]
        {
            assert!(!listing.contains(inexact), "{inexact} on {chip}:\n{module}");
        }
        linked += 1;
    }
    linked
}

#[test]
#[ignore = "needs LLVM and its tools"]
fn the_conformance_suite_compiles_and_links() {
    let modules = Mutex::new(Vec::new());
    let record = |module: &Module, fused| {
        if module.params.iter().all(|param| param.role != Role::Host) {
            modules.lock().unwrap().push((module.clone(), fused));
        }
        roundonce_check::reference(module, fused)
    };
    let suite = Suite::from_env(&record);
    Part::ALL.into_iter().for_each(|part| assert!(suite.run(part).passed()));
    let linked = compile_and_link(modules.into_inner().unwrap().into_iter());
    assert!(linked >= 20);
    println!("{linked} kernels");
}

#[test]
#[ignore = "needs LLVM and its tools"]
fn each_math_function_compiles_and_links() {
    let module = |(number, function): (usize, &Math)| {
        let (ty, args) = (FORMATS[1 + number / 3 % 3], ["%a", "%a, %b"][function.arity() - 1]);
        (kernel(ty, ty, &format!("%y = math.{} {args}", function.name())), true)
    };
    assert_eq!(compile_and_link(Math::ALL.iter().enumerate().map(module)), Math::ALL.len());
}
