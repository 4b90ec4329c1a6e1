//! Compiled expressions.

use crate::failure::{Failure, c_string, guarded, placed};
use crate::{BAD_POINTER, OVERLAP, settings};
use roundonce::{Arg, ArgType, DType, Expr, Kernel, Number, View, ViewMut};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};

/// C's `roundonce_expr`.
pub struct Compiled {
    expr: Expr,
    kernel: Kernel,
    arguments: Vec<(String, ArgType)>,
    result_types: Vec<CString>,
    warnings: CString,
}

impl Compiled {
    fn new(text: &str, arguments: &str, options: &str) -> Result<Self, Failure> {
        let (arguments, options) = (settings::arguments(arguments)?, settings::options(options)?);
        let failure = |error| Failure::in_text(text, &error);
        let expr = Expr::parse(text).map_err(failure)?;
        let kernel = expr.compile(&arguments, &options).map_err(failure)?;
        let warnings = expr.warnings(&arguments, &options).map_err(failure)?;
        let lines = warnings.iter().map(|it| placed(text, it.span().map(|span| span.start), it));
        let lines = lines.chain(kernel.notice().map(str::to_owned)).map(|line| line + "\n");
        Ok(Self {
            warnings: c_string(&lines.collect::<String>()),
            arguments: arguments.iter().map(|&(name, ty)| (name.to_owned(), ty)).collect(),
            result_types: kernel.result_types().iter().map(|ty| c_string(ty.name())).collect(),
            expr,
            kernel,
        })
    }

    /// # Safety
    ///
    /// There is a pointer for each argument, which is null or has its length in elements, or one number.
    unsafe fn args(
        &self,
        arguments: &[*const c_void],
        lengths: &[usize],
    ) -> Result<Vec<Arg<'_>>, Failure> {
        let mut args = Vec::with_capacity(arguments.len());
        for (((name, ty), &pointer), &count) in self.arguments.iter().zip(arguments).zip(lengths) {
            let what = || format!("the argument `{name:.60}`");
            // SAFETY: the caller vouches for a pointer that is not null.
            args.push(unsafe {
                match *ty {
                    ArgType::Array(dtype) => {
                        let first = array(pointer, dtype, count, what)?;
                        View::from_raw_parts(first, dtype, &[count], &[stride(dtype)])?.into()
                    }
                    _ if pointer.is_null() => return Err(Failure::null(&what())),
                    ArgType::Int => Arg::from(pointer.cast::<i64>().read_unaligned()),
                    ArgType::Complex => {
                        let [real, imaginary] = pointer.cast::<[f64; 2]>().read_unaligned();
                        Number::Complex(real, imaginary).into()
                    }
                    _ => Arg::from(pointer.cast::<f64>().read_unaligned()),
                }
            });
        }
        Ok(args)
    }

    fn shapes(&self, args: &[Arg<'_>]) -> Result<Vec<Vec<usize>>, Failure> {
        self.kernel.shapes_for(args).map_err(|it| Failure::in_text(self.expr.text(), &it))
    }

    /// Computes results of these shapes, each into an output that has `room` for so many elements.
    ///
    /// # Safety
    ///
    /// There is a pointer for each result, which is null or has that room.
    unsafe fn run<'a>(
        &self,
        args: &[Arg<'_>],
        outputs: &[*mut c_void],
        shapes: impl Iterator<Item = &'a [usize]>,
        room: impl Fn(usize) -> usize,
    ) -> Result<(), Failure> {
        let mut views = Vec::with_capacity(outputs.len());
        let mut extents = Vec::with_capacity(outputs.len());
        for (index, (&dtype, shape)) in self.kernel.result_types().iter().zip(shapes).enumerate() {
            let (count, room) = (length(shape), room(index));
            if count > room {
                let message = format!(
                    "result {index} has {count} elements, but its output has room for {room}"
                );
                return Err(Failure::new(message));
            }
            let first = array(outputs[index], dtype, count, || format!("output {index}"))?;
            extents.push((first.addr(), count * dtype.size(), index));
            // SAFETY: it has `count` elements, and is not used if it overlaps another output.
            let view =
                unsafe { ViewMut::from_raw_parts(first, dtype, &[count], &[stride(dtype)]) }?;
            views.push(if shape.len() > 1 { view.reshape(shape)? } else { view });
        }
        extents.sort_unstable();
        if let Some(pair) = extents.windows(2).find(|pair| pair[1].0 - pair[0].0 < pair[0].1) {
            let message = format!("outputs {} and {} overlap", pair[0].2, pair[1].2);
            return Err(Failure { status: OVERLAP, message });
        }
        self.kernel.run(args, &mut views).map_err(|it| Failure::in_text(self.expr.text(), &it))
    }
}

fn length(shape: &[usize]) -> usize {
    shape.iter().fold(1, |length, &extent| length.saturating_mul(extent))
}

fn stride(dtype: DType) -> isize {
    dtype.size() as isize
}

/// The first byte of an array, if there can be such an array.
fn array(
    pointer: *const c_void,
    dtype: DType,
    count: usize,
    what: impl Fn() -> String,
) -> Result<*mut u8, Failure> {
    if count > isize::MAX as usize / dtype.size() {
        let message = format!("{} cannot have {count} elements", what());
        return Err(Failure { status: BAD_POINTER, message });
    }
    match count {
        0 => Ok(NonNull::<u64>::dangling().as_ptr().cast()),
        _ if pointer.is_null() => Err(Failure::null(&what())),
        _ => Ok(pointer.cast_mut().cast()),
    }
}

/// # Safety
///
/// `pointer` is null, which stands for an empty string, or a C string that lasts for `'a`.
unsafe fn string<'a>(pointer: *const c_char, what: &str) -> Result<&'a str, Failure> {
    // SAFETY: the caller vouches for a pointer that is not null.
    let bytes = if pointer.is_null() { c"" } else { unsafe { CStr::from_ptr(pointer) } };
    bytes.to_str().map_err(|_| Failure::new(format!("`{what}` is not UTF-8")))
}

/// A table of `given` pointers, which should have `expected`.
///
/// # Safety
///
/// `first` is null, misaligned, or valid for `given` values and for `'a`.
unsafe fn table<'a, T>(
    first: *const T,
    given: usize,
    expected: usize,
    what: &str,
) -> Result<&'a [T], Failure> {
    if given != expected {
        return Err(Failure::new(format!("the expression takes {expected} {what}, not {given}")));
    }
    match given {
        0 => Ok(&[]),
        _ if first.is_null() || !first.is_aligned() => {
            let message = format!("the table of {what} is null or misaligned");
            Err(Failure { status: BAD_POINTER, message })
        }
        // SAFETY: the caller vouches for any other pointer.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, given) }),
    }
}

/// Compiles `text`, and sets `*expr` to the result, or to null.
///
/// # Safety
///
/// Each string is null or a C string, and `expr` is null or valid to write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roundonce_expr_compile(
    text: *const c_char,
    arguments: *const c_char,
    options: *const c_char,
    expr: *mut *mut Compiled,
) -> c_int {
    guarded(|| {
        let expr = NonNull::new(expr).ok_or_else(|| Failure::null("`expr`"))?;
        // SAFETY: the caller vouches for each pointer that is not null.
        unsafe {
            expr.write(null_mut());
            if text.is_null() {
                return Err(Failure::null("`text`"));
            }
            let (text, arguments) = (string(text, "text")?, string(arguments, "arguments")?);
            let compiled = Compiled::new(text, arguments, string(options, "options")?)?;
            expr.write(Box::into_raw(Box::new(compiled)));
        }
        Ok(())
    })
}

/// How many results it has.
#[unsafe(no_mangle)]
pub extern "C" fn roundonce_expr_result_count(expr: Option<&Compiled>) -> usize {
    expr.map_or(0, |expr| expr.result_types.len())
}

/// The name of a result's type, or null.
#[unsafe(no_mangle)]
pub extern "C" fn roundonce_expr_result_type(
    expr: Option<&Compiled>,
    index: usize,
) -> *const c_char {
    expr.and_then(|expr| expr.result_types.get(index)).map_or(null(), |name| name.as_ptr())
}

/// A line for each warning that compiling drew.
#[unsafe(no_mangle)]
pub extern "C" fn roundonce_expr_warnings(expr: Option<&Compiled>) -> *const c_char {
    expr.map_or(c"", |expr| &expr.warnings).as_ptr()
}

/// Computes each result over arrays of `count` elements.
///
/// # Safety
///
/// Each table, and each pointer in one, is null or valid as the header describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roundonce_expr_run(
    expr: Option<&Compiled>,
    arguments: *const *const c_void,
    argument_count: usize,
    outputs: *const *mut c_void,
    output_count: usize,
    count: usize,
) -> c_int {
    guarded(|| {
        let expr = expr.ok_or_else(|| Failure::null("`expr`"))?;
        // SAFETY: the caller vouches for the tables and for what they point to.
        unsafe {
            let arguments = table(arguments, argument_count, expr.arguments.len(), "argument(s)")?;
            let outputs = table(outputs, output_count, expr.result_types.len(), "output(s)")?;
            let (args, whole) = (expr.args(arguments, &vec![count; argument_count])?, [count]);
            if expr.kernel.is_elementwise() {
                return expr.run(&args, outputs, std::iter::repeat(&whole[..]), |_| count);
            }
            // These results keep their own shapes, so that a sum is one element, not `count` copies.
            let shapes = expr.shapes(&args)?;
            let room = |result: usize| if shapes[result].is_empty() { 1 } else { count };
            expr.run(&args, outputs, shapes.iter().map(Vec::as_slice), room)
        }
    })
}

/// Sets the length of each result, after those of the arguments in `lengths`.
///
/// # Safety
///
/// As for [`roundonce_expr_run_sized`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roundonce_expr_result_lengths(
    expr: Option<&Compiled>,
    arguments: *const *const c_void,
    argument_count: usize,
    lengths: *mut usize,
    length_count: usize,
) -> c_int {
    guarded(|| {
        let expr = expr.ok_or_else(|| Failure::null("`expr`"))?;
        // SAFETY: the caller vouches for the tables, and `lengths` has been checked before it is set.
        unsafe {
            let arguments = table(arguments, argument_count, expr.arguments.len(), "argument(s)")?;
            table(lengths, length_count, argument_count + expr.result_types.len(), "length(s)")?;
            let args = expr.args(arguments, std::slice::from_raw_parts(lengths, argument_count))?;
            for (result, shape) in expr.shapes(&args)?.iter().enumerate() {
                lengths.add(argument_count + result).write(length(shape));
            }
        }
        Ok(())
    })
}

/// Computes each result, where each argument and then each output has its own length.
///
/// # Safety
///
/// Each table, and each pointer in one, is null or valid as the header describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roundonce_expr_run_sized(
    expr: Option<&Compiled>,
    arguments: *const *const c_void,
    argument_count: usize,
    outputs: *const *mut c_void,
    output_count: usize,
    lengths: *const usize,
) -> c_int {
    guarded(|| {
        let expr = expr.ok_or_else(|| Failure::null("`expr`"))?;
        // SAFETY: the caller vouches for the tables and for what they point to.
        unsafe {
            let arguments = table(arguments, argument_count, expr.arguments.len(), "argument(s)")?;
            let outputs = table(outputs, output_count, expr.result_types.len(), "output(s)")?;
            let all = argument_count + output_count;
            let (given, room) = table(lengths, all, all, "length(s)")?.split_at(argument_count);
            let args = expr.args(arguments, given)?;
            expr.run(&args, outputs, expr.shapes(&args)?.iter().map(Vec::as_slice), |result| {
                room[result]
            })
        }
    })
}

/// Frees an expression.
#[unsafe(no_mangle)]
pub extern "C" fn roundonce_expr_free(expr: Option<Box<Compiled>>) {
    // It leaves the thread's message alone, so that a caller can clean up before it reports.
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(expr)));
}
