//! The functions of complex numbers, each as a formula of the language itself.
//!
//! The operands are `z` = `a` + `b`i, `w` = `c` + `d`i, and `e` + `f`i. Two results are the parts of one.

use crate::graph::Graph;
use crate::syntax;
use std::sync::OnceLock;

/// These are computed in the type of the parts.
const ARITHMETIC: [(&str, &str); 8] = [
    ("mul", "exact(a*c - b*d), exact(a*d + b*c)"),
    ("fma", "exact(a*c - b*d + e), exact(a*d + b*c + f)"),
    (
        "div",
        "x = exact((a*c + b*d) / (c*c + d*d)); y = exact((b*c - a*d) / (c*c + d*d))
u = copysign(isinf(c), c); v = copysign(isinf(d), d); is_zero = (c == 0) & (d == 0)
(where(is_zero, a/abs(c), where(isinf(w), 0*a*u + 0*b*v, x)),
 where(is_zero, b/abs(c), where(isinf(w), 0*b*u - 0*a*v, y)))",
    ),
    ("abs", "hypot(a, b)"),
    ("equal", "(a == c) & (b == d)"),
    ("isnan", "isnan(a) | isnan(b)"),
    ("isinf", "isinf(a) | isinf(b)"),
    ("isfinite", "isfinite(a) & isfinite(b)"),
];

/// These are computed in f64. In several, `s` scales operands that would overflow or are subnormal.
const ELEMENTARY: [(&str, &str); 21] = [
    (
        "sign",
        "m = maximum(abs(a), abs(b)); s = where(m > 0x1p1020, 0.25, where(m < 0x1p-1000, 0x1p108, 1))
where(m == 0, z, z*s / abs(z*s))",
    ),
    (
        "sqrt",
        "m = maximum(abs(a), abs(b)); s = where(m > 0x1p1020, 0.25, where(m < 0x1p-1000, 0x1p108, 1))
t = where(isinf(b), inf, sqrt((abs(a*s) + abs(z*s)) / 2) / sqrt(s))
u = where(isinf(b) | (t == 0), t, abs(b) / (2*t))
where(a < 0, u, t), copysign(where(a < 0, t, u), b)",
    ),
    (
        "exp",
        "h = exp(where(a > 700, a/2, a)); k = where(a > 700, h, 1)
h*cos(b)*k, where(b == 0, b, h*sin(b)*k)",
    ),
    ("expm1", "where(a > 700, real(exp(z)), expm1(a)*cos(b) - 2*sin(b/2)**2), imag(exp(z))"),
    (
        "log",
        "m = maximum(abs(a), abs(b)); s = where(m > 0x1p1020, 0.25, where(m < 0x1p-1000, 0x1p108, 1))
near = (m > 0.5) & (m < 2)
where(near, log1p(exact(a*a + b*b - 1)) / 2, log(abs(z*s)) - log(s)), atan2(b, a)",
    ),
    ("log2", "log(z) / log(2)"),
    ("log10", "log(z) / log(10)"),
    (
        "log1p",
        "t = exact(2*a + a*a + b*b)
where((t > -0.5) & (t < 2), log1p(t) / 2, real(log(1 + z))), atan2(b, 1 + a)",
    ),
    ("pow", "where(w == 0, 1, where((z == 0) & (c > 0), 0, exp(w*log(z))))"),
    (
        "sinh",
        "h = where(abs(a) > 700, a/2, a); k = where(abs(a) > 700, 2*cosh(h), 1)
sinh(h)*cos(b)*k, where(b == 0, b, cosh(h)*sin(b)*k)",
    ),
    (
        "cosh",
        "h = where(abs(a) > 700, a/2, a); k = where(abs(a) > 700, 2*cosh(h), 1)
cosh(h)*cos(b)*k, where(b == 0, b*copysign(1, a), sinh(h)*sin(b)*k)",
    ),
    (
        "tanh",
        "t = tan(b); q = 1 + t*t; h = sinh(a); r = 1 + q*h*h
where(abs(a) > 22, copysign(1, a), q*sqrt(1 + h*h)*h / r), where(abs(a) > 22, 4*t/q*exp(-2*abs(a)), t/r)",
    ),
    ("sin", "v = sinh(complex(-b, a)); imag(v), -real(v)"),
    ("cos", "cosh(complex(-b, a))"),
    ("tan", "v = tanh(complex(-b, a)); imag(v), -real(v)"),
    (
        "asin",
        "s = where(maximum(abs(a), abs(b)) > 0x1p1000, 0.25, 1); p = sqrt(1 - z)*s; q = sqrt(1 + z)
(atan2(a*s, real(p)*real(q) - imag(p)*imag(q)),
 asinh(real(p)*imag(q) - imag(p)*real(q)) + copysign(log(s), b))",
    ),
    ("acos", "2*atan2(real(sqrt(1 - z)), real(sqrt(1 + z))), -imag(asin(z))"),
    ("atan", "v = atanh(complex(-b, a)); imag(v), -real(v)"),
    ("asinh", "v = asin(complex(-b, a)); imag(v), -real(v)"),
    ("acosh", "v = acos(z); abs(imag(v)), copysign(real(v), b)"),
    (
        "atanh",
        "t = exact(4*abs(a) / ((1 - abs(a))**2 + b*b))
x = where(isinf(z), 0, where(isinf(t), (log(2) - log(abs(b))) / 2, log1p(t) / 4))
copysign(x, a), where(isinf(b), copysign(pi/2, b), atan2(b, exact((1 - a*a - b*b) / 2)) / 2)",
    ),
];

/// The formula of the function of this name, and whether it is computed in f64.
pub(crate) fn find(name: &str) -> Option<(&'static Graph, bool)> {
    const COUNT: usize = ARITHMETIC.len() + ELEMENTARY.len();
    static GRAPHS: [OnceLock<Graph>; COUNT] = [const { OnceLock::new() }; COUNT];
    let (at, (_, text)) =
        ARITHMETIC.iter().chain(&ELEMENTARY).enumerate().find(|it| it.1.0 == name)?;
    let graph = GRAPHS[at].get_or_init(|| syntax::parse(text).expect("the formula is well formed"));
    Some((graph, at >= ARITHMETIC.len()))
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg_attr(windows, ignore = "the manual is behind a symbolic link, which Git may not make")]
    fn the_manual_states_each_formula() {
        let manual = include_str!("../docs/complex.md");
        for (name, text) in super::ARITHMETIC.iter().chain(&super::ELEMENTARY) {
            assert!(manual.contains(&format!("# {name}\n{text}\n")), "{name}");
        }
    }
}
