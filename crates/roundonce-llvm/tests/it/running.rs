//! What the conformance suite does not reach: host calls, scratch memory, threads and unloading.

use roundonce_ir::{DType, Executable, HostFunction, Module};
use roundonce_llvm::{Code, Machine, Routine};
use std::sync::{Arc, Mutex};

fn compile(text: &str) -> Code {
    let module: Module = format!("version 1\n{text}").parse().unwrap();
    Code::compile(&module, true, &Machine::host().unwrap())
}

/// Runs a kernel from `u32` to `u32`.
fn map(routine: &Routine, mut x: Vec<u32>) -> Vec<u32> {
    // SAFETY: the array has that many elements, and an output may be an input.
    unsafe { routine.run(&[x.as_mut_ptr().cast(); 2], x.len(), false) }.unwrap();
    x
}

fn scale(factor: u32) -> Routine {
    let body = format!("%x = load @x\n%y = mul %x, u32:{factor}\nstore @y, %y");
    compile(&format!("input @x: u32\noutput @y: u32\nkernel {{\n{body}\n}}")).load().unwrap()
}

#[test]
#[ignore = "needs LLVM"]
fn each_invocation_calls_the_host_once_even_in_the_last_group() {
    let kernel = "input @x: i8\nbuffer @y: bf16\nhost @h: bf16\nkernel {
        %x = load @x
        %wide = cast.f64 %x
        %negative = lt %x, i8:0
        if %negative {
            %r = host @h, %x, %wide, %negative
            %i = index
            write @y, bool:true, %i, %r
            yield
        } else {
            yield
        }\n}";
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let function = HostFunction::new(vec![DType::I8, DType::F64, DType::Bool], move |args| {
        log.lock().unwrap().push(args.to_vec());
        0xffff_3f00 | args[0]
    });
    let mut x: Vec<i8> = (1..=43).map(|i| if i % 3 == 0 { i } else { -i }).collect();
    let mut y = vec![0_u16; x.len()];
    let args =
        [x.as_mut_ptr().cast(), y.as_mut_ptr().cast(), (&raw const function).cast_mut().cast()];
    // SAFETY: both arrays have that many elements, and the function outlives the call.
    unsafe { compile(kernel).load().unwrap().run(&args, x.len(), false) }.unwrap();

    assert!(
        x.iter().zip(y).all(|(&x, y)| y == if x < 0 { 0x3f00 | u16::from(x as u8) } else { 0 })
    );
    let call = |&x: &i8| vec![u64::from(x as u8), f64::from(x).to_bits(), 1];
    assert_eq!(*seen.lock().unwrap(), x.iter().filter(|&&x| x < 0).map(call).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs LLVM"]
fn large_local_arrays_lie_in_scratch_memory() {
    let code = compile(
        "input @x: u32\noutput @y: u32\nlocal @l: u32 [32768]\nkernel {
        %x = load @x
        write @l, bool:true, %x, %x
        %even = and %x, u32:0xfffe
        %y = read @l, bool:true, %even
        store @y, %y\n}",
    );
    assert!(!code.text("k").contains("_scratch_bytes\" = constant i64 0,"));
    let (routine, x) = (code.load().unwrap(), (0..75).map(|i| 32767 - i % 50).collect::<Vec<_>>());
    let expected: Vec<_> = x.iter().map(|&x| if x % 2 == 0 { x } else { 0 }).collect();
    let small_stack = std::thread::Builder::new().stack_size(64 << 10);
    assert_eq!(small_stack.spawn(move || map(&routine, x)).unwrap().join().unwrap(), expected);
}

#[test]
#[ignore = "needs LLVM"]
fn threads_compile_at_once_and_hand_their_routines_on() {
    let threads: Vec<_> = (2..10).map(|factor| std::thread::spawn(move || scale(factor))).collect();
    for (factor, thread) in (2..).zip(threads) {
        assert_eq!(map(&thread.join().unwrap(), vec![1, 10]), [factor, 10 * factor]);
    }
}

/// Other tests would map code meanwhile, so this one runs again in a process of its own.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs LLVM"]
fn dropping_a_routine_unmaps_its_code() {
    if std::env::var_os("ALONE").is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let name = "running::dropping_a_routine_unmaps_its_code";
        let output = again.args(["--ignored", "--exact", name]).env("ALONE", "1").output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
    let mapped = || {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains(" rwx"), "{maps}");
        maps.matches("r-xp 00000000 00:00 0").count()
    };
    let (before, routine) = (mapped(), scale(3));
    assert_eq!(mapped(), before + 1);
    drop(routine);
    assert_eq!(mapped(), before);
}
