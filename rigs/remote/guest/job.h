// One launch, as src/job.rs lays it out at the address JOB. The guest sends the same bytes back.

#include <stdint.h>

#define PAGE 4096

struct call {
    uint64_t entry, start, end;
};

struct job {
    // Read and written by checked_call, which knows their offsets.
    uint64_t args, scratch;
    uint64_t float_state, float_state_before, float_state_after;
    uint64_t clobbered; // 0, or 1 + the position of a register that the kernel had to keep

    uint64_t fault, fault_pc, fault_address; // 0, or 1 + a signal or an exception vector
    uint64_t size;
    uint64_t code, code_size; // no bytes if the code is that of the last job
    uint64_t fences, fence_count;
    struct call calls[2]; // the second has no entry unless it streams
};

static struct job *const job = (struct job *)JOB;

// Calls a kernel under the job's floating-point state, with a mark in each callee-saved register.
void checked_call(struct job *job, uint64_t start, uint64_t end, uint64_t entry);

static void protect(uint64_t page, int usable);

static void protect_fences(int usable) {
    for (uint64_t i = 0; i < job->fence_count; i++)
        protect(((uint64_t *)job->fences)[i], usable);
}

static void run_job(void) {
    for (uint64_t i = 0; i < (job->code_size + 7) / 8; i++)
        ((volatile uint64_t *)CODE)[i] = ((uint64_t *)job->code)[i];
    __builtin___clear_cache((char *)CODE, (char *)CODE + job->code_size);
    protect_fences(0);
    for (struct call *call = job->calls; call < job->calls + 2 && call->entry; call++) {
        checked_call(job, call->start, call->end, call->entry);
        if (job->float_state_after != job->float_state_before)
            return;
    }
}
