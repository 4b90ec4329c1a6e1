//! Tells Windows on x86-64 where the unwind data of generated code is. Elsewhere it does nothing.

pub(crate) use system::Registration;

#[cfg(all(windows, target_arch = "x86_64"))]
mod system {
    use std::io;
    use std::ops::Range;

    /// The size of a `RUNTIME_FUNCTION`.
    const ROW_BYTES: usize = 12;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn RtlAddFunctionTable(table: *const u8, rows: u32, base: u64) -> u8;
        fn RtlDeleteFunctionTable(table: *const u8) -> u8;
    }

    /// A table that the system consults until this is dropped.
    #[derive(Debug)]
    pub(crate) struct Registration(*const u8);

    // SAFETY: the pointer only names the table to the system, whose list of tables has a lock.
    unsafe impl Send for Registration {}
    // SAFETY: a shared reference gives access to nothing.
    unsafe impl Sync for Registration {}

    impl Registration {
        /// # Safety
        ///
        /// `image` is an image with its function table at `table`, and outlives the registration.
        pub unsafe fn new(image: *const u8, table: Range<usize>) -> io::Result<Self> {
            let (start, rows) = (image.wrapping_add(table.start), table.len() / ROW_BYTES);
            // SAFETY: the caller vouches for the table, whose offsets count from `image`.
            match unsafe { RtlAddFunctionTable(start, rows as u32, image.addr() as u64) } {
                0 => Err(io::Error::other("it refused the unwind data")),
                _ => Ok(Self(start)),
            }
        }
    }

    impl Drop for Registration {
        fn drop(&mut self) {
            // SAFETY: `new` added this table, and it is still mapped.
            unsafe { RtlDeleteFunctionTable(self.0) };
        }
    }
}

#[cfg(not(all(windows, target_arch = "x86_64")))]
mod system {
    use std::io;
    use std::ops::Range;

    #[derive(Debug)]
    pub(crate) struct Registration;

    impl Registration {
        /// # Safety
        ///
        /// Only Windows needs a promise from the caller.
        pub unsafe fn new(_image: *const u8, _table: Range<usize>) -> io::Result<Self> {
            Ok(Self)
        }
    }
}
