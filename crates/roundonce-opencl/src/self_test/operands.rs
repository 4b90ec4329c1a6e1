//! The values that the probes are tried on. They are made of integers, so the caller's
//! floating-point state cannot change them.

use fastrand::Rng;
use roundonce_ir::{DType, Format, Module, Op, Role, evaluate};

pub(super) const ROWS: usize = 1024;

/// The elements of one parameter, packed.
#[derive(Clone)]
pub(super) struct Column {
    pub ty: DType,
    bytes: Vec<u8>,
}

impl Column {
    fn new(ty: DType, values: impl Iterator<Item = u64>) -> Self {
        Self {
            ty,
            bytes: values.flat_map(|it| it.to_le_bytes().into_iter().take(ty.size())).collect(),
        }
    }

    pub fn first(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr()
    }

    pub fn get(&self, row: usize) -> u64 {
        let element = &self.bytes[row * self.ty.size()..][..self.ty.size()];
        element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

/// A column for each parameter. The inputs come in threes of one type.
pub(super) fn columns(module: &Module) -> Vec<Column> {
    let inputs = module.params.iter().take_while(|param| param.role == Role::Input).count();
    let (random, mut columns) = (&mut Rng::with_seed(1), Vec::new());
    for ty in module.params[..inputs].iter().step_by(3).map(|param| param.ty) {
        let row = |row| match ty.format() {
            Some(format) => floats(ty, format, row, random),
            None => [(); 3].map(|()| integer(ty, random)),
        };
        let rows = Vec::from_iter((0..ROWS).map(row));
        columns.extend([0, 1, 2].map(|k| Column::new(ty, rows.iter().map(|row| row[k]))));
    }
    let outputs = module.params[inputs..].iter();
    columns.extend(outputs.map(|param| Column::new(param.ty, std::iter::repeat_n(0, ROWS))));
    columns
}

/// An integer of any length, zero included.
fn integer(ty: DType, random: &mut Rng) -> u64 {
    let length = random.u32(0..ty.bits() + 8).min(ty.bits());
    random.u64(..).unbounded_shr(64 - length)
}

fn floats(ty: DType, format: Format, row: usize, random: &mut Rng) -> [u64; 3] {
    let (one, sign, fraction_bits) = (format.one(), format.sign_mask(), format.fraction_bits());
    let least_normal = format.fraction_mask() + 1;
    let edges = [
        0,
        sign,
        1,
        sign | format.fraction_mask(),
        least_normal,
        one - least_normal,
        one - 1,
        one,
        sign | (one + least_normal + least_normal / 4),
        format.infinity() - 1,
        format.infinity(),
        sign | format.infinity(),
        format.nan(),
    ];
    if row < edges.len().pow(2) {
        return [row / edges.len(), row, row / 3].map(|at| edges[at % edges.len()]);
    }
    let reach = format.bias().min(33) - 1;
    let (around_one, tiny) = (format.bias() - 2..format.bias() + 2, 0..3);
    let mut number = |fields: std::ops::Range<u64>, is_short: bool| {
        // A short fraction is often a tie of a narrower format, or of an integer.
        let zeros = if is_short { random.u32(0..fraction_bits) } else { 0 };
        let fraction = random.u64(..least_normal) >> zeros << zeros;
        (random.u64(0..2) * sign) | (random.u64(fields) << fraction_bits) | fraction
    };
    match row % 8 {
        // The sum is the rounding error of the product, which is lost unless they are fused.
        0 | 1 => {
            let [a, b] = [(); 2].map(|()| number(around_one.clone(), false));
            [a, b, evaluate(Op::MUL, ty, &[a, b]) ^ sign]
        }
        // The product is a tie, so an addend that any wider format would drop decides.
        2 => {
            let half = fraction_bits / 2;
            [one + (1 << (half - 1)), one + (least_normal >> half), number(tiny, false)]
        }
        3 => [number(tiny.clone(), false), number(around_one, false), number(tiny, false)],
        4 => [(); 3].map(|()| number(0..2 * format.bias() + 1, false)),
        _ => [(); 3].map(|()| number(format.bias() - reach..format.bias() + reach, true)),
    }
}
