//! Starting a test under the fake driver, and asking that what it saw.

use roundonce::{Backend, DType, Expr, Kernel, Options};
use std::env::{current_exe, var_os};
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const OUT_OF_MEMORY: u32 = 2;
pub const ILLEGAL_ADDRESS: u32 = 700;

/// Runs the calling test again in a new process, which finds the fake driver with these settings.
/// Only there does `body` run.
pub fn with_fake(settings: &[(&str, u64)], body: impl FnOnce()) {
    with_library(
        &current_exe().unwrap().with_file_name("libroundonce_fake_cuda.so"),
        settings,
        body,
    );
}

pub fn with_library(library: &Path, settings: &[(&str, u64)], body: impl FnOnce()) {
    const CHILD: &str = "FAKE_CUDA_TEST";
    if var_os(CHILD).is_some() {
        return body();
    }
    assert!(library.exists(), "{} is missing", library.display());
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(library, folder.path().join("libcuda.so.1")).unwrap();
    let output = Command::new(current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(CHILD, "1")
        .env("LD_LIBRARY_PATH", folder.path())
        .envs(settings.iter().map(|(name, value)| (format!("FAKE_CUDA_{name}"), value.to_string())))
        .output()
        .unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && out.contains(" 1 passed"), "{}\n{out}{err}", output.status);
}

/// The path of a library in this process whose name has this part.
pub fn loaded(part: &str) -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let mut paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    paths.find(|path| path.contains(part)).map(Into::into)
}

pub fn symbol(name: &CStr) -> *mut c_void {
    // SAFETY: both names are C strings.
    let symbol = unsafe {
        libc::dlsym(libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW), name.as_ptr())
    };
    assert!(!symbol.is_null());
    symbol
}

pub fn count(name: &CStr) -> u64 {
    type Count = unsafe extern "C" fn(*const c_char) -> u64;
    // SAFETY: that is its type.
    unsafe { transmute::<*mut c_void, Count>(symbol(c"fakeCudaCount"))(name.as_ptr()) }
}

pub fn fail(function: &CStr, nth: u64, code: u32) {
    type Fail = unsafe extern "C" fn(*const c_char, u64, u32);
    // SAFETY: that is its type.
    unsafe { transmute::<*mut c_void, Fail>(symbol(c"fakeCudaFail"))(function.as_ptr(), nth, code) }
}

#[track_caller]
pub fn assert_nothing_is_held() {
    assert_eq!(count(c"queued"), 0);
    roundonce::foreign::release_idle();
    roundonce_cuda::Device::get(0).unwrap().release_idle();
    for name in [c"buffers", c"pinned buffers", c"streams", c"events", c"current contexts"] {
        assert_eq!(count(name), 0, "{name:?}");
    }
}

/// A kernel whose variables are all i32.
pub fn compile(text: &str, backend: Backend) -> roundonce::Result<Kernel> {
    let expr = Expr::parse(text).unwrap();
    let types: Vec<_> = expr.variables().map(|name| (name, DType::I32.into())).collect();
    expr.compile(&types, &Options::new().backend(backend))
}

pub fn ramp(len: i32) -> Vec<i32> {
    (0..len).collect()
}
