//! Every reduction, type, shape, choice of axes and layout, against a plain definition.
//!
//! `ROUNDONCE_CASES=100000` runs more of them.

use super::data::{FLOATS, of_any_style};
use crate::exact::{Total, Value, integer, product};
use crate::support::{Data, Placement, Random, bits, usable_backends};
use roundonce::{Arg, ArgType, DType, ErrorKind, Expr, Options, View, ViewMut};

const NAMES: [&str; 13] = [
    "sum", "sum", "sum", "dot", "dot", "mean", "prod", "min", "max", "argmin", "argmax", "any",
    "all",
];
/// The elements in each run of a product.
const RUN: usize = 256;

struct Reduction {
    name: &'static str,
    /// Those of both operands. Only `dot` reads the second.
    types: [DType; 2],
    dtype: Option<DType>,
}

impl Reduction {
    fn random(random: &mut Random) -> Self {
        let (name, float) = (random.pick(&NAMES), random.pick(&FLOATS));
        let first = if random.below(3) == 0 { random.pick(DType::NATIVE) } else { float };
        let mixed = first.is_float() && random.below(4) == 0;
        let second = if mixed { random.pick(&FLOATS) } else { first };
        let dtype = match name {
            _ if random.below(3) > 0 => None,
            "sum" | "dot" | "prod" if !first.is_float() => Some(random.pick(DType::NATIVE)),
            "sum" | "dot" | "prod" | "mean" => Some(random.pick(&FLOATS)),
            _ => None,
        };
        Self { name, types: [first, second], dtype }
    }

    fn result_type(&self) -> DType {
        let [a, b] = self.types;
        self.dtype.unwrap_or(match self.name {
            "any" | "all" => DType::Bool,
            "argmin" | "argmax" => DType::I64,
            "dot" if a != b && self.types.contains(&DType::F64) => DType::F64,
            "dot" if a != b => DType::F32,
            "min" | "max" => a,
            _ if a.is_float() => a,
            "mean" => DType::F64,
            _ if a.is_unsigned() && a != DType::Bool => DType::U64,
            _ => DType::I64,
        })
    }

    /// One element of the result, from its pairs of operands in C order.
    fn of(&self, pairs: &[[u64; 2]]) -> u64 {
        let ([a, b], to) = (self.types, self.result_type());
        let values = pairs.iter().map(|pair| Value::new(a, pair[0]));
        let cast = |bits| {
            if to == DType::Bool { (integer(a, bits) != 0).into() } else { integer(a, bits) }
        };
        let integers = pairs.iter().map(|pair| pair.map(cast));
        let wrapped = |n: i128| match to {
            DType::Bool => (n != 0).into(),
            _ => n as u64 & u64::MAX >> (64 - 8 * to.size()),
        };
        match (self.name, to.is_float()) {
            ("sum", true) => Total::of(values).sum(to),
            ("mean", _) => Total::of(values).mean(to),
            ("dot", true) => {
                Total::of(pairs.iter().map(|&[x, y]| product([(a, x), (b, y)]))).sum(to)
            }
            ("prod", true) => {
                let working = if to.size() == 2 { DType::F32 } else { to };
                let factors = values.map(|it| Value::new(to, it.rounded(to)).rounded(working));
                Value::new(working, float_product(factors.collect(), working)).rounded(to)
            }
            ("sum", _) => wrapped(integers.map(|[x, _]| x).sum()),
            ("dot", _) => wrapped(integers.fold(0, |n, [x, y]| x.wrapping_mul(y).wrapping_add(n))),
            ("prod", _) => wrapped(integers.fold(1, |n, [x, _]| x.wrapping_mul(n))),
            ("any", _) => values.into_iter().any(|it| !it.is_zero()).into(),
            ("all", _) => values.into_iter().all(|it| !it.is_zero()).into(),
            _ => self.extreme(pairs),
        }
    }

    fn extreme(&self, pairs: &[[u64; 2]]) -> u64 {
        let (dtype, wants_index) = (self.types[0], self.name.starts_with("arg"));
        let direction = if self.name.ends_with("min") { 1 } else { -1 };
        let rank = |bits: u64| match dtype.format() {
            None => direction * integer(dtype, bits),
            Some(format) if format.is_nan(bits) => i128::MIN,
            Some(format) if bits & format.sign_mask() == 0 => direction * i128::from(bits),
            Some(format) => {
                -direction * (i128::from(bits & format.magnitude_mask()) + i128::from(!wants_index))
            }
        };
        let index = (0..pairs.len()).min_by_key(|&index| rank(pairs[index][0])).unwrap();
        match pairs[index][0] {
            _ if wants_index => index as u64,
            bits if dtype.is_float() => Value::new(dtype, bits).rounded(dtype),
            bits if dtype == DType::Bool => (bits != 0).into(),
            bits => bits,
        }
    }
}

fn float_product(factors: Vec<u64>, dtype: DType) -> u64 {
    let times = |a, &b: &u64| product([(dtype, a), (dtype, b)]).rounded(dtype);
    let of_run = |run: &[u64]| run.iter().fold(dtype.format().unwrap().one(), times);
    if factors.len() <= RUN {
        return of_run(&factors);
    }
    float_product(factors.chunks(RUN).map(of_run).collect(), dtype)
}

fn random_shape(random: &mut Random) -> Vec<usize> {
    let (around, others): (usize, &[usize]) = match random.below(40) {
        0 => (8192, &[1, 1, 2]),
        1 => (random.pick(&[512, 1024, 2048, 4096]), &[1, 2]),
        2..=7 => (256, &[1, 2, 3]),
        8 => (32, &[9, 33]),
        9..=20 => (random.pick(&[16, 32, 64]), &[1, 2, 3, 5]),
        21..=30 => (random.below(100) + 2, &[1, 2, 3]),
        _ => (2, &[0, 1, 1, 2, 3, 4]),
    };
    let most = if around > 256 || others[0] > 1 { 2 } else { 3 };
    let mut shape = vec![around + random.below(5) - 2];
    shape.extend((0..random.below(most + 1).min(most - 1)).map(|_| random.pick(others)));
    shape.extend((around == 2).then(|| random.pick(others)));
    random.shuffle(&mut shape);
    shape.truncate(if random.below(40) == 0 { 0 } else { 4 });
    shape
}

/// Whether each axis is reduced, and the argument that says so.
fn random_axes(random: &mut Random, rank: usize, takes_tuple: bool) -> (Vec<bool>, String) {
    let mut axes: Vec<_> = (0..rank).collect();
    random.shuffle(&mut axes);
    let keyword = random.pick(&[", axis=", ", "]);
    let form = random.below(6);
    let count = match form {
        0 | 1 if takes_tuple => random.below(rank + 1),
        _ if form == 2 || rank == 0 => {
            return (vec![true; rank], random.pick(&["", "", ", axis=None"]).into());
        }
        _ => 1,
    };
    axes.truncate(count);
    let spell = |&axis: &usize| (axis as isize - random.pick(&[0, rank as isize])).to_string();
    let list = axes.iter().map(spell).collect::<Vec<_>>().join(", ");
    let text = match count {
        1 if form > 1 || !takes_tuple => list,
        1 => format!("({list},)"),
        _ => format!("({list})"),
    };
    ((0..rank).map(|axis| axes.contains(&axis)).collect(), format!("{keyword}{text}"))
}

/// An array that broadcasts to some shape, somewhere in a buffer.
struct Operand {
    place: Placement,
    bytes: Vec<u8>,
}

impl Operand {
    fn random(random: &mut Random, dtype: DType, shape: &[usize]) -> Self {
        let place = Placement::random(random, dtype, shape, false);
        let (mut bytes, elements) = (vec![0xff; place.buffer_len], place.elements(shape));
        let values = of_any_style(random, dtype, elements.len());
        for (element, bits) in elements.into_iter().zip(values) {
            bytes[element].copy_from_slice(&bits.to_le_bytes()[..dtype.size()]);
        }
        Self { place, bytes }
    }

    fn arg(&self) -> Arg<'_> {
        let Placement { dtype, shape, strides, offset, .. } = &self.place;
        View::from_strided_bytes(&self.bytes, *offset, *dtype, shape, strides).unwrap().into()
    }

    fn elements(&self, shape: &[usize]) -> Vec<u64> {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |n, &byte| n << 8 | u64::from(byte));
        self.place.elements(shape).into_iter().map(|at| word(&self.bytes[at])).collect()
    }
}

/// The pairs of elements that meet in each element of the result.
fn groups(operands: &[Operand; 2], shape: &[usize], reduced: &[bool]) -> Vec<Vec<[u64; 2]>> {
    let kept = || (0..shape.len()).filter(|&axis| !reduced[axis]);
    let steps: Vec<usize> = (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect();
    let mut groups = vec![Vec::new(); kept().map(|axis| shape[axis]).product()];
    let [a, b] = operands.each_ref().map(|operand| operand.elements(shape));
    for (position, pair) in a.into_iter().zip(b).enumerate() {
        let group =
            kept().fold(0, |n, axis| n * shape[axis] + position / steps[axis] % shape[axis]);
        groups[group].push(pair.into());
    }
    groups
}

/// The number of elements of the result that were compared.
fn run_case(seed: u64) -> usize {
    let random = &mut Random::new(seed);
    let (reduction, shape) = (Reduction::random(random), random_shape(random));
    let Reduction { name, types, dtype } = reduction;
    let (reduced, axes) = random_axes(random, shape.len(), !name.starts_with("arg"));
    let keepdims = random.pick(&["", "", ", keepdims=False", ", keepdims=True", ", keepdims=True"]);
    let dtype = dtype.map_or(String::new(), |dtype| format!(", dtype='{dtype}'"));
    let text =
        format!("{name}({}{axes}{keepdims}{dtype})", if name == "dot" { "a, b" } else { "a" });

    let mut shapes = [shape.clone(), shape.clone()];
    if name == "dot" && !axes.is_empty() && random.below(2) == 0 {
        for axis in 0..shape.len() {
            if let Some(own) = shapes.get_mut(random.below(4)) {
                own[axis] = 1;
            }
        }
        let own = &mut shapes[random.below(2)];
        own.drain(..own.iter().take_while(|&&len| len == 1).count());
    }
    let operands = [0, 1].map(|index| Operand::random(random, types[index], &shapes[index]));
    let args = operands.each_ref().map(Operand::arg);
    let remaining = |(&len, &reduced): (&usize, &bool)| match reduced {
        true => keepdims.ends_with("True").then_some(1),
        false => Some(len),
    };
    let result_shape: Vec<_> = shape.iter().zip(&reduced).filter_map(remaining).collect();
    let is_empty = shape.iter().zip(&reduced).any(|(&len, &reduced)| reduced && len == 0);
    let refused = is_empty && (name.ends_with("min") || name.ends_with("max"));
    let groups = if refused { Vec::new() } else { groups(&operands, &shape, &reduced) };
    let expected: Vec<_> = groups.iter().map(|group| reduction.of(group)).collect();

    let (expr, to) = (Expr::parse(&text).unwrap(), reduction.result_type());
    let signature = [("a", ArgType::from(types[0])), ("b", types[1].into())];
    for backend in usable_backends() {
        let (threads, grain) = (1 + random.below(4), random.pick(&[1, 17, 1000]));
        let case = format!(
            "seed {seed}, {text} of {types:?} {shapes:?} on {backend}, {threads} threads by {grain}"
        );
        let options = Options::new().backend(backend).threads(threads).grain(grain);
        let kernel = expr.compile(&signature, &options).expect(&case);
        assert_eq!((kernel.result_types(), kernel.reduces()), (&[to][..], true), "{case}");
        let found = kernel.result_shapes(&[&shapes[0], &shapes[1]]).map_err(|error| error.kind());
        if refused {
            assert_eq!(found, Err(ErrorKind::Shape), "{case}");
            assert_eq!(kernel.eval(&args).unwrap_err().kind(), ErrorKind::Shape, "{case}");
            continue;
        }
        assert_eq!(found, Ok(vec![result_shape.clone()]), "{case}");
        if random.below(2) == 0 {
            let result = kernel.eval(&args).expect(&case).remove(0);
            assert_eq!((result.shape(), &bits(&result)), (&*result_shape, &expected), "{case}");
            continue;
        }
        let at = Placement::random(random, to, &result_shape, true);
        let (mut buffer, mut wanted) = (vec![0xa5; at.buffer_len], vec![0xa5; at.buffer_len]);
        for (element, &bits) in at.elements(&at.shape).into_iter().zip(&expected) {
            wanted[element].copy_from_slice(&Data::new(to, [bits]).bytes);
        }
        let output =
            ViewMut::from_strided_bytes(&mut buffer, at.offset, to, &at.shape, &at.strides);
        kernel.run(&args, &mut [output.unwrap()]).expect(&case);
        let output = Operand { place: at, bytes: buffer };
        assert_eq!(output.elements(&result_shape), expected, "{case}");
        assert!(output.bytes == wanted, "a stray write, {case}");
    }
    expected.len()
}

#[test]
fn every_reduction_follows_its_definition() {
    let cases = std::env::var("ROUNDONCE_CASES").map_or(700, |cases| cases.parse().unwrap());
    let compared = (0..cases).filter(|&seed| run_case(seed) > 0).count() as u64;
    assert!(compared >= cases * 85 / 100, "{compared} of {cases}");
}
