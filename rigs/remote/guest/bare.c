// The guest under Bochs, with no system. It reads each job from the start of the disk, and stops
// in the debugger, where the host dumps the memory.

#include "job.h"

#define SECTOR 4096
#define LONGEST_TRANSFER 0x10000
enum { DISK = 0x1f0, DMA = 0xc000, PCI_ADDRESS = 0xcf8, PCI_DATA = 0xcfc };

// One entry for each page of memory, from boot.S.
extern volatile uint64_t page_table[];

static void out8(uint16_t port, uint8_t value) {
    __asm__ volatile("outb %0, %1" ::"a"(value), "d"(port) : "memory");
}

static void out32(uint16_t port, uint32_t value) {
    __asm__ volatile("outl %0, %1" ::"a"(value), "d"(port) : "memory");
}

static uint8_t in8(uint16_t port) {
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "d"(port) : "memory");
    return value;
}

static void protect(uint64_t page, int usable) {
    page_table[page / PAGE] = page | (usable ? 3 : 0);
    __asm__ volatile("invlpg (%0)" ::"r"(page) : "memory");
}

static void enable_dma(void) {
    const uint32_t controller = 0x80000900; // bus 0, device 1, function 1
    out32(PCI_ADDRESS, controller + 0x20), out32(PCI_DATA, DMA | 1);
    out32(PCI_ADDRESS, controller + 0x04), out32(PCI_DATA, 5);
}

// Whole sectors that do not cross a multiple of the longest transfer.
static void read_disk(uint32_t offset, uint32_t bytes) {
    static volatile uint32_t region[2] __attribute__((aligned(8)));
    region[0] = JOB + offset;
    region[1] = 1u << 31 | bytes % LONGEST_TRANSFER;
    out32(DMA + 4, (uint64_t)region);
    out8(DMA + 2, 6); // clears the last status
    out8(DISK + 6, 0xe0);
    out8(DISK + 2, bytes / SECTOR);
    for (int i = 0; i < 3; i++)
        out8(DISK + 3 + i, offset / SECTOR >> 8 * i);
    out8(DISK + 7, 0xc8); // READ DMA
    out8(DMA, 9);
    while (!(in8(DMA + 2) & 4)) {
    }
    out8(DMA, 0);
    in8(DISK + 7);
}

static void receive(void) {
    read_disk(0, SECTOR);
    for (uint32_t offset = SECTOR, bytes; offset < job->size; offset += bytes) {
        uint32_t left = (job->size - offset + SECTOR - 1) / SECTOR * SECTOR;
        uint32_t room = LONGEST_TRANSFER - offset % LONGEST_TRANSFER;
        read_disk(offset, bytes = left < room ? left : room);
    }
}

static void reply(void) {
    protect_fences(1);
    __asm__ volatile("xchg %%bx, %%bx" ::: "memory");
}

_Noreturn void serve(void) {
    enable_dma();
    for (;;) {
        receive();
        run_job();
        reply();
    }
}

// Entered on a fresh stack.
_Noreturn void recover(uint64_t vector, uint64_t pc, uint64_t address) {
    job->fault = 1 + vector;
    job->fault_pc = pc;
    job->fault_address = address;
    reply();
    serve();
}
