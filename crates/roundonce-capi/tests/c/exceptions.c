/* Compares the invalid, divide-by-zero and overflow exceptions of libm's names with glibc's.
 *
 * usage: exceptions LIBRARY NAME...
 *
 * Every exception that a call should not raise is set to trap, where the processor can. So one that
 * is raised and cleared again is found too. */
#define _GNU_SOURCE
#include "check.h"
#include <dlfcn.h>
#include <float.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

#define SERIOUS (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#ifndef SAMPLES
#define SAMPLES 4000
#endif

typedef void (*Code)(void);
/* Arguments and results travel as bits, so that passing one raises nothing. */
typedef union { uint64_t bits; double wide; float narrow; } Number;

/* The function under test, and its current arguments. */
static struct {
    const char *name;
    int is_float, arity, is_sincos, follows_mode;
    Code ours, prefixed, glibc;
    Number args[3];
} it;
static long calls;

static Code find(void *library, const char *name) {
    return (union { void *data; Code code; }){dlsym(library, name)}.code;
}

/* Older versions of glibc lack these. */
static double plain_rsqrt(double x) { return 1 / sqrt(x); }
static float plain_rsqrtf(float x) { return 1 / sqrtf(x); }

#define CALL(T, field) \
    if (it.is_sincos) ((void (*)(T, T *, T *))code)(x[0].field, &result.field, &cosine.field); \
    else if (it.arity == 1) result.field = ((T(*)(T))code)(x[0].field); \
    else if (it.arity == 2) result.field = ((T(*)(T, T))code)(x[0].field, x[1].field); \
    else result.field = ((T(*)(T, T, T))code)(x[0].field, x[1].field, x[2].field)

static uint64_t call(Code code) {
    Number *x = it.args, result = {0}, cosine = {0};
    if (it.is_float) { CALL(float, narrow); } else { CALL(double, wide); }
    return result.bits ^ cosine.bits << 1;
}

static void fail(const char *problem) {
    printf("%s(", it.name);
    for (int i = 0; i < it.arity; i++) printf(i ? ", %#lx" : "%#lx", (unsigned long)it.args[i].bits);
    printf(") %s\n", problem);
    if (++failures == 50) exit(1);
}

static void trapped(int signal_number) {
    fail("traps");
    exit(signal_number);
}

static uint64_t infinity(void) { return it.is_float ? 0x7f800000 : 0x7ff0000000000000; }
static uint64_t sign(void) { return 1ull << (it.is_float ? 31 : 63); }
static uint64_t quiet(void) { return 1ull << (it.is_float ? 22 : 51); }

/* The exceptions that C leaves to the implementation for these arguments. */
static int optional(void) {
    int nans = 0, zeros = 0, infinities = 0;
    for (int i = 0; i < it.arity; i++) {
        uint64_t magnitude = it.args[i].bits & ~sign();
        if (magnitude > infinity() && !(magnitude & quiet())) return FE_INVALID;
        nans += magnitude > infinity(), zeros += !magnitude, infinities += magnitude == infinity();
    }
    if (!zeros || !infinities) return 0;
    return it.arity == 3 && nans ? FE_INVALID : !strncmp(it.name, "pow", 3) ? FE_DIVBYZERO : 0;
}

/* Calls in the current modes, with traps for all but the allowed exceptions. */
static uint64_t call_strictly(Code code, int required, int allowed) {
    int mode = fegetround();
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(SERIOUS & ~allowed);
    int traps = fegetexcept();
    uint64_t result = call(code);
    if (fegetexcept() != traps || fegetround() != mode) fail("changes the modes");
    int raised = fetestexcept(SERIOUS);
    fedisableexcept(SERIOUS);
    if (raised & ~allowed) fail("raises an exception that glibc does not");
    if (required & ~raised) fail("lacks an exception that glibc raises");
    return result;
}

static void check(void) {
    int mode = fenv_modes[calls++ % 4];
    fesetenv(FE_DFL_ENV);
    if (it.follows_mode) fesetround(mode);
    call(it.glibc);
    int expected = fetestexcept(SERIOUS), open = optional();
    int required = expected & ~open, allowed = expected | open;
    if (it.follows_mode) {
        call_strictly(it.ours, required, allowed);
        if (mode == FE_TONEAREST) call_strictly(it.prefixed, 0, allowed);
        return;
    }

    feclearexcept(FE_ALL_EXCEPT);
    uint64_t result = call(it.ours);
    if ((fetestexcept(SERIOUS) & ~open) != required) fail("differs from glibc with no traps");
    fesetround(mode);
    if (calls % 3 == 0) flush_subnormals();
    if (call_strictly(it.ours, required, allowed) != result) fail("depends on the modes");
    if (it.prefixed && call_strictly(it.prefixed, 0, open) != result) fail("differs with its prefix");
}

static Number number(double value) {
    Number result = {0};
    if (it.is_float) result.narrow = value; else result.wide = value;
    return result;
}

/* Poles, ends of domains, and where the functions overflow, vanish or change their method. */
static const double landmarks[] = {
    0, 1, 2, 0.5, 3, INFINITY, FLT_MAX, DBL_MAX, FLT_MIN, DBL_MIN, 0x1p-149, 0x1p-1074, 0x1p23, 0x1p52,
    M_PI_2, M_PI, 0x1p-60, 0x1p36, 0x1p64, 0x1p512, 0x1p-512, 6, 27.3, 128, 150, 1024, 1075,
    38.53183944498959, 88.72283905206835, 89.41598623262830,
    308.2547155599167, 709.782712893384, 710.4758600739439, 745.1332191019411};
/* Each has two neighbours and two signs. So has NaN, whose lower neighbour is signalling. */
#define SPECIALS (6 * (COUNT(landmarks) + 1))

static Number special(size_t index) {
    Number x = number(index / 6 < COUNT(landmarks) ? landmarks[index / 6] : NAN);
    x.bits = ((x.bits + index % 3 - 1) & (sign() - 1)) | (index % 6 < 3 ? 0 : sign());
    return x;
}

static uint64_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 0xd1342543de82ef95 + 1;
    return state ^ state >> 32;
}

static Number sample(void) {
    uint64_t bits = random_bits();
    switch (random_bits() % 4) {
    case 0: return (Number){bits & (2 * sign() - 1)};
    case 1: return number(ldexp((int64_t)bits, -68 + (int)(random_bits() % 17)));
    case 2: return number((int8_t)bits / 2.0);
    default: return special(bits % SPECIALS);
    }
}

static int is_one_of(const char *stem, const char *names) {
    char word[64];
    snprintf(word, sizeof word, " %s ", stem);
    return strstr(names, word) != NULL;
}

static void choose(const char *name, void *ours, void *glibc) {
    char stem[32], prefixed[64];
    int length = strlen(name);
    it.name = name;
    it.is_float = name[length - 1] == 'f' && strcmp(name, "erf");
    snprintf(stem, sizeof stem, "%.*s", length - it.is_float, name);
    snprintf(prefixed, sizeof prefixed, "roundonce_%s", name);
    it.arity = is_one_of(stem, " atan2 fmax fmaximum fmin fminimum fmod hypot pow ") ? 2
               : is_one_of(stem, " fma ") ? 3 : 1;
    it.is_sincos = is_one_of(stem, " sincos ");
    it.follows_mode = is_one_of(stem, " fma sqrt ");
    it.ours = find(ours, name), it.prefixed = find(ours, prefixed), it.glibc = find(glibc, name);
    if (is_one_of(stem, " rsqrt ")) it.glibc = it.is_float ? (Code)plain_rsqrtf : (Code)plain_rsqrt;
    if (!it.ours || !it.glibc || it.ours == it.glibc) exit(printf("%s is missing\n", name));
}

int main(int argc, char **argv) {
    void *ours = dlopen(argv[1], RTLD_NOW), *glibc = dlopen(LIBM_SO, RTLD_NOW);
    if (!ours || !glibc) exit(printf("%s\n", dlerror()));
    signal(SIGFPE, trapped);

    /* Three arguments come from the first few landmarks only. */
    const size_t choices[] = {0, SPECIALS, SPECIALS, 48};
    for (int name = 2; name < argc; name++) {
        choose(argv[name], ours, glibc);
        size_t base = choices[it.arity], combinations = 1;
        for (int i = 0; i < it.arity; i++) combinations *= base;
        for (size_t n = 0; n < combinations + SAMPLES; n++) {
            fesetenv(FE_DFL_ENV);
            size_t rest = n;
            for (int i = 0; i < it.arity; i++, rest /= base)
                it.args[i] = n < combinations ? special(rest % base) : sample();
            check();
        }
    }
    /* At least 62 functions of one argument, 16 of two and 2 of three. */
    CHECK(calls >= 62 * 210 + 16 * 210 * 210 + 2 * 48 * 48 * 48 + 80L * SAMPLES);
    return failures != 0;
}
