//! Random expressions on random layouts give the interpreter's bits on every back end.
//!
//! `ROUNDONCE_CASES=100000` runs more of them.

use crate::support::{Data, Placement, Random, random_element, usable_backends};
use roundonce::Compute::{Auto, Storage};
use roundonce::{Arg, ArgType, Backend, DType, Expr, Fusion, Options, View, ViewMut};

const INFIX: &str = "+ + - - * * / / // % ** & | ^ << >> < <= > >= == !=";
const UNARY: &str =
    "- ~ sqrt abs floor ceil trunc round rint round_away isnan isinf isfinite signbit square";
const BINARY: &str = "copysign fmin fmax minimum maximum fmod atan2 hypot";
const MATH: &str = "sin tan acos atan sinh tanh asinh exp expm1 log log1p cbrt rsqrt erf gelu";
const WEAK: &str = "0 1 2 3 -1 100 0.0 -0.0 0.1 1.0 -2.5 1e-40 3e38 inf nan True t n (t*n)";
const NAMES: [&str; 4] = ["a", "b", "c", "d"];

fn word(random: &mut Random, words: &'static str) -> &'static str {
    random.pick(&words.split(' ').collect::<Vec<_>>())
}

/// One operation on the names so far, which may not suit their types.
fn operation(random: &mut Random, names: &[String]) -> String {
    let x = &names[names.len() - 1 - random.below(3)];
    let [y, z] = [0, 1].map(|_| match random.below(5) {
        0 => word(random, WEAK),
        _ => &names[random.below(names.len())],
    });
    let (x, y) = if random.below(4) == 0 { (y, x.as_str()) } else { (x.as_str(), y) };
    let mode = format!("rounding='{}'", word(random, "rne rtz rup rdn rna"));
    match random.below(16) {
        0..=4 => format!("{x} {} {y}", word(random, INFIX)),
        5 if random.below(2) == 0 => format!("{}({x})", word(random, MATH)),
        5 | 6 => format!("{}({x})", word(random, UNARY)),
        7 => format!("{}({x}, {y})", word(random, BINARY)),
        8 | 9 => {
            format!("{}({x}, {y}, {z})", word(random, "fma mul_add where fma mul_add where lerp"))
        }
        10 => format!("{}({x}, {y}, {mode})", word(random, "add sub mul div")),
        11 if random.below(3) == 0 => format!("sqrt({x}, {mode})"),
        11 => format!("fma({x}, {y}, {z}, {mode})"),
        12 => format!("{}({x})", random.pick(DType::NATIVE)),
        13 => format!("{}({x}, {mode})", random.pick(DType::NATIVE)),
        _ => format!("bitcast({x}, '{}')", random.pick(DType::NATIVE)),
    }
}

fn is_math(operation: &str) -> bool {
    let function = operation.split('(').next().unwrap_or_default();
    operation.contains("**") || roundonce_ir::Math::from_name(function).is_some()
}

fn expression(random: &mut Random, types: &[(&str, ArgType)], options: &Options) -> Expr {
    let computes_in_f64 = *options == options.clone().compute(DType::F64);
    let mut names: Vec<String> = NAMES.map(Into::into).into();
    let (mut text, statements) = (String::new(), random.pick(&[1, 2, 4, 8, 20]));
    while names.len() < NAMES.len() + statements {
        let name = format!("v{}", names.len());
        let operation = operation(random, &names);
        let longer = format!("{text}{name} = {operation}; ");
        let kernel = Expr::parse(&format!("{longer}{name}")).unwrap().compile(types, options);
        let Ok(kernel) = kernel else { continue };
        // Math in f64 is slow to compile, so it is rare.
        let in_f64 = computes_in_f64 || kernel.result_types() == [DType::F64];
        if !(in_f64 && is_math(&operation)) || random.below(20) == 0 {
            text = longer;
            names.push(name);
        }
    }
    let mut results = vec![names.pop().unwrap()];
    results.extend((0..random.below(4)).map(|_| names[random.below(names.len())].clone()));
    Expr::parse(&(text + &results.join(", "))).unwrap()
}

/// Whether the case could be compared: a weak number may turn out not to fit.
fn run_case(seed: u64) -> bool {
    let random = &mut Random::new(seed);
    // Promotion would make most results f64, so most cases favour one type.
    let floats = [DType::F16, DType::Bf16, DType::F32, DType::F64];
    let usual = [random.pick(&floats), random.pick(DType::NATIVE)][random.below(2)];
    let dtypes =
        NAMES.map(|_| if random.below(6) == 0 { random.pick(DType::NATIVE) } else { usual });
    let mut types: Vec<_> = NAMES.into_iter().zip(dtypes.map(ArgType::from)).collect();
    types.extend([("t", ArgType::Float), ("n", ArgType::Int)]);
    let reference = Options::new()
        .backend(Backend::Reference)
        .threads(1)
        .fusion(random.pick(&[Fusion::Auto, Fusion::Always, Fusion::Never]))
        .compute(random.pick(&[Auto, Auto, Auto, Storage, DType::F32.into(), DType::F64.into()]));
    let expr = expression(random, &types, &reference);

    let len = random.below(201);
    let shape = match random.below(4) {
        0 => vec![len / 7, 7],
        _ => vec![len],
    };
    let inputs = dtypes.map(|dtype| {
        let own: Vec<_> = shape.iter().map(|&n| if random.below(8) == 0 { 1 } else { n }).collect();
        let place = Placement::random(random, dtype, &own, false);
        let mut bytes = vec![0; place.buffer_len];
        for element in place.elements(&own) {
            bytes[element]
                .copy_from_slice(&Data::new(dtype, [random_element(random, dtype)]).bytes);
        }
        let packed = place.elements(&shape).into_iter().flat_map(|at| bytes[at].to_vec()).collect();
        (Data { dtype, bytes: packed }, place, bytes)
    });
    let numbers: [Arg; 2] =
        [f64::from_bits(random_element(random, DType::F64)).into(), random.below(9).into()];

    let kernel = expr.compile(&types, &reference).unwrap();
    let args: Vec<_> = inputs.iter().map(|input| input.0.arg()).chain(numbers.clone()).collect();
    let zeros = |&dtype| Data::new(dtype, vec![0; shape.iter().product()]);
    let mut expected: Vec<_> = kernel.result_types().iter().map(zeros).collect();
    let mut outputs: Vec<_> = (expected.iter_mut())
        .map(|Data { dtype, bytes }| {
            ViewMut::from_bytes(bytes, *dtype, &[shape.iter().product()]).unwrap()
        })
        .collect();
    if kernel.run(&args, &mut outputs).is_err() {
        return false;
    }

    let strided = inputs.iter().map(|(_, at, bytes)| {
        View::from_strided_bytes(bytes, at.offset, at.dtype, &at.shape, &at.strides).unwrap().into()
    });
    let args: Vec<_> = strided.chain(numbers).collect();
    for backend in usable_backends() {
        let options = reference.clone().backend(backend).threads(1 + random.below(4));
        let kernel = expr.compile(&types, &options.grain(random.pick(&[1, 17, 1000]))).unwrap();
        let place = |data: &Data| Placement::random(random, data.dtype, &shape, true);
        let places: Vec<_> = expected.iter().map(place).collect();
        let mut buffers: Vec<_> = places.iter().map(|at| vec![0xa5; at.buffer_len]).collect();
        let mut outputs: Vec<_> = (buffers.iter_mut().zip(&places))
            .map(|(bytes, at)| {
                ViewMut::from_strided_bytes(bytes, at.offset, at.dtype, &shape, &at.strides)
                    .unwrap()
            })
            .collect();
        kernel.run(&args, &mut outputs).unwrap();

        let case =
            || format!("seed {seed} on {backend}: {expr:?} of {dtypes:?} with {reference:?}");
        for (result, (mut buffer, place)) in buffers.into_iter().zip(places).enumerate() {
            let size = place.dtype.size();
            for (index, element) in place.elements(&shape).into_iter().enumerate() {
                let at =
                    |data: &Data| data.bytes.chunks(data.dtype.size()).nth(index).unwrap().to_vec();
                assert_eq!(
                    buffer[element.clone()],
                    expected[result].bytes[index * size..][..size],
                    "result {result} of the bytes {:02x?}, {}",
                    inputs.each_ref().map(|input| at(&input.0)),
                    case(),
                );
                buffer[element].fill(0xa5);
            }
            assert!(buffer.iter().all(|&byte| byte == 0xa5), "a stray write, {}", case());
        }
    }
    true
}

#[test]
fn every_back_end_gives_the_interpreters_bits() {
    let cases = std::env::var("ROUNDONCE_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let compared = (0..cases).filter(|&seed| run_case(seed)).count() as u64;
    assert!(compared >= cases * 98 / 100, "{compared} of {cases}");
}
