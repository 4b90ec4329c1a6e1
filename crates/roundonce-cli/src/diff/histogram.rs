//! How large the errors are beside the values of their tensors.
//!
//! Cancellation leaves a value near zero with many ulps of error, yet small on this scale.

use super::element::two_to;
use super::tally::Binades;
use roundonce::DType;
use std::collections::BTreeMap;

/// The binades in a row of the drawing.
const ROW: i32 = 4;
/// The first and the last row, which also take all that lies beyond.
const ENDS: (i32, i32) = (-60, 4);
const BAR: u64 = 40;

#[derive(Default)]
pub struct Histogram {
    /// By the binade of the error, less that of the tensor's root mean square.
    pub binades: Binades,
    /// The errors in tensors whose reference is all zeros.
    pub unscaled: u64,
}

impl Histogram {
    pub fn add(&mut self, errors: &Binades, scale: Option<i32>) {
        for (binade, count) in errors.iter() {
            match scale {
                Some(scale) => self.binades.add(binade - scale, count),
                None => self.unscaled += count,
            }
        }
    }

    /// The drawing, with a mark at the precision of each of the `floats`; nothing if it is empty.
    pub fn draw(&self, floats: &[DType]) -> String {
        let row_of = |binade: i32| (binade.div_euclid(ROW) * ROW).clamp(ENDS.0, ENDS.1);
        let mut counts = BTreeMap::new();
        for (binade, count) in self.binades.iter() {
            *counts.entry(row_of(binade)).or_insert(0) += count;
        }
        let precision = |dtype: &DType| Some(row_of(-(dtype.format()?.fraction_bits() as i32)));
        let marks = floats.iter().filter_map(precision).filter(|_| !counts.is_empty());
        let shown = || counts.keys().copied().chain(marks.clone());
        let range = shown().min().into_iter().zip(shown().max());

        let mut rows = Vec::new();
        for row in range.flat_map(|(low, high)| (low..=high).step_by(ROW as usize)) {
            let label = match row {
                _ if row == ENDS.0 => format!("below {:.0e}", two_to(row + ROW)),
                _ if row == ENDS.1 => format!("{} or more", two_to(row)),
                _ => format!("{} to {}", bound(row), bound(row + ROW)),
            };
            let marked = floats.iter().filter(|dtype| precision(dtype) == Some(row));
            let mark: String = marked.map(|dtype| format!("  <- {dtype} rounding")).collect();
            rows.push((label, counts.get(&row).copied().unwrap_or(0), mark));
        }
        if self.unscaled > 0 {
            rows.push(("B is all zero".into(), self.unscaled, String::new()));
        }
        let Some(most) = rows.iter().map(|row| row.1).max() else { return String::new() };
        let mut text = "|A - B| over the typical size of B's values:\n".to_owned();
        for (label, count, mark) in rows {
            let bar = "#".repeat((count * BAR).div_ceil(most) as usize);
            let (digits, width) = (most.to_string().len(), BAR as usize);
            text += format!("{label:>16}  {count:digits$}  {bar:width$}{mark}").trim_end();
            text.push('\n');
        }
        text
    }
}

fn bound(binade: i32) -> String {
    if binade < 0 { format!("{:.0e}", two_to(binade)) } else { two_to(binade).to_string() }
}
