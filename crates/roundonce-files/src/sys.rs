//! What differs between operating systems.

pub(crate) use folders::*;
pub(crate) use positioned::*;
pub(crate) use staging::*;

#[cfg(unix)]
mod positioned {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::unix::fs::{FileExt, MetadataExt};

    pub(crate) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(buffer, offset)
    }

    pub(crate) fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    pub(crate) fn inode(info: &Metadata) -> u64 {
        info.ino()
    }
}

#[cfg(windows)]
mod positioned {
    use std::fs::{File, Metadata};
    use std::io::{self, Read, Write};
    use std::os::windows::fs::FileExt;

    struct At<'a>(&'a File, u64);

    impl Read for At<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.seek_read(buffer, self.1).inspect(|&count| self.1 += count as u64)
        }
    }

    impl Write for At<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.seek_write(bytes, self.1).inspect(|&count| self.1 += count as u64)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    pub(crate) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        At(file, offset).read_exact(buffer)
    }

    pub(crate) fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        At(file, offset).write_all(bytes)
    }

    /// Stable Rust does not give a file's index here; its size and time have to do.
    pub(crate) fn inode(_: &Metadata) -> u64 {
        0
    }
}

#[cfg(target_os = "linux")]
mod staging {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    /// A file with no name in `folder`, if one can be made there and named later.
    pub(crate) fn create_unnamed(folder: &Path) -> Option<File> {
        let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
        Path::new(&descriptor_path(&file)).exists().then_some(file)
    }

    fn descriptor_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    /// Names a file from [`create_unnamed`]. It fails if the name is taken.
    pub(crate) fn link(file: &File, name: &Path) -> io::Result<()> {
        let from = CString::new(descriptor_path(file))?;
        let to = CString::new(name.as_os_str().as_bytes())?;
        let here = libc::AT_FDCWD;
        // SAFETY: both pointers are to terminated strings that outlive the call.
        match unsafe {
            libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Sets the length and, where the file system can, claims the space.
    pub(crate) fn reserve(file: &File, len: u64) -> io::Result<()> {
        if let Ok(len @ 1..) = libc::off_t::try_from(len) {
            // SAFETY: the call takes no pointers, and `file` keeps the descriptor open.
            if unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, len) } != 0 {
                let error = io::Error::last_os_error();
                if matches!(error.raw_os_error(), Some(libc::ENOSPC | libc::EDQUOT)) {
                    return Err(error);
                }
            }
        }
        file.set_len(len)
    }

    /// Starts sending a range to the disk. A failure shows in the final sync.
    pub(crate) fn start_flush(file: &File, offset: u64, len: u64) {
        // SAFETY: the call takes no pointers, and `file` keeps the descriptor open.
        unsafe {
            libc::sync_file_range(
                file.as_raw_fd(),
                offset as _,
                len as _,
                libc::SYNC_FILE_RANGE_WRITE,
            )
        };
    }
}

#[cfg(not(target_os = "linux"))]
mod staging {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub(crate) fn create_unnamed(_: &Path) -> Option<File> {
        None
    }

    pub(crate) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn reserve(file: &File, len: u64) -> io::Result<()> {
        file.set_len(len)
    }

    pub(crate) fn start_flush(_: &File, _: u64, _: u64) {}
}

/// What came of asking for a lock, which lasts until its file is closed or its process ends.
pub(crate) enum Lock {
    Held(std::fs::File),
    Busy,
    #[cfg(unix)]
    Unsupported,
}

#[cfg(unix)]
mod folders {
    use super::Lock;
    use rustix::fs::{FlockOperation, flock};
    use rustix::io::Errno;
    use std::fs::{self, File};
    use std::io;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    /// Fails with `NotFound` if the last holder removed the file meanwhile.
    pub(crate) fn try_lock(path: &Path) -> io::Result<Lock> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        match flock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) if file.metadata()?.ino() == fs::metadata(path)?.ino() => Ok(Lock::Held(file)),
            Ok(()) => Err(io::ErrorKind::NotFound.into()),
            Err(Errno::WOULDBLOCK) => Ok(Lock::Busy),
            Err(_) => Ok(Lock::Unsupported),
        }
    }

    /// Removes the file while it is locked, or it might be the next holder's.
    pub(crate) fn unlock(file: Option<File>, path: &Path) {
        let _ = fs::remove_file(path);
        drop(file);
    }

    /// Swaps two folders in one step, and says whether that was possible.
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    pub(crate) fn exchange(a: &Path, b: &Path) -> bool {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE).is_ok()
    }

    #[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
    pub(crate) fn exchange(_: &Path, _: &Path) -> bool {
        false
    }

    /// Makes a folder's names last through a power cut. Some file systems cannot be asked to.
    pub(crate) fn sync_folder(path: &Path) {
        let _ = File::open(path).and_then(|folder| folder.sync_all());
    }

    pub(crate) fn is_mount_point(path: &Path) -> bool {
        let device = |path: &Path| fs::metadata(path).map(|info| info.dev()).ok();
        path.parent().is_none_or(|parent| device(parent) != device(path))
    }
}

#[cfg(windows)]
mod folders {
    use super::Lock;
    use std::fs::{self, File};
    use std::io;
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::Path;

    pub(crate) fn try_lock(path: &Path) -> io::Result<Lock> {
        const SHARING_VIOLATION: i32 = 32;
        match File::options().write(true).create(true).truncate(false).share_mode(0).open(path) {
            Err(cause) if cause.raw_os_error() == Some(SHARING_VIOLATION) => Ok(Lock::Busy),
            opened => opened.map(Lock::Held),
        }
    }

    /// The file cannot be removed while it is locked, so the next holder's is safe.
    pub(crate) fn unlock(file: Option<File>, path: &Path) {
        drop(file);
        let _ = fs::remove_file(path);
    }

    pub(crate) fn exchange(_: &Path, _: &Path) -> bool {
        false
    }

    pub(crate) fn sync_folder(_: &Path) {}

    pub(crate) fn is_mount_point(path: &Path) -> bool {
        path.parent().is_none()
    }
}
