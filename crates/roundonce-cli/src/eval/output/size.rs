//! A number of bytes, as people write it.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy)]
pub struct Size(pub u64);

const PREFIXES: [&str; 5] = ["", "k", "M", "G", "T"];

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = text[number.len()..].to_ascii_lowercase();
        let (prefix, base) = match unit.strip_suffix("ib") {
            Some(prefix) => (prefix, 1024_f64),
            None => (unit.strip_suffix('b').unwrap_or(&unit), 1000.0),
        };
        let power = PREFIXES.iter().position(|it| it.eq_ignore_ascii_case(prefix));
        let bytes = power.zip(number.trim().parse::<f64>().ok());
        let bytes = bytes.map(|(power, number)| (number * base.powi(power as i32)).round() as u64);
        bytes
            .filter(|&bytes| bytes > 0)
            .map(Self)
            .ok_or("write a positive size, as in 5GB, 500MB, 2GiB or 1000000")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.max(1).ilog(1000).min(4) {
            0 => write!(f, "{} B", self.0),
            power => write!(
                f,
                "{:.1} {}B",
                self.0 as f64 / 1000_u64.pow(power) as f64,
                PREFIXES[power as usize]
            ),
        }
    }
}
