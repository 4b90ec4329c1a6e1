//! Variables, branches, loops and functions.

use crate::support::*;
use roundonce::dsl::*;
use roundonce::{Emit, Options, Target};

fn counts() -> Vec<u32> {
    (0..101).collect()
}

fn ir<S: Signature>(program: &Program<'_, S>) -> String {
    let artifact = program.compile_for("test", Target::X86_64V3, &Options::new()).unwrap();
    String::from_utf8(artifact.emit(Emit::Ir).unwrap()).unwrap()
}

#[test]
fn branches_give_values() {
    check(
        &floats::<2>(),
        |k, v| {
            let (root, [scaled]) = k.if_else(
                v.x().gt(0.0),
                || (v.x().sqrt(), [v * 2.0]),
                || (k.constant(1.0), k.if_else(v.y().gt(0.0), || [v], || [-v])),
            );
            scaled + root
        },
        |v| match v {
            [x, _] if x > 0.0 => v.map(|lane| lane * 2.0 + x.sqrt()),
            [_, y] if y > 0.0 => v.map(|lane| lane + 1.0),
            _ => v.map(|lane| -lane + 1.0),
        },
    );
}

#[test]
fn compound_assignment_changes_a_variable_each_time_that_it_runs() {
    macro_rules! every_operator {
        ($n:ident, $other:expr) => {{
            $n += $other;
            $n *= 37;
            $n -= 5;
            $n <<= 3;
            $n |= 5;
            $n ^= $other;
            $n /= 3;
            $n &= 0xfff7;
            $n >>= 1;
            $n %= 1009;
            $n += 1;
        }};
    }
    check(
        &counts()[1..],
        |k, x| {
            let mut n = k.var(x);
            every_operator!(n, n.get());
            k.for_range(0, x % 5, |i| {
                k.if_(i.ne(2), || {
                    let mut n = n;
                    every_operator!(n, i);
                });
            });
            n.get()
        },
        |x| {
            let mut n = x;
            every_operator!(n, std::convert::identity(n));
            (0..x % 5).filter(|&i| i != 2).for_each(|i| every_operator!(n, i));
            n
        },
    );
    check(
        &floats::<2>(),
        |k, v| {
            let mut sum = k.var(v);
            sum *= v.x();
            sum += [1.0, 2.0];
            sum /= 3.0;
            sum.get()
        },
        |[x, y]| [(x * x + 1.0) / 3.0, (y * x + 2.0) / 3.0],
    );
}

#[test]
fn a_while_loop_runs_its_condition_once_more_than_its_body() {
    check(
        &counts(),
        |k, start| {
            let (n, tests) = (k.var(start), k.var(0_u32));
            k.while_(
                || {
                    tests.update(|tests| tests + 1);
                    n.get().gt(1)
                },
                || n.update(|n| (n & 1).eq(0).select(n / 2, 3 * n + 1)),
            );
            tests.get()
        },
        |mut n| {
            let mut tests = 1;
            while n > 1 {
                n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
                tests += 1;
            }
            tests
        },
    );
}

#[test]
fn counted_loops_reach_the_ends_of_their_type() {
    check(
        &[[i8::MIN, i8::MAX], [5, 5], [9, -9], [i8::MAX, i8::MAX], [126, 127], [-3, 4]],
        |k, range| {
            let sum = k.var(0_i64);
            k.for_range(range.x(), range.y(), |i| sum.update(|sum| sum + 1000 + i.cast::<i64>()));
            sum.get()
        },
        |[start, end]| (start..end).map(|i| 1000 + i64::from(i)).sum(),
    );
}

#[test]
fn break_and_continue_affect_the_innermost_loop() {
    check(
        &counts(),
        |k, limit| {
            let (primes, n) = (k.var(0_u32), k.var(1_u32));
            k.loop_(|| {
                n.update(|n| n + 1);
                k.if_(n.get().gt(limit), || k.break_());
                let divisible = k.var(false);
                k.for_range(2, n.get(), |divisor| {
                    k.if_((n.get() % divisor).ne(0), || k.continue_());
                    divisible.set(true);
                    k.break_();
                });
                k.if_(divisible.get(), || k.continue_());
                primes.update(|sum| sum + n.get());
            });
            primes.get()
        },
        |limit| (2..=limit).filter(|n| (2..*n).all(|divisor| n % divisor != 0)).sum(),
    );
}

#[test]
fn an_early_return_keeps_what_was_set() {
    let program =
        Program::<(In<u32>, Out<u32>, InOut<u32>)>::new(["n", "root", "kept"], |k, args| {
            let (n, root, kept) = args;
            k.for_range(1, 11, |i| {
                k.for_range(0, 2, |j| {
                    k.if_((i * i + j).eq(n), || {
                        root.set(i);
                        k.return_();
                    });
                });
            });
            kept.set(7);
        });
    let root = |n| (1..11).find(|i| n == i * i || n == i * i + 1);
    for routine in routines(&program) {
        let (mut roots, mut kept) = ([99; 101], counts());
        routine.launch(101, (&counts(), &mut roots, &mut kept)).unwrap();
        for n in 0..101 {
            let expected = root(n).map_or((0, 7), |root| (root, n));
            assert_eq!((roots[n as usize], kept[n as usize]), expected);
        }
    }
}

#[test]
fn a_thousand_exits_in_a_row_do_not_nest() {
    check(
        &samples(|random| random.below(1100) as u32),
        |k, n| {
            let find = k.function(|(), exit| {
                (0..1000).for_each(|i| k.if_(n.eq(i), || exit.return_(n * 3 + i)));
                n
            });
            find.call(())
        },
        |n| if n < 1000 { 4 * n } else { n },
    );
}

#[test]
fn a_function_returns_from_its_loops_and_changes_what_it_captures() {
    check(
        &counts(),
        |k, n| {
            let rounds = k.var(0_u32);
            let gcd = k.function(|(a, b): (UInt, UInt), exit| {
                let (a, b) = (k.var(a), k.var(b));
                k.loop_(|| {
                    k.if_(b.get().eq(0), || exit.return_(a.get()));
                    let rest = a.get() % b.get();
                    a.set(b.get());
                    b.set(rest);
                    rounds.update(|rounds| rounds + 1);
                });
                k.constant(0)
            });
            let sum = k.var(0_u32);
            k.for_range(10, 14, |other| sum.set(sum.get() + gcd.call((n, other))));
            UInt3::new([sum.get(), gcd.call((n, n + 6)), rounds.get()])
        },
        |n| {
            let mut rounds = 0;
            let mut gcd = |mut a: u32, mut b: u32| {
                while b != 0 {
                    (a, b, rounds) = (b, a % b, rounds + 1);
                }
                a
            };
            [(10..14).map(|other| gcd(n, other)).sum(), gcd(n, n + 6), rounds]
        },
    );
}

#[test]
fn a_large_function_is_shared_so_that_calls_of_calls_stay_small() {
    const LEVELS: u32 = 11;
    fn kernel<'k>(k: Builder<'k>, x: UInt<'k>, levels: u32) -> UInt<'k> {
        let mut mix = k.function(|x: UInt, _| x * 5 + 1);
        for level in 0..levels {
            mix = k.function(|x: UInt, exit| {
                k.if_((x % 64).eq(level), || exit.return_(x));
                mix.call(mix.call(x) ^ level)
            });
        }
        mix.call(x)
    }
    fn plain(x: u32, levels: u32) -> u32 {
        match levels.checked_sub(1) {
            None => x.wrapping_mul(5).wrapping_add(1),
            Some(level) if x % 64 == level => x,
            Some(level) => plain(plain(x, level) ^ level, level),
        }
    }
    check(&counts(), |k, x| kernel(k, x, LEVELS), |x| plain(x, LEVELS));
    let deep = Program::<(InOut<u32>,)>::new(["x"], |k, (x,)| x.set(kernel(k, x.get(), 40)));
    assert!(ir(&deep).lines().count() < 2000);
}

#[test]
fn a_counter_that_ends_at_the_length_needs_no_check() {
    let program = |end: for<'k> fn(UInt<'k>) -> UInt<'k>| {
        Program::<(Buffer<f32>, Out<f32>)>::new(["terms", "sum"], move |k, (terms, sum)| {
            k.for_range(0, end(terms.len()), |i| sum.update(|sum| sum + terms.get(i)));
        })
    };
    assert!(!ir(&program(|len| len)).contains("atomic"));
    assert!(ir(&program(|len| len + 1)).contains("atomic"));
}

#[test]
fn a_variable_that_dies_with_its_loop_is_not_masked_after_a_break() {
    let program = Program::<(In<f32>, Out<f32>)>::new(["c", "last"], |k, (c, last)| {
        let z = k.var(c);
        k.for_range(0, 100, |_| {
            k.if_(z.get().gt(4.0), || k.break_());
            z.update(|z| z * z + c);
            last.set(z.get());
        });
    });
    assert_eq!(ir(&program).matches("select").count(), 1, "{}", ir(&program));
}

#[test]
fn a_variable_lives_on_after_a_break_if_an_outer_loop_comes_back_to_it() {
    check(
        &counts(),
        |k, n| {
            let (state, sum) = (k.var(n), k.var(0_u32));
            k.for_range(0_u32, 3, |_| {
                k.for_range(0_u32, 4, |_| {
                    sum.update(|sum| sum + state.get());
                    k.if_((sum.get() % 3).eq(0), || k.break_());
                    state.update(|state| state + 5);
                });
            });
            sum.get()
        },
        |mut state| {
            let mut sum = 0;
            for _ in 0..3 {
                for _ in 0..4 {
                    sum += state;
                    if sum % 3 == 0 {
                        break;
                    }
                    state += 5;
                }
            }
            sum
        },
    );
}

#[test]
fn a_function_that_is_defined_in_a_loop_returns_early() {
    check(
        &counts(),
        |k, n| {
            let sum = k.var(0_u32);
            k.for_range(1, 5, |i| {
                let term = k.function(|(), exit| {
                    k.if_((n % i).eq(0), || exit.return_(n / i));
                    i
                });
                sum.update(|sum| sum + term.call(()));
            });
            sum.get()
        },
        |n| (1..5).map(|i| if n % i == 0 { n / i } else { i }).sum(),
    );
}
