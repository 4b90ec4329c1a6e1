//! Where systems keep LLVM.

use super::{NEWEST, OLDEST, VARIABLE};
use std::path::PathBuf;

/// Paths, and names for the system's loader to look up. Versions come newest first.
pub(super) fn candidates() -> Vec<PathBuf> {
    let numbered = (OLDEST..=NEWEST).rev().flat_map(numbered);
    numbered.map(PathBuf::from).chain(unnumbered()).collect()
}

fn numbered(version: u32) -> Vec<String> {
    if cfg!(windows) {
        return vec![format!("libLLVM-{version}.dll")];
    }
    if cfg!(target_vendor = "apple") {
        let brewed = |prefix| format!("{prefix}/opt/llvm@{version}/lib/libLLVM.dylib");
        let ported = format!("/opt/local/libexec/llvm-{version}/lib/libLLVM.dylib");
        return vec![brewed("/opt/homebrew"), brewed("/usr/local"), ported];
    }
    let names = [
        format!("libLLVM.so.{version}.1"),
        format!("libLLVM-{version}.so.1"),
        format!("libLLVM-{version}.so"),
    ];
    let folders = [
        String::new(),
        format!("/usr/lib/llvm-{version}/lib/"),
        format!("/usr/lib/llvm{version}/lib/"),
        format!("/usr/lib64/llvm{version}/lib64/"),
        format!("/usr/lib/llvm/{version}/lib64/"),
        format!("/usr/local/llvm{version}/lib/"),
    ];
    let conda = std::env::var("CONDA_PREFIX").map(|prefix| prefix + "/lib/");
    let within = |folder: String| names.clone().map(|name| format!("{folder}{name}"));
    folders.into_iter().chain(conda).flat_map(within).collect()
}

fn unnumbered() -> Vec<PathBuf> {
    if cfg!(windows) {
        let installed = std::env::var_os("ProgramFiles")
            .map(|folder| PathBuf::from(folder).join(r"LLVM\bin\LLVM-C.dll"));
        return installed.into_iter().chain(["LLVM-C.dll".into()]).collect();
    }
    if cfg!(target_vendor = "apple") {
        let brewed = |prefix| format!("{prefix}/opt/llvm/lib/libLLVM.dylib").into();
        return vec![brewed("/opt/homebrew"), brewed("/usr/local"), "libLLVM.dylib".into()];
    }
    vec!["libLLVM.so".into()]
}

/// What to do about a missing library.
pub(crate) fn advice() -> String {
    let command = if cfg!(windows) {
        "winget install LLVM.LLVM"
    } else if cfg!(target_vendor = "apple") {
        "brew install llvm"
    } else {
        "apt install libllvm19` or `dnf install llvm-libs"
    };
    format!(
        "install LLVM {OLDEST} to {NEWEST} (`{command}`), or set {VARIABLE} to the path of its shared library"
    )
}
