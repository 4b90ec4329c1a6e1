//! The header under DPC++, on its CPU device.

use super::cases::Cases;
use super::{MIXED, NOT_STORAGE};
use crate::compiler::{CRATE, Scratch, build, output_of, refuses};
use std::path::Path;

#[test]
#[ignore = "needs DPC++"]
fn every_storage_type_gives_rusts_bits_in_kernels_and_on_the_host() {
    let (cases, source) = (Cases::new(), Path::new(CRATE).join("tests/cpp/sycl.cpp"));
    for options in ["", "-O3 -ffast-math"] {
        let (scratch, compiler) = (Scratch::new(), format!("icpx -fsycl -Wall -Werror {options}"));
        let printed = output_of(build(&scratch, &compiler, &source).args(&cases.files));
        print!("{compiler}: {printed}");
        assert!(printed.starts_with(&format!("{} cases are right on ", cases.count)));
    }
}

#[test]
#[ignore = "needs DPC++"]
fn the_example_lets_a_tiny_addend_decide_a_tie() {
    let (scratch, source) = (Scratch::new(), Path::new(CRATE).join("examples/sycl.cpp"));
    let printed = output_of(&mut build(&scratch, "icpx -fsycl -Wall -Werror", &source));
    // 260 and 258, which are the neighbours of 7 * 37.
    assert_eq!(printed, "43824381\n".repeat(4));
}

#[test]
#[ignore = "needs DPC++"]
fn other_types_and_mixed_ones_do_not_compile() {
    let prelude = "#include <roundonce.hpp>\nnamespace bf16 = roundonce::bf16;";
    let not_storage = [
        "bf16::fabs(sycl::half())",
        "bf16::fabs(sycl::ext::oneapi::bfloat16())",
        "bf16::fabs(sycl::float4())",
        "bf16::fabs(sycl::marray<int16_t, 2>())",
    ];
    let mixed = [
        "bf16::fmin(sycl::ushort2(), sycl::ushort4())",
        "bf16::fmin(sycl::ushort2(), sycl::marray<uint16_t, 2>())",
        "bf16::fma(sycl::uint2(), sycl::uint2(), uint32_t())",
    ];
    // One pass, so that each error is reported once.
    let compiler = "icpx -fsycl -fsycl-device-only -x c++";
    refuses(compiler, prelude, &not_storage, NOT_STORAGE);
    refuses(compiler, prelude, &mixed, MIXED);
}
