//! `roundonce.h` refuses arguments that C would convert to bits. The CI step `c` runs these tests.

use crate::compiler::{CRATE, STRICT, Scratch, build, output_of, refusals, refuses};
use crate::header::width_of_bits;
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form};
use std::path::Path;

const MESSAGE: &str = "roundonce takes the bits of an f16 or a bf16 here";
const PRELUDE: &str = "#include <roundonce.h>
    uint16_t one; uint32_t pair; uint64_t wide; int integer; float number;";
const COMPILERS: [&str; 4] = [
    "gcc -x c -std=c11",
    "clang-19 -x c -std=c11",
    "g++ -x c++ -std=c++11",
    "clang++-19 -x c++ -std=c++20",
];
/// Stands in for a C++ compiler that lacks GCC's extensions.
const STANDARD_CPP: &str = "clang++-19 -x c++ -std=c++11 -fgnuc-version=0";

#[test]
#[ignore = "needs g++ and clang"]
fn what_would_be_converted_does_not_compile() {
    let calls = [
        "roundonce_bf16_fma(one, one, pair)",
        "roundonce_bf16_fma(number, one, one)",
        "roundonce_bf16_fmin(one, 1.0)",
        "roundonce_bf16_fmax(integer, one)",
        "roundonce_bf16_fabs(0.0L)",
        "roundonce_bf16_fabs(0x10000L)",
        "roundonce_bf16_fabs(-1LL)",
        "roundonce_bf16_to_f32(wide, ROUNDONCE_RNE, NULL)",
        "roundonce_bf16x2_fma(pair, wide, pair)",
        "roundonce_bf16x2_fabs(number)",
        "roundonce_bf16x2_fabs(0x100000000)",
        "roundonce_bf16_fabs(roundonce_i64_to_bf16(1, ROUNDONCE_RNE, NULL) + 1ull)",
    ];
    for compiler in COMPILERS {
        refuses(&format!("{compiler} -O2"), PRELUDE, &calls, MESSAGE);
    }
    refusals(&format!("{STANDARD_CPP} -Werror=c++11-narrowing"), PRELUDE, &calls);
}

#[test]
#[ignore = "needs gcc"]
fn every_parameter_for_bits_is_checked() {
    let with_a_float = |row: &EntryPoint, place| {
        let argument = |i| if i == place { "number" } else { "0" };
        let arguments: Vec<_> = (0..row.parameters.len()).map(argument).collect();
        let more = if row.form == Form::Rounded { ", 0, NULL" } else { "" };
        format!("{}({}{more})", row.name, arguments.join(", "))
    };
    let mut calls = Vec::new();
    for row in ENTRY_POINTS.iter().filter(|row| row.form != Form::Array) {
        let places = row.parameters.iter().enumerate();
        let places = places.filter(|(_, (_, ty))| width_of_bits(*ty).is_some());
        calls.extend(places.map(|(place, _)| with_a_float(row, place)));
    }
    assert!(calls.len() >= 118, "{}", calls.len());
    refuses(COMPILERS[0], PRELUDE, &calls, MESSAGE);
}

#[test]
#[ignore = "needs g++ and clang"]
fn what_loses_nothing_compiles_without_a_warning() {
    let source = Path::new(CRATE).join("tests/c/accepted.c");
    for compiler in COMPILERS.into_iter().chain([STANDARD_CPP, "gcc -std=c99"]) {
        let scratch = Scratch::new();
        output_of(&mut build(&scratch, &format!("{compiler} {STRICT}"), &source));
    }
}
