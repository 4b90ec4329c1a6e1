//! Statistics, scans and groups on hard data, against big integers.

use super::data::{FLOATS, buried, float, negated, of_any_style, ordinary, spread};
use crate::counting::peak_bytes;
use crate::exact::{Total, Value, integer, product};
use crate::support::{Data, Random, bits, error, eval, usable_backends};
use roundonce::{Arg, Backend, DType, ErrorKind, Expr, Options, View};

const INTEGERS: [DType; 4] = [DType::I64, DType::U64, DType::I32, DType::U8];

/// Adds to the usual styles those that put an estimate in doubt.
fn hard(random: &mut Random, dtype: DType, len: usize) -> Vec<u64> {
    let Some(format) = dtype.format() else { return of_any_style(random, dtype, len) };
    let (precision, bias) = (format.fraction_bits() as i32 + 1, format.bias());
    let mut elements = match random.below(9) {
        // Ties, and what a far smaller term makes of them.
        0 => {
            let halves =
                [1.0, 1.0, -1.0, 3.0, 0.0, 0.5_f64.powi(precision), 0.5_f64.powi(precision - 1)];
            let mut all = Vec::from_iter((0..len).map(|_| float(dtype, random.pick(&halves))));
            all.iter_mut()
                .step_by(1 + random.below(40))
                .for_each(|it| *it = random.pick(&[*it, 1, negated(dtype, 1)]));
            all
        }
        1 => {
            let kept = ordinary(random, dtype, len % 2 + 2);
            buried(random, dtype, &kept, len / 2)
        }
        // A large offset, with noise in the last bits.
        2 => (0..len).map(|_| float(dtype, 1000.0) + random.bits() % 16).collect(),
        3 => spread(random, dtype, [0, 2], len),
        4 => spread(random, dtype, [2 * bias - 1, 2 * bias], len),
        5 | 6 => ordinary(random, dtype, len),
        _ => of_any_style(random, dtype, len),
    };
    elements.truncate(len);
    if random.below(5) == 0 {
        elements.iter_mut().step_by(2 + random.below(9)).for_each(|it| *it = format.nan());
    }
    elements
}

/// An array of the shape (outer, length, inner), and which of its elements are selected.
struct Case {
    dtype: DType,
    shape: [usize; 3],
    elements: Vec<u64>,
    mask: Vec<u64>,
    has_mask: bool,
    options: Options,
}

impl Case {
    fn new(random: &mut Random, backends: &[Backend]) -> Self {
        let dtype =
            if random.below(6) == 0 { random.pick(&INTEGERS) } else { random.pick(&FLOATS) };
        let backend = random.pick(backends);
        let lengths: &[usize] = if backend == Backend::Reference {
            &[1, 3, 9, 50]
        } else {
            &[0, 1, 2, 3, 4, 12, 33, 64, 75, 300]
        };
        let length = random.pick(lengths);
        let lines = if backend == Backend::Reference || length > 99 { 9 } else { 37 };
        let [outer, inner] = random.pick(&[[1, 1], [lines, 1], [1, lines], [3, 2], [2, 9]]);
        let count = outer * length * inner;
        let options = Options::new().backend(backend).threads(2);
        Self {
            dtype,
            shape: [outer, length, inner],
            elements: hard(random, dtype, count),
            mask: (0..count).map(|_| (random.below(4) > 0).into()).collect(),
            has_mask: random.below(3) == 0,
            options: if random.below(4) == 0 {
                options.grain(random.pick(&[3, 16, 50]))
            } else {
                options
            },
        }
    }

    /// Checks a call whose result for each line is `expected`, where a skipped element is `None`.
    fn check(
        &self,
        call: &str,
        groups: &[i64],
        expected: impl Fn(&[Option<u64>]) -> Vec<u64>,
    ) -> usize {
        let Self { dtype, shape: shape @ [outer, length, inner], .. } = *self;
        let text = format!("{call}, axis=1{})", if self.has_mask { ", where=m" } else { "" });
        let (x, mask) =
            (Data::new(dtype, self.elements.clone()), Data::new(DType::Bool, self.mask.clone()));
        let [x, mask] = [&x, &mask].map(|it| Arg::from(it.view().reshape(&shape).unwrap()));
        let results = Expr::parse(&text)
            .unwrap()
            .eval(&[("x", x), ("m", mask), ("g", groups.into())], &self.options);
        let found = bits(&results.unwrap_or_else(|error| panic!("{text}: {error}"))[0]);
        let skips = |at: usize| {
            self.has_mask && self.mask[at] == 0
                || call.starts_with("nan")
                    && matches!(Value::new(dtype, self.elements[at]), Value::Nan)
        };
        for line in 0..outer * inner {
            let at =
                |step: usize, length: usize| (line / inner * length + step) * inner + line % inner;
            let terms = Vec::from_iter(
                (0..length)
                    .map(|step| at(step, length))
                    .map(|at| (!skips(at)).then(|| self.elements[at])),
            );
            let right = expected(&terms);
            assert_eq!(found.len(), right.len() * outer * inner, "{text}");
            for (step, &right_one) in right.iter().enumerate() {
                assert_eq!(
                    found[at(step, right.len())],
                    right_one,
                    "{text} of {dtype} {shape:?} at {step}, {:?}: {terms:x?}",
                    self.options
                );
            }
        }
        found.len()
    }

    /// A skipped element counts as +0 in a sum.
    fn summed(&self, terms: &[Option<u64>], is_mean: bool, result: DType) -> u64 {
        let given = Vec::from_iter(terms.iter().flatten().copied());
        if !result.is_float() {
            return given
                .iter()
                .fold(0, |sum: u64, &it| sum.wrapping_add(integer(self.dtype, it) as u64));
        }
        let total = Total::of_elements(self.dtype, &given);
        let rounded = if is_mean { total.mean(result) } else { total.sum(result) };
        let is_zero = given.iter().all(|&it| Value::new(self.dtype, it).is_zero());
        if is_zero && given.len() < terms.len() && !(is_mean && given.is_empty()) {
            0
        } else {
            rounded
        }
    }
}

fn each_case(seed: u64, count: usize, check: impl Fn(&mut Random, &Case) -> usize) -> usize {
    let (mut random, mut backends) = (Random::new(seed), Vec::from_iter(usable_backends()));
    // The default is the one that most cases should meet.
    backends.extend([Backend::Auto; 12]);
    let mut run = |_| {
        let case = Case::new(&mut random, &backends);
        check(&mut random, &case)
    };
    (0..count).map(&mut run).sum()
}

fn float_result(random: &mut Random, dtype: DType) -> DType {
    if dtype.is_float() && random.below(3) > 0 { dtype } else { random.pick(&FLOATS) }
}

#[test]
fn statistics_are_rounded_once() {
    let compared = each_case(19, 2500, |random, case| {
        let (dtype, result, ddof) =
            (case.dtype, float_result(random, case.dtype), random.below(3) as u64);
        let name = random
            .pick(&["sum", "mean", "var", "std", "norm", "nansum", "nanmean", "nanvar", "nanstd"]);
        let kind = name.trim_start_matches("nan");
        let freedom =
            if ["var", "std"].contains(&kind) { format!(", ddof={ddof}") } else { String::new() };
        case.check(&format!("{name}(x, dtype={result}{freedom}"), &[], |terms| {
            let given = Vec::from_iter(terms.iter().flatten().copied());
            let squares = || Total::of(given.iter().map(|&it| product([(dtype, it); 2])));
            vec![match kind {
                "sum" | "mean" => case.summed(terms, kind == "mean", result),
                "norm" => squares().root(result),
                _ => Total::of_elements(dtype, &given).variance(
                    &squares(),
                    ddof,
                    kind == "std",
                    result,
                ),
            }]
        })
    });
    assert!(compared > 30_000, "{compared}");
}

#[test]
fn every_prefix_window_and_group_is_rounded_once() {
    let compared = each_case(20, 900, |random, case| {
        let (length, is_mean) = (case.shape[1], random.below(3) == 0);
        let kind = random.pick(&["cumsum", "nancumsum", "moving", "moving", "segment", "segment"]);
        let is_mean = is_mean && !kind.ends_with("cumsum");
        let result = if case.dtype.is_float() || is_mean || random.below(2) == 0 {
            float_result(random, case.dtype)
        } else {
            DType::I64
        };
        let (size, name) =
            (1 + random.below(length.min(40) + 2), if is_mean { "mean" } else { "sum" });
        let groups = Vec::from_iter((0..length).map(|_| random.below(size) as i64));
        let sum = |terms: &[Option<u64>]| case.summed(terms, is_mean, result);
        match kind {
            "moving" => {
                case.check(&format!("moving_{name}(x, {size}, dtype={result}"), &[], |terms| {
                    terms.windows(size).map(sum).collect()
                })
            }
            "segment" => case.check(
                &format!("segment_{name}(x, g, {size}, dtype={result}"),
                &groups,
                |terms| {
                    let members = |group| {
                        Vec::from_iter(
                            terms.iter().zip(&groups).filter(|it| *it.1 == group).map(|it| *it.0),
                        )
                    };
                    (0..size as i64).map(|group| sum(&members(group))).collect()
                },
            ),
            _ => case.check(&format!("{kind}(x, dtype={result}"), &[], |terms| {
                (1..=length).map(|end| sum(&terms[..end])).collect()
            }),
        }
    });
    assert!(compared > 100_000, "{compared}");
}

#[test]
fn long_rows_of_every_scale() {
    let mut random = Random::new(21);
    for (dtype, fields) in
        [(DType::F64, [600, 1460]), (DType::F32, [70, 180]), (DType::F64, [1020, 1025])]
    {
        let mut elements = spread(&mut random, dtype, fields, 140_001);
        for cancels in [false, true] {
            if cancels {
                (0..70_000).for_each(|at| elements[70_000 + at] = negated(dtype, elements[at]));
            }
            let (total, squares) = (
                Total::of_elements(dtype, &elements),
                Total::of(elements.iter().map(|&it| product([(dtype, it); 2]))),
            );
            let right = [
                total.sum(dtype),
                total.mean(dtype),
                squares.sum(dtype),
                total.variance(&squares, 0, true, dtype),
            ];
            let x = Data::new(dtype, elements.clone());
            let results = Expr::parse("sum(x), mean(x), dot(x, x), std(x)")
                .unwrap()
                .eval(&[("x", x.arg())], &Options::new());
            assert_eq!(
                results.unwrap().iter().flat_map(bits).collect::<Vec<_>>(),
                right,
                "{dtype} {fields:?} {cancels}"
            );
        }
    }
}

#[test]
fn extremes_skip_what_they_are_told_to() {
    let nan = f64::NAN;
    let elements = [nan, 2.0, -1.0, nan, nan, nan];
    let x = View::from(&elements).reshape(&[2, 3]).unwrap();
    let check = |text, right: [f64; 2]| {
        assert_eq!(bits(&eval(text, &[("x", x.clone().into())])), right.map(f64::to_bits), "{text}")
    };
    check("nanmin(x, 1)", [-1.0, nan]);
    check("nanmax(x, 1, where=x < 0)", [-1.0, nan]);
    check("min(x, 1, where=x > 0)", [2.0, f64::INFINITY]);
    check("prod(x, 1, where=x == x)", [-2.0, 1.0]);
    check("dot(x, x, 1, where=x == x)", [5.0, 0.0]);
    check("logsumexp(x, 1, where=x > 0)", [2.0, f64::NEG_INFINITY]);
}

#[test]
fn mistakes_name_their_cause() {
    let args = [("x", (&[1.0, 2.0]).into()), ("g", (&[0, 5]).into())];
    for (text, kind, cause) in [
        (
            "segment_sum(x, g, 5)",
            ErrorKind::Bounds,
            "group 5 is out of range for a count of 5, in `segment_sum(",
        ),
        ("segment_sum(x, -g, 9)", ErrorKind::Bounds, "group -5"),
        ("segment_sum(x, x, 5)", ErrorKind::Type, "integers"),
        ("segment_sum(x, g)", ErrorKind::Type, "needs `count`"),
        ("segment_sum(x, g, 10**30)", ErrorKind::Shape, "too large"),
        ("moving_sum(x, 0)", ErrorKind::Value, "the window is 0"),
        ("cumsum(x, 1)", ErrorKind::Shape, "no axis 1"),
        ("var(x, ddof=-1)", ErrorKind::Syntax, "ddof"),
        ("std(x, dtype=i32)", ErrorKind::Type, "gives a float"),
        ("round(x, 23)", ErrorKind::Limit, "23 decimals"),
    ] {
        let error = error(text, &args);
        assert!(error.kind() == kind && error.to_string().contains(cause), "{text}: {error:?}");
    }
}

#[test]
fn groups_and_prefixes_take_little_beside_their_results() {
    const COUNT: usize = 10_000_000;
    let (x, groups) = (vec![0.1; 1000], Vec::from_iter((0..1000_i64).map(|it| it * 9999)));
    let args = [("x", (&x).into()), ("g", (&groups).into())];
    for (text, results) in [
        (format!("segment_sum(x, g, {COUNT})"), COUNT),
        ("cumsum(x[:, None] + x, 0)".into(), 1_000_000),
    ] {
        let expr = Expr::parse(&text).unwrap();
        let peak = peak_bytes(|| drop(expr.eval(&args, &Options::new().threads(1)).unwrap()));
        assert!(peak < 17 * results + (1 << 20), "{text} takes {peak} bytes");
    }
}
