//! Memory that is shared with other array libraries, on the host or on any GPU.

use crate::array::RawView;
use crate::array::layout::Layout;
use crate::runtime::gpu;
use crate::{Array, DType, DeviceArray, Error, ErrorKind, Result, View, ViewMut};

/// Makes the calls of `work`, on this thread, use the GPU of this number.
pub fn on_gpu<T>(ordinal: i32, work: impl FnOnce() -> T) -> T {
    struct Restore(i32);
    impl Drop for Restore {
        fn drop(&mut self) {
            gpu::ORDINAL.set(self.0);
        }
    }
    let _restore = Restore(gpu::ORDINAL.replace(ordinal));
    work()
}

/// Where an array of another library lies, on the host or in the primary context of a GPU.
#[derive(Debug)]
pub struct Location {
    raw: RawView,
    gpu: Option<i32>,
}

// SAFETY: it only holds an address, and the methods that go through it are unsafe.
unsafe impl Send for Location {}
// SAFETY: as above.
unsafe impl Sync for Location {}

impl Location {
    /// The strides are in bytes. Without them, the elements are packed in C order.
    pub fn new(
        first: *mut u8,
        gpu: Option<i32>,
        dtype: DType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let layout = match strides {
            Some(strides) => Layout::strided(dtype, shape, strides)?,
            None => Layout::c_order(dtype, shape)?,
        };
        let offsets = layout.strides.iter().map(|stride| stride.unsigned_abs());
        if gpu.is_some() && offsets.chain([first.addr()]).any(|offset| offset % dtype.size() != 0) {
            let message = format!("an array of {dtype} on the GPU is not aligned to its elements");
            return Err(Error::new(ErrorKind::Value, message));
        }
        Ok(Self { raw: RawView { first, layout, on_device: gpu.is_some() }, gpu })
    }

    /// The address of the first element.
    pub fn first(&self) -> *mut u8 {
        self.raw.first
    }

    /// The number of its GPU, if it is on one.
    pub fn gpu(&self) -> Option<i32> {
        self.gpu
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.raw.layout.dtype
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.raw.layout.shape
    }

    /// The bytes from one element to the next, along each dimension.
    pub fn strides(&self) -> &[isize] {
        &self.raw.layout.strides
    }

    /// The array as an input.
    ///
    /// # Safety
    ///
    /// As for [`View::from_raw_parts`]. On a GPU, the view is used within the current [`on_gpu`],
    /// and the legacy default stream waits for any work on the elements.
    pub unsafe fn view(&self) -> Result<View<'_>> {
        self.reachable().map(View::new)
    }

    /// The array as an output.
    ///
    /// # Safety
    ///
    /// As for [`ViewMut::from_raw_parts`] and [`view`](Self::view).
    pub unsafe fn view_mut(&self) -> Result<ViewMut<'_>> {
        self.raw.layout.check_writable()?;
        self.reachable().map(ViewMut::new)
    }

    fn reachable(&self) -> Result<RawView> {
        match (self.gpu, gpu::ORDINAL.get()) {
            (Some(its), ours) if its != ours => {
                let message = format!("an array is on GPU {its}, but the call runs on GPU {ours}");
                Err(Error::new(ErrorKind::Value, message))
            }
            _ => Ok(self.raw.clone()),
        }
    }
}

/// A packed array for another library to take over. Its elements hold anything at first.
pub struct Allocation {
    location: Location,
    _memory: Box<dyn Send + Sync>,
}

impl Allocation {
    /// XLA copies an array on the host that is aligned to less.
    const ALIGNMENT: usize = 64;

    /// On the GPU of this number, or else on the host.
    pub fn new(gpu: Option<i32>, dtype: DType, shape: &[usize]) -> Result<Self> {
        let (first, memory): (_, Box<dyn Send + Sync>) = if let Some(ordinal) = gpu {
            let array = on_gpu(ordinal, || DeviceArray::uninitialized(dtype, shape))?;
            (array.raw().first, Box::new(array))
        } else {
            let len = Layout::c_order(dtype, shape)?.len * dtype.size() + Self::ALIGNMENT;
            // SAFETY: only the unsafe methods of `Location` reach the bytes.
            let bytes = unsafe { Array::uninitialized(DType::U8, &[len])? };
            (bytes.raw().first.map_addr(|it| it.next_multiple_of(Self::ALIGNMENT)), Box::new(bytes))
        };
        Ok(Self { location: Location::new(first, gpu, dtype, shape, None)?, _memory: memory })
    }

    /// Where it lies.
    pub fn location(&self) -> &Location {
        &self.location
    }
}
