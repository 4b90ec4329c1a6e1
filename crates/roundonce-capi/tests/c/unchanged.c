/* A program that knows only libm, in each rounding mode. Build it with -fno-builtin. */
#define _GNU_SOURCE
#include "check.h"
#include <errno.h>
#include <float.h>
#include <math.h>

#define RAISES(call, expected) \
    (feclearexcept(FE_ALL_EXCEPT), (void)call, CHECK(fetestexcept(FE_ALL_EXCEPT) == (expected)))

int main(void) {
    for (int i = 0; i < 4; i++) {
        int mode = fenv_modes[i], up = mode == FE_UPWARD, down = mode == FE_DOWNWARD;
        int nearest = mode == FE_TONEAREST, to_zero = mode == FE_TOWARDZERO;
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

        /* The two neighbours of each value are mpmath's, and so is the choice of the nearer. */
        float sine, cosine;
        sincosf(2, &sine, &cosine);
        CHECK(samef(sine, up ? 0x1.d18f70p-1f : 0x1.d18f6ep-1f) && samef(sinf(2), sine));
        CHECK(samef(cosine, up || to_zero ? -0x1.aa2264p-2f : -0x1.aa2266p-2f) && samef(cosf(2), cosine));
        CHECK(samef(expf(1), up ? 0x1.5bf0aap1f : 0x1.5bf0a8p1f));

        double wide_sine, wide_cosine;
        sincos(1e22, &wide_sine, &wide_cosine);
        CHECK(same(wide_sine, up || nearest || to_zero ? -0x1.b453ab76bf397p-1 : -0x1.b453ab76bf398p-1) && same(sin(1e22), wide_sine));
        CHECK(same(wide_cosine, up || nearest ? 0x1.0be2cef01c8f4p-1 : 0x1.0be2cef01c8f3p-1) && same(cos(1e22), wide_cosine));
        CHECK(same(pow(0.9, 10), up || nearest ? 0x1.650bf60432fd9p-2 : 0x1.650bf60432fd8p-2));

        int sign;
        CHECK(same(lgamma_r(-0.5, &sign), up ? 0x1.43f89a3f0edd7p0 : 0x1.43f89a3f0edd6p0) && sign == -1);
        CHECK(same(lgamma(-0.5), lgamma_r(-0.5, &sign)) && signgam == -1);
        CHECK(same(lgamma(2), 0) && signgam == 1 && same(tgamma(5), 24));

        errno = 0;
        RAISES(exp(-740), FE_UNDERFLOW | FE_INEXACT);
        RAISES(sin(0x1p-900), FE_INEXACT);
        CHECK(errno == 0);
        RAISES(log(0), FE_DIVBYZERO);
        CHECK(errno == ERANGE);
        RAISES(acosf(2), FE_INVALID);
        CHECK(errno == EDOM);
        CHECK(fegetround() == mode);
    }
    return failures != 0;
}
