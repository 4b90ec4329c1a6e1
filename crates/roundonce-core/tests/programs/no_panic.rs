//! Links only if the optimiser finds no path to a panic. It has no allocator either.

#![no_std]
#![no_main]

mod exercise;

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    let mut run = exercise::Run::new();
    loop {
        run.step();
        core::hint::black_box(run.digest);
        #[cfg(with_a_panic)]
        assert!(run.digest != 0);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn something_can_panic() -> !;
    }
    something_can_panic()
}
