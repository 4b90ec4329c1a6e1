//! The fast oracle against the slow one of the tests, which is LLVM's APFloat.

use crate::apfloat::{F32, Oracle};
use crate::inputs::{Inputs, edges};
use crate::oracle::{self, Arithmetic, Table};
use roundonce_core::{Format, Rounding};

const AWKWARD: usize = 20_000;

/// Panics unless the two agree. Gives the number of results compared.
pub fn run(table: &Table, slow: Oracle) -> usize {
    let format = slow.format;
    let (mut inputs, mut singles) = (Inputs::new(format), Inputs::new(Format::F32));
    let edges = edges(format);
    let mut pairs: Vec<_> =
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).collect();
    for _ in 0..AWKWARD {
        let term = inputs.value(format);
        pairs.extend([inputs.factors(format, 1), inputs.factors(format, -1)]);
        pairs.push([term, inputs.addend(term)]);
    }

    let mut count = 0;
    for [a, b] in pairs {
        let (x, y, single) = (slow.exact(a), slow.exact(b), singles.value(format));
        let mut agree = |what: &str, (bits, flags): (u16, u8), exact, mode| {
            let inputs = (what, mode, a, b, single);
            assert_eq!((bits.into(), flags.into()), slow.round(exact, mode), "{inputs:x?}");
            count += 1;
        };
        for mode in Rounding::ALL {
            let fast = |operation: Arithmetic| operation.expected(table, a as u16, b as u16, mode);
            agree("add", fast(Arithmetic::Add), x.add(y, mode), mode);
            agree("sub", fast(Arithmetic::Sub), x.sub(y, mode), mode);
            agree("mul", fast(Arithmetic::Mul), x.mul(y), mode);
            agree("div", fast(Arithmetic::Div), x.div(y), mode);
            agree("cast", oracle::cast(table, single as u32, mode), F32.exact(single), mode);
        }

        let nearest = Rounding::NearestEven;
        for operation in [Arithmetic::Add, Arithmetic::Sub, Arithmetic::Mul, Arithmetic::Div] {
            let (a, b) = (a as u16, b as u16);
            assert_eq!(operation.nearest(table, a, b), operation.expected(table, a, b, nearest).0);
        }
        let c = inputs.addend(slow.round(x.mul(y), nearest).0);
        let (fused, _) = slow.round(x.mul(y).add(slow.exact(c), nearest), nearest);
        assert_eq!(u64::from(oracle::fma(table, [a, b, c].map(|bits| bits as u16))), fused);
        count += 1;
    }
    count
}
