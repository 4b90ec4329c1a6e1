//! The lists of arguments and options. They are text, so that they can grow under one ABI.

use crate::failure::Failure;
use roundonce::{ArgType, Compute, Fusion, Options};

/// The two halves of each item of a list whose items look like `form`.
fn items<'a>(
    list: &'a str,
    separator: char,
    form: &'a str,
) -> impl Iterator<Item = Result<(&'a str, &'a str), Failure>> {
    let words = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
    words.map(move |word| {
        let halves = word.split_once(separator).filter(|(a, b)| !a.is_empty() && !b.is_empty());
        halves.ok_or_else(|| Failure::new(format!("`{word:.60}` is not {form}, with no spaces")))
    })
}

pub fn arguments(list: &str) -> Result<Vec<(&str, ArgType)>, Failure> {
    let typed = items(list, ':', "NAME:TYPE").map(|item| {
        let (name, ty) = item?;
        Ok((name, ty.parse()?))
    });
    typed.collect()
}

pub fn options(list: &str) -> Result<Options, Failure> {
    items(list, '=', "OPTION=VALUE").try_fold(Options::new(), |options, item| {
        let (name, value) = item?;
        let refuse = |takes| Failure::new(format!("`{name}` is {takes}, not `{value:.60}`"));
        Ok(match (name, value) {
            ("backend", _) => options.backend(value.parse()?),
            ("fuse", "auto") => options.fusion(Fusion::Auto),
            ("fuse", "always") => options.fusion(Fusion::Always),
            ("fuse", "never") => options.fusion(Fusion::Never),
            ("fuse", _) => return Err(refuse("auto, always or never")),
            ("compute", _) => options.compute(value.parse::<Compute>()?),
            ("threads", _) => options.threads(value.parse().map_err(|_| refuse("a count"))?),
            _ => {
                let known = "choose from backend, fuse, compute and threads";
                return Err(Failure::new(format!("unknown option `{name:.60}`; {known}")));
            }
        })
    })
}
