//! A plan as text.

use super::Plan;
use crate::common::report::{counted, printable};
use crate::eval::job::{Job, Work};

impl Plan<'_> {
    /// A line for each tensor.
    pub fn listing(&self) -> String {
        let job = |job: &Job<'_>| {
            let name = printable(&job.name);
            match &job.work {
                Work::Copy { array, from, reason } => {
                    let (element, shape) = (array.element(), array.shape());
                    format!("copy     {name}  {element} {shape:?}  from `{from}`: {reason}\n")
                }
                _ => format!("compute  {name}  {} {:?}\n", job.dtype, job.shape),
            }
        };
        let omitted =
            |(name, reason): &(&str, _)| format!("omit     {}  {reason}\n", printable(name));
        self.jobs.iter().map(job).chain(self.omitted.iter().map(omitted)).collect()
    }

    /// How many tensors meet each fate.
    pub fn counts(&self) -> String {
        let copied = self.jobs.iter().filter(|job| job.copied().is_some()).count();
        let computed = counted((self.jobs.len() - copied) as u64, "tensor");
        match self.omitted.len() {
            0 => format!("{computed} computed, {copied} copied"),
            omitted => format!("{computed} computed, {copied} copied, {omitted} left out"),
        }
    }
}
