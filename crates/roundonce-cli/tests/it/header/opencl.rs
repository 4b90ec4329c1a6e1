//! The header and the source for OpenCL, as a user's host program would build and launch them.

use super::caller::Caller;
use crate::support::Folder;
use roundonce_check::Suite;
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form, Type};
use roundonce_opencl::{Buffer, Context, Device, Error, Kernel, Word};
use std::sync::LazyLock;

static HEADER: LazyLock<String> =
    LazyLock::new(|| Folder::new().run(&["header", "--target", "opencl"]).ok());

fn context() -> &'static Context {
    let number = std::env::var("CHECK_OPENCL").map_or(0, |number| number.parse().unwrap());
    Device::get(number).unwrap().context()
}

/// Runs a kernel whose arguments are made of the arrays' buffers, and brings the arrays back.
fn launch(
    kernel: &Kernel,
    items: usize,
    arrays: &mut [Vec<u8>],
    words: impl Fn(&[Word]) -> Vec<Word>,
) {
    let context = context();
    let buffers = Vec::from_iter(arrays.iter().map(|it| Buffer::new(context, it.len()).unwrap()));
    let addresses = Vec::from_iter(buffers.iter().map(|buffer| Word::Buffer(buffer.address())));
    // SAFETY: each range lies within its array, and the tests pass what their kernels take.
    unsafe {
        for (buffer, array) in buffers.iter().zip(&*arrays) {
            let pack = |range: std::ops::Range<usize>, packed: *mut u8| {
                packed.copy_from(array.as_ptr().add(range.start), range.len())
            };
            context.upload(buffer.address(), array.len(), &pack).unwrap();
        }
        kernel.launch(&words(&addresses), 0..items, Some(1)).unwrap();
        for (buffer, array) in buffers.iter().zip(arrays) {
            let first = array.as_mut_ptr();
            let unpack = |range: std::ops::Range<usize>, packed: *mut u8| {
                first.add(range.start).copy_from(packed, range.len())
            };
            context.download(buffer.address(), array.len(), &unpack).unwrap();
        }
    }
}

/// The statement that calls a row's function on the arrays `x0`, `x1` and `x2`.
fn call(row: &EntryPoint) -> String {
    let array = |name: &str, ty: Type| {
        let c_name = match ty.c_name {
            "uint16_t" => "ushort",
            "uint32_t" => "uint",
            "int64_t" => "long",
            "uint64_t" => "ulong",
            float => float,
        };
        format!("((__global {c_name} *){name})")
    };
    let operands = |part: &str| {
        let operand = |(k, &(_, ty)): (usize, &(_, Type))| array(&format!("x{k}"), ty) + part;
        Vec::from_iter(row.parameters.iter().enumerate().map(operand)).join(", ")
    };
    let (name, out) = (row.name, array("out", row.result));
    match row.form {
        Form::Plain => format!("{out}[i] = {name}({});", operands("[i]")),
        Form::Rounded => format!("{out}[i] = {name}({}, mode);", operands("[i]")),
        Form::Array => format!("{name}({}, {out} + 5 * i, 5);", operands(" + 5 * i")),
    }
}

#[test]
fn it_has_every_row() {
    for row in ENTRY_POINTS {
        assert!(HEADER.contains(&format!(" {}(", row.name)), "{}", row.name);
    }
    Folder::new().run(&["header", "--target", "opencl", "--library"]).refused(&["no library"]);
}

#[test]
#[ignore = "needs OpenCL"]
fn the_entry_points_return_the_right_bits() {
    let suite = Suite::from_env(&roundonce_check::reference);
    let rows = suite.share_of(ENTRY_POINTS, |row| row.name.into());
    let mut count = 0;
    for rows in rows.chunks(40) {
        let cases =
            rows.iter().enumerate().map(|(k, row)| format!("case {k}: {} break;\n", call(row)));
        let source = format!(
            "{}__kernel void run(__global void *x0, __global void *x1, __global void *x2,
                __global void *out, ulong row, ulong mode) {{
            size_t i = get_global_id(0);\nswitch (row) {{\n{}}}\n}}",
            *HEADER,
            String::from_iter(cases)
        );
        let kernel = Kernel::build(context(), &source, c"run").unwrap();
        for (k, row) in rows.iter().enumerate() {
            let checked = Caller::all(row)[0].check_with(|_, items, arrays, mode| {
                launch(&kernel, items as usize, arrays, |arrays| {
                    let (out, numbers) = (arrays[arrays.len() - 1], [k as u64, mode.into()]);
                    let inputs = arrays[..arrays.len() - 1].iter().copied().cycle().take(3);
                    inputs.chain([out]).chain(numbers.map(Word::Number)).collect()
                });
                Ok(())
            });
            count += checked.unwrap();
        }
    }
    assert_ne!(count, 0);
    println!("{count} results of {} functions are right", rows.len());
}

#[test]
#[ignore = "needs OpenCL"]
fn a_number_is_not_taken_for_bits() {
    // The rest of the header would only slow this down.
    let lines = |start: &str| {
        let from = HEADER.find(start).unwrap();
        &HEADER[from..from + HEADER[from..].find("\n\n").unwrap() + 1]
    };
    let macros = [lines("#define ROUNDONCE_BITS_"), lines("#define roundonce_bf16_fabs(")].concat();
    let compiles = |argument: &str| {
        let source = format!(
            "ushort roundonce_bf16_fabs(ushort x) {{ return x; }}\n{macros}
            __kernel void run(__global ushort *x) {{ *x = roundonce_bf16_fabs({argument}); }}"
        );
        match Kernel::build(context(), &source, c"run") {
            Err(Error::Build(_)) => false,
            built => built.map(|_| true).unwrap(),
        }
    };
    assert_eq!(["x[1]", "1.0f", "(uint)x[1]"].map(compiles), [true, false, false]);
}

#[test]
#[ignore = "needs OpenCL"]
fn compiled_source_takes_the_arguments_that_the_manual_gives() {
    let call = ["compile", "a / b + t", "a:f32", "b:f32", "t:float", "--target", "opencl"];
    let kernel = Kernel::build(context(), &Folder::new().run(&call).ok(), c"roundonce_kernel");
    let bytes = |values: [f32; 3]| values.map(f32::to_le_bytes).concat();
    let mut arrays = [bytes([1.0, 2.0, 3.0]), bytes([3.0, 7.0, 1.0]), bytes([9.0; 3])];
    let [t, count] = [0.5_f32.to_bits().into(), 2].map(Word::Number);
    launch(&kernel.unwrap(), 3, &mut arrays, |it| vec![it[0], it[1], it[2], t, count]);
    assert_eq!(arrays[2], bytes([1.0 / 3.0 + 0.5, 2.0 / 7.0 + 0.5, 9.0]));
}

#[test]
#[ignore = "needs OpenCL"]
fn the_manuals_kernel_rounds_as_it_says() {
    let example = include_str!("../../../../../examples/opencl/update.cl");
    let source = example.replace("#include \"roundonce.cl.h\"", &HEADER);
    let kernel = Kernel::build(context(), &source, c"update").unwrap();
    let [x, y] = [1.0, 1e-30].map(|it: f32| it.to_le_bytes().to_vec());
    let mut arrays = [x, y, 0x4040_u16.to_le_bytes().to_vec()];
    launch(&kernel, 1, &mut arrays, <[Word]>::to_vec);
    // The nearest f32 to e is 0x402df854, and 3*3 + 1 is 0x4120 in bf16.
    assert_eq!(arrays[1], 0x402d_f855_u32.to_le_bytes());
    assert_eq!(arrays[2], 0x4120_u16.to_le_bytes());
}
