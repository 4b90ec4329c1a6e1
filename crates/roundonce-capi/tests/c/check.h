/* What the C tests share. */
#include <fenv.h>
#include <stdio.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static const int fenv_modes[4] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
static int failures;

#define CHECK(condition) \
    ((condition) ? 0 : (failures++, printf("line %d, mode %#x: %s\n", __LINE__, fegetround(), #condition)))

/* These compare bits, which flushing cannot fool. */
static inline int same(double a, double b) { return !memcmp(&a, &b, sizeof a); }
static inline int samef(float a, float b) { return !memcmp(&a, &b, sizeof a); }

static inline void flush_subnormals(void) {
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
    unsigned long fpcr;
    __asm__ volatile("mrs %0, fpcr\n orr %0, %0, 1 << 24\n msr fpcr, %0" : "=&r"(fpcr));
#endif
}
