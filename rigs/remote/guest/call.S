// checked_call(job, start, end, entry) of job.h. The mark in a register is MARK + its position.

#define ARGS 0
#define SCRATCH 8
#define STATE 16
#define BEFORE 24
#define AFTER 32
#define CLOBBERED 40
#define MARK 0x5a5a5a5a5a5a0000

    .text
    .globl checked_call
    .balign 4
checked_call:

#if defined __x86_64__

    .intel_syntax noprefix
    .macro each action
    .set position, 0
    .irp register, rbx, rbp, r12, r13, r14, r15
    .set position, position + 1
    \action \register
    .endr
    .endm
    .macro mark register
    push \register
    movabs \register, MARK + position
    .endm
    .macro check register
    movabs rax, MARK + position
    cmp rax, \register
    je 1f
    mov qword ptr [JOB + CLOBBERED], position
1:  mov \register, [rsp + 56 - 8 * position]
    .endm

    each mark
    push 0x1f80
    mov r11, rcx
    mov rdi, [JOB + ARGS]
    mov rcx, [JOB + SCRATCH]
    ldmxcsr [JOB + STATE]
    stmxcsr [JOB + BEFORE]
    call r11
    stmxcsr [JOB + AFTER]
    ldmxcsr [rsp]
    each check
    add rsp, 56
    ret

#elif defined __aarch64__

    // The state is FPCR in the low half and FPSR in the high half.
    .macro state offset
    mrs x10, fpcr
    mrs x11, fpsr
    stp w10, w11, [x9, \offset]
    .endm
    .macro each action
    .set position, 0
    .irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29
    .set position, position + 1
    \action \register, mov
    .endr
    .irp register, d8, d9, d10, d11, d12, d13, d14, d15
    .set position, position + 1
    \action \register, fmov
    .endr
    .endm
    .macro mark register, move
    str \register, [sp, 8 * position]
    add x10, x12, position
    \move \register, x10
    .endm
    .macro check register, move
    \move x10, \register
    sub x10, x10, x12
    cmp x10, position
    b.eq 1f
    mov x10, position
    str x10, [x9, CLOBBERED]
1:  ldr \register, [sp, 8 * position]
    .endm

    str x30, [sp, -160]!
    ldr x12, =MARK
    each mark
    mov x9, x0
    mov x16, x3
    ldp x0, x3, [x9, ARGS]
    ldp w10, w11, [x9, STATE]
    msr fpcr, x10
    msr fpsr, x11
    state BEFORE
    blr x16
    mov x9, JOB
    state AFTER
    msr fpcr, xzr
    ldr x12, =MARK
    each check
    ldr x30, [sp], 160
    ret

#else

    .macro each action
    .set position, 0
    .irp register, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11
    .set position, position + 1
    \action \register, , mv, mv
    .endr
    .irp register, fs0, fs1, fs2, fs3, fs4, fs5, fs6, fs7, fs8, fs9, fs10, fs11
    .set position, position + 1
    \action \register, f, fmv.d.x, fmv.x.d
    .endr
    .endm
    .macro mark register, kind, put, get
    \kind\()sd \register, 8 * position(sp)
    addi t1, t2, position
    \put \register, t1
    .endm
    .macro check register, kind, put, get
    \get t1, \register
    sub t1, t1, t2
    li t3, position
    beq t1, t3, 1f
    sd t3, CLOBBERED(t0)
1:  \kind\()ld \register, 8 * position(sp)
    .endm

    addi sp, sp, -208
    sd ra, 0(sp)
    li t2, MARK
    each mark
    mv t0, a0
    mv t3, a3
    ld a0, ARGS(t0)
    ld a3, SCRATCH(t0)
    ld t1, STATE(t0)
    fscsr t1
    frcsr t1
    sd t1, BEFORE(t0)
    jalr t3
    li t0, JOB
    fscsr t1, zero
    sd t1, AFTER(t0)
    li t2, MARK
    each check
    ld ra, 0(sp)
    addi sp, sp, 208
    ret

#endif

    .section .note.GNU-stack, ""
