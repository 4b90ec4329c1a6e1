//! The HIP header and its library, built by clang for AMD's chips and, for the values, for the host.

use super::caller::Caller;
use super::{arguments, source};
use crate::support::{Folder, Outcome};
use roundonce_math::entry_points::ENTRY_POINTS;
use std::collections::BTreeMap;
use std::sync::LazyLock;

const CHIPS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];
const LINK: &str = "-Xclang -mlink-bitcode-file -Xclang";
const FAST: &str = "-ffast-math -ffp-contract=fast -fno-hip-fp32-correctly-rounded-divide-sqrt";

/// Stands in for HIP's own headers, which need all of ROCm.
const PRELUDE: &str = r#"
typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef long int64_t; typedef unsigned long uint64_t;
#define HIP_INCLUDE_HIP_HIP_VECTOR_TYPES_H
#define VECTORS(name, T) struct name##1 { T x; }; struct name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; struct name##4 { T x, y, z, w; };
VECTORS(ushort, uint16_t) VECTORS(uint, uint32_t)
#include "roundonce.hip.h"
struct __hip_bfloat16 { uint16_t bits; }; struct __hip_bfloat162 { uint32_t bits; };
struct Index { unsigned x; };
#ifdef __HIP_DEVICE_COMPILE__
#define __global__ __attribute__((global))
#define blockIdx Index{__builtin_amdgcn_workitem_id_x()}
#else
#define __global__
Index blockIdx;
#endif
"#;

/// The header and the library.
static FILES: LazyLock<[String; 2]> = LazyLock::new(|| {
    let args = ["header", "--target", "gfx942", "--library"];
    [3, 4].map(|count| Folder::new().run(&args[..count]).ok())
});

/// The header, and the library as bitcode, made as the manual says.
static BUILT: LazyLock<BTreeMap<&str, Vec<u8>>> = LazyLock::new(|| {
    let folder = Folder::new();
    folder.put("roundonce.ll", &FILES[1]);
    clang(&folder, "--target=amdgcn-amd-amdhsa -nogpulib -c -emit-llvm roundonce.ll");
    [("roundonce.hip.h", FILES[0].clone().into()), ("roundonce.bc", folder.read("roundonce.bc"))]
        .into()
});

fn clang(folder: &Folder, args: &str) -> String {
    Outcome::of(folder.command("clang-19").args(args.split_whitespace())).ok()
}

/// Builds a HIP file for the device, and gives the folder and what clang printed.
fn build(source: &str, chip: &str, options: &str) -> (Folder, String) {
    let folder = Folder::new();
    BUILT.iter().for_each(|(name, bytes)| folder.put(name, bytes));
    folder.put("caller.hip", source);
    let device =
        "--cuda-device-only --no-gpu-bundle-output -nogpulib -nogpuinc -Wall -Wextra -Werror";
    let options = format!("{device} -Wno-unused-parameter {LINK} roundonce.bc {options}");
    let printed = clang(&folder, &format!("--offload-arch={chip} {options} caller.hip"));
    (folder, printed)
}

fn callers() -> Vec<Caller> {
    let overloads =
        ENTRY_POINTS.iter().filter_map(|row| Caller::on_bfloat16(row, "__hip_bfloat16"));
    ENTRY_POINTS.iter().flat_map(Caller::all).chain(overloads).collect()
}

#[test]
fn the_library_defines_what_the_header_declares() {
    let [header, library] = &*FILES;
    let symbols = |text: &'static str, marker: &str| -> Vec<&str> {
        let symbol =
            |line: &'static str| line[line.find("roundonce_amdgpu_")?..].split(['(', '"']).next();
        text.lines().filter(|line| line.contains(marker)).filter_map(symbol).collect()
    };
    assert_eq!(symbols(header, "nothrow"), symbols(library, "define linkonce_odr"));
    assert!(symbols(header, "nothrow").len() > ENTRY_POINTS.len());
    for row in ENTRY_POINTS {
        assert!(header.contains(&format!(" {}(", &row.name["roundonce_".len()..])), "{}", row.name);
    }
}

#[test]
fn other_targets_are_refused() {
    let header = |args: &[&str]| Folder::new().run(&[&["header"], args].concat());
    header(&["--target", "gfx803"]).refused(&["gfx803", "gfx90a"]);
    header(&["--target", "aarch64"]).refused(&["for a GPU"]);
    header(&["--target", "sm_90", "--library"]).refused(&["needs no library"]);
}

/// The chips take turns, since one text serves them all.
#[test]
#[ignore = "needs clang"]
fn a_caller_of_every_function_compiles_and_links() {
    let mut shares = CHIPS.map(|_| Vec::new());
    callers().into_iter().enumerate().for_each(|(i, caller)| shares[i % CHIPS.len()].push(caller));
    for (chip, share) in CHIPS.into_iter().zip(shares) {
        let (folder, _) = build(&source(PRELUDE, &share), chip, "-O1 -o caller.co");
        let symbols = Outcome::of(folder.command("llvm-nm-19").arg("caller.co")).ok();
        assert_eq!(symbols.matches(".kd\n").count(), share.len());
        assert!(!symbols.contains(" U "), "{symbols}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_number_or_a_wider_integer_is_not_taken_for_bits() {
    let folder = Folder::new();
    folder.put("roundonce.hip.h", &FILES[0]);
    let compile = |calls: &[&str]| {
        folder.put("caller.hip", PRELUDE.to_owned() + &arguments::kernel(calls));
        let args = "--offload-arch=gfx942 --cuda-device-only -nogpulib -nogpuinc -std=c++11 \
            -Wall -Werror -fsyntax-only caller.hip";
        Outcome::of(folder.command("clang-19").args(args.split_whitespace()))
    };
    compile(&arguments::ACCEPTED).ok();
    arguments::assert_all_are_refused(&compile(&arguments::REFUSED).stderr);
    assert!(compile(&["bf16_fabs(0x3f803f80)"]).stderr.contains("changes value"));
}

#[test]
#[ignore = "needs clang"]
fn fast_math_changes_no_arithmetic() {
    // Each statement has one operation of the caller's own at most, which nothing can improve.
    let kernel = r#"extern "C" __global__ void f(float *x, double *y, uint16_t *h) {
        using namespace roundonce;
        const int rne = ROUNDONCE_RNE;
        unsigned i = 16 * blockIdx.x;
        x += i, y += i, h += i;
        x[0] = add_f32(mul_f32(x[1], x[2], rne), x[3], rne);
        x[4] = add_f32(x[5] * x[6], x[7], rne);
        x[8] = mul_f32(x[9], x[10], rne) + x[11];
        x[12] = div_f32(1, roundonce::sqrtf(x[13]), rne);
        x[14] = roundonce::expf(x[15]);
        y[0] = div_f64(roundonce::sqrt(y[1]), 3, rne);
        h[0] = add_f16(mul_f16(h[1], h[2], rne), div_f16(h[3], h[4], rne), rne);
        h[5] = f32_to_f16(x[5] * x[9], rne);
    }"#;
    for chip in CHIPS {
        let [plain, fast] = ["-ffp-contract=off", FAST].map(|options| {
            let (_, listing) =
                build(&format!("{PRELUDE}{kernel}"), chip, &format!("-O3 {options} -S -o -"));
            for mode in ["32", "16_64"] {
                assert!(listing.contains(&format!(".amdhsa_float_denorm_mode_{mode} 3")));
            }
            arithmetic(&listing)
        });
        assert_eq!(plain["div_fixup_f32"], 2, "{plain:?}");
        assert_eq!(plain, fast, "{chip}");
    }
}

/// How often each instruction that computes a float occurs, whatever its encoding.
fn arithmetic(listing: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for word in listing.split_whitespace().filter(|word| word.starts_with("v_")) {
        let opcode = ["v_", "dual_", "_e32", "_e64", "rev"]
            .iter()
            .fold(word.to_owned(), |opcode, part| opcode.replacen(part, "", 1));
        let opcode = ["fmac", "fmaak", "fmamk"]
            .iter()
            .fold(opcode, |opcode, fma| opcode.replace(fma, "fma"));
        if ["f16", "f32", "f64"].iter().any(|ty| opcode.contains(ty)) && !opcode.starts_with("cmp")
        {
            *counts.entry(opcode).or_default() += 1;
        }
    }
    counts
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang"]
fn on_the_host_every_function_returns_the_right_bits() {
    let (folder, callers) = (Folder::new(), callers());
    folder.put("roundonce.hip.h", &FILES[0]);
    let for_the_host = [
        ("linkonce_odr ", ""),
        (" addrspace(4)", ""),
        (r#"half asm "", "=v,0""#, "half @llvm.arithmetic.fence.f16"),
        ("=v,0", "=x,0"),
        ("call half @llvm.fma.f16", "call half @half_fma"),
    ];
    let text =
        for_the_host.iter().fold(FILES[1].clone(), |text, (gpu, cpu)| text.replace(gpu, cpu));
    folder.put("host.ll", text + include_str!("../../../../roundonce-llvm/src/amdgpu/half_fma.ll"));
    folder.put("caller.cpp", source(PRELUDE, &callers));
    let as_hip = "-D__HIP__ -Ddevice=unused -Wno-override-module";
    let runtime = "--rtlib=libgcc -lm";
    clang(
        &folder,
        &format!("{as_hip} -march=native -shared -fPIC caller.cpp host.ll {runtime} -o caller.so"),
    );
    // SAFETY: the library has no initialisers.
    let library = unsafe { libloading::Library::new(folder.path("caller.so")) }.unwrap();
    let launch = |entry: &str, threads, arrays: &mut [Vec<u8>], mode: u32| {
        let mut words: Vec<usize> =
            arrays.iter_mut().map(|array| array.as_mut_ptr().expose_provenance()).collect();
        assert!(words.iter().all(|address| address.is_multiple_of(8)));
        words.resize(5, mode as usize);
        type Entry = unsafe extern "C" fn(usize, usize, usize, usize, usize);
        // SAFETY: an entry takes the arrays and the mode in registers, and ignores any others.
        // Each thread keeps to its own elements.
        unsafe {
            let (entry, index) = (library.get::<Entry>(entry), library.get::<*mut u32>("blockIdx"));
            let (entry, index) = (*entry.unwrap(), *index.unwrap());
            for thread in 0..threads {
                *index = thread;
                entry(words[0], words[1], words[2], words[3], words[4]);
            }
        }
        Ok(())
    };
    let count: usize = callers.iter().map(|caller| caller.check_with(launch).unwrap()).sum();
    assert!(count > 840 * ENTRY_POINTS.len());
    println!("{count} results of {} callers are right", callers.len());
}
