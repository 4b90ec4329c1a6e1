//! Memory that ends at a page which faults, so that a read past its end cannot go unseen.

use std::ptr::NonNull;

/// Bytes just before a page that faults. If they fill whole pages, one also precedes them.
pub struct Fenced {
    mapping: NonNull<[u8]>,
    bytes: NonNull<[u8]>,
}

impl Fenced {
    /// `length` bytes of `fill`, if the system grants them.
    pub fn new(length: usize, fill: u8) -> Option<Self> {
        let page = system::page_size()?;
        let usable = length.next_multiple_of(page);
        let start = system::reserve(usable + 2 * page)?;
        let range = |offset, length| {
            let first = NonNull::new(start.as_ptr().wrapping_add(offset))?;
            Some(NonNull::slice_from_raw_parts(first, length))
        };
        let mut fenced = Self {
            mapping: range(0, usable + 2 * page)?,
            bytes: range(page + usable - length, length)?,
        };
        // SAFETY: the range lies in the new mapping.
        if usable > 0 && !unsafe { system::make_usable(range(page, usable)?) } {
            return None;
        }
        fenced.bytes_mut().fill(fill);
        Some(fenced)
    }

    /// The bytes, to read.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `new` made these bytes readable, and they stay mapped until the drop.
        unsafe { self.bytes.as_ref() }
    }

    /// The bytes, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: `new` made these bytes writable, and only `self` refers to them.
        unsafe { self.bytes.as_mut() }
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no borrow of it outlives `self`.
        unsafe { system::release(self.mapping) };
    }
}

#[cfg(unix)]
mod system {
    use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
    use std::ptr::{NonNull, null_mut};

    pub fn page_size() -> Option<usize> {
        // SAFETY: `sysconf` only reads a setting.
        usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()
    }

    /// New pages, all of which fault.
    pub fn reserve(bytes: usize) -> Option<NonNull<u8>> {
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start =
            unsafe { libc::mmap(null_mut(), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0) };
        NonNull::new(start.cast()).filter(|_| start != MAP_FAILED)
    }

    pub unsafe fn make_usable(pages: NonNull<[u8]>) -> bool {
        // SAFETY: the caller has reserved these pages.
        unsafe { libc::mprotect(pages.as_ptr().cast(), pages.len(), PROT_READ | PROT_WRITE) == 0 }
    }

    pub unsafe fn release(mapping: NonNull<[u8]>) {
        // SAFETY: the caller has reserved just these pages, and is done with them.
        unsafe { libc::munmap(mapping.as_ptr().cast(), mapping.len()) };
    }
}

#[cfg(windows)]
mod system {
    use std::ptr::{NonNull, null_mut};

    const MEM_COMMIT: u32 = 0x1000;
    const MEM_RESERVE: u32 = 0x2000;
    const MEM_RELEASE: u32 = 0x8000;
    const PAGE_NOACCESS: u32 = 1;
    const PAGE_READWRITE: u32 = 4;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn VirtualAlloc(start: *mut u8, bytes: usize, action: u32, access: u32) -> *mut u8;
        fn VirtualFree(start: *mut u8, bytes: usize, action: u32) -> i32;
    }

    /// It is the same on x86-64 and AArch64.
    pub fn page_size() -> Option<usize> {
        Some(4096)
    }

    /// New pages, all of which fault.
    pub fn reserve(bytes: usize) -> Option<NonNull<u8>> {
        // SAFETY: a new reservation touches no existing memory.
        NonNull::new(unsafe { VirtualAlloc(null_mut(), bytes, MEM_RESERVE, PAGE_NOACCESS) })
    }

    pub unsafe fn make_usable(pages: NonNull<[u8]>) -> bool {
        // SAFETY: the caller has reserved these pages.
        !unsafe { VirtualAlloc(pages.as_ptr().cast(), pages.len(), MEM_COMMIT, PAGE_READWRITE) }
            .is_null()
    }

    pub unsafe fn release(mapping: NonNull<[u8]>) {
        // SAFETY: the caller has reserved just these pages, and is done with them.
        unsafe { VirtualFree(mapping.as_ptr().cast(), 0, MEM_RELEASE) };
    }
}

/// WebAssembly has no pages that fault.
#[cfg(not(any(unix, windows)))]
mod system {
    use std::ptr::NonNull;

    pub fn page_size() -> Option<usize> {
        None
    }

    pub fn reserve(_: usize) -> Option<NonNull<u8>> {
        None
    }

    pub unsafe fn make_usable(_: NonNull<[u8]>) -> bool {
        false
    }

    pub unsafe fn release(_: NonNull<[u8]>) {}
}
