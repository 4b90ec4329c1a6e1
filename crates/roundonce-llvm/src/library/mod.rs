//! The shared library, and everything that calls into it.

mod api;
mod compile;
mod link;
mod search;

pub(crate) use compile::{Output, Target};
pub(crate) use link::Linked;
pub(crate) use search::advice;

use crate::Error;
use api::{Api, Message, Ref};
use roundonce_ir::float_state;
use std::ffi::{CStr, CString};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const VARIABLE: &str = "ROUNDONCE_LLVM";
/// The versions that the conformance suite has passed with.
const OLDEST: u32 = 15;
const NEWEST: u32 = 22;

/// LLVM, loaded for the rest of the process.
pub struct Library {
    api: Api,
    version: u32,
    path: PathBuf,
}

impl Library {
    /// The library that `ROUNDONCE_LLVM` names, or else the newest in the usual places. Only the
    /// first call searches.
    pub fn get() -> Result<&'static Self, Error> {
        static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();
        let outcome = LIBRARY.get_or_init(|| float_state::with_default(Self::search));
        outcome.as_ref().map_err(|cause| Error::NoLibrary { cause: cause.clone() })
    }

    /// The major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Its path, or the name that the system's loader found it by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn search() -> Result<Self, String> {
        if let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
            let library = open(Path::new(&path)).map_err(|error| {
                let reason = std::error::Error::source(&error).unwrap_or(&error).to_string();
                format!("{VARIABLE} names {}, which does not load: {reason}", path.display())
            })?;
            return Self::adopt(library, path.into());
        }
        let mut cause = "no LLVM library was found".to_owned();
        for path in search::candidates() {
            match open(&path).map(|library| Self::adopt(library, path)) {
                Ok(Ok(library)) => return Ok(library),
                Ok(Err(problem)) => cause = problem,
                Err(_) => {}
            }
        }
        Err(cause)
    }

    fn adopt(library: ManuallyDrop<libloading::Library>, path: PathBuf) -> Result<Self, String> {
        let (library, shown) = (&*library, path.display());
        // SAFETY: a library with LLVM's symbols is LLVM. It is never unloaded, and nothing else of
        // ours can use it before `get` returns.
        unsafe {
            let version = api::major_version(library)
                .ok_or_else(|| format!("{shown} is not LLVM {OLDEST} or later"))?;
            let api = Api::find(library).map_err(|name| format!("{shown} lacks {name}"))?;
            api::register_targets(library);
            Ok(Self { api, version, path })
        }
    }

    /// The name and the features of this CPU.
    pub(crate) fn host_cpu(&self) -> (String, String) {
        static CPU: OnceLock<(String, String)> = OnceLock::new();
        // SAFETY: both functions return messages.
        let ask = || unsafe {
            (
                self.take((self.api.LLVMGetHostCPUName)()),
                self.take((self.api.LLVMGetHostCPUFeatures)()),
            )
        };
        CPU.get_or_init(ask).clone()
    }

    /// # Safety
    /// The message is null, or ours to dispose of.
    unsafe fn take(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: promised by the caller.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().trim_end().to_owned();
            (self.api.LLVMDisposeMessage)(message);
            text
        }
    }

    /// Makes a call that returns true for failure, and may leave a message.
    ///
    /// # Safety
    /// The call leaves null, or a message that is ours to dispose of.
    unsafe fn attempt(
        &self,
        step: &'static str,
        call: impl FnOnce(*mut Message) -> i32,
    ) -> Result<(), Error> {
        let mut message = std::ptr::null_mut();
        let failed = call(&mut message) != 0;
        // SAFETY: promised by the caller.
        let message = unsafe { self.take(message) };
        if failed { Err(Error::Refused { step, message }) } else { Ok(()) }
    }

    /// # Safety
    /// `error` is null, or an `LLVMErrorRef` that is ours to consume.
    unsafe fn check(&self, step: &'static str, error: Ref) -> Result<(), Error> {
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: promised by the caller.
        unsafe {
            let text = (self.api.LLVMGetErrorMessage)(error);
            let message = CStr::from_ptr(text).to_string_lossy().into_owned();
            (self.api.LLVMDisposeErrorMessage)(text);
            Err(Error::Refused { step, message })
        }
    }

    /// A memory buffer with a copy of these bytes, for a call that takes it over.
    fn buffer(&self, bytes: &[u8]) -> Ref {
        let copy = self.api.LLVMCreateMemoryBufferWithMemoryRangeCopy;
        // SAFETY: the bytes and the name are valid during the call.
        unsafe { copy(bytes.as_ptr().cast(), bytes.len(), SOURCE_NAME.as_ptr()) }
    }
}

/// What a module is called in messages and in the symbol table of its object.
const SOURCE_NAME: &CStr = c"roundonce";

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "LLVM {} at {}", self.version, self.path.display())
    }
}

/// LLVM does not bear being unloaded, so even a library that we turn down stays.
fn open(path: &Path) -> Result<ManuallyDrop<libloading::Library>, libloading::Error> {
    // SAFETY: this runs the initialisers of a library that the user installed as LLVM.
    unsafe { libloading::Library::new(path.as_os_str()) }.map(ManuallyDrop::new)
}

fn c_string(text: &str) -> Result<CString, Error> {
    let message = || format!("{text:?} holds a null character");
    CString::new(text).map_err(|_| Error::Refused { step: "take a name", message: message() })
}

/// One of LLVM's objects, and the function that disposes of it.
struct Owned(Ref, unsafe extern "C" fn(Ref));

impl Owned {
    /// For a call that takes the object over.
    fn release(self) -> Ref {
        ManuallyDrop::new(self).0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: whoever made this paired a live object with its own function.
            unsafe { self.1(self.0) }
        }
    }
}
