//! Kernels that call the header's functions, and the values that they must store.

use fastrand::Rng;
use roundonce::{Arg, Backend, DType, Expr, Options, View};
use roundonce_math::entry_points::{ENTRY_POINTS, EntryPoint, Form, Type};
use roundonce_ptx_sim::{Launch, Program};

/// For each number of operands: enough to cross the edges, and a multiple of every vector's length.
const COUNTS: [usize; 3] = [840, 1200, 4800];
/// In the order of their numbers in C.
const MODES: [&str; 5] = ["rne", "rtz", "rup", "rdn", "rna"];

/// One overload of a row's function.
pub struct Caller {
    row: &'static EntryPoint,
    /// The C++ type of every operand and of the result, if not the row's own.
    overload: Option<String>,
    /// How many elements one thread takes.
    elements: usize,
}

impl Caller {
    /// The row's own signature, and a bf16 builtin on each vector type.
    pub fn all(row: &'static EntryPoint) -> Vec<Self> {
        let packed = row.result.elements as usize;
        let elements = if row.form == Form::Array { 5 * packed } else { packed };
        let vector = |length| {
            let overload = Some(format!("{}{length}", if packed == 2 { "uint" } else { "ushort" }));
            Self { row, overload, elements: length * packed }
        };
        let packs =
            |other: &EntryPoint| other.expression == row.expression && other.result.elements == 2;
        let has_vectors = is_on_bf16(row) && ENTRY_POINTS.iter().any(packs);
        let vectors = (1..=4).filter(|_| has_vectors).map(vector);
        [Self { row, overload: None, elements }].into_iter().chain(vectors).collect()
    }

    /// A bf16 function on a vendor's type, or on its type for pairs.
    pub fn on_bfloat16(row: &'static EntryPoint, bfloat16: &str) -> Option<Self> {
        let elements = row.result.elements as usize;
        let overload = Some(format!("{bfloat16}{}", if elements == 2 { "2" } else { "" }));
        is_on_bf16(row).then_some(Self { row, overload, elements })
    }

    pub fn is_f64_math(&self) -> bool {
        roundonce_ir::Math::from_name(&self.row.name["roundonce_".len()..]).is_some()
    }

    pub fn entry(&self) -> String {
        format!("call_{}_{}", self.row.name, self.overload.as_deref().unwrap_or(""))
    }

    pub fn source(&self) -> String {
        let (row, entry) = (self.row, self.entry());
        let spell = |c_name| self.overload.as_deref().unwrap_or(c_name);
        let each = |text: &dyn Fn(&str, &str) -> String| {
            let texts = row.parameters.iter().map(|(name, ty)| text(name, spell(ty.c_name)));
            texts.collect::<Vec<_>>().join(", ")
        };
        let function = row.name.replacen('_', "::", 1);
        let (values, starts) =
            (each(&|name, _| format!("{name}[i]")), each(&|name, _| format!("{name} + 5 * i")));
        let call = match row.form {
            Form::Plain => format!("out[i] = {function}({values})"),
            Form::Rounded => format!("out[i] = {function}({values}, (int)mode)"),
            Form::Array => format!("{function}({starts}, out + 5 * i, 5)"),
        };
        let (inputs, result) =
            (each(&|name, ty| format!("const {ty} *{name}")), spell(row.result.c_name));
        format!(
            "extern \"C\" __global__ void {entry}({inputs}, {result} *out, long long mode) {{
                unsigned i = blockIdx.x; {call}; }}\n"
        )
    }

    /// Compares what the kernel stores with the reference interpreter, and counts the values.
    pub fn check(&self, program: &Program) -> Result<usize, String> {
        self.check_with(|entry, threads, arrays, mode| {
            launch(program, entry, threads, arrays, &[&u64::from(mode).to_le_bytes()])
        })
    }

    /// The same, given a way to run an entry in so many threads on arrays and a mode.
    pub fn check_with(
        &self,
        launch: impl Fn(&str, u32, &mut [Vec<u8>], u32) -> Result<(), String>,
    ) -> Result<usize, String> {
        let (row, dtype) = (self.row, self.row.result.element);
        let (arity, count) = (row.parameters.len(), COUNTS[row.parameters.len() - 1]);
        let column =
            |(position, &(_, ty)): (usize, &(_, Type))| operands(ty.element, position, arity);
        let columns: Vec<Vec<u8>> = row.parameters.iter().enumerate().map(column).collect();
        // The last number is no mode.
        let modes = if row.form == Form::Rounded { MODES.len() + 1 } else { 1 };
        for mode in 0..modes {
            let expected = match MODES.get(mode) {
                Some(name) => {
                    words(&evaluate(row, &row.expression.replace("MODE", name), &columns), dtype)
                }
                None => vec![dtype.format().map_or(0, |format| format.nan()); count],
            };
            let mut arrays = columns.clone();
            arrays.push(vec![0xa5; count * dtype.size()]);
            let (entry, threads) = (self.entry(), (count / self.elements) as u32);
            launch(&entry, threads, &mut arrays, mode as u32)?;
            let actual = words(&arrays[columns.len()], dtype);
            if let Some(i) = (0..count).find(|&i| actual[i] != expected[i]) {
                return Err(format!(
                    "{entry}, mode {mode}: element {i} is {:#x}, not {:#x}",
                    actual[i], expected[i]
                ));
            }
        }
        Ok(modes * count)
    }
}

fn is_on_bf16(row: &EntryPoint) -> bool {
    let has_one_type = row.parameters.iter().all(|&(_, ty)| ty == row.result);
    row.form == Form::Plain && row.result.element == DType::Bf16 && has_one_type
}

/// Runs blocks of one thread on the address of each array, and then on other parameters.
pub fn launch(
    program: &Program,
    entry: &str,
    grid: u32,
    arrays: &mut [Vec<u8>],
    others: &[&[u8]],
) -> Result<(), String> {
    // A copy of each with room to start at a multiple of 16.
    let mut copies: Vec<Vec<u8>> = arrays.iter().map(|array| vec![0; array.len() + 16]).collect();
    let mut aligned: Vec<&mut [u8]> = Vec::new();
    for (copy, array) in copies.iter_mut().zip(&*arrays) {
        let offset = copy.as_ptr().addr().wrapping_neg() % 16;
        copy[offset..][..array.len()].copy_from_slice(array);
        aligned.push(&mut copy[offset..][..array.len()]);
    }
    let range = |array: &mut &mut [u8]| {
        let start = array.as_mut_ptr().expose_provenance() as u64;
        start..start + array.len() as u64
    };
    let memory: Vec<_> = aligned.iter_mut().map(range).collect();
    let addresses: Vec<_> = memory.iter().map(|range| range.start.to_le_bytes()).collect();
    let parameters: Vec<_> =
        addresses.iter().map(|bytes| &bytes[..]).chain(others.iter().copied()).collect();
    // SAFETY: the ranges lie in the copies.
    unsafe {
        program.launch(&Launch { entry, grid, block: 1, parameters: &parameters, memory: &memory })
    }
    .map_err(|error| format!("{entry}: {error}"))?;
    arrays.iter_mut().zip(aligned).for_each(|(array, copy)| array.copy_from_slice(copy));
    Ok(())
}

pub fn words(bytes: &[u8], dtype: DType) -> Vec<u64> {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks_exact(dtype.size()).map(word).collect()
}

fn evaluate(row: &EntryPoint, text: &str, columns: &[Vec<u8>]) -> Vec<u8> {
    let args: Vec<(_, Arg)> = (row.parameters.iter().zip(columns))
        .map(|(&(name, ty), bytes)| {
            (
                name,
                View::from_bytes(bytes, ty.element, &[bytes.len() / ty.element.size()])
                    .unwrap()
                    .into(),
            )
        })
        .collect();
    let options = Options::new().backend(Backend::Reference).compute(roundonce::Compute::Storage);
    Expr::parse(text).unwrap().eval(&args, &options).unwrap()[0].as_bytes().to_vec()
}

/// One operand's share of 16 edges crossed, then random bits and short numbers, which tie.
fn operands(dtype: DType, position: usize, arity: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(position as u64);
    let mut element = |i: usize| {
        let Some(format) = dtype.format() else {
            return (rng.i64(..) << rng.u32(..64) >> rng.u32(..64)) as u64;
        };
        let (one, unit, infinity) = (format.one(), format.fraction_mask() + 1, format.infinity());
        let edges =
            [0, 1, unit - 1, one - unit - 1, one + unit / 2, infinity - 1, infinity, infinity + 1];
        let edge = i >> (4 * position) & 15;
        let fraction = rng.u64(..) << rng.u32(..=format.fraction_bits()) & format.fraction_mask();
        let (magnitude, negative) = match i {
            _ if i < 1 << (4 * arity) => (edges[edge / 2], edge % 2 == 1),
            _ if i.is_multiple_of(3) => (rng.u64(..) & format.magnitude_mask(), rng.bool()),
            _ => ((one - 3 * unit + rng.u64(..12) * unit) | fraction, rng.bool()),
        };
        magnitude | if negative { format.sign_mask() } else { 0 }
    };
    (0..COUNTS[arity - 1])
        .flat_map(|i| element(i).to_le_bytes().into_iter().take(dtype.size()))
        .collect()
}
