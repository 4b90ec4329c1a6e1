// The guest under qemu-user: jobs come on standard input and go back on standard output.

#define _GNU_SOURCE
#include "job.h"
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static sigjmp_buf recovery;

static void protect(uint64_t page, int usable) {
    if (mprotect((void *)page, PAGE, usable ? PROT_READ | PROT_WRITE : PROT_NONE))
        abort();
}

static void record_fault(int signal, siginfo_t *info, void *context) {
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#if defined __x86_64__
    job->fault_pc = machine->gregs[REG_RIP];
#elif defined __aarch64__
    job->fault_pc = machine->pc;
#else
    job->fault_pc = machine->__gregs[REG_PC];
#endif
    job->fault = 1 + signal;
    job->fault_address = (uint64_t)info->si_addr;
    siglongjmp(recovery, 1);
}

static void transfer(int sending, uint64_t from, uint64_t to) {
    while (from < to) {
        char *bytes = (char *)JOB + from;
        ssize_t done = sending ? write(1, bytes, to - from) : read(0, bytes, to - from);
        if (done <= 0)
            exit(0);
        from += done;
    }
}

static void map(uint64_t start, uint64_t end, int access) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap((void *)start, end - start, access, flags, -1, 0) == MAP_FAILED)
        abort();
}

int main(void) {
    static char signal_stack[1 << 18];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, 0);
    struct sigaction action = {.sa_sigaction = record_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (int *signal = (int[]){SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, 0}; *signal; signal++)
        sigaction(*signal, &action, 0);
    map(CODE, JOB, PROT_READ | PROT_WRITE | PROT_EXEC);
    map(JOB, END, PROT_READ | PROT_WRITE);
    for (;;) {
        transfer(0, 0, sizeof *job);
        transfer(0, sizeof *job, job->size);
        if (!sigsetjmp(recovery, 0))
            run_job();
        protect_fences(1);
        transfer(1, 0, job->size);
    }
}
