//! Arrays that stay on the GPU. These need a driver, real or fake.

use crate::backends::has_gpu;
use crate::support::{Data, Placement, Random, bits, random_element};
use roundonce::foreign::{Allocation, Place, RawView};
use roundonce::{Arg, Backend, DType, DeviceArray, ErrorKind, Expr, Kernel, Options, View};

fn compile(text: &str, dtype: DType, options: &Options) -> Kernel {
    let expr = Expr::parse(text).unwrap();
    let types: Vec<_> = expr.variables().map(|name| (name, dtype.into())).collect();
    expr.compile(&types, options).unwrap()
}

fn values(array: &DeviceArray) -> Vec<i32> {
    array.download().unwrap().into_vec().unwrap()
}

#[test]
fn any_mix_of_places_and_shapes_gives_the_interpreters_bits() {
    if !has_gpu() {
        return;
    }
    for seed in 0..200 {
        let random = &mut Random::new(seed);
        let dtype = random.pick(&[DType::U8, DType::Bf16, DType::F32, DType::F64]);
        let shape: Vec<_> =
            (0..random.below(5)).map(|_| random.pick(&[0, 1, 2, 3, 3, 5, 8, 17])).collect();
        let inputs = [(); 3].map(|()| {
            let kept = &shape[random.below(shape.len() + 1) / 2..];
            let own: Vec<_> =
                kept.iter().map(|&n| if random.below(3) == 0 { 1 } else { n }).collect();
            let place = Placement::random(random, dtype, &own, false);
            let mut bytes = vec![0; place.buffer_len];
            for element in place.elements(&own) {
                bytes[element]
                    .copy_from_slice(&Data::new(dtype, [random_element(random, dtype)]).bytes);
            }
            (place, bytes)
        });
        let views = inputs.each_ref().map(|(at, bytes)| {
            View::from_strided_bytes(bytes, at.offset, dtype, &at.shape, &at.strides).unwrap()
        });
        let text = "a*b + c, b - a, c";
        let reference = compile(text, dtype, &Options::new().backend(Backend::Reference));
        let expected = reference.eval(&views.clone().map(Arg::from)).unwrap();

        let uploaded = views.clone().map(|view| DeviceArray::upload(view).unwrap());
        let either = |(host, device): (_, _)| {
            if random.below(3) == 0 { Arg::Array(host) } else { Arg::from(device) }
        };
        let args: Vec<_> = views.into_iter().zip(&uploaded).map(either).collect();
        let options = Options::new().backend(random.pick(&[Backend::Auto, Backend::Cuda]));
        let kernel = compile(text, dtype, &options.grain(random.pick(&[1, 1 << 20])));
        let resident = kernel.eval_on_device(&args).unwrap();
        let downloaded = resident.iter().map(|result| result.download().unwrap()).collect();
        for results in [kernel.eval(&args).unwrap(), downloaded] {
            assert_eq!(results.len(), expected.len());
            for (result, expected) in results.iter().zip(&expected) {
                assert_eq!(
                    (result.shape(), bits(result)),
                    (expected.shape(), bits(expected)),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn outputs_are_updated_in_place() {
    if !has_gpu() {
        return;
    }
    let mut total = DeviceArray::zeros(DType::I32, &[2, 3]).unwrap();
    let mut row = DeviceArray::upload(&[1, 2, 3]).unwrap();
    let step = compile("row*2, total + row", DType::I32, &Options::new());
    for _ in 0..3 {
        let outputs = &mut [row.view_mut(), total.view_mut()];
        step.run(&[Arg::Output(0), Arg::Output(1)], outputs).unwrap();
    }
    assert_eq!(values(&row), [8, 16, 24]);
    assert_eq!(values(&total), [7, 14, 21, 7, 14, 21]);

    let mut copy = DeviceArray::upload(total.view().reshape(&[6]).unwrap()).unwrap();
    compile("-x", DType::I32, &Options::new())
        .run(&[Arg::Output(0)], &mut [(&mut copy).into()])
        .unwrap();
    assert_eq!((copy.shape(), values(&copy)), (&[6][..], vec![-7, -14, -21, -7, -14, -21]));
    assert_eq!(values(&total)[0], 7);
}

#[test]
fn a_cpu_back_end_refuses_them() {
    if !has_gpu() {
        return;
    }
    let x = DeviceArray::upload(&[1]).unwrap();
    let kernel = compile("x", DType::I32, &Options::new().backend(Backend::Reference));
    let host_input = kernel.eval_on_device(&[(&[1]).into()]);
    for error in [kernel.eval(&[(&x).into()]).unwrap_err(), host_input.unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert_eq!(error.message(), "the reference back end cannot use an array on the GPU");
    }
}

#[test]
fn any_byte_comes_back_as_a_valid_bool() {
    if !has_gpu() {
        return;
    }
    let truths = DeviceArray::upload(View::from_bytes(&[0, 1, 2], DType::Bool, &[3]).unwrap());
    assert_eq!(truths.unwrap().download().unwrap().as_bytes(), [0, 1, 1]);
}

#[test]
fn hundreds_of_arguments_go_through_a_table() {
    if !has_gpu() {
        return;
    }
    let sum: Vec<_> = (0..600).map(|index| format!("s = s + x{index}")).collect();
    let kernel = compile(&format!("s = 0; {}; s", sum.join("; ")), DType::I32, &Options::new());
    let (device, host) = (DeviceArray::upload(&[1, 2, 3]).unwrap(), [10, 20, 30]);
    let args: Vec<_> = (0..300).flat_map(|_| [Arg::from(&device), Arg::from(&host)]).collect();
    assert_eq!(values(&kernel.eval_on_device(&args).unwrap()[0]), [3300, 6600, 9900]);
}

#[test]
fn reductions_of_arrays_on_the_gpu_give_the_interpreters_bits() {
    if !has_gpu() {
        return;
    }
    let random = &mut Random::new(9);
    let ordinary =
        Data::new(DType::F32, (0..6 * 50 * 7).map(|_| 0x3f00_0000 | random.bits() & 0x80ff_ffff));
    let wild = Data::new(DType::F32, (0..6 * 50 * 7).map(|_| random.bits() & 0xbfff_ffff));
    let row = Data::new(DType::F32, (0..7).map(|_| 0x3f00_0000 | random.bits() & 0xff_ffff));
    let row_there = DeviceArray::upload(row.view()).unwrap();
    for text in [
        "sum(x), mean(x*w, 1), dot(x, w, axis=(0, 2))",
        "argmax(x + w), min(x, 0), any(x > w, 2), prod(x*w), prod(x, 1)",
        "p = exp(x - max(x, -1, keepdims=True)); w*p / sum(p, -1, keepdims=True)",
    ] {
        let expr = Expr::parse(text).unwrap();
        for data in [&ordinary, &wild] {
            let here = data.view().reshape(&[6, 50, 7]).unwrap();
            let there = DeviceArray::upload(here.clone()).unwrap();
            let run = |x: Arg<'_>, w: Arg<'_>, backend| {
                let results = expr.eval(&[("x", x), ("w", w)], &Options::new().backend(backend));
                Vec::from_iter(results.unwrap().iter().map(bits))
            };
            let expected = run(here.into(), row.arg(), Backend::Reference);
            assert_eq!(
                run((&there).into(), (&row_there).into(), Backend::Auto),
                expected,
                "{text}"
            );
            assert_eq!(run((&there).into(), row.arg(), Backend::Cuda), expected, "{text}");
        }
    }
}

/// Every other column of a 6 x 8 matrix from the last back, transposed.
#[test]
fn products_of_arrays_on_the_gpu_give_the_interpreters_bits() {
    if !has_gpu() {
        return;
    }
    let numbers = Vec::from_iter((0..24 * 24).map(|at| (at * at % 97) as f32 / 7.0 - 5.0));
    let view = View::from(&numbers[..]).reshape(&[24, 24]).unwrap();
    let text =
        "matmul(a * 3, a.T, a[0]) - a, a @ a[:, 1], conv(a, reshape(a, (8, 24, 3)), padding=2)";
    let expected = compile(text, DType::F32, &Options::new().backend(Backend::Reference))
        .eval(&[view.clone().into()])
        .unwrap();
    let uploaded = DeviceArray::upload(view.clone()).unwrap();
    for (backend, arg) in [(Backend::Auto, Arg::from(&uploaded)), (Backend::Cuda, view.into())] {
        let found = compile(text, DType::F32, &Options::new().backend(backend))
            .eval_on_device(&[arg])
            .unwrap();
        let found = Vec::from_iter(found.iter().map(|it| bits(&it.download().unwrap())));
        assert_eq!(found, Vec::from_iter(expected.iter().map(bits)), "{backend}");
    }
}

fn strided(array: &Allocation) -> RawView {
    let first = array.raw().first().wrapping_add(7 * 4);
    RawView::new(first, Place::FIRST_GPU, DType::I32, &[4, 6], Some(&[-8, 32])).unwrap()
}

#[test]
fn strided_arrays_of_another_library_are_read_and_written_where_they_lie() {
    if !has_gpu() {
        return;
    }
    let run = |text, arg: Arg<'_>, out| {
        compile(text, DType::I32, &Options::new()).run(&[arg], &mut [out]).unwrap();
    };
    let read = |text, view: View<'_>| -> Vec<i32> {
        let mut results = compile(text, DType::I32, &Options::new()).eval(&[view.into()]).unwrap();
        results.remove(0).into_vec().unwrap()
    };
    let array = Allocation::new(Place::FIRST_GPU, DType::I32, &[6, 8]).unwrap();
    let (whole, part, ramp) = (array.raw(), strided(&array), Vec::from_iter(0..48));
    let transposed = Vec::from_iter((0..24).map(|at| 8 * (at % 6) + 7 - 2 * (at / 6)));
    // SAFETY: the array is ours, and is written before it is read.
    unsafe {
        run("x", View::from(&ramp).reshape(&[6, 8]).unwrap().into(), whole.view_mut().unwrap());
        assert_eq!(read("x", part.view()), transposed);
        assert_eq!(values(&DeviceArray::upload(part.view()).unwrap()), transposed);
        assert_eq!(read("i32(sum(x, 1))", part.view()), [162, 150, 138, 126]);
        run("-x", part.view().into(), part.view_mut().unwrap());
        let odd_negated = Vec::from_iter(ramp.iter().map(|&x| if x % 2 == 1 { -x } else { x }));
        assert_eq!(read("x", whole.view()), odd_negated);
    }
}
