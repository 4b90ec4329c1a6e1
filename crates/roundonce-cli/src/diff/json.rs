//! A comparison, for programs. Its fields are listed in `docs/diff.md`.

use super::element::Element;
use super::{Comparison, Row, Verdict};
use serde_json::{Value, json};

/// Goes up when a field changes its meaning or goes; a new field leaves it as it is.
const VERSION: u32 = 1;

/// One object, with a line for each tensor.
pub fn lines<'a>(all: &'a Comparison) -> impl Iterator<Item = String> + 'a {
    let [a, b] = all.paths.map(|path| json!(path.to_string_lossy()));
    let tolerance = json!(all.tolerance.map(|it| {
        json!({"rtol": it.rtol, "atol": it.atol, "max_ulp": it.max_ulp, "equal_nan": it.equal_nan})
    }));
    let summary = json!({
        "equal": all.count(Verdict::Equal),
        "close": all.count(Verdict::Close),
        "different": all.count(Verdict::Different),
        "first": all.failing().next().map(|(row, _)| row.name),
        "worst": all.worst().map(|(row, _)| row.name),
    });
    let bins =
        all.histogram.binades.iter().map(|(log2, count)| json!({"log2": log2, "count": count}));
    let histogram = json!({"bins": Value::from_iter(bins), "unscaled": all.histogram.unscaled});
    let head = format!(
        "{{\"version\":{VERSION},\"a\":{a},\"b\":{b},\"tolerance\":{tolerance},\n\
         \"summary\":{summary},\n\"histogram\":{histogram},\n\"tensors\":["
    );
    let line = move |(number, row)| {
        format!("{}\n{}", if number == 0 { "" } else { "," }, tensor(all, row))
    };
    [head].into_iter().chain(all.rows.iter().enumerate().map(line)).chain(["\n]}\n".into()])
}

fn tensor(all: &Comparison, row: &Row) -> Value {
    let [a, b] = row.arrays.map(|side| {
        side.map(|array| json!({"dtype": array.element().to_string(), "shape": array.shape()}))
    });
    let status = match all.verdict(row) {
        Verdict::Equal => "equal",
        Verdict::Close => "close",
        Verdict::Different => "different",
    };
    let values = row.figures.zip(row.both()).map(|(figures, arrays)| {
        let (counts, typed) = (figures.counts, !row.is_opaque());
        let first = figures.first.map(|first| {
            let values = first.values(arrays);
            let bits = values.map(|it| format!("0x{:01$x}", it.bits, 2 * it.dtype.size()));
            json!({"index": first.index(arrays[0]), "values": values.map(element), "bits": bits})
        });
        json!({
            "unit": if typed { "element" } else { "byte" },
            "count": if typed { arrays[0].elements() } else { arrays[0].bytes() },
            "differ": counts.differing,
            "beyond": counts.failing,
            "max_abs": typed.then(|| number(counts.max_abs)),
            "max_ulp": typed.then_some(counts.max_ulp),
            "rel_l2": typed.then(|| number(figures.relative_l2)),
            "nans": typed.then_some(counts.nans),
            "first": first,
        })
    });
    json!({"name": row.name, "status": status, "a": a, "b": b, "compared": values})
}

fn element(element: Element) -> Value {
    element.integer().map_or_else(|| number(element.split().0), |whole| json!(whole))
}

/// JSON has no numbers that are not finite. Python and JavaScript both convert these strings.
fn number(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}
