//! Compiled expressions.

use roundonce::Backend;
use roundonce_capi::*;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{dangling_mut, from_ref, null, null_mut};

fn text(pointer: *const c_char) -> String {
    // SAFETY: the library's strings last until its next call.
    unsafe { CStr::from_ptr(pointer) }.to_str().unwrap().to_owned()
}

fn outcome(status: c_int) -> Result<(), (c_int, String)> {
    let message = text(roundonce_expr_error());
    assert_eq!(status == OK, message.is_empty());
    if status == OK { Ok(()) } else { Err((status, message)) }
}

fn compile(strings: [&str; 3]) -> Result<Box<Compiled>, (c_int, String)> {
    let [a, b, c] = strings.map(|string| CString::new(string).unwrap());
    let mut expr = dangling_mut();
    // SAFETY: these are C strings, and a place for the result.
    let status = unsafe { roundonce_expr_compile(a.as_ptr(), b.as_ptr(), c.as_ptr(), &mut expr) };
    assert_eq!(expr.is_null(), status != OK);
    // SAFETY: a result that is not null is the caller's to own.
    outcome(status).map(|()| unsafe { Box::from_raw(expr) })
}

fn run(
    expr: &Compiled,
    args: &[*const c_void],
    outs: &[*mut c_void],
    count: usize,
) -> Result<(), (c_int, String)> {
    // SAFETY: each test passes enough elements, or something that is refused.
    outcome(unsafe {
        roundonce_expr_run(Some(expr), args.as_ptr(), args.len(), outs.as_ptr(), outs.len(), count)
    })
}

#[test]
fn arrays_and_numbers_give_rusts_bits_on_each_back_end() {
    let x: Vec<_> = (0..100).map(|i| i as f32 / 7.0).collect();
    let (t, n) = (0.3_f64, -5_i64);
    for backend in Backend::ALL.iter().filter(|backend| backend.usable().is_ok()) {
        for fuse in ["always", "never"] {
            let options = format!("backend={backend}, fuse={fuse}\r\n\tthreads=2 ");
            let expr = compile(["mul_add(x, t, n), x < 3", "x:f32 t:float,n:int", &options]);
            let expr = expr.unwrap();
            assert_eq!(roundonce_expr_result_count(Some(&expr)), 2);
            let types = [0, 1, 2].map(|index| roundonce_expr_result_type(Some(&expr), index));
            assert_eq!((&*text(types[0]), &*text(types[1]), types[2]), ("f32", "bool", null()));

            let (mut y, mut less) = ([0_u32; 100], [9_u8; 100]);
            let args = [x.as_ptr().cast(), from_ref(&t).cast(), from_ref(&n).cast()];
            run(&expr, &args, &[y.as_mut_ptr().cast(), less.as_mut_ptr().cast()], 100).unwrap();
            for (i, &x) in x.iter().enumerate() {
                let right = if fuse == "always" { x.mul_add(0.3, -5.0) } else { x * 0.3 - 5.0 };
                assert_eq!((y[i], less[i]), (right.to_bits(), u8::from(x < 3.0)));
            }
            roundonce_expr_free(Some(expr));
        }
    }
}

#[test]
fn an_output_may_overlap_an_argument_but_no_output() {
    let expr = compile(["x + 1, x", "x:u8", ""]).unwrap();
    let mut bytes = [1_u8, 2, 3, 0, 0, 0, 0];
    let first = bytes.as_mut_ptr();
    let at = |offset| first.wrapping_add(offset).cast::<c_void>();
    let refusal = run(&expr, &[at(0)], &[at(3), at(1)], 3);
    assert_eq!(refusal, Err((OVERLAP, "outputs 1 and 0 overlap".into())));
    run(&expr, &[at(0)], &[at(1), at(4)], 3).unwrap();
    assert_eq!(bytes, [1, 2, 3, 4, 1, 2, 3]);
}

#[test]
fn a_reduced_result_is_one_element() {
    let expr = compile(["dot(x, t, 0), x / sum(x)", "x:f64 t:float", ""]).unwrap();
    let (mut x, t, mut total) = ([1.0, 2.0, 5.0], 0.5, [7.0_f64; 3]);
    let outputs = [total.as_mut_ptr().cast(), x.as_mut_ptr().cast()];
    run(&expr, &[outputs[1], from_ref(&t).cast()], &outputs, 3).unwrap();
    assert_eq!((total, x), ([4.0, 7.0, 7.0], [0.125, 0.25, 0.625]));

    let (args, first) = ([null(), from_ref(&t).cast()], total.as_mut_ptr().cast());
    assert_eq!(run(&expr, &args, &[null_mut(); 2], 0).unwrap_err().0, BAD_POINTER);
    run(&expr, &args, &[first, null_mut()], 0).unwrap();
    assert_eq!(total, [0.0, 7.0, 7.0]);
    for (text, cause) in [("max(x)", "empty"), ("sum(x, 1)", "axis")] {
        let expr = compile([text, "x:f64", ""]).unwrap();
        let (status, message) = run(&expr, &[null()], &[first], 0).unwrap_err();
        assert!(status == FAILED && message.contains(cause), "{message}");
    }
}

#[test]
fn arrays_of_different_lengths_make_a_sparse_product() {
    let text = "segment_sum(a * v[j], i, n), cumsum(reshape(a, (n, -1)), 1)";
    let expr = compile([text, "a:f64 i:i32 j:i32 v:f64 n:int", ""]).unwrap();
    let (a, i, v, n) = ([2.0, 1e20, -1e20, 3.0], [1, 1, 1, 0], [0.5, 1.0], 2_i64);
    let (mut product, mut prefixes) = ([7.0; 3], [7.0; 4]);
    let outs = [product.as_mut_ptr().cast(), prefixes.as_mut_ptr().cast()];
    let args = |j: &[i32; 4]| -> [*const c_void; 5] {
        [
            a.as_ptr().cast(),
            from_ref(&i).cast(),
            j.as_ptr().cast(),
            v.as_ptr().cast(),
            from_ref(&n).cast(),
        ]
    };
    let run_sized = |j, lengths: [usize; 7]| {
        // SAFETY: each array has at least its length.
        outcome(unsafe {
            roundonce_expr_run_sized(
                Some(&expr),
                args(j).as_ptr(),
                5,
                outs.as_ptr(),
                2,
                lengths.as_ptr(),
            )
        })
    };
    let (j, mut lengths) = (&[0, 1, 1, 1], [4, 4, 4, 2, 0, 0, 0]);
    // SAFETY: the table has an entry for each argument and result.
    let status = unsafe {
        roundonce_expr_result_lengths(Some(&expr), args(j).as_ptr(), 5, lengths.as_mut_ptr(), 7)
    };
    assert_eq!((outcome(status), &lengths[5..]), (Ok(()), &[2, 4][..]));

    assert!(run_sized(j, [4, 4, 4, 2, 0, 2, 3]).is_err());
    assert!(run_sized(&[0, 1, 2, 1], lengths).unwrap_err().1.contains("index 2"));
    assert_eq!((product, prefixes), ([7.0; 3], [7.0; 4]));
    run_sized(j, lengths).unwrap();
    assert_eq!((product, prefixes), ([3.0, 1.0, 7.0], [2.0, 1e20, -1e20, -1e20]));
}

#[test]
fn a_matrix_product_takes_its_shape_from_a_number() {
    let expr = compile(["m = reshape(a, (n, n)); m @ m.T", "a:f64 n:int", ""]).unwrap();
    let (a, n, mut product) = ([1e30, 1.0, 1e30, 1.0, 1.0, -1.0, 0.0, 2.0, 0.0], 3_i64, [0.0; 9]);
    run(&expr, &[a.as_ptr().cast(), from_ref(&n).cast()], &[product.as_mut_ptr().cast()], 9)
        .unwrap();
    assert_eq!(product[1..], [1.0, 2.0, 1.0, 3.0, 2.0, 2.0, 2.0, 4.0]);
}

#[test]
fn compute_decides_whether_a_literal_draws_a_warning() {
    let warnings = |options| {
        text(roundonce_expr_warnings(Some(&compile(["x * 0.999", "x:bf16", options]).unwrap())))
    };
    assert!(warnings("backend=reference compute=storage").starts_with("line 1, column 5: "));
    assert_eq!(warnings("backend=reference"), "");
}

#[test]
fn a_mistake_in_a_string_is_named() {
    let cases = [
        (["a = x\na + y", "x:f32", ""], "line 2, column 5: "),
        (["x", "x", ""], "`x` is not NAME:TYPE"),
        (["x", "x: f32", ""], "`x:` is not NAME:TYPE"),
        (["x", "x:f33", ""], "unknown type `f33`"),
        (["x", "x:f32 x:f64", ""], "`x`"),
        (["x", "x:f32", "fast"], "`fast` is not OPTION=VALUE"),
        (["x", "x:f32", "speed=9"], "unknown option `speed`"),
        (["x", "x:f32", "backend=avx"], "unknown back end `avx`"),
        (["x", "x:f32", "fuse=yes"], "`fuse` is auto, always or never"),
        (["x", "x:f32", "compute=f16"], "`compute` is f32 or f64"),
        (["x", "x:f32", "threads=-1"], "`threads` is a count"),
        (["x", "x:f32", "threads=9999"], "over the limit"),
    ];
    for (strings, expected) in cases {
        let (status, message) = compile(strings).err().unwrap();
        assert!(status == FAILED && message.contains(expected), "{strings:?}: {message}");
    }
}

#[test]
fn bad_pointers_and_counts_are_refused() {
    let mut handle = null_mut();
    // SAFETY: each pointer is null or valid.
    let statuses = unsafe {
        [
            roundonce_expr_compile(null(), null(), null(), &mut handle),
            roundonce_expr_compile(c"1".as_ptr(), null(), null(), null_mut()),
            roundonce_expr_compile(c"\xff".as_ptr(), null(), null(), &mut handle),
            roundonce_expr_run(None, null(), 0, null(), 0, 0),
        ]
    };
    assert_eq!(statuses, [BAD_POINTER, BAD_POINTER, FAILED, BAD_POINTER]);
    assert_eq!(roundonce_expr_result_count(None), 0);
    assert!(roundonce_expr_result_type(None, 0).is_null());
    assert_eq!(text(roundonce_expr_warnings(None)), "");
    roundonce_expr_free(None);
    assert_eq!(text(roundonce_expr_error()), "`expr` is null");
    std::thread::spawn(|| assert_eq!(text(roundonce_expr_error()), "")).join().unwrap();

    let expr = compile(["x + n", "x:i16 n:int", ""]).unwrap();
    let mut y = 7_i16;
    let out = (&raw mut y).cast();
    let [x, n, huge] =
        [from_ref(&1_i16).cast(), from_ref(&1_i64).cast(), from_ref(&i64::MAX).cast()];
    let status = |args: &[_], outs: &[_], count| run(&expr, args, outs, count).err().map(|it| it.0);
    assert_eq!(status(&[null(), n], &[out], 1), Some(BAD_POINTER));
    assert_eq!(status(&[x, null()], &[out], 1), Some(BAD_POINTER));
    assert_eq!(status(&[x, n], &[null_mut()], 1), Some(BAD_POINTER));
    assert_eq!(status(&[x, n], &[out], usize::MAX), Some(BAD_POINTER));
    assert_eq!(status(&[x], &[out], 1), Some(FAILED));
    assert_eq!(status(&[x, n], &[], 1), Some(FAILED));
    assert_eq!(status(&[x, huge], &[out], 1), Some(FAILED));
    assert_eq!(status(&[null(), n], &[null_mut()], 0), None);
    // SAFETY: null tables are refused.
    assert_eq!(unsafe { roundonce_expr_run(Some(&expr), null(), 2, null(), 1, 1) }, BAD_POINTER);
    assert_eq!(y, 7);
}
