//! Executable memory. No thread can ever both write and run it.

pub(crate) use system::Pages;

/// The pages are writable first and executable afterwards.
#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
mod system {
    use memmap2::{Mmap, MmapMut};

    /// A copy of some machine code that any thread can run.
    #[derive(Debug)]
    pub(crate) struct Pages(Mmap);

    impl Pages {
        pub fn new(code: &[u8]) -> std::io::Result<Self> {
            let mut pages = MmapMut::map_anon(code.len())?;
            pages.copy_from_slice(code);
            let pages = pages.make_exec()?;
            #[cfg(target_arch = "aarch64")]
            super::show_to_instruction_cache(&pages);
            Ok(Self(pages))
        }

        pub fn start(&self) -> *const u8 {
            self.0.as_ptr()
        }
    }
}

/// The hardened runtime runs new code only from `MAP_JIT` pages, which each thread sees either as
/// writable or as executable.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod system {
    use libc::{MAP_ANON, MAP_FAILED, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};
    use std::marker::PhantomData;
    use std::ptr;

    /// While this lives, its thread can write such pages and cannot run them.
    struct Writing(PhantomData<*const ()>);

    impl Writing {
        fn start() -> Self {
            // SAFETY: it affects this thread alone, which runs no generated code until the drop.
            unsafe { libc::pthread_jit_write_protect_np(0) };
            Self(PhantomData)
        }
    }

    impl Drop for Writing {
        fn drop(&mut self) {
            // SAFETY: this is the state in which every thread starts.
            unsafe { libc::pthread_jit_write_protect_np(1) };
        }
    }

    /// A copy of some machine code that any thread can run.
    #[derive(Debug)]
    pub(crate) struct Pages(*mut [u8]);

    // SAFETY: it owns the mapping, which never changes after `new`.
    unsafe impl Send for Pages {}
    // SAFETY: as above.
    unsafe impl Sync for Pages {}

    impl Pages {
        pub fn new(code: &[u8]) -> std::io::Result<Self> {
            let (access, flags) =
                (PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON | MAP_JIT);
            // SAFETY: a new mapping, at an address of the system's choice.
            let start = unsafe { libc::mmap(ptr::null_mut(), code.len(), access, flags, -1, 0) };
            if start == MAP_FAILED {
                return Err(std::io::Error::last_os_error());
            }
            let pages = Self(ptr::slice_from_raw_parts_mut(start.cast(), code.len()));
            // SAFETY: the mapping has that length, and nothing else refers to it yet.
            let bytes = unsafe { &mut *pages.0 };
            let writing = Writing::start();
            bytes.copy_from_slice(code);
            drop(writing);
            super::show_to_instruction_cache(bytes);
            Ok(pages)
        }

        pub fn start(&self) -> *const u8 {
            self.0.cast()
        }
    }

    impl Drop for Pages {
        fn drop(&mut self) {
            // SAFETY: this is the whole mapping, and nothing borrows it any more.
            unsafe { libc::munmap(self.0.cast(), self.0.len()) };
        }
    }
}

/// On AArch64 the instruction cache does not follow writes by itself.
#[cfg(target_arch = "aarch64")]
fn show_to_instruction_cache(code: &[u8]) {
    #[cfg(target_vendor = "apple")]
    {
        unsafe extern "C" {
            fn sys_icache_invalidate(start: *const u8, length: usize);
        }
        // SAFETY: the range is mapped, and its contents stay as they are.
        unsafe { sys_icache_invalidate(code.as_ptr(), code.len()) };
    }
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn GetCurrentProcess() -> isize;
            fn FlushInstructionCache(process: isize, start: *const u8, length: usize) -> i32;
        }
        // SAFETY: the range is mapped, and its contents stay as they are.
        unsafe { FlushInstructionCache(GetCurrentProcess(), code.as_ptr(), code.len()) };
    }
    #[cfg(not(any(target_vendor = "apple", windows)))]
    {
        // From the C compiler's runtime, which knows the sizes of the cache lines.
        unsafe extern "C" {
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        // SAFETY: the range is mapped, and its contents stay as they are.
        unsafe { __clear_cache(code.as_ptr(), code.as_ptr_range().end) };
    }
}
