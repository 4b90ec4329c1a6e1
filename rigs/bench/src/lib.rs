//! The native half of `bench/run`, which loads it with `ctypes`: roundonce's public API on the
//! buffers that the peers use, and loops that measure memory bandwidth and the processor's peak.
//!
//! This crate is internal to `roundonce`, and its interface may change in any version.

#[cfg(target_arch = "x86_64")]
mod bandwidth;
#[cfg(target_arch = "x86_64")]
mod peak;

use roundonce::{Arg, DType, Expr, Kernel, Options, View, ViewMut};
use std::error::Error;
use std::ffi::{CStr, c_char};
use std::slice;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A kernel whose arrays all have one type. Arrays come first among its arguments, then numbers.
pub struct Compiled {
    kernel: Kernel,
    dtype: DType,
}

impl Compiled {
    fn new([text, signature, backend]: [&str; 3], threads: usize) -> Outcome<Self> {
        let mut args = Vec::new();
        for arg in signature.split_whitespace() {
            let (name, ty) = arg.split_once(':').ok_or("an argument is NAME:TYPE")?;
            args.push((name, ty.parse()?));
        }
        let options = Options::new().threads(threads).backend(backend.parse()?);
        let kernel = Expr::parse(text)?.compile(&args, &options)?;
        if let Some(notice) = kernel.notice() {
            eprintln!("roundonce: {notice}");
        }
        match (args.first(), kernel.result_types()) {
            (Some(&(_, first)), &[dtype]) if first == dtype.into() => Ok(Self { kernel, dtype }),
            _ => Err("a row has one result, of the type of its arrays".into()),
        }
    }

    fn run(
        &self,
        inputs: &[&[u8]],
        numbers: &[f64],
        output: &mut [u8],
        times: usize,
    ) -> Outcome<()> {
        let shape = [output.len() / self.dtype.size()];
        let arrays = inputs.iter().map(|bytes| View::from_bytes(bytes, self.dtype, &shape));
        let mut args = arrays.map(|view| view.map(Arg::from)).collect::<Result<Vec<_>, _>>()?;
        args.extend(numbers.iter().map(|&number| Arg::from(number)));
        let mut outputs = [ViewMut::from_bytes(output, self.dtype, &shape)?];
        Ok((0..times).try_for_each(|_| self.kernel.run(&args, &mut outputs))?)
    }

    fn reduce(&self, inputs: &[&[u8]], columns: usize, output: &mut [u8]) -> Outcome<()> {
        let size = self.dtype.size();
        let mut views = vec![View::from_bytes(
            inputs[0],
            self.dtype,
            &[inputs[0].len() / size / columns, columns],
        )?];
        for bytes in &inputs[1..] {
            views.push(View::from_bytes(&bytes[..columns * size], self.dtype, &[columns])?);
        }
        let shape = &self.kernel.result_shapes(&Vec::from_iter(views.iter().map(View::shape)))?[0];
        let output = &mut output[..shape.iter().product::<usize>() * size];
        let args: Vec<_> = views.into_iter().map(Arg::from).collect();
        Ok(self.kernel.run(&args, &mut [ViewMut::from_bytes(output, self.dtype, shape)?])?)
    }
}

/// Equally long input arrays, and an output that overlaps none of them.
#[repr(C)]
pub struct Buffers {
    inputs: *const *const u8,
    input_count: usize,
    output: *mut u8,
    bytes_each: usize,
}

impl Buffers {
    /// # Safety
    ///
    /// The pointers are valid as described, and nothing else uses the buffers for `'a`.
    unsafe fn slices<'a>(&self) -> (Vec<&'a [u8]>, &'a mut [u8]) {
        // SAFETY: the caller vouches for every pointer and length.
        unsafe {
            let inputs = slice::from_raw_parts(self.inputs, self.input_count).iter();
            let inputs = inputs.map(|&first| slice::from_raw_parts(first, self.bytes_each));
            (inputs.collect(), slice::from_raw_parts_mut(self.output, self.bytes_each))
        }
    }
}

fn reported<T>(outcome: Outcome<T>) -> Option<T> {
    outcome.inspect_err(|error| eprintln!("roundonce: {error}")).ok()
}

/// Compiles `text` for a `signature` such as `a:f32 t:float`, or prints why not and gives null.
///
/// # Safety
///
/// The three pointers are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bench_compile(
    text: *const c_char,
    signature: *const c_char,
    backend: *const c_char,
    threads: usize,
) -> Option<Box<Compiled>> {
    // SAFETY: the caller passes C strings.
    let string = |pointer| unsafe { CStr::from_ptr(pointer) }.to_string_lossy();
    let request = [text, signature, backend].map(string);
    reported(Compiled::new(request.each_ref().map(|part| &**part), threads)).map(Box::new)
}

/// Runs a kernel so many `times`, or prints why not and gives false.
///
/// # Safety
///
/// `buffers` is valid and not otherwise in use, and `numbers` points to `number_count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bench_run(
    compiled: &Compiled,
    buffers: &Buffers,
    numbers: *const f64,
    number_count: usize,
    times: usize,
) -> bool {
    // SAFETY: the caller vouches for both.
    let ((inputs, output), numbers) =
        unsafe { (buffers.slices(), slice::from_raw_parts(numbers, number_count)) };
    reported(compiled.run(&inputs, numbers, output, times)).is_some()
}

/// Runs a kernel on its first input as rows of so many `columns`, and on one row of each other
/// input. The result goes to the start of the output. If it fails, prints why and gives false.
///
/// # Safety
///
/// `buffers` is valid and not otherwise in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bench_reduce(
    compiled: &Compiled,
    buffers: &Buffers,
    columns: usize,
) -> bool {
    // SAFETY: the caller vouches for the buffers.
    let (inputs, output) = unsafe { buffers.slices() };
    reported(compiled.reduce(&inputs, columns, output)).is_some()
}

/// Frees a kernel from [`bench_compile`].
#[unsafe(no_mangle)]
pub extern "C" fn bench_free(compiled: Option<Box<Compiled>>) {
    drop(compiled);
}

/// Stores the XOR of the inputs as fast as memory allows, or gives false without AVX2.
///
/// # Safety
///
/// `buffers` is valid and not otherwise in use.
#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bench_stream(buffers: &Buffers, threads: usize) -> bool {
    // SAFETY: the caller vouches for the buffers.
    let (inputs, output) = unsafe { buffers.slices() };
    bandwidth::stream(&inputs, output, threads)
}
