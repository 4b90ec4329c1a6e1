//! NVIDIA's run-time compiler, from the library that `NVRTC` names.

use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

type Handle = *mut c_void;
type Texts = *const *const c_char;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: loading NVRTC runs only its own initialisers.
    unsafe { Library::new(std::env::var_os("NVRTC").expect("NVRTC")) }.unwrap()
});

/// Calls a function that returns a status.
macro_rules! call {
    ($name:expr, $($argument:expr => $type:ty),*) => {
        // SAFETY: the types are those of nvrtc.h, and every pointer outlives the call.
        unsafe {
            let function = LIBRARY.get::<unsafe extern "C" fn($($type),*) -> c_int>($name.as_bytes());
            function.unwrap()($($argument),*)
        }
    };
}

/// The log or the PTX.
fn output(program: Handle, what: &str) -> String {
    let mut size = 0;
    assert_eq!(call!(format!("nvrtcGet{what}Size"), program => Handle, &mut size => *mut usize), 0);
    let mut bytes = vec![0; size + 1];
    assert_eq!(
        call!(format!("nvrtcGet{what}"), program => Handle, bytes.as_mut_ptr() => *mut u8),
        0
    );
    CStr::from_bytes_until_nul(&bytes).unwrap().to_string_lossy().into_owned()
}

/// The PTX of a source that may include `roundonce.cuh`, or the log if it has even a warning.
pub fn compile(source: &str, header: &str, options: &[String]) -> Result<String, String> {
    let [source, header] = [source, header].map(|text| CString::new(text).unwrap());
    let options: Vec<_> = options.iter().map(|option| CString::new(&**option).unwrap()).collect();
    let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let mut program: Handle = null_mut();
    let created = call!("nvrtcCreateProgram",
        &mut program => *mut Handle, source.as_ptr() => *const c_char, c"caller.cu".as_ptr() => *const c_char,
        1 => c_int, &header.as_ptr() => Texts, &c"roundonce.cuh".as_ptr() => Texts);
    assert_eq!(created, 0);
    let status = call!("nvrtcCompileProgram",
        program => Handle, pointers.len() as c_int => c_int, pointers.as_ptr() => Texts);
    let log = output(program, "ProgramLog");
    // CUDA 12.9 says this of sm_70 whatever the source, and no option silences it.
    let is_quiet =
        log.lines().all(|line| line.starts_with("nvrtc: warning: Architectures prior to"));
    let outcome = if status == 0 && is_quiet { Ok(output(program, "PTX")) } else { Err(log) };
    call!("nvrtcDestroyProgram", &mut program => *mut Handle);
    outcome
}

/// The options that find CUDA's own headers, from the folders in `CUDA_INCLUDE`.
pub fn cuda_headers() -> Vec<String> {
    let folders = std::env::var_os("CUDA_INCLUDE").expect("CUDA_INCLUDE");
    std::env::split_paths(&folders).map(|folder| format!("-I{}", folder.display())).collect()
}
