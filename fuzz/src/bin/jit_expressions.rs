//! Generated expressions in this machine's code, on strided arrays that end at a guard page,
//! against the interpreter.
#![no_main]

use roundonce::{Arg, ArgType, Array, Backend, DType, Expr, View};
use roundonce_check::{Fenced, Random, mixed_column};
use roundonce_fuzz::{Choices, grammar};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choices, text)) = bytes.split_at_checked(32) else { return };
    let (mut choices, text) = (Choices(choices), grammar::expression(&mut Choices(text)));
    let expr = Expr::parse(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
    let options = choices.options();
    let shape = [choices.pick(&[1, 2, 3, 9, 33, 0]), 0];
    let shape = [shape[0], (67 + choices.below(256)) % (1 + 300 / shape[0].max(1))];
    let operands: Vec<_> = expr.variables().map(|_| Operand::new(shape, &mut choices)).collect();
    let args: Vec<_> = expr.variables().zip(operands.iter().map(Operand::arg)).collect();
    let [actual, expected] = [Backend::Auto, Backend::Reference].map(|backend| {
        let bits = |array: &Array| (array.shape().to_vec(), array.as_bytes().to_vec());
        let results = expr.eval(&args, &options.clone().backend(backend));
        results.map(|all| Vec::from_iter(all.iter().map(bits))).map_err(|error| error.to_string())
    });
    assert_eq!(actual, expected, "{text}\n{options:?}\n{args:?}");
});

enum Operand {
    Number(Arg<'static>),
    Array { memory: Fenced, offset: usize, dtype: DType, shape: [usize; 2], strides: [isize; 2] },
}

impl Operand {
    fn new([rows, columns]: [usize; 2], choices: &mut Choices) -> Self {
        let dtype = match choices.arg_type() {
            ArgType::Array(dtype) => dtype,
            other => return Self::Number(choices.number(other)),
        };
        let whole = [rows, columns];
        let shape = choices.pick(&[whole, whole, whole, [1, columns], [rows, 1], [1, 1]]);
        let [rows, columns] = shape.map(|length| length as isize);
        let steps = [[columns, 1], [1, rows], [columns + 1, 1], [2 * columns, 2], [0, 1], [1, 0]];
        let (steps, signs) = (choices.pick(&steps), choices.pick(&[[1, 1], [1, -1], [-1, 1]]));
        let size = dtype.size();
        let strides = [0, 1].map(|axis| steps[axis] * signs[axis] * size as isize);
        let reach = [0, 1].map(|axis| strides[axis] * shape[axis].saturating_sub(1) as isize);
        let offset = reach.iter().map(|&bytes| bytes.min(0).unsigned_abs()).sum();
        let length = size + reach.iter().map(|bytes| bytes.unsigned_abs()).sum::<usize>();
        let mut memory = Fenced::new(length, 0).expect("guard pages");
        let values =
            mixed_column(dtype, length / size, &mut Random::new(choices.below(256) as u64));
        for (element, value) in memory.bytes_mut().chunks_mut(size).zip(values) {
            element.copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Self::Array { memory, offset, dtype, shape, strides }
    }

    fn arg(&self) -> Arg<'_> {
        match self {
            Self::Number(number) => number.clone(),
            Self::Array { memory, offset, dtype, shape, strides } => {
                let view =
                    View::from_strided_bytes(memory.bytes(), *offset, *dtype, shape, strides);
                view.unwrap().into()
            }
        }
    }
}
