//! Allocations, as pages of their own.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::{null_mut, with_exposed_provenance_mut};

const JUNK: u8 = 0xcd;
/// Larger allocations are left untouched, so that they cost nothing.
const MOST_JUNK: usize = 1 << 26;

pub(crate) fn pointer<T>(address: u64) -> *mut T {
    with_exposed_provenance_mut(address as usize)
}

/// Lets the host's processor use an allocation, or not.
pub(crate) fn protect(address: u64, len: usize, accessible: bool) {
    let access = if accessible { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
    // SAFETY: no reference points into an allocation.
    assert_eq!(unsafe { libc::mprotect(pointer(address), len, access) }, 0);
}

/// The length at each address.
#[derive(Default)]
pub(crate) struct Heap(BTreeMap<u64, usize>);

impl Heap {
    pub(crate) fn allocate(&mut self, len: usize) -> Option<u64> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: these are new pages, of this length.
        let address = unsafe {
            let first =
                libc::mmap(null_mut(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if first == libc::MAP_FAILED {
                return None;
            }
            first.write_bytes(JUNK, if len <= MOST_JUNK { len } else { 0 });
            first.expose_provenance() as u64
        };
        self.0.insert(address, len);
        Some(address)
    }

    /// Gives the addresses that it had.
    pub(crate) fn free(&mut self, address: u64) -> Range<u64> {
        let len = self.0.remove(&address).expect("only what is allocated can be freed");
        // SAFETY: `allocate` mapped it.
        unsafe { libc::munmap(pointer(address), len) };
        address..address + len as u64
    }

    /// Lets the host's processor use it all, or not.
    pub(crate) fn set_accessible(&self, accessible: bool) {
        self.0.iter().for_each(|(&address, &len)| protect(address, len, accessible));
    }

    pub(crate) fn ranges(&self) -> Vec<Range<u64>> {
        self.0.iter().map(|(&address, &len)| address..address + len as u64).collect()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.values().sum()
    }

    /// Where the allocation that has this address starts.
    pub(crate) fn start_of(&self, address: u64) -> Option<u64> {
        let (&start, &size) = self.0.range(..=address).next_back()?;
        (address < start + size as u64).then_some(start)
    }

    pub(crate) fn holds(&self, address: u64, len: usize) -> bool {
        let before = self.0.range(..=address).next_back();
        before.is_some_and(|(&start, &size)| address + len as u64 <= start + size as u64)
    }
}
