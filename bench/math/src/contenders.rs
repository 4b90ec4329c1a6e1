//! Each library's function over arrays.

use roundonce::{Arg, DType, Element, Expr, Options, ViewMut};
#[cfg(not(target_feature = "avx512f"))]
use std::arch::x86_64::__m256 as Vector;
#[cfg(target_feature = "avx512f")]
use std::arch::x86_64::__m512 as Vector;

/// f32 or f64.
pub trait Real: Element + Copy + 'static {
    const TYPE: DType;
    /// Its letter in SLEEF's names.
    const LETTER: char;
    fn nearest(value: f64) -> Self;
    fn bits(self) -> u64;
}

impl Real for f32 {
    const TYPE: DType = DType::F32;
    const LETTER: char = 'f';
    fn nearest(value: f64) -> Self {
        value as f32
    }
    fn bits(self) -> u64 {
        self.to_bits().into()
    }
}

impl Real for f64 {
    const TYPE: DType = DType::F64;
    const LETTER: char = 'd';
    fn nearest(value: f64) -> Self {
        value
    }
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

pub type Run<'a, T> = Box<dyn FnMut(&[T], &[T], &mut [T]) + 'a>;

pub fn scalar<T: Real>(function: impl Fn(T, T) -> T + 'static) -> Option<Run<'static, T>> {
    Some(Box::new(move |x, y, out| {
        out.iter_mut().zip(x.iter().zip(y)).for_each(|(out, (&x, &y))| *out = function(x, y));
    }))
}

pub fn jit<T: Real>(name: &str, arity: usize) -> Option<Run<'static, T>> {
    let text = format!("{name}({})", ["x", "y"][..arity].join(", "));
    let types = [("x", T::TYPE.into()), ("y", T::TYPE.into())];
    let kernel = Expr::parse(&text)
        .and_then(|expr| expr.compile(&types[..arity], &Options::new().threads(1)))
        .unwrap();
    Some(Box::new(move |x, y, out| {
        kernel.run(&[Arg::from(x), Arg::from(y)][..arity], &mut [ViewMut::from(out)]).unwrap();
    }))
}

/// The 1-ulp function for the widest vectors, or where there is none, the nearest in accuracy.
pub fn sleef<T: Real>(library: &libloading::Library, name: &str) -> Option<Run<'static, T>> {
    // Vectors of f32 and of f64 are passed alike.
    #[expect(improper_ctypes_definitions, reason = "both sides are built with AVX")]
    type Function = unsafe extern "C" fn(Vector, Vector) -> Vector;
    let lanes = size_of::<Vector>() / size_of::<T>();
    let extension = if cfg!(target_feature = "avx512f") { "avx512f" } else { "avx2" };
    let symbol = |ulps| format!("Sleef_{name}{}{lanes}_u{ulps}{extension}", T::LETTER);
    // SAFETY: the symbols take one or two vectors in registers, and ignore a spare one.
    let find = |ulps| unsafe { library.get::<Function>(symbol(ulps).as_bytes()).ok() };
    let function = *["10", "15", "05"].into_iter().find_map(find)?;
    Some(Box::new(move |x, y, out| {
        let lanes = size_of::<Vector>() / size_of::<T>();
        let inputs = x.chunks_exact(lanes).zip(y.chunks_exact(lanes));
        for (out, (x, y)) in out.chunks_exact_mut(lanes).zip(inputs) {
            // SAFETY: a chunk is one vector, the library stays loaded, and the processor has these vectors.
            unsafe {
                let [x, y] = [x, y].map(|chunk| chunk.as_ptr().cast::<Vector>().read_unaligned());
                out.as_mut_ptr().cast::<Vector>().write_unaligned(function(x, y));
            }
        }
    }))
}
