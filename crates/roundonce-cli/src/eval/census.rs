//! Watches the results for values that are infinite, NaN or zero where the operands were not.

use super::binding::Binding;
use super::job::Job;
use crate::common::report::refuse;
use anyhow::Result;
use roundonce::blocks::Computed;
use roundonce::{Arg, DType, Expr, Kernel, Options, View};
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// The name of each kind of value, and the test of `x` for it.
const KINDS: [(&str, &str); 3] =
    [("infinite", "isinf(x)"), ("NaN", "isnan(x)"), ("zero", "(x == 0)")];
/// The first so many kinds are those that are not finite.
const NOT_FINITE: usize = 2;

pub struct Census {
    /// For the summary, the values of each kind where no operand had the same.
    new: Option<[AtomicU64; KINDS.len()]>,
    /// Which of the arguments are models.
    is_model: Vec<bool>,
    refuses_gains: bool,
    /// By job, the values that are not finite where some model did not have the same. A mask that
    /// all the models hold is no gain, but a NaN that one of them brings is.
    gained: Mutex<BTreeMap<usize, [u64; NOT_FINITE]>>,
    /// By the expression, and the types of the result and the operands.
    kernels: Mutex<HashMap<(String, Vec<DType>), Kernel>>,
}

impl Census {
    pub fn new(bindings: &[Binding], is_summarised: bool, refuses_gains: bool) -> Self {
        let new = is_summarised.then(Default::default);
        let is_model = bindings.iter().map(|it| it.checkpoint().is_some()).collect();
        Self { new, is_model, refuses_gains, gained: Mutex::default(), kernels: Mutex::default() }
    }

    /// Takes in packed `elements` of a job's result, and the block that they are part of.
    pub fn take(
        &self,
        job: usize,
        (elements, dtype, shape): (&[u8], DType, &[usize]),
        computed: &Computed<'_>,
    ) -> Result<()> {
        if self.new.is_none() && !self.refuses_gains {
            return Ok(());
        }
        let arguments = |only_models: bool| {
            let wanted =
                (0..self.is_model.len()).filter(move |&it| self.is_model[it] || !only_models);
            wanted.filter_map(|position| computed.argument(position))
        };
        let [not_finite, zero] = scan(elements, dtype);
        for kind in (0..KINDS.len()).filter(|&kind| [not_finite, not_finite, zero][kind]) {
            let result = View::from_bytes(elements, dtype, shape)?;
            if let Some(new) = &self.new {
                new[kind].fetch_add(self.count(kind, &result, arguments(false), " | ")?, Relaxed);
            }
            if self.refuses_gains
                && kind < NOT_FINITE
                && let count @ 1.. = self.count(kind, &result, arguments(true), " & ")?
            {
                let mut gained = self.gained.lock().unwrap_or_else(PoisonError::into_inner);
                gained.entry(job).or_default()[kind] += count;
            }
        }
        Ok(())
    }

    /// The values of a kind in `result`, except where the operands' tests, so `joined`, hold.
    fn count<'a>(
        &self,
        kind: usize,
        result: &View<'a>,
        operands: impl Iterator<Item = View<'a>>,
        joined: &str,
    ) -> Result<u64> {
        let views = Vec::from_iter([result.clone()].into_iter().chain(operands));
        let tests =
            Vec::from_iter((0..views.len()).map(|it| KINDS[kind].1.replace('x', &name(it))));
        let text = match tests.len() {
            1 => format!("sum({})", tests[0]),
            _ => format!("sum({} & ~({}))", tests[0], tests[1..].join(joined)),
        };
        let kernel = self.kernel(text, views.iter().map(View::dtype).collect())?;
        let args = Vec::from_iter(views.into_iter().map(Arg::from));
        Ok(kernel.eval(&args)?[0].as_slice::<i64>()?[0] as u64)
    }

    fn kernel(&self, text: String, types: Vec<DType>) -> Result<Kernel> {
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (text, types);
        if let Some(kernel) = kernels.get(&key) {
            return Ok(kernel.clone());
        }
        let names = Vec::from_iter((0..key.1.len()).map(name));
        let args = Vec::from_iter(names.iter().zip(&key.1).map(|(name, &it)| (&**name, it.into())));
        let kernel = Expr::parse(&key.0)?.compile(&args, &Options::new().threads(1))?;
        Ok(kernels.entry(key).or_insert(kernel).clone())
    }

    /// Fails, and names the tensors, if the model gained values that are not finite.
    pub fn refuse_gains(&self, jobs: &[Job<'_>]) -> Result<()> {
        let gained = self.gained.lock().unwrap_or_else(PoisonError::into_inner);
        let fault = |(&job, counts): (&usize, &[u64; NOT_FINITE])| {
            let counts = KINDS.iter().zip(counts.iter().copied()).filter(|it| it.1 > 0);
            (&*jobs[job].name, described(counts))
        };
        refuse(
            "the model would gain weights that are not finite, so nothing was written",
            gained.iter().map(fault).collect(),
            "--skip GLOB copies tensors unchanged, and --force writes these values",
        )
    }

    /// The new values of each kind, if they were counted.
    pub fn describe(&self) -> Option<String> {
        Some(described(KINDS.iter().zip(self.new.as_ref()?.iter().map(|it| it.load(Relaxed)))))
    }
}

fn name(operand: usize) -> String {
    format!("x{operand}")
}

fn described<'a>(counts: impl Iterator<Item = (&'a (&'a str, &'a str), u64)>) -> String {
    Vec::from_iter(counts.map(|((name, _), count)| format!("{count} {name}"))).join(", ")
}

/// Whether any float is not finite, and whether any is zero. Most blocks have neither.
fn scan(elements: &[u8], dtype: DType) -> [bool; 2] {
    if dtype.is_float8() {
        // The least code that is not finite is e5m2's infinity, or e4m3's only NaN.
        let least = if dtype == DType::F8E5M2 { 0x7c } else { 0x7f };
        let magnitudes = || elements.iter().map(|code| code & 0x7f);
        return [magnitudes().fold(0, u8::max) >= least, magnitudes().fold(1, u8::min) == 0];
    }
    let Some(format) = dtype.part().format() else { return [false; 2] };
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
    match dtype.part().size() {
        2 => in_words!(i16),
        4 => in_words!(i32),
        _ => in_words!(i64),
    }
}
