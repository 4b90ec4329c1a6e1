//! The header under g++ and clang++.

use super::cases::Cases;
use super::{MIXED, NOT_STORAGE};
use crate::compiler::{CRATE, STRICT, Scratch, build, output_of, refuses};
use std::path::Path;
use std::thread;

#[test]
#[ignore = "needs g++ and clang"]
fn every_storage_type_gives_rusts_bits_in_every_state() {
    let (cases, source) = (Cases::new(), Path::new(CRATE).join("tests/cpp/host.cpp"));
    let check = |compiler: &str| {
        let scratch = Scratch::new();
        let mut program = build(&scratch, &format!("{compiler} {STRICT}"), &source);
        let printed = output_of(program.args(&cases.files));
        assert_eq!(printed, format!("{} cases are right\n", cases.count), "{compiler}");
    };
    thread::scope(|scope| {
        scope.spawn(|| check("g++ -std=c++11 -O2 -ffast-math -ffp-contract=fast"));
        check(
            "clang++-19 -std=c++20 -O1 -ffast-math -fsanitize=undefined -fsanitize-trap=undefined",
        );
    });
}

#[test]
#[ignore = "needs g++ and clang"]
fn other_types_and_mixed_ones_do_not_compile() {
    let prelude = "#include <roundonce.hpp>
        namespace bf16 = roundonce::bf16;
        uint16_t one, three[3], four[4]; uint32_t pair;
        struct Convertible { operator uint16_t() const; };
        template <class T, std::size_t N> struct View { T &operator[](std::size_t) const; };";
    let not_storage = [
        "bf16::fabs(1.0f)",
        "bf16::fabs(1.0)",
        "bf16::fabs(0x3f80)",
        "bf16::fabs(true)",
        "bf16::fabs(u'a')",
        "bf16::fabs(int16_t())",
        "bf16::fabs(uint8_t())",
        "bf16::fabs(uint64_t())",
        "bf16::fabs(&one)",
        "bf16::fabs(Convertible())",
        "bf16::fabs(View<uint16_t, 2>())",
        "bf16::fabs(std::array<float, 2>())",
        "bf16::fabs(std::array<std::array<uint16_t, 2>, 2>())",
        "bf16::fabs(std::vector<int>())",
        "bf16::fmin(one, 1.0f)",
        "bf16::fmax(0, one)",
        "bf16::fma(one, one, 1.0f)",
    ];
    let mixed = [
        "bf16::fmin(one, pair)",
        "bf16::fmax(three, four)",
        "bf16::fma(pair, one, pair)",
        "bf16::fma(one, one, pair)",
        "bf16::fmin(std::array<uint16_t, 2>(), pair)",
        "bf16::fmin(std::array<uint16_t, 2>(), std::array<uint32_t, 2>())",
        "bf16::fmin(std::vector<uint16_t>(), one)",
    ];
    for compiler in ["g++ -x c++ -std=c++11", "clang++-19 -x c++ -std=c++20 -fno-exceptions"] {
        refuses(compiler, prelude, &not_storage, NOT_STORAGE);
        refuses(compiler, prelude, &mixed, MIXED);
    }
}
