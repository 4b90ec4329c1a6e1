//! For tests: a caller in the Windows convention that knows what each preserved register holds.
//!
//! It puts its stack pointer in `rbx` and the return address in `rbp`, and patterns in the others.

use std::arch::asm;
use std::arch::x86_64::__m128i;

/// The bit of the flags register that makes the processor trap after each instruction.
pub(in crate::x86) const TRAP_FLAG: u32 = 1 << 8;

/// The values of `rsi`, `rdi` and `r12` to `r15`, and of `xmm6` to `xmm15`.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::x86) struct Patterns(pub [u64; 6], pub [u128; 10]);

impl Patterns {
    pub fn of_caller() -> Self {
        Self(
            std::array::from_fn(|i| 0x0101_0101_0101_0101 * (i as u64 + 1)),
            std::array::from_fn(|i| u128::MAX / 255 * (i as u128 + 7)),
        )
    }
}

/// Runs invocations `0..count`, and fails if a preserved register has changed. With `trap`, the
/// trap flag is set as the call starts, and the handler of the traps must clear it.
///
/// # Safety
///
/// `entry` is an entry of a kernel that takes these arguments and so much scratch memory.
pub(in crate::x86) unsafe fn call(
    entry: *const u8,
    args: *const *mut u8,
    count: usize,
    scratch_bytes: usize,
    trap: bool,
) -> Result<(), String> {
    let mut scratch = vec![0_u8; scratch_bytes];
    let Patterns(mut g, vectors) = Patterns::of_caller();
    let changed: u64;
    // SAFETY: our caller vouches for the call. The stack and the two registers that cannot be
    // operands are restored. Any bits are a vector.
    let vectors = unsafe {
        let mut v = std::mem::transmute::<[u128; 10], [__m128i; 10]>(vectors);
        asm!(
            "push rbx", "push rbp", "sub rsp, 32", "mov rbx, rsp", "lea rbp, [rip + 2f]",
            "pushfq", "or [rsp], r10d", "popfq",
            "call rax",
            "2:",
            "lea rax, [rip + 2b]", "xor rax, rbp", "xor rbx, rsp", "or rax, rbx",
            "add rsp, 32", "pop rbp", "pop rbx",
            inout("rax") entry as u64 => changed,
            in("rcx") args, in("rdx") 0_usize, in("r8") count, in("r9") scratch.as_mut_ptr(),
            in("r10") if trap { TRAP_FLAG } else { 0 },
            inout("rsi") g[0], inout("rdi") g[1], inout("r12") g[2],
            inout("r13") g[3], inout("r14") g[4], inout("r15") g[5],
            inout("xmm6") v[0], inout("xmm7") v[1], inout("xmm8") v[2], inout("xmm9") v[3],
            inout("xmm10") v[4], inout("xmm11") v[5], inout("xmm12") v[6], inout("xmm13") v[7],
            inout("xmm14") v[8], inout("xmm15") v[9],
            clobber_abi("win64"),
        );
        std::mem::transmute::<[__m128i; 10], [u128; 10]>(v)
    };
    let found = Patterns(g, vectors);
    let kept = changed == 0 && found == Patterns::of_caller();
    kept.then_some(()).ok_or_else(|| format!("registers changed: {changed:x} {found:x?}"))
}
