//! Times streaming kernels on an OpenCL device, beside the same ones written by hand.
//!
//!     cargo run -p roundonce-bench --bin opencl -- [DEVICE [LOG2_ELEMENTS]]

use roundonce::{Arg, Backend, DType, DeviceArray, Expr, Options};
use roundonce_opencl::{Buffer, Context, Device, Kernel, Word};
use std::error::Error;
use std::ops::Range;
use std::time::Instant;

const ROUNDS: usize = 15;

/// An expression of `a`, `b` and `c`, its type, and the same in OpenCL C for element `i`.
const ROWS: [(&str, DType, &str); 6] = [
    ("a + b", DType::F32, "y[i] = a[i] + b[i];"),
    ("fma(a, b, c)", DType::F32, "y[i] = fma(a[i], b[i], c[i]);"),
    ("a / b + sqrt(c)", DType::F32, "y[i] = a[i] / b[i] + sqrt(c[i]);"),
    ("fma(a, b, c)", DType::F64, "y[i] = fma(a[i], b[i], c[i]);"),
    (
        "a*b + c",
        DType::F16,
        "vstore_half(vload_half(i, a) * vload_half(i, b) + vload_half(i, c), i, y);",
    ),
    (
        "a*b + c",
        DType::Bf16,
        "uint r = as_uint(as_float(a[i] << 16) * as_float(b[i] << 16) + as_float(c[i] << 16));
         y[i] = (r + 0x7fff + (r >> 16 & 1)) >> 16;",
    ),
];

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let argument =
        |position, default| std::env::args().nth(position).map_or(Ok(default), |it| it.parse());
    let (number, count) = (argument(1, 0)?, 1 << argument(2, 24)?);
    let context = Device::get(number)?.context();
    println!("{}", Backend::OpenCl(number).description().unwrap_or_default());
    println!("{count} elements on the device; the best of {ROUNDS} runs, in ms");
    println!("{:24} {:>9} {:>9} {:>6}", "kernel", "ours", "by hand", "ratio");
    for (text, dtype, statements) in ROWS {
        let [ours, by_hand] =
            compare(Backend::OpenCl(number), context, (text, dtype, statements), count)?;
        println!(
            "{:24} {ours:9.2} {by_hand:9.2} {:6.2}",
            format!("{text} in {dtype}"),
            ours / by_hand
        );
    }
    Ok(())
}

/// Our time and that of the hand-written kernel, which must give the same bits.
fn compare(
    device: Backend,
    context: &'static Context,
    (text, dtype, statements): (&str, DType, &str),
    count: usize,
) -> Outcome<[f64; 2]> {
    let operands = [1, 2, 3].map(|seed| between_one_and_two(dtype, count, seed));
    let (mut arrays, mut buffers) = (Vec::new(), Vec::new());
    for bytes in &operands {
        let view = roundonce::View::from_bytes(bytes, dtype, &[count])?;
        arrays.push(DeviceArray::upload_to(device, view)?);
        buffers.push(Buffer::new(context, bytes.len())?);
        // SAFETY: the range lies within the bytes, and the device gives room for it.
        let pack = |range: Range<usize>, packed: *mut u8| unsafe {
            packed.copy_from(bytes.as_ptr().add(range.start), range.len())
        };
        context.upload(buffers[buffers.len() - 1].address(), bytes.len(), &pack)?;
    }
    buffers.push(Buffer::new(context, count * dtype.size())?);

    let expr = Expr::parse(text)?;
    let types = Vec::from_iter(expr.variables().map(|name| (name, dtype.into())));
    let ours = expr.compile(&types, &Options::new().backend(device))?;
    let args = Vec::from_iter(arrays.iter().take(types.len()).map(Arg::from));
    let mut result = DeviceArray::zeros_on(device, dtype, &[count])?;
    let by_hand = Kernel::build(context, &source(dtype, statements), c"run")?;
    let words = Vec::from_iter(buffers.iter().map(|buffer| Word::Buffer(buffer.address())));

    let mut best = [f64::INFINITY; 2];
    let mut time = |side: usize, run: &mut dyn FnMut() -> Outcome<()>| {
        let start = Instant::now();
        run()?;
        context.wait()?;
        best[side] = best[side].min(start.elapsed().as_secs_f64() * 1e3);
        Outcome::Ok(())
    };
    for _ in 0..ROUNDS {
        time(0, &mut || Ok(ours.run(&args, &mut [result.view_mut()])?))?;
        // The hand-written kernel gets the better of a usual size of group and the driver's choice.
        for group in [Some(count.min(256)), None] {
            // SAFETY: it takes four buffers of `count` elements.
            time(1, &mut || Ok(unsafe { by_hand.launch(&words, 0..count, group) }?))?;
        }
    }
    let (result, agrees) = (result.download()?, std::cell::Cell::new(true));
    context.download(buffers[3].address(), count * dtype.size(), &|range, packed| {
        // SAFETY: the device has filled this many bytes.
        let theirs = unsafe { std::slice::from_raw_parts(packed, range.len()) };
        agrees.set(agrees.get() && result.as_bytes()[range] == *theirs);
    })?;
    if agrees.get() {
        Ok(best)
    } else {
        Err(format!("{text} in {dtype} gives other bits by hand").into())
    }
}

fn between_one_and_two(dtype: DType, count: usize, seed: u64) -> Vec<u8> {
    let (format, mut random) = (dtype.format().expect("a float"), fastrand::Rng::with_seed(seed));
    let mut element = |_| (format.one() | random.u64(..=format.fraction_mask())).to_le_bytes();
    let period = (0..count.min(1 << 12)).flat_map(|i| element(i).into_iter().take(dtype.size()));
    Vec::from_iter(period).repeat(count.div_ceil(1 << 12))
}

fn source(dtype: DType, statements: &str) -> String {
    let ty = match dtype {
        DType::F64 => "double",
        DType::F32 => "float",
        DType::F16 => "half",
        _ => "ushort",
    };
    format!(
        "#pragma OPENCL FP_CONTRACT OFF
        __kernel void run(__global const {ty} *a, __global const {ty} *b, __global const {ty} *c,
                          __global {ty} *y) {{
          size_t i = get_global_id(0);
          {statements}
        }}"
    )
}
