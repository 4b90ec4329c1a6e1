//! Times kernels on arrays that are on the GPU, beside its own copy and `torch.compile`.
//!
//! `gpu LOG2_ELEMENTS [PYTHON bench/gpu_torch.py]`; `.ci/gpu bench` runs it.

use roundonce::{Arg, ArgType, DType, DeviceArray, Expr, Options, View};
use roundonce_cuda::{Buffer, Device};
use std::process::{Command, Stdio};
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Each has a name, our expression and torch's.
const ROWS: [[&str; 3]; 2] =
    [["multiply-add", "mul_add(a, b, c)", "a*b + c"], ["lerp", "a + t*(b - a)", "a + 0.3*(b - a)"]];
const TYPES: [DType; 3] = [DType::Bf16, DType::F32, DType::F64];
/// The arrays, as functions of a column and a row, which are quick to make on either side.
const ARRAYS: [(&str, &str); 3] = [("a", "u*v"), ("b", "u - v"), ("c", "u + v")];
const TURNS: usize = 20;

struct Times {
    ours: f64,
    /// Of a copy that moves as many bytes.
    copy: f64,
    bytes: f64,
}

fn seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let outcome = work();
    (start.elapsed().as_secs_f64(), outcome)
}

fn measure(text: &str, dtype: DType, log2: u32) -> Outcome<Times> {
    let shape = [1 << (log2 / 2), 1 << log2.div_ceil(2)];
    let [u, v] =
        shape.map(|len| Vec::from_iter((0..len).map(|i| (i as f64 * 0.618).fract() * 3.0 - 1.5)));
    let seeds = [View::from(&u).reshape(&[shape[0], 1])?.into(), Arg::from(&v)];
    let (expr, options) = (Expr::parse(text)?, Options::new());

    let (mut types, mut on_host, mut on_device) = (Vec::new(), Vec::new(), Vec::new());
    for (name, formula) in ARRAYS.into_iter().filter(|it| expr.variables().any(|name| name == it.0))
    {
        let seed_types = ["u", "v"].map(|name| (name, DType::F64.into()));
        let make =
            Expr::parse(&format!("{dtype}({formula})"))?.compile(&seed_types, &Options::new())?;
        let array = make.eval(&seeds)?.remove(0);
        types.push((name, dtype.into()));
        on_device.push(DeviceArray::upload(array.view())?);
        on_host.push(array);
    }
    types.push(("t", ArgType::Float));
    let kernel = expr.compile(&types, &options.fusion(roundonce::Fusion::Always))?;
    let expected =
        kernel.eval(&Vec::from_iter(on_host.iter().map(Arg::from).chain([0.3.into()])))?;
    drop(on_host);
    let args = Vec::from_iter(on_device.iter().map(Arg::from).chain([0.3.into()]));
    let mut output = kernel.eval_on_device(&args)?.remove(0);
    if output.download()?.as_bytes() != expected[0].as_bytes() {
        return Err(format!("`{text}` in {dtype} differs from the CPU's result").into());
    }

    let (device, len) = (Device::get(0)?, dtype.size() << log2);
    let (mut from, to) = (Buffer::new(device, len)?, Buffer::new(device, len)?);
    from.upload(0, expected[0].as_bytes())?;
    let streams = (on_device.len() + 1) as f64;
    let mut best = Times { ours: f64::INFINITY, copy: f64::INFINITY, bytes: streams * len as f64 };
    for _ in 0..TURNS {
        let (ours, ran) = seconds(|| kernel.run(&args, &mut [output.view_mut()]));
        // SAFETY: both buffers have this length, and outlive the wait.
        let queue = |stream: &roundonce_cuda::Stream| unsafe {
            stream.copy(to.address(), from.address(), len)
        };
        let (copy, copied) = seconds(|| device.on_stream(queue));
        ran?;
        copied?;
        best =
            Times { ours: best.ours.min(ours), copy: best.copy.min(copy * streams / 2.0), ..best };
    }
    Ok(best)
}

/// The seconds for each row and type, or nothing if there is no torch for the GPU.
fn torch(command: &[String], log2: u32) -> Outcome<Vec<f64>> {
    let [program, script] = command else { return Ok(Vec::new()) };
    let jobs = ROWS.iter().flat_map(|row| TYPES.map(|dtype| format!("{dtype}:{}", row[2])));
    let mut command = Command::new(program);
    command.arg(script).args([(1usize << log2).to_string(), TURNS.to_string()]).args(jobs);
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        eprintln!("torch failed, so its columns are incomplete");
    }
    Ok(String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?)
}

fn main() -> Outcome<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let log2 = args.first().and_then(|text| text.parse().ok()).filter(|&log2| log2 <= 40);
    let log2 = log2.ok_or("give the base-2 logarithm of the number of elements, up to 40")?;
    let device = Device::get(0).map_err(|error| error.to_string())?;
    let mut torch = torch(&args[1..], log2)?.into_iter();
    println!("{} ({}), 2^{log2} elements, best of {TURNS}\n", device.name(), device.chip());
    println!("| row | type | ms | GB/s | copy, GB/s | our share | torch.compile, ms | speed-up |");
    println!("|---|---|---|---|---|---|---|---|");
    for [name, text, _] in ROWS {
        for dtype in TYPES {
            let Times { ours, copy, bytes } = measure(text, dtype, log2)?;
            let peer = torch.next().map(|time| format!("{:.3} | {:.2}", time * 1e3, time / ours));
            println!(
                "| {name} | {dtype} | {:.3} | {:.0} | {:.0} | {:.0}% | {} |",
                ours * 1e3,
                bytes / ours / 1e9,
                bytes / copy / 1e9,
                100.0 * copy / ours,
                peer.as_deref().unwrap_or("- | -"),
            );
        }
    }
    Ok(())
}
