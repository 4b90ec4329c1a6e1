/* A program that knows only libm, in each rounding mode. Build it with -fno-builtin. */
#define _GNU_SOURCE
#include "check.h"
#include <float.h>
#include <math.h>

#define RAISES(call, expected) \
    (feclearexcept(FE_ALL_EXCEPT), (void)call, CHECK(fetestexcept(FE_ALL_EXCEPT) == (expected)))

int main(void) {
    for (int i = 0; i < 4; i++) {
        int mode = fenv_modes[i], up = mode == FE_UPWARD, down = mode == FE_DOWNWARD;
        int nearest = mode == FE_TONEAREST;
        fesetround(mode);

        /* Three quarters of the last place beyond 1 and -1. */
        CHECK(same(fma(3, 0x1p-54, 1), nearest || up ? 0x1.0000000000001p0 : 1));
        CHECK(same(fma(-3, 0x1p-54, -1), nearest || down ? -0x1.0000000000001p0 : -1));
        CHECK(samef(fmaf(3, 0x1p-25f, 1), nearest || up ? 0x1.000002p0f : 1));
        CHECK(samef(fmaf(-3, 0x1p-25f, -1), nearest || down ? -0x1.000002p0f : -1));
        CHECK(same(fma(1, 1, -1), down ? -0.0 : 0.0));
        CHECK(same(fma(DBL_MAX, 2, 0), nearest || up ? INFINITY : DBL_MAX));
        CHECK(same(sqrt(2), nearest || up ? 0x1.6a09e667f3bcdp0 : 0x1.6a09e667f3bccp0));

        RAISES(fma(2, 3, 4), 0);
        RAISES(fma(3, 0x1p-54, 1), FE_INEXACT);
        RAISES(fma(DBL_MAX, 2, 0), FE_OVERFLOW | FE_INEXACT);
        RAISES(fmaf(FLT_MIN, FLT_MIN, 0), FE_UNDERFLOW | FE_INEXACT);
        RAISES(fma(INFINITY, 0, 1), FE_INVALID);
        RAISES(sqrt(-1), FE_INVALID);
        RAISES(round(2.5), 0);

        CHECK(same(round(2.5), 3) && same(round(0x1.fffffffffffffp-2), 0));
        CHECK(samef(roundf(-2.5f), -3) && samef(roundf(-0.25f), -0.0f));
        CHECK(same(floor(-0.5), -1) && same(ceil(-0.5), -0.0) && same(trunc(1.75), 1));
        CHECK(same(fmin(0.0, -0.0), -0.0) && same(fmax(NAN, 1), 1));

        float sine, cosine;
        sincosf(2, &sine, &cosine);
        CHECK(samef(sine, 0x1.d18f6ep-1f) && samef(cosine, -0x1.aa2266p-2f));
        CHECK(samef(sinf(2), sine) && samef(cosf(2), cosine));
        CHECK(samef(expf(1), 0x1.5bf0a8p1f) && samef(logf(10), 0x1.26bb1cp1f));

        double wide_sine, wide_cosine;
        sincos(1e22, &wide_sine, &wide_cosine);
        CHECK(same(wide_sine, -0x1.b453ab76bf397p-1) && same(wide_cosine, 0x1.0be2cef01c8f4p-1));
        CHECK(same(sin(1e22), wide_sine) && same(cos(1e22), wide_cosine));
        CHECK(same(exp(1), 0x1.5bf0a8b145769p1) && same(pow(0.9, 10), 0x1.650bf60432fd9p-2));
        CHECK(fegetround() == mode);
    }
    return failures != 0;
}
