//! `roundonce header`. CI runs the ignored tests, which compile callers and run them on the executor.

mod arguments;
mod caller;
mod hardware;
mod hip;
mod nvrtc;
mod opencl;
// One test gives the generator a module of its own, with tables of both widths.
#[path = "../../../src/header/statement.rs"]
mod statement;

use crate::support::{BINARY, Folder, Outcome};
use caller::{Caller, launch, words};
use roundonce::DType;
use roundonce_math::entry_points::ENTRY_POINTS;
use roundonce_ptx_sim::Program;
use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;
use std::thread;

static HEADER: LazyLock<String> =
    LazyLock::new(|| Outcome::of(Command::new(BINARY).arg("header")).ok());

/// What a program gets from `stdint.h` on Linux.
const PRELUDE: &str = "#include \"roundonce.cuh\"
    typedef unsigned short uint16_t; typedef unsigned uint32_t;
    typedef long int64_t; typedef unsigned long uint64_t;\n";

const CHIPS: [u32; 3] = [70, 80, 90];

/// Without and with fast math. A real architecture has NVRTC assemble too.
fn settings_for(chip: u32) -> [Vec<String>; 2] {
    [
        vec![format!("-arch=compute_{chip}")],
        vec![format!("-arch=sm_{chip}"), "--use_fast_math".into()],
    ]
}

fn settings() -> impl Iterator<Item = Vec<String>> {
    CHIPS.into_iter().flat_map(settings_for)
}

fn callers_of(name: &str) -> Vec<Caller> {
    Caller::all(ENTRY_POINTS.iter().find(|row| row.name == name).unwrap())
}

fn source(prelude: &str, callers: &[Caller]) -> String {
    prelude.to_owned() + &callers.iter().map(Caller::source).collect::<String>()
}

fn program(source: &str, header: &str, options: &[String]) -> Result<Program, String> {
    Program::parse(&nvrtc::compile(source, header, options)?).map_err(|error| error.to_string())
}

/// How many values were right, if all were.
fn check(
    header: &str,
    prelude: &str,
    callers: &[Caller],
    options: &[String],
) -> Result<usize, String> {
    let program = program(&source(prelude, callers), header, options)?;
    callers.iter().map(|caller| caller.check(&program)).sum()
}

#[test]
fn a_file_gets_what_is_printed() {
    let folder = Folder::new();
    assert_eq!(
        Outcome::of(folder.command(BINARY).args(["header", "-o", "roundonce.cuh"])).ok(),
        ""
    );
    assert!(std::fs::read_to_string(folder.path("roundonce.cuh")).unwrap() == *HEADER);
    Outcome::of(folder.command(BINARY).args(["header", "-o", "absent/roundonce.cuh"]))
        .refused(&["absent"]);
}

#[test]
fn it_has_every_row_and_agrees_with_the_c_header() {
    for row in ENTRY_POINTS {
        assert!(HEADER.contains(&format!(" {}(", &row.name["roundonce_".len()..])), "{}", row.name);
    }
    let c_header = include_str!("../../../../roundonce-capi/include/roundonce.h");
    let modes = |text: &'static str| {
        Vec::from_iter(text.lines().filter(|line| line.starts_with("#define ROUNDONCE_R")))
    };
    assert_eq!((modes(&HEADER), modes(c_header).len()), (modes(c_header), 5));
}

#[test]
#[ignore = "needs NVRTC"]
fn every_entry_point_returns_the_right_bits() {
    let on_chip = |turn: usize, chip| {
        // Math in f64 is slow to compile, so there the chips take turns.
        let all = ENTRY_POINTS.iter().flat_map(Caller::all).enumerate();
        let chosen = all.filter(|(i, caller)| !caller.is_f64_math() || i % CHIPS.len() == turn);
        let callers: Vec<Caller> = chosen.map(|(_, caller)| caller).collect();
        assert!(callers.len() > ENTRY_POINTS.len());
        let source = &source(PRELUDE, &callers);
        let [plain, fast] =
            settings_for(chip).map(|options| nvrtc::compile(source, &HEADER, &options).unwrap());
        // Where fast math leaves the PTX as it was, one run speaks for both.
        for ptx in BTreeSet::from([plain, fast]) {
            let program = Program::parse(&ptx).unwrap();
            let count: Result<usize, _> = callers.iter().map(|caller| caller.check(&program)).sum();
            let count = count.unwrap_or_else(|problem| panic!("sm_{chip}: {problem}"));
            println!("sm_{chip}: {count} results of {} callers are right", callers.len());
        }
    };
    thread::scope(|scope| {
        for (turn, chip) in CHIPS.into_iter().enumerate() {
            scope.spawn(move || on_chip(turn, chip));
        }
    });
}

#[test]
#[ignore = "needs NVRTC and CUDA's headers"]
fn the_builtins_take_bfloat16_whichever_header_comes_first() {
    let callers: Vec<Caller> =
        ENTRY_POINTS.iter().filter_map(|row| Caller::on_bfloat16(row, "__nv_bfloat16")).collect();
    assert!(callers.len() >= 8);
    let cuda = "#include <cuda_bf16.h>\n";
    let preludes = [format!("{cuda}{PRELUDE}"), format!("{PRELUDE}{cuda}")];
    for (options, prelude) in settings().zip(preludes.iter().cycle()) {
        let options = [options, nvrtc::cuda_headers()].concat();
        check(&HEADER, prelude, &callers, &options)
            .unwrap_or_else(|problem| panic!("{options:?}: {problem}"));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_wrapper_that_returns_nothing_fails() {
    let (before, rest) = HEADER.split_at(HEADER.find(" fmaf(").unwrap());
    let planted = |text| before.to_owned() + &rest.replacen("return result;", text, 1);
    let callers = callers_of("roundonce_fmaf");
    let outcome = |text, options: &[&str]| {
        let options = Vec::from_iter(
            options.iter().chain(&["-arch=compute_80"]).map(|&option| option.into()),
        );
        check(&planted(text), PRELUDE, &callers, &options)
    };
    assert!(outcome("return result;", &[]).is_ok());
    assert!(outcome("", &[]).unwrap_err().contains("missing return"));
    // With the compiler silenced, running it must tell.
    for text in ["", "float unset; return unset;", "return 0;"] {
        let problem = outcome(text, &["-w"]).unwrap_err();
        assert!(problem.starts_with("call_roundonce_fmaf"), "{problem}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn pairs_take_one_packed_instruction() {
    for (name, pairs) in
        [("roundonce_bf16x2_fma", 1 + (1 + 2 + 3 + 4)), ("roundonce_bf16_fma", 1 + 1 + 2)]
    {
        let ptx = nvrtc::compile(
            &source(PRELUDE, &callers_of(name)),
            &HEADER,
            &["-arch=compute_80".into()],
        )
        .unwrap();
        assert_eq!(
            (ptx.matches("fma.rn.bf16x2").count(), ptx.matches("call.").count()),
            (pairs, 0),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn calls_of_f64_math_share_one_body() {
    let length = |calls: &str| {
        let source = format!("{PRELUDE} __global__ void f(double *x) {{ *x = {calls}; }}");
        nvrtc::compile(&source, &HEADER, &["-arch=compute_80".into()]).unwrap().len()
    };
    let once = length("roundonce::exp(*x)");
    assert!(length("roundonce::exp(roundonce::exp(roundonce::exp(*x)))") < once + 2000);
}

#[test]
#[ignore = "needs NVRTC and CUDA's headers"]
fn a_number_or_a_wider_integer_is_not_taken_for_bits() {
    let options = [vec!["-arch=compute_80".into()], nvrtc::cuda_headers()].concat();
    let compile = |calls: &[&str]| {
        let source = format!("#include <cuda_bf16.h>\n{PRELUDE}{}", arguments::kernel(calls));
        nvrtc::compile(&source, &HEADER, &options)
    };
    compile(&arguments::ACCEPTED).unwrap();
    arguments::assert_all_are_refused(&compile(&arguments::REFUSED).unwrap_err());
    let log = compile(&["bf16_fabs(0x3f803f80)", "add_bf16(one, __nv_bfloat16(), 0)"]).unwrap_err();
    assert!(log.contains("truncation") && log.contains("no suitable"), "{log}");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_function_can_read_constant_tables() {
    let module = "version 1\ninput @i: u32\noutput @y: u64
        table @narrow: u32 = [3, 2, 1, 0]\ntable @wide: u64 = [10, 20, 0x8000000000000000, 40]
        kernel {\n%i = load @i\n%j = lookup @narrow, %i\n%k = cast.u64 %j\n%y = lookup @wide, %k\nstore @y, %y\n}";
    let mut statements = statement::Statements::default();
    let operands = [r#""=l"(y[blockIdx.x])"#.into(), r#""r"(blockIdx.x)"#.into()];
    let body = statements.write(&module.parse().unwrap(), false, &operands);
    let source = format!(
        "#define ROUNDONCE_FUNCTION_ __device__ __forceinline__\nnamespace detail {{ {} }}
        extern \"C\" __global__ void f(unsigned long long *y) {{\n{body} }}",
        statements.tables()
    );
    for options in settings() {
        let mut arrays = [vec![0; 40]];
        launch(&program(&source, "", &options).unwrap(), "f", 5, &mut arrays, &[]).unwrap();
        assert_eq!(words(&arrays[0], DType::U64), [40, 1 << 63, 20, 10, 40]);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn the_example_computes_what_it_says() {
    let source = include_str!("../../../../../examples/cuda/tour.cu");
    for options in settings() {
        let inputs = [0x40e0_40e0u32, 0x4214_4214, 0x0080_8080, 1f32.to_bits(), 3f32.to_bits()];
        let mut arrays = [inputs.map(u32::to_le_bytes).concat(), vec![0; 16]];
        launch(&program(source, &HEADER, &options).unwrap(), "tour", 1, &mut arrays, &[]).unwrap();
        // 7 * 37 lies halfway between two bf16, so the tiny addend decides. 1/3 is 0x1.555555...p-2.
        assert_eq!(
            words(&arrays[1], DType::U32),
            [0x4382_4381, 0x3eaa_aaaa, 0x3eaa_aaab, 0x0000_0003]
        );
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn the_manuals_kernel_encloses_each_root() {
    let source = include_str!("../../../../../examples/cuda/bounds.cu");
    let program = program(source, &HEADER, &["-arch=compute_80".into()]).unwrap();
    let mut arrays = [[2f32, 4.0].map(f32::to_le_bytes).concat(), vec![0; 8], vec![0; 8]];
    launch(&program, "bounds", 2, &mut arrays, &[]).unwrap();
    // The root of 2 is 0x1.6a09e667...p0.
    assert_eq!(words(&arrays[1], DType::U32), [0x3fb5_04f3, 0x4000_0000]);
    assert_eq!(words(&arrays[2], DType::U32), [0x3fb5_04f4, 0x4000_0000]);
}
