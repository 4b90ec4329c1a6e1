//! Times kernels on arrays that are on the GPU, once their bits have matched the CPU's.
//!
//! `gpu streaming LOG2_ELEMENTS` runs maps and sums beside the device's own copy, and `gpu product SIDE`
//! a product of square matrices. With `PYTHON bench/gpu_torch.py` after either, PyTorch is timed too.
//! `.ci/gpu bench product` runs both.

use roundonce::{Arg, ArgType, Array, DType, DeviceArray, Expr, Fusion, Options, View};
use roundonce_cuda::{Buffer, Device};
use std::process::{Command, Stdio};
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Each has a name, our expression and torch's.
const STREAMING: [[&str; 3]; 3] = [
    ["multiply-add", "mul_add(a, b, c)", "a*b + c"],
    ["lerp", "a + t*(b - a)", "a + 0.3*(b - a)"],
    ["sum", "sum(a)", "a.sum()"],
];
const TYPES: [DType; 3] = [DType::Bf16, DType::F32, DType::F64];
const LEAST_SHARE_OF_COPY: f64 = 0.9;
const MOST_TIMES_CUBLAS: f64 = 2.0;

struct Bench {
    device: &'static Device,
    shape: [usize; 2],
    rounds: usize,
    /// So many calls are queued in a round, before the host waits.
    calls: usize,
    /// The command that times PyTorch, or nothing.
    torch: Vec<String>,
}

impl Bench {
    /// The seconds of one call in the best round.
    fn time(&self, mut call: impl FnMut() -> Outcome<()>) -> Outcome<f64> {
        let mut best = f64::INFINITY;
        for _ in 0..self.rounds {
            self.device.wait()?;
            let start = Instant::now();
            (0..self.calls).try_for_each(|_| call())?;
            self.device.wait()?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        Ok(best / self.calls as f64)
    }

    /// Values from -0.5 to 0.5 that look random, and are quick to make.
    fn noise(&self, dtype: DType, scale: f64) -> Outcome<Array> {
        let [u, v] =
            self.shape.map(|len| Vec::from_iter((0..len).map(|i| 1.0 + (i as f64 * 0.618).sqrt())));
        let types = [("u", DType::F64.into()), ("v", DType::F64.into()), ("k", ArgType::Float)];
        let make = Expr::parse(&format!("{dtype}(k*u*v - rint(k*u*v))"))?;
        let args = [View::from(&u).reshape(&[u.len(), 1])?.into(), (&v).into(), scale.into()];
        Ok(make.compile(&types, &Options::new())?.eval(&args)?.remove(0))
    }

    /// The seconds of a call, and the bytes of its arrays.
    fn ours(&self, text: &str, dtype: DType) -> Outcome<(f64, f64)> {
        let expr = Expr::parse(text)?;
        let (mut types, mut on_host, mut on_device) = (Vec::new(), Vec::new(), Vec::new());
        for (name, scale) in expr.variables().filter(|&name| name != "t").zip([97.3, 61.7, 43.9]) {
            let array = self.noise(dtype, scale)?;
            types.push((name, dtype.into()));
            on_device.push(DeviceArray::upload(array.view())?);
            on_host.push(array);
        }
        types.push(("t", ArgType::Float));
        let kernel = expr.compile(&types, &Options::new().fusion(Fusion::Always))?;
        let host_args = Vec::from_iter(on_host.iter().map(Arg::from).chain([0.3.into()]));
        let expected = kernel.eval(&host_args)?.remove(0);
        let args = Vec::from_iter(on_device.iter().map(Arg::from).chain([0.3.into()]));
        let mut output = kernel.eval_on_device(&args)?.remove(0);
        if output.download()?.as_bytes() != expected.as_bytes() {
            return Err(format!("`{text}` in {dtype} differs from the CPU's result").into());
        }
        let bytes: usize = on_host.iter().chain([&expected]).map(|it| it.as_bytes().len()).sum();
        let seconds = self.time(|| Ok(kernel.run(&args, &mut [output.view_mut()])?))?;
        Ok((seconds, bytes as f64))
    }

    /// The bytes that the device's own copy of an array reads and writes in a second.
    fn copy_bandwidth(&self, dtype: DType) -> Outcome<f64> {
        let array = self.noise(dtype, 97.3)?;
        let (len, stream) = (array.as_bytes().len(), self.device.stream()?);
        let (mut from, to) = (Buffer::new(self.device, len)?, Buffer::new(self.device, len)?);
        from.upload(0, array.as_bytes())?;
        // SAFETY: both buffers have this length.
        let seconds =
            self.time(|| Ok(unsafe { stream.copy(to.address(), from.address(), len) }?))?;
        Ok(2.0 * len as f64 / seconds)
    }

    /// The seconds for each job, or fewer if there is no torch for the GPU.
    fn torch(&self, jobs: impl IntoIterator<Item = String>) -> Outcome<Vec<f64>> {
        let [program, script] = &self.torch[..] else { return Ok(Vec::new()) };
        let sizes = [self.shape[0], self.shape[1], self.rounds, self.calls];
        let mut command = Command::new(program);
        command.arg(script).args(sizes.map(|size| size.to_string())).args(jobs);
        // This variable would turn TF32 on whatever the script says.
        command.env_remove("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE");
        let output = command.stderr(Stdio::inherit()).output()?;
        if !output.status.success() {
            eprintln!("torch failed, so its figures are incomplete");
        }
        Ok(String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?)
    }

    fn streaming(&self) -> Outcome<()> {
        let rows = TYPES.into_iter().flat_map(|dtype| STREAMING.map(|row| (dtype, row)));
        let mut torch =
            self.torch(rows.map(|(dtype, row)| format!("{dtype}:{}", row[2])))?.into_iter();
        println!(
            "| row | type | ms | GB/s | copy, GB/s | our share | target of {:.0}% | torch.compile, ms | speed-up |",
            100.0 * LEAST_SHARE_OF_COPY
        );
        println!("|---|---|---|---|---|---|---|---|---|");
        for dtype in TYPES {
            let copy = self.copy_bandwidth(dtype)?;
            for [name, text, _] in STREAMING {
                let (ours, bytes) = self.ours(text, dtype)?;
                let share = bytes / ours / copy;
                let peer =
                    torch.next().map(|time| format!("{:.3} | {:.2}", time * 1e3, time / ours));
                println!(
                    "| {name} | {dtype} | {:.3} | {:.0} | {:.0} | {:.0}% | {} | {} |",
                    ours * 1e3,
                    bytes / ours / 1e9,
                    copy / 1e9,
                    100.0 * share,
                    verdict(share >= LEAST_SHARE_OF_COPY),
                    peer.as_deref().unwrap_or("- | -"),
                );
            }
        }
        Ok(())
    }

    fn product(&self) -> Outcome<()> {
        let describe = |seconds: f64| {
            let operations = 2.0 * (self.shape[0] as f64).powi(3);
            format!("{:.3} ms, {:.1} TFLOP/s", seconds * 1e3, operations / seconds / 1e12)
        };
        let (ours, _) = self.ours("a @ b", DType::F32)?;
        println!("`a @ b` in f32 has the CPU's bits: {}", describe(ours));
        let Some(&cublas) = self.torch(["f32:a @ b".into()])?.first() else {
            println!("cuBLAS is reached through PyTorch with CUDA, so the target was not checked");
            return Ok(());
        };
        println!("cuBLAS SGEMM without TF32: {}", describe(cublas));
        let (ratio, most) = (ours / cublas, MOST_TIMES_CUBLAS);
        println!(
            "ours takes {ratio:.2}x its time; the target of {most}x is {}",
            verdict(ratio <= most)
        );
        Ok(())
    }
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "missed" }
}

fn main() -> Outcome<()> {
    let mut args = std::env::args().skip(1);
    let (kind, size) = (args.next(), args.next().and_then(|text| text.parse::<usize>().ok()));
    let (shape, run): ([usize; 2], fn(&Bench) -> _) = match (kind.as_deref(), size) {
        (Some("streaming"), Some(log2 @ ..=40)) => {
            ([1 << (log2 / 2), 1 << log2.div_ceil(2)], Bench::streaming)
        }
        (Some("product"), Some(side @ 1..=0x10_0000)) => ([side; 2], Bench::product),
        _ => return Err("give `streaming LOG2_ELEMENTS` or `product SIDE`".into()),
    };
    let device = Device::get(0).map_err(|error| error.to_string())?;
    // Arrays that small only show that the benchmark works.
    let (rounds, calls) = if shape[0] < 256 { (1, 1) } else { (5, 10) };
    let (name, chip, [rows, columns]) = (device.name(), device.chip(), shape);
    println!("{name} ({chip}), {rows} x {columns} elements, best of {rounds} x {calls} calls\n");
    run(&Bench { device, shape, rounds, calls, torch: args.collect() })
}
