// The ROM of the machine under Bochs: from reset to 64-bit mode with AVX-512, and its exceptions.

#define ROM 0xf0000
#define TOP_TABLE 0x1000
#define DIRECTORY 0x3000
#define GATES 0x4000
#define PAGE_TABLE 0x100000
#define STACK CODE

    .intel_syntax noprefix
    .globl reset, page_table
    .set page_table, PAGE_TABLE

    .section .reset, "ax"
    .code16
reset:
    .byte 0xea // a far jump
    .word 0, ROM >> 4
    .balign 16

    .section .start, "ax"
start:
    lgdt cs:[segment_table - start]
    mov eax, 0x33 // protected mode, with the caches on
    mov cr0, eax
    .byte 0x66, 0xea // a far jump
    .long protected
    .word 8

    .code32
    .macro fill table, first, count
    mov eax, \first + 3
    xor ecx, ecx
1:  mov [\table + 8 * ecx], eax
    add eax, 4096
    inc ecx
    cmp ecx, \count
    jb 1b
    .endm
protected:
    mov ax, 16
    mov ds, ax
    mov es, ax
    mov ss, ax
    fill TOP_TABLE, 0x2000, 1
    fill 0x2000, DIRECTORY, 1
    fill DIRECTORY, PAGE_TABLE, END>>21
    fill PAGE_TABLE, 0, END>>12
    mov dword ptr [PAGE_TABLE], 0 // a null pointer faults
    mov eax, TOP_TABLE
    mov cr3, eax
    mov eax, 0x40620 // PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
    mov cr4, eax
    mov ecx, 0xc0000080
    mov eax, 0x100 // long mode
    xor edx, edx
    wrmsr
    mov eax, 0x80000033
    mov cr0, eax
    jmp 24:long_mode

    .code64
long_mode:
    xor ecx, ecx
    xor edx, edx
    mov eax, 0xe7 // x87, SSE, AVX and the three parts of AVX-512
    xsetbv
    mov edi, GATES
    mov eax, offset handlers
1:  mov [rdi], ax
    mov dword ptr [rdi + 2], 0x8e000018
    mov word ptr [rdi + 6], ROM >> 16
    add eax, 16
    add edi, 16
    cmp edi, GATES + 32 * 16
    jb 1b
    lidt [rip + gate_table]
    mov esp, STACK
    call serve

    .balign 16
handlers:
    .set vector, 0
    .rept 32
    mov edi, vector
    .if (0x60227d00 >> vector) & 1
    pop rax // an error code
    .endif
    jmp exception
    .balign 16
    .set vector, vector + 1
    .endr
exception:
    pop rsi
    mov rdx, cr2
    mov esp, STACK
    cld
    call recover

segments:
    .quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff, 0x00af9b000000ffff
segment_table:
    .word 31
    .long segments
gate_table:
    .word 32 * 16 - 1
    .quad GATES

    .section .note.GNU-stack, ""
