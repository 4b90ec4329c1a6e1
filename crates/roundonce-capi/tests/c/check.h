/* What the C tests share. */
#include <fenv.h>
#include <stdio.h>
#include <string.h>

static const int fenv_modes[4] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
static int failures;

#define CHECK(condition) \
    ((condition) ? 0 : (failures++, printf("line %d, mode %#x: %s\n", __LINE__, fegetround(), #condition)))

/* These compare bits, which flushing cannot fool. */
static inline int same(double a, double b) { return !memcmp(&a, &b, sizeof a); }
static inline int samef(float a, float b) { return !memcmp(&a, &b, sizeof a); }
