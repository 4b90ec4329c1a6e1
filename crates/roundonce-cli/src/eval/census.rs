//! Counts the results that are infinite, NaN or zero where no operand was.

use anyhow::Result;
use roundonce::{Arg, DType, Expr, Kernel, Options, View};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// The name of each kind of value, and the test of `x` for it.
const KINDS: [(&str, &str); 3] =
    [("infinite", "isinf(x)"), ("NaN", "isnan(x)"), ("zero", "(x == 0)")];

#[derive(Default)]
pub struct Census {
    counts: [AtomicU64; KINDS.len()],
    /// By the kind, and the types of the result and the operands.
    kernels: Mutex<HashMap<(usize, Vec<DType>), Kernel>>,
}

impl Census {
    /// Takes in the packed `elements` of a result, and the operands, which broadcast to it.
    pub fn take<'a>(
        &self,
        (elements, dtype, shape): (&'a [u8], DType, &[usize]),
        operands: impl Iterator<Item = View<'a>>,
    ) -> Result<()> {
        let [not_finite, zero] = scan(elements, dtype);
        if !(not_finite || zero) {
            return Ok(());
        }
        let result = View::from_bytes(elements, dtype, shape)?;
        let views = Vec::from_iter([result].into_iter().chain(operands));
        let types = Vec::from_iter(views.iter().map(View::dtype));
        let args = Vec::from_iter(views.into_iter().map(Arg::from));
        for kind in (0..KINDS.len()).filter(|&kind| [not_finite, not_finite, zero][kind]) {
            let count = self.kernel(kind, &types)?.eval(&args)?[0].as_slice::<i64>()?[0];
            self.counts[kind].fetch_add(count as u64, Relaxed);
        }
        Ok(())
    }

    fn kernel(&self, kind: usize, types: &[DType]) -> Result<Kernel> {
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (kind, types.to_vec());
        if let Some(kernel) = kernels.get(&key) {
            return Ok(kernel.clone());
        }
        let names = Vec::from_iter((0..types.len()).map(|index| format!("x{index}")));
        let tests = Vec::from_iter(names.iter().map(|name| KINDS[kind].1.replace('x', name)));
        let args = Vec::from_iter(names.iter().zip(types).map(|(name, &it)| (&**name, it.into())));
        let expr = Expr::parse(&format!("sum({})", tests.join(" & ~")))?;
        Ok(kernels.entry(key).or_insert(expr.compile(&args, &Options::new().threads(1))?).clone())
    }

    pub fn describe(&self) -> String {
        let count = |((name, _), count): (&(&str, _), &AtomicU64)| {
            format!("{} {name}", count.load(Relaxed))
        };
        Vec::from_iter(KINDS.iter().zip(&self.counts).map(count)).join(", ")
    }
}

/// Whether any float is not finite, and whether any is zero. Most tiles have neither.
fn scan(elements: &[u8], dtype: DType) -> [bool; 2] {
    let Some(format) = dtype.format() else { return [false; 2] };
    // In words of the element's own width and without branches, so that the loop vectorises.
    macro_rules! in_words {
        ($word:ty) => {{
            // Adding to the exponent carries into the sign only if it is all ones, and taking 1
            // borrows from the sign only at zero.
            let (step, mut carries, mut borrows) = ((1 as $word) << format.fraction_bits(), 0, 0);
            for element in elements.as_chunks().0 {
                let magnitude = <$word>::from_ne_bytes(*element) & <$word>::MAX;
                carries |= magnitude.wrapping_add(step);
                borrows |= magnitude - 1;
            }
            [carries < 0, borrows < 0]
        }};
    }
    match dtype.size() {
        2 => in_words!(i16),
        4 => in_words!(i32),
        _ => in_words!(i64),
    }
}
