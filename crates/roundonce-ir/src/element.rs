//! Access to one element in memory.

use crate::{DType, Update, evaluate};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// An element of a type that is known only at run time.
pub struct Element {
    address: *mut u8,
    ty: DType,
}

impl Element {
    /// # Safety
    /// The element may be used as the method that is then called uses it. For
    /// an atomic update it is aligned, and others only update it too.
    pub unsafe fn new(address: *mut u8, ty: DType) -> Self {
        Self { address, ty }
    }

    /// Its bits.
    pub fn read(self) -> u64 {
        // SAFETY: promised to `new`.
        unsafe {
            match self.ty.bits() {
                1 => (self.address.read() != 0).into(),
                8 => self.address.read().into(),
                16 => self.address.cast::<u16>().read_unaligned().into(),
                32 => self.address.cast::<u32>().read_unaligned().into(),
                _ => self.address.cast::<u64>().read_unaligned(),
            }
        }
    }

    /// Sets its bits.
    pub fn write(self, bits: u64) {
        // SAFETY: promised to `new`.
        unsafe {
            match self.ty.size() {
                1 => self.address.write(bits as u8),
                2 => self.address.cast::<u16>().write_unaligned(bits as u16),
                4 => self.address.cast::<u32>().write_unaligned(bits as u32),
                _ => self.address.cast::<u64>().write_unaligned(bits),
            }
        }
    }

    pub(crate) fn update(self, update: Update, bits: u64) {
        let combine = |old: u64| evaluate(update.op(), self.ty, &[old, bits]);
        // SAFETY: promised to `new`.
        unsafe {
            if self.ty.bits() == 32 {
                let element = AtomicU32::from_ptr(self.address.cast());
                let _ =
                    element.fetch_update(Relaxed, Relaxed, |old| Some(combine(old.into()) as u32));
            } else {
                let element = AtomicU64::from_ptr(self.address.cast());
                let _ = element.fetch_update(Relaxed, Relaxed, |old| Some(combine(old)));
            }
        }
    }
}
