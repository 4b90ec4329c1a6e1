/* Checks the rounding, the exceptions and errno of libm's names.
 *
 * The invalid, divide-by-zero and overflow exceptions and errno are compared with glibc's. A math function's value
 * and all its exceptions, in each mode, are compared with those of its _rounded form, which the oracle checks
 * against MPFR. C's Annex F allows an undeserved inexact exception, and so does this test.
 *
 * usage: exceptions LIBRARY NAME...
 *
 * Every exception that a call should not raise is set to trap, where the processor can. So one that
 * is raised and cleared again is found too. */
#define _GNU_SOURCE
#include "check.h"
#include <dlfcn.h>
#include <errno.h>
#include <float.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

#define SERIOUS (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW)
#define CHECKED (SERIOUS | FE_UNDERFLOW)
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
    int is_float, arity, is_sincos, is_lgamma, is_instruction;
    Code ours, prefixed, rounded, glibc;
    Number args[3];
} it;
static long calls;
static int sign_of_gamma;

static Code find(void *library, const char *name) {
    return (union { void *data; Code code; }){dlsym(library, name)}.code;
}

/* Older versions of glibc lack these. */
static double plain_rsqrt(double x) { return x == 0 ? (errno = ERANGE, 1 / x) : 1 / sqrt(x); }
static float plain_rsqrtf(float x) { return x == 0 ? (errno = ERANGE, 1 / x) : 1 / sqrtf(x); }

#define CALL(T, field) \
    if (it.is_sincos) ((void (*)(T, T *, T *))code)(x[0].field, &result.field, &cosine.field); \
    else if (it.is_lgamma) result.field = ((T(*)(T, int *))code)(x[0].field, &sign_of_gamma); \
    else if (it.arity == 1) result.field = ((T(*)(T))code)(x[0].field); \
    else if (it.arity == 2) result.field = ((T(*)(T, T))code)(x[0].field, x[1].field); \
    else result.field = ((T(*)(T, T, T))code)(x[0].field, x[1].field, x[2].field)

static uint64_t call(Code code) {
    Number *x = it.args, result = {0}, cosine = {0};
    if (it.is_float) { CALL(float, narrow); } else { CALL(double, wide); }
    return result.bits ^ cosine.bits << 1;
}

#define CALL_ROUNDED(T, field) \
    if (it.arity == 1) result.field = ((T(*)(T, int, unsigned *))it.rounded)(x[0].field, mode, &flags); \
    else result.field = ((T(*)(T, T, int, unsigned *))it.rounded)(x[0].field, x[1].field, mode, &flags)

/* The library numbers the modes as fenv_modes lists them. */
static uint64_t call_rounded(int mode, int *exceptions) {
    const int by_bit[] = {FE_INEXACT, FE_UNDERFLOW, FE_OVERFLOW, FE_DIVBYZERO, FE_INVALID};
    Number *x = it.args, result = {0};
    unsigned flags;
    if (it.is_float) { CALL_ROUNDED(float, narrow); } else { CALL_ROUNDED(double, wide); }
    *exceptions = 0;
    for (int bit = 0; bit < 5; bit++) *exceptions |= flags >> bit & 1 ? by_bit[bit] : 0;
    return result.bits;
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
    feenableexcept(CHECKED & ~allowed);
    int traps = fegetexcept();
    uint64_t result = call(code);
    if (fegetexcept() != traps || fegetround() != mode) fail("changes the modes");
    int raised = fetestexcept(FE_ALL_EXCEPT);
    fedisableexcept(CHECKED);
    if (raised & CHECKED & ~allowed) fail("raises an undeserved exception");
    if (required & ~raised) fail("lacks an exception");
    return result;
}

/* To nearest, where glibc's error cannot move a result across an end of the range. It gives the value. */
static uint64_t compare_with_glibc(int open, int *exceptions) {
    fesetenv(FE_DFL_ENV);
    errno = 0;
    uint64_t theirs = call(it.glibc);
    int required = fetestexcept(SERIOUS) & ~open, their_errno = errno, their_sign = sign_of_gamma;
    feclearexcept(FE_ALL_EXCEPT);
    errno = 0;
    uint64_t result = call(it.ours);
    *exceptions = fetestexcept(CHECKED);
    if ((*exceptions & SERIOUS & ~open) != required) fail("raises other exceptions than glibc");
    if (sign_of_gamma != their_sign) fail("gives another sign than glibc");
    /* C leaves errno open on underflow, and glibc has no one rule for a result that is not zero. */
    int is_open = open || ((*exceptions & FE_UNDERFLOW) && ((result | theirs) & ~sign()));
    if (errno != their_errno && !is_open) fail("sets errno otherwise than glibc");
    return result;
}

static void check(void) {
    int mode = calls++ % 4, open = optional(), exceptions;
    uint64_t nearest = compare_with_glibc(open, &exceptions), expected = nearest;
    if (it.is_instruction) {
        if (it.prefixed) call_strictly(it.prefixed, 0, exceptions | FE_UNDERFLOW);
        fesetround(fenv_modes[mode]);
        feclearexcept(FE_ALL_EXCEPT);
        call(it.glibc);
        exceptions = fetestexcept(FE_ALL_EXCEPT);
        call_strictly(it.ours, exceptions & ~open, exceptions | open | FE_UNDERFLOW);
        return;
    }
    if (it.rounded) expected = call_rounded(mode, &exceptions);
    if (!it.is_sincos) fesetround(fenv_modes[mode]);
    if (calls % 3 == 0) flush_subnormals();
    if (call_strictly(it.ours, exceptions, exceptions) != expected) fail("gives another value in this state");
    if (it.prefixed && call_strictly(it.prefixed, 0, 0) != nearest) fail("differs with its prefix");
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

/* Most calls skip the work of setting the flags, since no step raises any for their arguments. This looks for one
 * that does, in enough calls that some take the accurate path. */
static void check_many_ordinary_calls(void) {
    fesetenv(FE_DFL_ENV);
    for (int n = 0; n < 50 * SAMPLES; n++) {
        for (int i = 0; i < it.arity; i++) {
            int exponent = n % 2 ? (int)(random_bits() % 76) - 43 : (int)(random_bits() % 14) - 3;
            it.args[i] = number(ldexp((int64_t)random_bits(), exponent - 63));
        }
        call(it.ours);
        if (fetestexcept(CHECKED)) check(), fesetenv(FE_DFL_ENV);
    }
}

static int is_one_of(const char *stem, const char *names) {
    char word[64];
    snprintf(word, sizeof word, " %s ", stem);
    return strstr(names, word) != NULL;
}

static void choose(const char *name, void *ours, void *glibc) {
    char stem[32], prefixed[64], rounded[64];
    int length = strlen(name);
    it.name = name;
    it.is_lgamma = !strcmp(name + length - 2, "_r");
    length -= 2 * it.is_lgamma;
    it.is_float = name[length - 1] == 'f' && strcmp(name, "erf");
    snprintf(stem, sizeof stem, "%.*s", length - it.is_float, name);
    snprintf(prefixed, sizeof prefixed, "roundonce_%.*s", length, name);
    snprintf(rounded, sizeof rounded, "roundonce_%.*s_rounded", length, name);
    it.arity = is_one_of(stem, " atan2 fmax fmaximum fmin fminimum fmod hypot pow ") ? 2
               : is_one_of(stem, " fma ") ? 3 : 1;
    it.is_sincos = is_one_of(stem, " sincos ");
    it.is_instruction = is_one_of(stem, " fma sqrt ");
    it.ours = find(ours, name), it.prefixed = find(ours, prefixed), it.glibc = find(glibc, name);
    it.rounded = find(ours, rounded);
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
        if (it.rounded) check_many_ordinary_calls();
    }
    printf("%ld calls of %d functions, and %d failures\n", calls, argc - 2, failures);
    /* At least 68 functions of one argument, 16 of two and 2 of three. */
    CHECK(calls >= 68 * 210 + 16 * 210 * 210 + 2 * 48 * 48 * 48 + 86L * SAMPLES);
    return failures != 0;
}
