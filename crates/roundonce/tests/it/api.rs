//! Kernels, the cache, back ends, threads and other crates' types.

#[cfg(target_os = "linux")]
use roundonce::{Arg, ArgType, Backend, DType, ErrorKind, Expr, Fusion, Kernel, Options};

fn scale(options: &Options) -> Kernel {
    let types = [("a", DType::F32.into()), ("t", ArgType::Float)];
    Expr::parse("a*t").unwrap().compile(&types, options).unwrap()
}

fn scales_right(kernel: &Kernel, t: i32) -> bool {
    let (a, mut out): ([f32; 500], _) = (std::array::from_fn(|i| i as f32), [0.0f32; 500]);
    kernel.run(&[(&a).into(), t.into()], &mut [(&mut out).into()]).unwrap();
    out == a.map(|x| x * t as f32)
}

#[test]
fn equal_computations_compile_once() {
    let compile = |text, [x, t]: [&str; 2], swapped: bool, fusion| {
        let mut types = [(x, DType::F32.into()), (t, ArgType::Float)];
        types.rotate_left(swapped.into());
        Expr::parse(text).unwrap().compile(&types, &Options::new().fusion(fusion)).unwrap()
    };
    let (resolved, opposite) = match Backend::Auto.mul_add_fuses() {
        true => (Fusion::Always, Fusion::Never),
        false => (Fusion::Never, Fusion::Always),
    };
    // Other tests share the cache, and may by chance evict the entry between two compilations.
    let shared = |text, names, swapped, fusion| {
        (0..20).any(|_| {
            let first = compile("mul_add(a, t, 1)", ["a", "t"], false, Fusion::Auto);
            first.shares_code_with(&compile(text, names, swapped, fusion))
        })
    };
    assert!(shared("mul_add( x,rate,1.0 )", ["x", "rate"], true, Fusion::Auto));
    assert!(shared("mul_add(a, t, 1)", ["a", "t"], false, resolved));
    assert!(!shared("mul_add(a, t, 1)", ["a", "t"], false, opposite));
    assert!(!shared("mul_add(a, t, 2)", ["a", "t"], false, Fusion::Auto));
}

#[test]
fn one_kernel_serves_many_threads_and_changing_scalars() {
    let kernel = scale(&Options::new().threads(3).grain(50));
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let kernel = &kernel;
            scope.spawn(move || {
                assert!((0..20).all(|call| scales_right(kernel, 20 * thread + call)))
            });
        }
    });
}

/// Whether `check` holds in a forked child.
#[cfg(target_os = "linux")]
fn holds_in_child(check: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child only runs the check and exits, and the alarm ends it if it hangs.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            let held = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check));
            libc::_exit((!held.unwrap_or(false)).into());
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0) == child && status == 0
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_forked_child_compiles_and_uses_threads() {
    let options = Options::new().threads(2).grain(50);
    let kernel = scale(&options);
    assert!(scales_right(&kernel, 2));
    assert!(holds_in_child(|| scales_right(&kernel, 3) && scales_right(&scale(&options), 4)));
}

#[cfg(target_os = "linux")]
#[test]
fn auto_falls_back_where_executable_memory_is_denied() {
    assert!(holds_in_child(|| {
        let refuse = libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN);
        // SAFETY: this only restricts the child's own mappings. Linux before 6.3 declines.
        let denied = unsafe { libc::prctl(libc::PR_SET_MDWE, refuse, 0usize, 0usize, 0usize) } == 0;
        let kernel = scale(&Options::new());
        let fell_back = kernel.notice().is_some() && kernel.backend() == Backend::Reference;
        scales_right(&kernel, 5) && (fell_back || !denied)
    }));
}

#[test]
fn a_wrong_call_is_refused_before_anything_is_written() {
    let kernel = scale(&Options::new());
    let mut out = [7.0f32; 2];
    let (a, t) = (Arg::from(&[1.0f32; 2]), Arg::from(2.0));
    for (args, message) in [
        (vec![a.clone()], "compiled for 2 argument(s), not 1"),
        (vec![(&[1.0f64; 2]).into(), t.clone()], "`a` was compiled as f32, but is f64"),
        (vec![t.clone(), t.clone()], "`a` was compiled as f32, but is float"),
        (vec![a.clone(), a.clone()], "`t` was compiled as float, but is f32"),
        (
            vec![(&[1.0f32; 3]).into(), t.clone()],
            "(3,) does not broadcast to the output's shape (2,)",
        ),
        (vec![Arg::Output(1), t.clone()], "no output of index 1"),
    ] {
        let error = kernel.run(&args, &mut [(&mut out).into()]).unwrap_err();
        assert!(error.message().contains(message), "{error}");
    }
    assert_eq!(out, [7.0; 2]);
    let args = [a, t];
    assert_eq!(kernel.run(&args, &mut []).unwrap_err().kind(), ErrorKind::Type);
    let error = kernel.run(&args, &mut [(&mut [0u8; 2]).into()]).unwrap_err();
    assert_eq!(error.message(), "the result is f32, but its output is u8");
    assert_eq!(
        kernel.eval(&args).unwrap()[0].as_slice::<u32>().unwrap_err().kind(),
        ErrorKind::Type
    );
}

#[test]
fn only_auto_falls_back() {
    for &backend in Backend::ALL {
        assert_eq!(backend.name().parse(), Ok(backend));
        let kernel = Expr::parse("1").unwrap().compile(&[], &Options::new().backend(backend));
        match (backend.usable(), kernel) {
            (Ok(()), Ok(kernel)) => {
                assert_eq!((kernel.backend(), kernel.notice()), (backend, None))
            }
            (Err(reason), Err(error)) => assert!(error.message().contains(&reason), "{error}"),
            mismatch => panic!("{backend}: {mismatch:?}"),
        }
    }
    let auto = scale(&Options::new());
    let best_first =
        [Backend::Avx512, Backend::Avx2, Backend::Neon, Backend::Llvm, Backend::Reference];
    assert_eq!(Some(auto.backend()), best_first.into_iter().find(|it| it.usable().is_ok()));
    assert_eq!(auto.notice().is_some(), auto.backend() == Backend::Reference);
    assert_eq!(auto.mul_add_fuses(), Backend::Reference.mul_add_fuses());
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_go_in_and_out() {
    use ndarray::{Array3, s};
    let a = Array3::from_shape_fn((4, 5, 6), |(i, j, k)| (100 * i + 10 * j + k) as f32);
    let view = a.slice(s![..;-1, 1..;2, ..;-3]).reversed_axes();
    let kernel = scale(&Options::new());
    let result = kernel.eval(&[view.into(), 2.into()]).unwrap().remove(0);
    assert_eq!(result.into_ndarray::<f32>().unwrap(), view.mapv(|x| 2.0 * x).into_dyn());

    let (mut out, mut expected) = (a.clone(), a.clone());
    kernel.run(&[Arg::Output(0), 3.into()], &mut [out.slice_mut(s![.., ..;-2, 1]).into()]).unwrap();
    expected.slice_mut(s![.., ..;-2, 1]).mapv_inplace(|x| 3.0 * x);
    kernel.run(&[(&expected).into(), 1.into()], &mut [(&mut a.clone()).into()]).unwrap();
    assert_eq!(out, expected);
}

#[cfg(feature = "half")]
#[test]
fn half_types_are_elements() {
    let (a, b) = ([half::bf16::from_bits(0x3fc0)], [half::f16::from_bits(0x4000)]);
    let result = roundonce::eval("bf16(a*b)", &[("a", (&a).into()), ("b", (&b).into())]).unwrap();
    assert_eq!(result.into_vec::<half::bf16>().unwrap()[0].to_bits(), 0x4040);
}
