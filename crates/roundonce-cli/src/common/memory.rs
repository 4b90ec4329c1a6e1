//! Working under a limit on memory, such as `ulimit -v`, where a failed allocation would abort.

pub use system::*;

#[cfg(unix)]
mod system {
    use crate::Status;
    use crate::common::interrupt;
    use std::ffi::c_int;
    use std::io;

    /// Whether the system would give this much more memory now. None of it is touched.
    pub fn has_room(bytes: usize) -> bool {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: the system chooses where the mapping goes, and nothing else knows of it.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
            start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
        }
    }

    /// To be called before any thread starts.
    pub fn adapt_to_limits() {
        let [address_space, data] = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
            let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
            // SAFETY: `limit` outlives the call that fills it.
            unsafe { libc::getrlimit(resource, &mut limit) };
            Some(limit.rlim_cur).filter(|&bytes| bytes != libc::RLIM_INFINITY)
        });
        // glibc gives each thread an arena, which takes 64 MiB of addresses however little it holds.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if let Some(bytes) = address_space {
            // SAFETY: the call takes no pointers.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, (bytes >> 30).clamp(1, 64) as c_int) };
        }
        if address_space.or(data).is_some() {
            // SAFETY: the handler reads `errno`, writes and exits, all of which one may do.
            unsafe { interrupt::handle(libc::SIGABRT, exit_if_out_of_memory) };
        }
    }

    /// Stable Rust has no hook for a failed allocation. Any other abort goes on when this returns.
    extern "C" fn exit_if_out_of_memory(_: c_int) {
        const MESSAGE: &str =
            "error: the limit on memory is too low for this work; see `ulimit -a`\n";
        if io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM) {
            // SAFETY: the message is static, and its length is its own.
            unsafe {
                libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
                libc::_exit(Status::Mistake as c_int);
            }
        }
    }
}

#[cfg(not(unix))]
mod system {
    pub fn has_room(_: usize) -> bool {
        true
    }

    pub fn adapt_to_limits() {}
}
