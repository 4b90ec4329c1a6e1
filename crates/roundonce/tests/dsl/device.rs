//! Launches on arrays that stay on the GPU. These need a driver, real or fake.

use crate::backends::has_gpu;
use roundonce::dsl::*;
use roundonce::{Backend, DType, DeviceArray, ErrorKind, Options};

type Mixed = (In<[i32; 2]>, Buffer<i32>, InOut<[i32; 3]>, Out<i32>, Atomic<i32, atomic::Add>);

fn compile(backend: Backend) -> Routine<Mixed> {
    let program = Program::<Mixed>::new(["pairs", "table", "state", "y", "total"], |_, args| {
        let (pair, table, state, y, total) = args;
        state.update(|state| state + pair.x());
        y.set(table.get(pair.y().cast::<u32>()));
        total.add(0, y.get());
    });
    program.compile(&Options::new().backend(backend)).unwrap()
}

fn values(array: &DeviceArray) -> Vec<i32> {
    array.download().unwrap().into_vec().unwrap()
}

#[test]
fn device_arrays_and_slices_mix() {
    if !has_gpu() {
        return;
    }
    for backend in [Backend::Auto, Backend::Cuda] {
        let routine = compile(backend);
        let pairs = DeviceArray::upload(&[10, 2, 20, 0]).unwrap();
        let mut state = DeviceArray::upload(&[1, 2, 3, 4, 5, 6]).unwrap();
        let (mut y, mut total) = ([0; 2], DeviceArray::zeros(DType::I32, &[1]).unwrap());
        for _ in 0..2 {
            routine.launch(2, (&pairs, &[7, 8, 9], &mut state, &mut y, &mut total)).unwrap();
        }
        assert_eq!(
            (values(&state), y, values(&total)),
            (vec![21, 22, 23, 44, 45, 46], [9, 7], vec![32])
        );

        let table = DeviceArray::upload(&[7]).unwrap();
        let error =
            routine.launch(2, (&pairs, &table, &mut state, &mut y, &mut total)).unwrap_err();
        assert_eq!(
            error.message(),
            "invocation 0 indexed past the end of `table`, whose length is 1"
        );
    }
}

#[test]
fn a_device_array_must_fit_its_parameter_and_the_back_end() {
    if !has_gpu() {
        return;
    }
    let refusal = |backend, dtype, len| {
        let pairs = DeviceArray::zeros(dtype, &[len]).unwrap();
        let args = (&pairs, &[1], &mut [[0; 3]; 2], &mut [0; 2], &mut [0]);
        compile(backend).launch(2, args).unwrap_err().kind()
    };
    assert_eq!(refusal(Backend::Cuda, DType::U8, 4), ErrorKind::Type);
    assert_eq!(refusal(Backend::Cuda, DType::I32, 5), ErrorKind::Shape);
    assert_eq!(refusal(Backend::Cuda, DType::I32, 2), ErrorKind::Shape);
    assert_eq!(refusal(Backend::Reference, DType::I32, 4), ErrorKind::Unsupported);
}
