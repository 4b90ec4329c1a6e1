//! Runs recorded code on single values, so that the floating-point state cannot show.

use crate::{Builder, DType, Executable, Interpreter, Val};
use smallvec::SmallVec;
use std::sync::OnceLock;

/// A function of bit patterns, which is recorded when it is first run and then interpreted.
pub(crate) struct OnWords(OnceLock<Interpreter>);

impl OnWords {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// Every call must give the same `types` and `record`.
    pub(crate) fn run(
        &self,
        types: &[DType],
        args: &[u64],
        record: impl for<'b> FnOnce(&[Val<'b>]) -> Val<'b>,
    ) -> u64 {
        let kernel = self.0.get_or_init(|| {
            let builder = Builder::new();
            let result = builder.output(DType::U64);
            let arg = |&ty: &DType| {
                let word = builder.val(builder.load(builder.input(DType::U64)));
                if ty == DType::Bool { word.cast(ty) } else { word.cast(ty.unsigned()).bitcast(ty) }
            };
            let args = Vec::from_iter(types.iter().map(arg));
            builder.store(result, record(&args).unsigned().cast(DType::U64).value);
            Interpreter::new(builder.finish(), true)
        });
        let mut words = SmallVec::<[u64; 4]>::from_iter([0].iter().chain(args).copied());
        let pointers = SmallVec::<[*mut u8; 4]>::from_iter(
            words.iter_mut().map(|word| std::ptr::from_mut(word).cast()),
        );
        // SAFETY: each parameter is one `u64`.
        unsafe { kernel.run(&pointers, 1, false) }.expect("the interpreter cannot fail");
        words[0]
    }
}
