//! Arrays that touch a page which faults, so that a stray access at either end cannot go unseen.

use crate::support::{Data, Placement, Random, bits, random_element, usable_backends};
use roundonce::DType::{self, *};
use roundonce::{Arg, Backend, Expr, Kernel, Options, View, ViewMut};
use roundonce_check::Fenced;

/// A multiple of every system's page.
const PAGES: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
enum Guard {
    Before,
    After,
}

struct Guarded {
    memory: Fenced,
    at: Placement,
}

impl Guarded {
    /// Moves the elements up against the guard.
    fn new(mut at: Placement, guard: Guard) -> Self {
        let spans = at.shape.iter().zip(&at.strides).map(|(&n, stride)| (n as isize - 1) * stride);
        at.offset = spans.clone().map(|span| span.min(0).unsigned_abs()).sum();
        let len = spans.map(isize::unsigned_abs).sum::<usize>() + at.dtype.size();
        at.buffer_len = match guard {
            Guard::Before => len.next_multiple_of(PAGES),
            Guard::After => len,
        };
        Self { memory: Fenced::new(at.buffer_len, 0).unwrap(), at }
    }

    fn arg(&self) -> Arg<'_> {
        let Placement { offset, dtype, shape, strides, .. } = &self.at;
        View::from_strided_bytes(self.memory.bytes(), *offset, *dtype, shape, strides)
            .unwrap()
            .into()
    }

    fn view_mut(&mut self) -> ViewMut<'_> {
        let Placement { offset, dtype, shape, strides, .. } = &self.at;
        ViewMut::from_strided_bytes(self.memory.bytes_mut(), *offset, *dtype, shape, strides)
            .unwrap()
    }

    fn packed(&self) -> Vec<u8> {
        let elements = self.at.elements(&self.at.shape).into_iter();
        elements.flat_map(|bytes| &self.memory.bytes()[bytes]).copied().collect()
    }
}

fn compile(text: &str, dtype: DType, backend: Backend) -> Kernel {
    let expr = Expr::parse(text).unwrap();
    let types: Vec<_> = expr.variables().map(|name| (name, dtype.into())).collect();
    expr.compile(&types, &Options::new().backend(backend)).unwrap()
}

fn packed(dtype: DType, shape: &[usize]) -> Placement {
    let stride = |axis| (dtype.size() * shape[axis + 1..].iter().product::<usize>()) as isize;
    let strides = (0..shape.len()).map(stride).collect();
    Placement { dtype, shape: shape.to_vec(), strides, offset: 0, buffer_len: 0 }
}

/// Runs `text` packed and strided at each guard, against the interpreter. Counts the calls.
fn agrees(text: &str, dtype: DType, shapes: &[&[usize]]) -> usize {
    let (mut random, mut calls) = (Random::named(text), 0);
    let kernels: Vec<_> = usable_backends().map(|backend| compile(text, dtype, backend)).collect();
    let variables = Expr::parse(text).unwrap().variables().len();
    let ways = [Guard::Before, Guard::After].map(|guard| [(guard, false), (guard, true)]).concat();
    for shape in shapes {
        for &(guard, strided) in &ways {
            let guarded = |random: &mut Random, dtype, shape: &[usize], writable| match strided {
                true => Guarded::new(Placement::random(random, dtype, shape, writable), guard),
                false => Guarded::new(packed(dtype, shape), guard),
            };
            let input = |_| {
                let mut input = guarded(&mut random, dtype, shape, false);
                for bytes in input.at.elements(shape) {
                    let element = random_element(&mut random, dtype).to_le_bytes();
                    input.memory.bytes_mut()[bytes].copy_from_slice(&element[..dtype.size()]);
                }
                input
            };
            let inputs: Vec<_> = (0..variables).map(input).collect();
            let args: Vec<_> = inputs.iter().map(Guarded::arg).collect();
            let expected = kernels[0].eval(&args).unwrap().remove(0);
            for kernel in &kernels[1..] {
                let mut output = guarded(&mut random, expected.dtype(), expected.shape(), true);
                kernel.run(&args, &mut [output.view_mut()]).unwrap();
                assert!(output.packed() == expected.as_bytes(), "{kernel:?} {guard:?} {args:?}");
            }
            calls += 1;
        }
    }
    calls
}

#[test]
fn maps_keep_within_their_arrays() {
    let shapes: [&[usize]; 8] =
        [&[1], &[3], &[31], &[65], &[257], &[3, 131], &[33, 5], &[2, 3, 17]];
    let calls = |dtype| agrees("a*b + a", dtype, &shapes) + agrees("a < b", dtype, &shapes);
    assert_eq!([U8, Bf16, F32, F64].map(calls), [64; 4]);
}

#[test]
fn reductions_keep_within_their_arrays() {
    let shapes: [&[usize]; 5] = [&[1, 1], &[1, 67], &[67, 1], &[9, 35], &[2, 517]];
    let cases = [
        ("sum(a)", F64),
        ("sum(a, 0)", Bf16),
        ("sum(a, 1)", U8),
        ("dot(a, b, axis=1)", F32),
        ("max(a, 0)", I8),
        ("argmin(a, 1)", F16),
        ("prod(a, 1)", F32),
        ("a - max(a, 1, keepdims=True)", F32),
    ];
    assert_eq!(cases.map(|(text, dtype)| agrees(text, dtype, &shapes)), [20; 8]);
}

/// Long rows have loops of their own, which test no index. Small terms keep to those loops.
#[test]
fn long_sums_keep_within_their_arrays() {
    let cases = [
        ("sum(f64(a))", U16),
        ("sum(f32(a))", U8),
        ("sum(where(abs(a) < 8, floor(a), 1))", Bf16),
        ("dot(f64(a), f64(b))", I32),
    ];
    let shapes: [&[usize]; 2] = [&[8192], &[8192 + 67]];
    assert_eq!(cases.map(|(text, dtype)| agrees(text, dtype, &shapes)), [8; 4]);
}

#[test]
fn tables_keep_within_their_arrays() {
    // This many elements pay for a table at once.
    const FIRST: usize = 1 << 18;
    for text in ["softplus(x) < 0.25", "softplus(x) + 0.25", "f64(softplus(x)) + 0.25"] {
        let kernel = compile(text, Bf16, Backend::Auto);
        if kernel.backend() == Backend::Reference {
            return eprintln!("skipped: the interpreter makes no tables");
        }
        let one = Data::new(Bf16, [0x3e99]);
        let expected =
            bits(&compile(text, Bf16, Backend::Reference).eval(&[one.arg()]).unwrap()[0]);
        let (dtype, expected) = (kernel.result_types()[0], expected[0].to_le_bytes());
        for (len, guard) in [(FIRST + 63, Guard::After), (FIRST + 1, Guard::Before)] {
            let [mut input, mut output] =
                [Bf16, dtype].map(|it| Guarded::new(packed(it, &[len]), guard));
            input.memory.bytes_mut()[..2 * len].copy_from_slice(&one.bytes.repeat(len));
            kernel.run(&[input.arg()], &mut [output.view_mut()]).unwrap();
            assert!(kernel.has_table(), "{text}");
            assert!(
                output.memory.bytes().starts_with(&expected[..dtype.size()].repeat(len)),
                "{text}"
            );
        }
    }
}
