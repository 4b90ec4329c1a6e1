//! Random programs, recorded as kernels and also evaluated directly.
//!
//! The direct evaluation shares nothing with the library, so it checks the conversion to SSA too.

mod evaluate;
mod generate;
mod record;

use crate::support::{Random, everywhere};
use evaluate::Outcome;
use roundonce::dsl::*;

const TABLE: usize = 13;
const LOCAL: usize = 5;
const CHUNK: usize = 3;
const BINS: usize = 4;
const INVOCATIONS: usize = 43;

#[derive(Clone, Copy, Debug)]
enum Operator {
    Add,
    Multiply,
    Xor,
    Divide,
    /// Through 64-bit lanes.
    WideProduct,
    /// Through floats.
    Hypot,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Array {
    Table,
    Local,
    Chunk,
    Bins,
}

/// Names count from the outermost that is in scope. Every value is a `u32`.
#[derive(Debug)]
enum Expr {
    Constant(u32),
    Name(usize),
    Binary(Operator, Box<[Expr; 2]>),
    Choice(Box<(Condition, Expr, Expr)>),
    Read(Array, Box<Index>),
    Call(usize, Box<[Expr; 2]>),
}

/// Whether the value modulo 7 is below the number.
#[derive(Debug)]
struct Condition(Expr, u32);

/// The value modulo the number, which may be more than the array's length.
#[derive(Debug)]
struct Index(Expr, u32);

#[derive(Debug)]
enum Statement {
    Let(Expr),
    Var(Expr),
    Set(usize, Expr),
    Write(Array, Index, Expr),
    If(Condition, Block, Block),
    /// From the first value modulo 2 to the second modulo 5, with the counter as a new name.
    For(Expr, Expr, Block),
    /// At most three rounds, with statements before each test.
    While(Block, Condition, Block),
    /// At most three rounds.
    Loop(Block),
    Break,
    Continue,
    Return(Expr),
}

type Block = Vec<Statement>;

/// Its names are the program's outermost ones, unless it is closed, and then its two parameters.
#[derive(Debug)]
struct Function {
    is_closed: bool,
    body: Block,
    result: Expr,
}

/// The outermost names are the input, a uniform, the output, and then `variables` more.
#[derive(Debug)]
struct Source {
    variables: usize,
    functions: Vec<Function>,
    body: Block,
}

type Signature =
    (In<u32>, Uniform<u32>, Out<u32>, Buffer<u32>, Chunks<u32>, Atomic<u32, atomic::Add>);

#[test]
fn random_programs_give_the_bits_of_the_interpreter_and_of_plain_rust() {
    let cases = std::env::var("ROUNDONCE_CASES").map_or(300, |cases| cases.parse().unwrap());
    let (ways, mut failures) = (everywhere(), 0);
    for seed in 0..cases {
        let random = &mut Random::new(seed);
        let source = generate::source(random);
        let mut words = |count| (0..count).map(|_| random.bits() as u32).collect::<Vec<_>>();
        let (x, uniform, table) = (words(INVOCATIONS), words(1)[0], words(TABLE));
        let expected: Vec<Outcome> =
            x.iter().map(|&x| evaluate::invocation(&source, x, uniform, &table)).collect();
        let failure = expected.iter().enumerate().find_map(|(i, it)| Some((i, it.overran?)));
        failures += u64::from(failure.is_some());

        let names = ["x", "uniform", "y", "Table", "Chunk", "Bins"];
        let program = Program::<Signature>::new(names, |k, args| record::kernel(k, args, &source));
        let mut reference = None;
        // One thread count for each back end, since compiling takes most of the time.
        let turn = seed as usize % 3;
        for options in ways.chunks(3).map(|counts| &counts[turn % counts.len()]) {
            let routine = program.compile(options).unwrap();
            let (mut y, mut chunks, mut bins) =
                ([1; INVOCATIONS], [0; INVOCATIONS * CHUNK], [0; BINS]);
            let args = (&x, uniform, &mut y, &table, &mut chunks, &mut bins);
            let error = routine.launch(INVOCATIONS, args).err().map(|error| error.to_string());
            let context = format!("seed {seed} on {}", routine.backend());
            match (failure, &error) {
                (Some((invocation, array)), Some(error)) => assert!(
                    error.starts_with(&format!("invocation {invocation} "))
                        && error.contains(&format!("`{array:?}`")),
                    "{context}: {error}, not {failure:?}"
                ),
                (None, None) => {
                    let sum = |bin: usize| {
                        expected.iter().fold(0_u32, |sum, it| sum.wrapping_add(it.bins[bin]))
                    };
                    assert_eq!(bins, std::array::from_fn(sum), "{context}");
                }
                _ => panic!("{context}: {error:?}, not {failure:?}"),
            }
            for (i, expected) in expected.iter().enumerate().filter(|(_, it)| it.overran.is_none())
            {
                let found = (y[i], &chunks[i * CHUNK..][..CHUNK]);
                assert_eq!(found, (expected.y, &expected.chunk[..]), "{context}, invocation {i}");
            }
            assert_eq!(*reference.get_or_insert((y, chunks, bins)), (y, chunks, bins), "{context}");
        }
    }
    assert!(failures > cases / 30 && failures < cases / 2, "{failures} programs overran an array");
}
