//! Expressions that always parse, so that a fuzzer's time goes to the code that runs them.

use crate::Choices;
use roundonce::DType;

const LEAVES: &str = "a b c d a b c d a b 0 1 2 3 -1 7 0.5 -0.0 1e-40 0.1 inf nan True";
const OPERATORS: &str = "+ - * / // % ** << >> & ^ | < <= > >= == != + - * /";
const UNARY: &str = "- ~ sqrt abs square floor ceil trunc round round_away isnan isinf isfinite \
    signbit logical_not sign transpose";
const BINARY: &str = "copysign minimum maximum fmin fmax fmod logical_and logical_xor \
    xlogy logaddexp";
const MATH: &str = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 \
    expm1 log log2 log10 log1p cbrt rsqrt erf erfc tgamma lgamma sigmoid silu gelu softplus";
const REDUCTIONS: &str = "sum sum mean prod min max any all var std norm nansum nanmean nanvar \
    nanmin logsumexp";
const SUBSCRIPTS: &str = "1: :-1 ::-1 ::2 0 -1 None ...,None ...,1: :,::-3";
const AXES: &str = "None 0 -1 1 (0,-1)";
const MODES: &str = "'rne' 'rna' 'rtz' 'rup' 'rdn'";

/// One result or two, of the variables `a` to `d`.
pub fn expression(choices: &mut Choices) -> String {
    let results: Vec<_> = (0..=choices.below(2)).map(|_| term(choices, 5)).collect();
    results.join(", ")
}

fn word(choices: &mut Choices, words: &'static str) -> &'static str {
    choices.pick(&Vec::from_iter(words.split_whitespace()))
}

fn term(choices: &mut Choices, depth: usize) -> String {
    let form = if depth == 0 { 0 } else { choices.below(40) };
    let mut call = |names, arity, keywords: &[(&str, &'static str)]| {
        let name = word(choices, names);
        let mut args: Vec<_> = (0..arity).map(|_| term(choices, depth - 1)).collect();
        args.extend(keywords.iter().map(|(key, words)| format!("{key}={}", word(choices, words))));
        format!("{name}({})", args.join(", "))
    };
    let (rounding, reduction) =
        ([("rounding", MODES)], [("axis", AXES), ("keepdims", "True False")]);
    match form {
        0..=5 => word(choices, LEAVES).into(),
        6 | 7 => call(UNARY, 1, &[]),
        8 => call(BINARY, 2, &[]),
        9 => call("where fma mul_add lerp clip", 3, &[]),
        10 => call(MATH, 1, &[]),
        11 => call("atan2 hypot", 2, &[]),
        12 => call("add sub mul div", 2, &rounding),
        13 => call("fma", 3, &rounding),
        14 | 15 => call("sqrt f64 f32 f16 bf16 i64 i32 i16 i8 u64 u32 u16 u8 bool", 1, &rounding),
        16 | 17 => call(REDUCTIONS, 1, &reduction),
        18 => call("dot", 2, &reduction),
        20 => call("argmin argmax", 1, &[("axis", "None 0 -1"), reduction[1]]),
        21 => call("cumsum nancumsum diff", 1, &[("axis", "0 -1")]),
        22 => call("moving_sum moving_mean", 1, &[("window", "1 2 5 40"), ("axis", "0 -1")]),
        23 => call("roll", 1, &[("shift", "1 -1 7"), ("axis", "None 0 -1")]),
        24 => call("reshape", 1, &[("shape", "-1 (1,-1) (-1,1) (3,-1)")]),
        25 => format!("({})[{}]", term(choices, depth - 1), word(choices, SUBSCRIPTS)),
        26 => format!("({} @ ({}).T)", term(choices, depth - 1), term(choices, depth - 1)),
        27 => call(
            "einsum",
            2,
            &[("subscripts", "'ij,kj' 'ij,ik->kj' '...,...' 'ii,ij' 'i...,...j->...'")],
        ),
        28 => call(MATH, 1, &rounding),
        29 => call("pow atan2 hypot", 2, &rounding),
        30 => call("float8_e4m3fn float8_e5m2", 1, &[("saturate", "True False")]),
        31 => call("complex", 2, &[]),
        32 => call("real imag angle conj", 1, &[]),
        33 => call("quantile nanquantile", 1, &[("q", "0 0.3 0.5 1"), reduction[0]]),
        34 => call("random_bits random_uniform random_normal", 2, &[]),
        35 => call("segment_sum segment_mean", 2, &[("count", "1 4 300"), ("axis", "0 -1")]),
        36 => format!("exact({}({}))", word(choices, "+ + sqrt"), formula(choices, depth.min(3))),
        19 => format!("bitcast({}, '{}')", term(choices, depth - 1), choices.pick(DType::NATIVE)),
        _ => {
            let (operator, left) = (word(choices, OPERATORS), term(choices, depth - 1));
            format!("({left} {operator} {})", term(choices, depth - 1))
        }
    }
}

/// What `exact` takes.
fn formula(choices: &mut Choices, depth: usize) -> String {
    let form = if depth == 0 { 0 } else { choices.below(10) };
    if form < 2 {
        return word(choices, "a b c d a b 1 3 0.1 1e-40").into();
    }
    let [x, y] = [(); 2].map(|()| formula(choices, depth - 1));
    match form {
        2 => format!("{}({x}, {y})", word(choices, "minimum maximum")),
        3 => format!("where({x} {} {y}, a, abs(b))", word(choices, "< <= == >")),
        4 => format!("fma({x}, {y}, c)**{}", word(choices, "1 2 3 -1")),
        _ => format!("({x} {} {y})", word(choices, "+ - * /")),
    }
}
