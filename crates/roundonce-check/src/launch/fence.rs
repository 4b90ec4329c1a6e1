//! Memory that ends at a page which faults, so that a read past its end cannot go unseen.

use std::ptr::NonNull;

/// Bytes just before a page that faults. If they fill whole pages, one also precedes them.
#[cfg_attr(not(unix), allow(dead_code))]
pub struct Fenced {
    mapping: NonNull<[u8]>,
    bytes: NonNull<[u8]>,
}

impl Fenced {
    /// `length` bytes of `fill`, if the system grants them.
    #[cfg(unix)]
    pub fn new(length: usize, fill: u8) -> Option<Self> {
        use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
        // SAFETY: `sysconf` only reads a setting.
        let page = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?;
        let usable = length.next_multiple_of(page);
        let anywhere = std::ptr::null_mut();
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe {
            libc::mmap(anywhere, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0)
        };
        let start = NonNull::new(start).filter(|start| start.as_ptr() != MAP_FAILED)?;
        let range = |offset, length| {
            let first = NonNull::new(start.as_ptr().cast::<u8>().wrapping_add(offset))?;
            Some(NonNull::slice_from_raw_parts(first, length))
        };
        let mut fenced = Self {
            mapping: range(0, usable + 2 * page)?,
            bytes: range(page + usable - length, length)?,
        };
        let inside = start.as_ptr().wrapping_byte_add(page);
        // SAFETY: the range lies in the new mapping.
        if unsafe { libc::mprotect(inside, usable, PROT_READ | PROT_WRITE) } != 0 {
            return None;
        }
        fenced.bytes_mut().fill(fill);
        Some(fenced)
    }

    /// Only Unix is asked.
    #[cfg(not(unix))]
    pub fn new(_length: usize, _fill: u8) -> Option<Self> {
        None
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

#[cfg(unix)]
impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.mapping.as_ptr().cast(), self.mapping.len()) };
    }
}
