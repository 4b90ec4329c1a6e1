//! What the conformance suite leaves out: groups, offsets, chunks, limits, threads and forks.

use crate::device;
use roundonce_ir::{Builder, DType, Module, Op};
use roundonce_opencl::{Abilities, Ability, Argument, Buffer, Error, Routine};
use std::ops::Range;

fn load(text: &str) -> Routine {
    device().load(&parse(text), true).unwrap()
}

fn parse(text: &str) -> Module {
    format!("version 1\n{}", text.replace("; ", "\n")).parse().unwrap()
}

fn upload(values: &[u64]) -> Buffer {
    let buffer = Buffer::new(device().context(), size_of_val(values)).unwrap();
    // SAFETY: the range lies within the values, and the device gives room for it.
    let pack = |bytes: Range<usize>, packed: *mut u8| unsafe {
        packed.copy_from(values.as_ptr().cast::<u8>().add(bytes.start), bytes.len())
    };
    device().context().upload(buffer.address(), size_of_val(values), &pack).unwrap();
    buffer
}

fn download(buffer: &Buffer, count: usize) -> Vec<u64> {
    let mut values = vec![0_u64; count];
    let first = values.as_mut_ptr().cast::<u8>();
    // SAFETY: the range lies within the values.
    let unpack = |bytes: Range<usize>, packed: *mut u8| unsafe {
        first.add(bytes.start).copy_from(packed, bytes.len())
    };
    device().context().download(buffer.address(), 8 * count, &unpack).unwrap();
    values
}

/// The address of an element.
fn at(buffer: &Buffer, element: usize) -> Argument<'static> {
    Argument::Packed(buffer.address() + 8 * element)
}

#[track_caller]
fn launch(routine: &Routine, args: &[Argument<'_>], count: usize) {
    // SAFETY: each test passes what its kernel takes.
    unsafe { routine.launch(args, count) }.unwrap();
}

const ADD: &str = "input @x: u64; scalar @k: u64; output @y: u64
    kernel {; %x = load @x; %k = load @k; %y = add %x, %k; store @y, %y; }";

#[test]
#[ignore = "needs OpenCL"]
fn a_group_sums_its_elements_with_a_barrier_in_a_loop() {
    let routine = load(
        "input @x: u64; buffer @sums: u64; shared @s: u64 [256]
        kernel {
          %x = load @x; %i = index; %lane = and %i, u32:255
          write @s, bool:true, %lane, %x
          %last = loop u32:128 (%step) {
            barrier
            %on = lt %lane, %step; %other = add %lane, %step
            %a = read @s, %on, %lane; %b = read @s, %on, %other; %sum = add %a, %b
            write @s, %on, %lane, %sum
            %next = shr %step, u32:1; %more = ne %next, u32:0
            yield %more, %next
          }
          %first = eq %lane, u32:0; %group = shr %i, u32:8
          %total = read @s, %first, u32:0
          write @sums, %first, %group, %total
        }",
    );
    let values = Vec::from_iter((0..768).map(|i| i * i * i));
    let (x, sums) = (upload(&values), upload(&[0; 3]));
    launch(&routine, &[at(&x, 0), at(&sums, 0)], 768);
    assert_eq!(download(&sums, 3), Vec::from_iter(values.chunks(256).map(|it| it.iter().sum())));
}

#[test]
#[ignore = "needs OpenCL"]
fn addresses_reach_into_a_buffer_and_no_further() {
    let (routine, x, y) = (load(ADD), upload(&[1, 2, 3, 4]), upload(&[0; 5]));
    launch(&routine, &[at(&x, 1), Argument::Scalar(10), at(&y, 2)], 2);
    // The queue keeps the kernel and the input alive, and orders the reuse of the input's memory.
    drop((routine, x));
    let reused = upload(&[9; 4]);
    assert_eq!(download(&y, 5), [0, 0, 12, 13, 0]);
    // SAFETY: the launch is refused.
    let beyond = unsafe { load(ADD).launch(&[at(&reused, 1), Argument::Scalar(0), at(&y, 0)], 4) };
    assert!(matches!(beyond, Err(Error::UnknownAddress(_))), "{beyond:?}");
}

#[test]
#[ignore = "needs OpenCL"]
fn long_arrays_on_the_host_pass_in_chunks() {
    let count = (5 << 20) + 3;
    let longest = std::cell::Cell::new(0);
    let pack = |range: Range<usize>, packed: *mut u8| {
        longest.set(longest.get().max(range.len()));
        for (k, position) in range.enumerate() {
            // SAFETY: the device gives aligned room for the range.
            unsafe { packed.cast::<u64>().add(k).write(position as u64) };
        }
    };
    let y = Buffer::new(device().context(), 8 * count).unwrap();
    launch(&load(ADD), &[Argument::Host(&pack), Argument::Scalar(7), at(&y, 0)], count);
    assert!(download(&y, count).into_iter().eq(7..count as u64 + 7));
    assert!(longest.get() <= 2 << 20);
}

#[test]
#[ignore = "needs OpenCL"]
fn hundreds_of_arguments_go_through_a_table() {
    let builder = Builder::new();
    let mut sum = builder.constant(DType::U64, 0);
    for _ in 0..150 {
        let [x, k] =
            [builder.input(DType::U64), builder.scalar(DType::U64)].map(|it| builder.load(it));
        sum = builder.op(Op::ADD, &[sum, builder.op(Op::MUL, &[x, k])]);
    }
    let (buffer, on) =
        (roundonce_ir::Array::Buffer(builder.buffer(DType::U64)), builder.constant(DType::Bool, 1));
    sum = builder.op(Op::ADD, &[sum, builder.read(buffer, on, builder.constant(DType::U32, 1))]);
    [(); 2].map(|()| builder.output(DType::U64)).into_iter().for_each(|y| builder.store(y, sum));
    let routine = device().load(&builder.finish(), true).unwrap();

    let (x, y) = (upload(&Vec::from_iter(0..200)), upload(&[0; 4]));
    let mut args = Vec::from_iter((0..150).flat_map(|n| [at(&x, n), Argument::Scalar(n as u64)]));
    args.extend([at(&x, 100), at(&y, 1), Argument::Discarded]);
    launch(&routine, &args, 2);
    let expected = |i: u64| (0..150).map(|n| (n + i) * n).sum::<u64>() + 101;
    assert_eq!(download(&y, 4), [0, expected(0), expected(1), 0]);
}

#[test]
#[ignore = "needs OpenCL"]
fn the_largest_local_array_is_each_invocations_own() {
    let routine = load(
        "input @x: u64; output @y: u64; local @a: u64 [32768]
        kernel {
          %x = load @x; %i = index; %far = sub u32:32767, %i; %beside = sub %far, u32:1
          write @a, bool:true, %far, %x
          %at = cast.u32 %x; %own = read @a, bool:true, %at; %unset = read @a, bool:true, %beside
          %y = add %own, %unset; store @y, %y
        }",
    );
    // Only 256 of them fit in the scratch memory at once.
    let values = Vec::from_iter((0..300).map(|i| 32767 - i));
    let x = upload(&values);
    launch(&routine, &[at(&x, 0), at(&x, 0)], 300);
    assert_eq!(download(&x, 300), values);
}

#[test]
#[ignore = "needs OpenCL"]
fn without_wide_atomics_a_sum_goes_by_halves_and_a_minimum_is_refused() {
    let shortcomings = device().shortcomings().iter().map(|it| it.ability);
    let abilities = Abilities::without(shortcomings.chain([Ability::WideAtomics]));
    let load = |update: &str| {
        let text = "input @x: u64; buffer @b: u64
            kernel {; %x = load @x; atomic.UPDATE @b, bool:true, u32:0, %x; }";
        Routine::load(device().context(), &parse(&text.replace("UPDATE", update)), true, &abilities)
    };
    let values = Vec::from_iter((1..1000_u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let sum = values.iter().fold(5_u64, |sum, &it| sum.wrapping_add(it));
    for (update, expected) in [("add", sum), ("xor", values.iter().fold(5, |all, it| all ^ it))] {
        let (x, total) = (upload(&values), upload(&[5]));
        launch(&load(update).unwrap(), &[at(&x, 0), at(&total, 0)], values.len());
        assert_eq!(download(&total, 1), [expected]);
    }
    let error = load("min").err().unwrap();
    assert!(error.to_string().contains("cl_khr_int64_extended_atomics"), "{error}");
}

#[test]
#[ignore = "needs OpenCL"]
fn limits_are_errors() {
    let large = Buffer::new(device().context(), usize::MAX / 4).err();
    assert!(matches!(large, Some(Error::LargeAllocation { .. })), "{large:?}");
    let builder = Builder::new();
    (0..10_000).for_each(|_| _ = builder.buffer(DType::U8));
    let many = device().load(&builder.finish(), true).err();
    assert!(matches!(many, Some(Error::Limit(_))), "{many:?}");
}

#[test]
#[ignore = "needs OpenCL"]
fn threads_share_a_routine() {
    let routine = load(ADD);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let routine = &routine;
            scope.spawn(move || {
                let x = upload(&[0; 3]);
                (0..50).for_each(|_| {
                    launch(routine, &[at(&x, 0), Argument::Scalar(thread), at(&x, 0)], 3)
                });
                assert_eq!(download(&x, 3), [50 * thread; 3]);
            });
        }
    });
}

#[cfg(unix)]
#[test]
#[ignore = "needs OpenCL"]
fn a_child_of_fork_gets_an_error() {
    let (context, mut status) = (device().context(), 1);
    // SAFETY: the child takes no lock, and ends at once.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let errors = [context.wait().err(), Buffer::new(context, 8).err()];
            libc::_exit(i32::from(errors != [Some(Error::Forked), Some(Error::Forked)]));
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}
