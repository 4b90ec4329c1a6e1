//! A comparison, for people.

use super::element::Element;
use super::measure::Figures;
use super::{Comparison, Row, Verdict};
use crate::common::digits::digits;
use crate::common::report::{counted, printable};
use roundonce::DType;
use roundonce_files::Array;

/// A longer name pushes its own line out, and no other.
const WIDEST_NAME: usize = 72;
/// In a run, one fault spreads to all that follows it, so only this many lines show it.
const FROM_A_FAULT: usize = 3;

/// The table, the histogram and the summary.
pub fn lines<'a>(all: &'a Comparison) -> impl Iterator<Item = String> + 'a {
    let has_nans = |row: &Row| row.figures.is_some_and(|it| it.counts.nans != [0; 2]);
    // Equal NaNs are no difference, but nobody wants to miss them.
    let notable = move |row: &&Row| all.verdict(row) != Verdict::Equal || has_nans(row);
    let (earlier, rest) = match all.rows.iter().position(|it| all.verdict(it) == Verdict::Different)
    {
        Some(fault) if all.is_run => all.rows.split_at(fault),
        _ => (&all.rows[..], &[][..]),
    };
    let listed =
        earlier.iter().filter(notable).chain(rest.iter().filter(notable).take(FROM_A_FAULT));
    let omitted = rest.iter().filter(notable).skip(FROM_A_FAULT).count() as u64;
    let omission = (omitted > 0)
        .then(|| format!("and {}, which --json lists\n", counted(omitted, "later output")));
    let titles = ["tensor", "differ", "of", "beyond", "max abs", "max ulp", "rel L2", "NaN A/B"];

    let mut widths = titles.map(str::len);
    let mut any_figures = false;
    for row in listed.clone() {
        any_figures |= row.figures.is_some();
        for (width, cell) in widths.iter_mut().zip(cells(row)) {
            *width = cell.chars().count().min(WIDEST_NAME).max(*width);
        }
    }
    let line = move |cells: &[String], remark: &str| {
        let mut line = format!("{:1$}", cells[0], widths[0]);
        for (column, cell) in cells.iter().enumerate().skip(1) {
            if titles[column] != "beyond" || all.tolerance.is_some() {
                line += &format!("  {cell:>0$}", widths[column]);
            }
        }
        format!("{line}  {remark}").trim_end().to_owned() + "\n"
    };
    let head = any_figures.then(|| line(&titles.map(String::from), "first"));
    let table = listed.map(move |row| line(&cells(row), &remark(all, row)));
    head.into_iter().chain(table).chain(omission).chain([summary(all)])
}

/// The name, and the figures if there are any.
fn cells(row: &Row) -> Vec<String> {
    let mut cells = vec![printable(row.name)];
    if let (Some(Figures { counts, relative_l2, .. }), Some(array)) = (row.figures, row.arrays[0]) {
        let size = if row.is_opaque() { array.bytes() } else { array.elements() };
        cells.extend([counts.differing, size, counts.failing].map(|count| count.to_string()));
        let numeric = [
            short(counts.max_abs),
            if row.has_floats() { counts.max_ulp.to_string() } else { "-".into() },
            short(*relative_l2),
            if row.has_floats() {
                format!("{}/{}", counts.nans[0], counts.nans[1])
            } else {
                "-".into()
            },
        ];
        cells.extend(numeric.map(|cell| if row.is_opaque() { "-".into() } else { cell }));
    }
    cells
}

fn short(value: f64) -> String {
    if value == 0.0 { "0".into() } else { format!("{value:.2e}") }
}

fn remark(all: &Comparison, row: &Row) -> String {
    let Some([a, b]) = row.both() else {
        let path = all.paths[usize::from(row.arrays[0].is_none())];
        return format!("only in {}", printable(&path.to_string_lossy()));
    };
    let Some(figures) = row.figures else {
        let [a, b] = [a, b].map(|it| format!("{} {:?}", it.element(), it.shape()));
        return format!("{a} against {b}, not compared");
    };
    let kinds = match (row.is_opaque(), row.is_mixed()) {
        (true, _) => Some(format!("(bytes of {})", a.element())),
        (_, true) => Some(format!("({} against {})", a.element(), b.element())),
        _ => None,
    };
    Vec::from_iter(first(figures, [a, b]).into_iter().chain(kinds)).join("  ")
}

fn first(figures: &Figures, arrays: [&Array; 2]) -> Option<String> {
    let values = figures.first?.values(arrays);
    let [a, b] = values.map(|it| exactly(it, values[0].dtype != values[1].dtype));
    Some(format!("{:?} {a} against {b}", figures.first?.index(arrays[0])))
}

/// Digits that identify the value in its type; or if `mixed`, where those could mislead, in f64.
fn exactly(element: Element, mixed: bool) -> String {
    let (Element { dtype, bits }, value) = (element, element.split().0);
    match dtype {
        _ if value.is_nan() => format!("nan({bits:#x})"),
        _ if mixed && dtype.is_float() => format!("{value:?}"),
        DType::Bool if bits > 1 => format!("True({bits:#x})"),
        _ if cfg!(target_endian = "big") => digits(dtype, &bits.to_ne_bytes()[8 - dtype.size()..]),
        _ => digits(dtype, &bits.to_ne_bytes()[..dtype.size()]),
    }
}

fn summary(all: &Comparison) -> String {
    let unequal =
        all.rows.iter().filter(|row| row.figures.is_some_and(|it| it.counts.differing > 0));
    let has = |dtype: &DType| {
        let mut arrays = unequal.clone().flat_map(|row| row.arrays).flatten();
        arrays.any(|array| array.element().dtype() == Some(*dtype))
    };
    let floats: Vec<_> = DType::ALL.iter().copied().filter(|it| it.is_float() && has(it)).collect();
    let mut text = all.histogram.draw(&floats);
    if !text.is_empty() {
        text = format!("\n{text}\n");
    }

    let tensors = counted(all.rows.len() as u64, "tensor");
    text += &match (all.count(Verdict::Different), all.count(Verdict::Close), all.tolerance) {
        (0, 0, _) => format!("equal bits in {tensors}\n"),
        (0, close, _) => format!("{tensors} within the tolerance, {close} of them not equal\n"),
        (different, _, None) => format!("differences in {different} of {tensors}\n"),
        (different, ..) => {
            format!("differences beyond the tolerance in {different} of {tensors}\n")
        }
    };
    if all.rows.len() == 1 {
        return text;
    }
    if let Some((row, figures)) = all.failing().next()
        && let Some(place) = row.both().and_then(|arrays| first(figures, arrays))
    {
        text += &format!("first: {} {place}\n", printable(row.name));
    }
    if let Some((row, Figures { counts, relative_l2, .. })) = all.worst().filter(|_| !all.is_run) {
        let why = match counts.broken {
            0 => format!("relative L2 error {}", short(*relative_l2)),
            broken => format!("{} with an unmatched NaN or infinity", counted(broken, "element")),
        };
        text += &format!("worst: {}, {why}\n", printable(row.name));
    }
    text
}
