/* Times libm's names in libroundonce beside glibc's. Each line is a function and the two times in ns.
 *
 * usage: libm LIBRARY */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Few enough to stay in cache, and too many for the branch predictor to learn. */
enum { LENGTH = 1 << 14, TURNS = 100 };

static const struct { const char *name; double low, high; } rows[] = {
    {"sin", -3, 3}, {"cos", -3, 3}, {"tan", -3, 3}, {"asin", -1, 1}, {"acos", -1, 1}, {"atan", -3, 3},
    {"atan2", -3, 3}, {"sinh", -3, 3}, {"cosh", -3, 3}, {"tanh", -3, 3}, {"asinh", -3, 3}, {"acosh", 1, 100},
    {"atanh", -1, 1}, {"exp", -3, 3}, {"exp2", -3, 3}, {"exp10", -3, 3}, {"expm1", -3, 3}, {"log", 0, 100},
    {"log2", 0, 100}, {"log10", 0, 100}, {"log1p", 0, 100}, {"pow", 0, 100}, {"cbrt", -3, 3}, {"hypot", -3, 3},
    {"erf", -3, 3}, {"erfc", -3, 3}, {"tgamma", 0, 30}, {"lgamma", 0, 100}};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* A function of one argument ignores the register that holds the second. */
#define ROW(T, suffix) do { \
    static T x[LENGTH], y[LENGTH]; \
    static volatile T result; \
    char name[32]; \
    snprintf(name, sizeof name, "%s" suffix, rows[row].name); \
    for (int i = 0; i < LENGTH; i++) \
        x[i] = rows[row].low + (rows[row].high - rows[row].low) * drand48(), y[i] = 6 * drand48() - 3; \
    double least[2] = {1e30, 1e30}; \
    for (int turn = 0; turn < 2 * TURNS; turn++) { \
        T (*function)(T, T) = (T(*)(T, T))dlsym(libraries[turn % 2], name); \
        double start = now(); \
        for (int i = 0; i < LENGTH; i++) result = function(x[i], y[i]); \
        double time = (now() - start) / LENGTH; \
        if (time < least[turn % 2]) least[turn % 2] = time; \
    } \
    (void)result; \
    printf("%s\t%g\t%g\n", name, least[0], least[1]); \
} while (0)

int main(int argc, char **argv) {
    void *libraries[] = {argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL, dlopen(LIBM_SO, RTLD_NOW)};
    if (!libraries[0] || !libraries[1]) return fprintf(stderr, "cannot load the libraries\n"), 1;
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        ROW(double, "");
        ROW(float, "f");
    }
}
