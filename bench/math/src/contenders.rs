//! Each library's function over arrays.

use roundonce::{Arg, DType, Element, Expr, Options, ViewMut};
use std::arch::x86_64::__m256;

/// f32 or f64.
pub trait Real: Element + Copy + 'static {
    const TYPE: DType;
    /// What SLEEF's names call an AVX2 vector of it.
    const VECTOR: &str;
    fn nearest(value: f64) -> Self;
    fn bits(self) -> u64;
}

impl Real for f32 {
    const TYPE: DType = DType::F32;
    const VECTOR: &str = "f8";
    fn nearest(value: f64) -> Self {
        value as f32
    }
    fn bits(self) -> u64 {
        self.to_bits().into()
    }
}

impl Real for f64 {
    const TYPE: DType = DType::F64;
    const VECTOR: &str = "d4";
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

/// The 1-ulp function, or where there is none, the nearest in accuracy.
pub fn sleef<T: Real>(library: &libloading::Library, name: &str) -> Option<Run<'static, T>> {
    // Vectors of f32 and of f64 are passed alike.
    #[expect(improper_ctypes_definitions, reason = "both sides are built with AVX")]
    type Function = unsafe extern "C" fn(__m256, __m256) -> __m256;
    let symbol = |ulps| format!("Sleef_{name}{}_u{ulps}avx2", T::VECTOR);
    // SAFETY: the symbols take one or two vectors in registers, and ignore a spare one.
    let find = |ulps| unsafe { library.get::<Function>(symbol(ulps).as_bytes()).ok() };
    let function = *["10", "15", "05"].into_iter().find_map(find)?;
    Some(Box::new(move |x, y, out| {
        let lanes = size_of::<__m256>() / size_of::<T>();
        let inputs = x.chunks_exact(lanes).zip(y.chunks_exact(lanes));
        for (out, (x, y)) in out.chunks_exact_mut(lanes).zip(inputs) {
            // SAFETY: a chunk is one vector, the library stays loaded, and the benchmark needs AVX2.
            unsafe {
                let [x, y] = [x, y].map(|chunk| chunk.as_ptr().cast::<__m256>().read_unaligned());
                out.as_mut_ptr().cast::<__m256>().write_unaligned(function(x, y));
            }
        }
    }))
}
