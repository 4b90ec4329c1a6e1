//! Buffers, chunks, local arrays, atomics and their bounds.

use crate::support::*;
use roundonce::ErrorKind;
use roundonce::dsl::*;

#[test]
fn launches_have_one_to_three_dimensions() {
    type Places = (Out<u32>, Out<[u32; 3]>, Out<[u32; 3]>);
    let program =
        Program::<Places>::new(["index", "position", "size"], |k, (index, position, size)| {
            index.set(k.index());
            position.set(k.position());
            size.set(k.size());
        });
    let sizes =
        [(Size::from(70), [70, 1, 1]), ([9, 13].into(), [9, 13, 1]), ([5, 3, 7].into(), [5, 3, 7])];
    for routine in routines(&program) {
        for (size, [width, height, depth]) in sizes {
            let rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
            let expected: Vec<_> =
                rows.flat_map(|(y, z)| (0..width).map(move |x| [x, y, z])).collect();
            let count = expected.len();
            let (mut index, mut position) = (vec![0; count], vec![[0; 3]; count]);
            let mut sizes = position.clone();
            routine.launch(size, (&mut index, &mut position, &mut sizes)).unwrap();
            assert!(index.into_iter().eq(0..count as u32));
            assert_eq!((position, sizes), (expected, vec![[width, height, depth]; count]));
        }
        routine.launch([4, 0], (&mut [], &mut [], &mut [])).unwrap();
    }
}

#[test]
fn bodies_attract_each_other() {
    type Step = (Buffer<[f32; 4]>, Uniform<f32>, InOut<[f32; 3]>);
    let program =
        Program::<Step>::new(["bodies", "dt", "velocity"], |k, (bodies, dt, velocity)| {
            let own = bodies.get(k.index()).swizzle([0, 1, 2]);
            k.for_range(0, bodies.len(), |j| {
                k.if_(j.eq(k.index()), || k.continue_());
                let other = bodies.get(j);
                let apart = other.swizzle([0, 1, 2]) - own;
                velocity.update(|v| v + apart * (dt * other.w() / apart.dot(apart)));
            });
        });
    let bodies = floats::<4>();
    let mut expected = floats::<3>();
    for (i, velocity) in expected.iter_mut().enumerate() {
        for other in (0..bodies.len()).filter(|&j| j != i).map(|j| bodies[j]) {
            let [x, y, z] = [0, 1, 2].map(|axis| other[axis] - bodies[i][axis]);
            let pull = 0.01 * other[3] / (x * x + y * y + z * z);
            *velocity = [velocity[0] + x * pull, velocity[1] + y * pull, velocity[2] + z * pull];
        }
    }
    for routine in routines(&program) {
        let mut velocity = floats::<3>();
        routine.launch(bodies.len(), (&bodies, 0.01, &mut velocity)).unwrap();
        assert_eq!(bytes(&velocity), bytes(&expected));
    }
}

#[test]
fn each_invocation_sorts_its_own_chunk() {
    let program = Program::<(Chunks<[i16; 2]>,)>::new(["rows"], |k, (row,)| {
        k.for_range(1, row.len(), |next| {
            let (item, place) = (row.get(next), k.var(next));
            k.while_(
                || place.get().gt(0),
                || {
                    let before = row.get(place.get() - 1);
                    k.if_(before.x().le(item.x()), || k.break_());
                    row.set(place.get(), before);
                    place.update(|place| place - 1);
                },
            );
            row.set(place.get(), item);
        });
    });
    let random = &mut Random::new(2);
    let rows: Vec<_> = (0..45 * 11).map(|i| [random.below(9) as i16 - 4, i]).collect();
    let mut expected = rows.clone();
    expected.chunks_mut(11).for_each(|row| row.sort_by_key(|item| item[0]));
    for routine in routines(&program) {
        let mut rows = rows.clone();
        routine.launch(45, (&mut rows,)).unwrap();
        assert_eq!(rows, expected);
    }
}

/// A GPU keeps arrays of this size in scratch memory.
#[test]
fn large_local_arrays_of_several_types_stay_apart() {
    check(
        &samples(|random| random.bits() as u32),
        |k, word| {
            let (bytes, words) = (k.array::<u8>("bytes", 301), k.array::<u64>("words", 200));
            k.for_range(0_u32, 8, |i| {
                bytes.set(300 - (word >> (4 * i) & 15), i.cast::<u8>() + 1);
                words.set(word >> (4 * i) & 15, i.cast::<u64>() << 40);
            });
            words.get(3) + bytes.get(300).cast::<u64>() + words.get(199)
        },
        |word| {
            let last = |digit| (0..8).rfind(|i| word >> (4 * i) & 15 == digit);
            last(3).map_or(0_u64, |i| i << 40) + last(0).map_or(0, |i| i + 1)
        },
    );
}

#[test]
fn a_local_array_is_zero_each_time_it_is_declared() {
    check(
        &samples(Random::bits),
        |k, word| {
            let totals = k.array::<[f64; 2]>("totals", 4);
            k.for_range(0_u64, 8, |byte| {
                let seen = k.array::<bool>("seen", 4);
                k.for_range(0_u64, 4, |pair| {
                    seen.set((word >> (8 * byte + 2 * pair)).cast::<u32>() & 3, true)
                });
                k.for_range(0, 4, |i| {
                    k.if_(seen.get(i), || totals.set(i, totals.get(i) + [1.0, 0.5]))
                });
            });
            totals.get(word.cast::<u32>() % totals.len())
        },
        |word| {
            let has = |byte: &u8| (0..4).any(|pair| byte >> (2 * pair) & 3 == word as u8 & 3);
            let count = word.to_le_bytes().into_iter().filter(has).count() as f64;
            [count, count / 2.0]
        },
    );
}

#[test]
fn a_histogram_by_atomics_loses_no_count() {
    type Histogram = (In<u8>, Atomic<u32, atomic::Add>);
    let program = Program::<Histogram>::new(["pixels", "bins"], |_, (pixel, bins)| {
        bins.add(pixel.cast::<u32>() % bins.len(), 1);
    });
    let random = &mut Random::new(3);
    let pixels: Vec<u8> = (0..20_000).map(|_| (random.bits() & random.bits()) as u8).collect();
    let mut expected = [5; 7];
    pixels.iter().for_each(|&pixel| expected[usize::from(pixel) % 7] += 1);
    for routine in routines(&program) {
        let mut bins = [5; 7];
        routine.launch(pixels.len(), (&pixels, &mut bins)).unwrap();
        assert_eq!(bins, expected);
    }
}

#[test]
fn each_kind_of_atomic_combines_as_named() {
    use atomic::*;
    type Kinds = (
        In<i64>,
        Atomic<i64, Min>,
        Atomic<i32, Max>,
        Atomic<u64, And>,
        Atomic<u32, Or>,
        Atomic<i64, Xor>,
    );
    let program = Program::<Kinds>::new(["x", "min", "max", "and", "or", "xor"], |_, args| {
        let (x, min, max, and, or, xor) = args;
        min.min(0, x);
        max.max(0, x.cast::<i32>());
        and.and(0, x.cast::<u64>() | 0xff00);
        or.or(0, x.cast::<u32>() & 0xf0f);
        xor.xor(0, x);
    });
    let x = samples(|random| random.bits() as i64);
    for routine in routines(&program) {
        let (mut min, mut max, mut and, mut or, mut xor) = ([0], [0], [!0], [0], [0]);
        routine.launch(x.len(), (&x, &mut min, &mut max, &mut and, &mut or, &mut xor)).unwrap();
        assert_eq!(min[0], *x.iter().min().unwrap());
        assert_eq!(max[0], x.iter().map(|&x| x as i32).max().unwrap());
        assert_eq!((and, or), ([0xff00], [0xf0f]));
        assert_eq!(xor[0], x.iter().fold(0, |all, x| all ^ x));
    }
}

#[test]
fn an_overrun_names_the_array_and_the_lowest_invocation() {
    type Overrun = (In<[u32; 4]>, Buffer<[f32; 3]>, Chunks<u8>, Atomic<u64, atomic::Add>);
    let program =
        Program::<Overrun>::new(["at", "table", "rows", "bins"], |k, (at, table, row, bins)| {
            let scratch = k.array::<f32>("scratch", 6);
            scratch.set(at.y(), table.get(at.x()).z());
            row.set(at.z(), 1);
            bins.add(at.w(), 1);
        });
    let ends = [
        (5, "`table`, whose length is 5"),
        (6, "`scratch`, whose length is 6"),
        (2, "its chunk of `rows`, whose length is 2"),
        (3, "`bins`, whose length is 3"),
    ];
    for routine in routines(&program) {
        for (lane, (len, array)) in ends.into_iter().enumerate() {
            // Tripled, the second wraps to 2. Later arrays and invocations fail too.
            for index in [len, 0x5555_5556, u32::MAX] {
                let mut at = [[4, 5, 1, 2]; 120];
                at[47][lane..].fill(index.max(6));
                at[47][lane] = index;
                at[48..].iter_mut().step_by(9).for_each(|at| *at = [u32::MAX; 4]);
                let (mut rows, mut bins) = ([0; 240], [0; 3]);
                let outcome = routine.launch([10, 12], (&at, &[[1.0; 3]; 5], &mut rows, &mut bins));
                let error = outcome.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Bounds);
                let expected =
                    format!("invocation 47 (x = 7, y = 4) indexed past the end of {array}");
                assert_eq!(error.message(), expected);
                for (row, at) in rows.chunks(2).zip(at) {
                    assert_eq!(row, [0, u8::from(at[2] == 1)]);
                }
            }
        }
    }
}

#[test]
fn an_access_that_does_not_run_cannot_fail() {
    let program = Program::<(Buffer<u32>, Out<u32>)>::new(["table", "y"], |k, (table, y)| {
        k.if_(k.index().lt(table.len()), || y.set(table.get(k.index())));
        k.for_range(0, 50, |i| {
            k.if_(i.ge(table.len()), || k.break_());
            y.update(|y| y + table.get(i));
        });
        k.if_(k.index().ge(table.len()), || k.return_());
        y.update(|y| y + table.get(k.index()) + table.get(0));
    });
    for routine in routines(&program) {
        let mut y = [9; 5];
        routine.launch(5, (&[1, 10, 100], &mut y)).unwrap();
        assert_eq!(y, [114, 132, 312, 111, 111]);
        routine.launch(5, (&[], &mut y)).unwrap();
        assert_eq!(y, [0; 5]);
    }
}

#[test]
fn the_zero_from_a_failed_read_makes_no_endless_loop() {
    let program =
        Program::<(Buffer<u32>, Buffer<u32>)>::new(["text", "steps"], |k, (text, steps)| {
            let (at, step) = (k.var(0_u32), steps.get(k.index()));
            k.while_(|| text.get(at.get()).ne(7), || at.update(|at| at + step));
            k.for_range(0, text.get(k.index()).cast::<u64>() - 1, |_| at.update(|at| at + 1));
            k.loop_(|| k.if_(text.get(0).ne(0), || k.break_()));
        });
    for routine in routines(&program) {
        let message =
            |text: &[u32], steps: &[u32]| routine.launch(3, (text, steps)).unwrap_err().to_string();
        assert!(
            message(&[1, 1, 7], &[1, 2])
                .starts_with("invocation 2 indexed past the end of `steps`")
        );
        assert!(
            message(&[1, 1, 7], &[1, 3, 1])
                .starts_with("invocation 1 indexed past the end of `text`")
        );
        assert!(
            message(&[7], &[1, 1, 1]).starts_with("invocation 1 indexed past the end of `text`")
        );
        assert!(
            message(&[], &[1, 1, 1]).starts_with("invocation 0 indexed past the end of `text`")
        );
    }
}

#[test]
fn arguments_that_do_not_fit_the_launch_are_refused() {
    let program =
        Program::<(In<f32>, Chunks<f32>)>::new(["x", "rows"], |_, (x, row)| row.set(0, x));
    for routine in routines(&program) {
        let refusal = |size: Size, rows: usize| {
            let mut rows = vec![0.0; rows];
            let error = routine.launch(size, (&[1.0; 4], &mut rows)).unwrap_err();
            assert!(rows.iter().all(|&x| x == 0.0));
            (error.kind(), error.to_string())
        };
        let shape = |message: &str| (ErrorKind::Shape, message.to_owned());
        assert_eq!(
            refusal(5.into(), 5),
            shape("`x` has 4 element(s), but the launch has 5 invocation(s)")
        );
        assert_eq!(
            refusal(4.into(), 6),
            shape("`rows` has 6 element(s), which 4 invocation(s) cannot share equally")
        );
        assert_eq!(refusal(4.into(), 0).0, ErrorKind::Bounds);
        assert_eq!(refusal([1 << 16, 1 << 16].into(), 4).0, ErrorKind::Limit);
        assert_eq!(refusal([usize::MAX, 2, 2].into(), 4).0, ErrorKind::Limit);
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_buffer_of_2_to_the_31_scalars_is_refused() {
    let program = Program::<(Buffer<u8>, Out<u8>)>::new(["huge", "y"], |_, (huge, y)| {
        y.set(huge.get(huge.len() - 1) + 1);
    });
    // Its pages are never touched.
    let huge = vec![0_u8; 1 << 31];
    for routine in cpu_routines(&program) {
        let mut y = [0];
        assert_eq!(routine.launch(1, (&huge, &mut y)).unwrap_err().kind(), ErrorKind::Limit);
        routine.launch(1, (&huge[1..], &mut y)).unwrap();
        assert_eq!(y, [1]);
    }
}
