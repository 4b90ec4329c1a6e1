//! Broadcasting, strides, overlap and threads, against plain loops.

use crate::support::{Placement, Random, usable_backends};
use roundonce::{Arg, Backend, DType, ErrorKind, Expr, Kernel, Options, View, ViewMut};

fn compile(text: &str, names: &[&str], dtype: DType, options: &Options) -> Kernel {
    let types: Vec<_> = names.iter().map(|&name| (name, dtype.into())).collect();
    Expr::parse(text).unwrap().compile(&types, options).unwrap()
}

fn each_backend(text: &str, names: &[&str], dtype: DType) -> Vec<Kernel> {
    usable_backends().map(|b| compile(text, names, dtype, &Options::new().backend(b))).collect()
}

#[test]
fn any_layout_of_any_shape_gives_the_plain_loops_result() {
    let shapes: [&[usize]; 10] = [
        &[],
        &[1],
        &[3, 0],
        &[5000],
        &[7, 300],
        &[300, 7],
        &[130, 131],
        &[4, 5, 6],
        &[3, 1, 200],
        &[2, 3, 2, 9, 2, 8],
    ];
    let mut random = Random::new(4);
    for case in 0..200 {
        let (shape, dtype) =
            (shapes[case % 10], random.pick(&[DType::U8, DType::U16, DType::U32, DType::U64]));
        let inputs = [0, 1].map(|_| {
            let own = &shape[random.below(2) * random.below(shape.len() + 1)..];
            let own: Vec<_> = own.iter().map(|&extent| random.pick(&[1, extent, extent])).collect();
            let place = Placement::random(&mut random, dtype, &own, false);
            let bytes: Vec<_> = (0..place.buffer_len).map(|_| random.bits() as u8).collect();
            (place, bytes)
        });
        let out = Placement::random(&mut random, dtype, shape, true);
        let mut expected = vec![0xa5; out.buffer_len];
        let [a, b] = [0, 1].map(|input| inputs[input].0.elements(shape));
        for ((to, a), b) in out.elements(shape).into_iter().zip(a).zip(b) {
            for ((to, a), b) in to.zip(a).zip(b) {
                expected[to] = inputs[0].1[a] ^ !inputs[1].1[b];
            }
        }

        let args = inputs.each_ref().map(|(at, bytes)| {
            View::from_strided_bytes(bytes, at.offset, dtype, &at.shape, &at.strides)
                .unwrap()
                .into()
        });
        for backend in usable_backends() {
            let options = Options::new().backend(backend).threads(1 + random.below(3));
            let kernel = compile("a ^ ~b", &["a", "b"], dtype, &options.grain(100));
            let mut bytes = vec![0xa5; out.buffer_len];
            let view =
                ViewMut::from_strided_bytes(&mut bytes, out.offset, dtype, shape, &out.strides);
            kernel.run(&args, &mut [view.unwrap()]).unwrap();
            assert!(
                bytes == expected,
                "{backend}: {:?} {:?} into {out:?}",
                inputs[0].0,
                inputs[1].0
            );
        }
    }
}

#[test]
fn operands_that_lie_crosswise_give_the_plain_loops_result() {
    // Neither a band's rows nor a block's columns divide these.
    const SHAPE: [usize; 3] = [131, 2, 1100];
    let [rows, planes, columns] = SHAPE;
    let len = rows * planes * columns;
    let in_fortran = |at: usize| {
        at / (planes * columns) + rows * (at / columns % planes + planes * (at % columns))
    };
    let mut random = Random::new(9);
    for dtype in [DType::U8, DType::U16, DType::U32, DType::U64] {
        let size = dtype.size();
        let c = [planes * columns, columns, 1].map(|step| (step * size) as isize);
        let fortran = [1, rows, rows * planes].map(|step| (step * size) as isize);
        let [a, b] = [0, 1].map(|_| Vec::from_iter((0..len * size).map(|_| random.bits() as u8)));
        let view = |bytes, strides| {
            View::from_strided_bytes(bytes, 0, dtype, &SHAPE, strides).unwrap().into()
        };
        let xor = |text, names, threads| {
            compile(text, names, dtype, &Options::new().threads(threads).grain(7001))
        };

        let mut out = vec![0; len * size];
        let output = ViewMut::from_bytes(&mut out, dtype, &SHAPE).unwrap();
        xor("a ^ b", &["a", "b"], 3)
            .run(&[view(&a, &c), view(&b, &fortran)], &mut [output])
            .unwrap();
        let moved = |byte: usize| in_fortran(byte / size) * size + byte % size;
        assert!((0..len * size).all(|at| out[at] == a[at] ^ b[moved(at)]), "{dtype}");

        let mut updated = b.clone();
        let output = ViewMut::from_strided_bytes(&mut updated, 0, dtype, &SHAPE, &fortran).unwrap();
        let args = [Arg::Output(0), view(&a, &c), view(&b, &c), view(&b, &c)];
        xor("y ^ a ^ (b & c)", &["y", "a", "b", "c"], 2).run(&args, &mut [output]).unwrap();
        assert!((0..len * size).all(|at| updated[moved(at)] == out[at] ^ b[at]), "{dtype}");
    }
}

#[test]
fn every_pattern_of_constant_operands_works_past_the_limit_on_variants() {
    let names = ["a", "b", "c", "d"];
    let row: Vec<i32> = (0..150).collect();
    for kernel in each_backend("a + 2*b + 4*c + 8*d", &names, DType::I32) {
        for constant in 0..16 {
            let arg =
                |bit: i32| if constant >> bit & 1 == 1 { View::scalar(&-1) } else { (&row).into() };
            let mut out = [0; 150];
            kernel.run(&[0, 1, 2, 3].map(|bit| arg(bit).into()), &mut [(&mut out).into()]).unwrap();
            assert_eq!(out, std::array::from_fn(|i| (15 - constant) * i as i32 - constant));
        }
    }
}

#[test]
fn each_result_has_the_shape_of_its_own_variables() {
    for kernel in each_backend("a + b, -a, 2*b, 7, isnan(b)", &["a", "b"], DType::I32) {
        let b = View::from(&[10, 20]).reshape(&[2, 1]).unwrap();
        let results = kernel.eval(&[(&[1, 2, 3]).into(), b.into()]).unwrap();
        let shapes: Vec<_> = results.iter().map(|result| result.shape().to_vec()).collect();
        assert_eq!(shapes, [&[2, 3][..], &[3], &[2, 1], &[], &[2, 1]]);
        assert_eq!(kernel.result_shapes(&[&[3], &[2, 1]]), Ok(shapes));
        assert_eq!(results[0].as_slice::<i32>().unwrap(), [11, 12, 13, 21, 22, 23]);
        assert_eq!(results[1].as_slice::<i32>().unwrap(), [-1, -2, -3]);
        assert_eq!(results[2].as_slice::<i32>().unwrap(), [20, 40]);
        assert_eq!(results[3].as_slice::<i64>().unwrap(), [7]);
    }
}

#[test]
fn a_constant_fills_its_output() {
    let mut out = [0i64; 4];
    let view = ViewMut::from(&mut out).reshape(&[2, 2]).unwrap();
    compile("6*7", &[], DType::I64, &Options::new()).run(&[], &mut [view]).unwrap();
    assert_eq!(out, [42; 4]);
}

#[test]
fn outputs_that_are_inputs_are_stored_last() {
    for kernel in each_backend("b + 1, -a", &["a", "b"], DType::I32) {
        let args = [Arg::Output(0), Arg::Output(1)];
        let (mut a, mut b) = ([1; 300], [5; 300]);
        kernel.run(&args, &mut [(&mut a).into(), (&mut b).into()]).unwrap();
        assert_eq!((a, b), ([6; 300], [-1; 300]));
    }
    for kernel in each_backend("a + 1, a + b", &["a", "b"], DType::I32) {
        let (mut a, mut b) = ([1], [5; 300]);
        kernel
            .run(&[Arg::Output(0), Arg::Output(1)], &mut [(&mut a).into(), (&mut b).into()])
            .unwrap();
        assert_eq!((a, b), ([2], [6; 300]));
    }
}

#[test]
fn raw_views_that_overlap_give_the_result_of_a_copy() {
    const LEN: isize = 200;
    // The first element and the step, of the input and of the output.
    let cases = [
        ((0, 1), (1, 1)),
        ((1, 1), (0, 1)),
        ((LEN - 1, -1), (0, 1)),
        ((0, 1), (0, 2)),
        ((3, 0), (0, 1)),
    ];
    for kernel in each_backend("a*2", &["a"], DType::I64) {
        for ((from, from_step), (to, to_step)) in cases {
            let mut y: Vec<i64> = (0..2 * LEN as i64).collect();
            let mut expected = y.clone();
            (0..LEN).for_each(|i| {
                expected[(to + i * to_step) as usize] = 2 * (from + i * from_step) as i64
            });
            let (first, shape) = (y.as_mut_ptr(), [LEN as usize]);
            // SAFETY: both views lie within `y`, which nothing else uses meanwhile.
            let (input, output) = unsafe {
                (
                    View::from_raw_parts(
                        first.offset(from).cast(),
                        DType::I64,
                        &shape,
                        &[8 * from_step],
                    ),
                    ViewMut::from_raw_parts(
                        first.offset(to).cast(),
                        DType::I64,
                        &shape,
                        &[8 * to_step],
                    ),
                )
            };
            kernel.run(&[input.unwrap().into()], &mut [output.unwrap()]).unwrap();
            assert_eq!(y, expected);
        }
    }
}

#[test]
fn a_large_result_is_streamed_whole_at_any_alignment() {
    let (len, options) = ((1 << 20) + 13, Options::new().threads(3));
    let kernel = compile("~a", &["a"], DType::U64, &options);
    let a: Vec<u64> = (0..len as u64).collect();
    let expected: Vec<u8> = a.iter().flat_map(|x| (!x).to_ne_bytes()).collect();
    assert!(kernel.eval(&[(&a).into()]).unwrap()[0].as_bytes() == expected);
    if kernel.backend() != Backend::Reference {
        for offset in [1, 8, 24] {
            let mut bytes = vec![0; 8 * len + 64];
            let view = ViewMut::from_strided_bytes(&mut bytes, offset, DType::U64, &[len], &[8]);
            kernel.run(&[(&a).into()], &mut [view.unwrap()]).unwrap();
            assert!(bytes == [&vec![0; offset][..], &expected, &vec![0; 64 - offset]].concat());
        }
    }
}

#[test]
fn a_view_never_reaches_outside_its_bytes() {
    let bytes = [0; 24];
    let strided = |offset, shape: &[usize], strides: &[isize]| {
        View::from_strided_bytes(&bytes, offset, DType::F32, shape, strides).map_err(|e| e.kind())
    };
    assert!(strided(20, &[6], &[-4]).is_ok() && strided(24, &[0, 9], &[99, 99]).is_ok());
    for (offset, shape, strides) in [
        (1, &[6][..], &[4][..]),
        (19, &[6], &[-4]),
        (21, &[], &[]),
        (usize::MAX, &[1], &[4]),
        (0, &[2, 3], &[4]),
        (0, &[3], &[isize::MIN]),
        (0, &[1 << 31, 1 << 31, 4], &[0, 0, 0]),
    ] {
        assert_eq!(strided(offset, shape, strides).err(), Some(ErrorKind::Shape), "{shape:?}");
    }
    assert_eq!(strided(0, &[1; 65], &[0; 65]).err(), Some(ErrorKind::Limit));
    assert!(View::from_bytes(&bytes, DType::F64, &[2]).is_err());
    assert!(strided(20, &[6], &[-4]).unwrap().reshape(&[2, 3]).is_err());
    for strides in [[0, 4], [4, 4], [12, 2]] {
        let error =
            ViewMut::from_strided_bytes(&mut [0; 24], 0, DType::F32, &[2, 2], &strides).err();
        assert!(error.unwrap().message().contains("overlap"));
    }
}

#[test]
fn a_result_too_large_for_memory_is_an_error() {
    let huge = View::from_strided_bytes(&[0], 0, DType::U8, &[isize::MAX as usize], &[0]).unwrap();
    assert_eq!(roundonce::eval("a", &[("a", huge.into())]).unwrap_err().kind(), ErrorKind::Memory);
}
