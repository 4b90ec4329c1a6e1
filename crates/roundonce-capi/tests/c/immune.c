/* The functions that ignore the floating-point state, in each rounding mode and under flushing. */
#include "check.h"
#include <roundonce.h>

int main(void) {
    roundonce_expr *expr;
    if (roundonce_expr_compile("x / k", "x:f32 k:float", NULL, &expr) != ROUNDONCE_OK) return 1;

    for (int i = 0; i < 8; i++) {
        unsigned flags;
        if (i == 4) flush_subnormals();
        fesetround(fenv_modes[i % 4]);
        feclearexcept(FE_ALL_EXCEPT);

        CHECK(same(roundonce_add_f64(1, 0x1p-53, ROUNDONCE_RNE, NULL), 1));
        CHECK(same(roundonce_add_f64(1, 0x1p-53, ROUNDONCE_RNA, NULL), 0x1.0000000000001p0));
        CHECK(same(roundonce_sub_f64(1, 1, ROUNDONCE_RNE, NULL), 0));
        CHECK(same(roundonce_mul_f64(0x3p-1074, 0.5, ROUNDONCE_RNE, &flags), 0x2p-1074));
        CHECK(flags == (ROUNDONCE_UNDERFLOW | ROUNDONCE_INEXACT));
        CHECK(samef(roundonce_div_f32(1, 3, ROUNDONCE_RTZ, NULL), 0x1.555554p-2f));
        CHECK(same(roundonce_sqrt_f64(0x1p-1074, ROUNDONCE_RNE, NULL), 0x1p-537));
        CHECK(same(roundonce_sqrt_f64(2, ROUNDONCE_RNE, NULL), 0x1.6a09e667f3bcdp0));
        CHECK(samef(roundonce_fma_f32(0x1p-149f, 2, 0x1p-149f, ROUNDONCE_RUP, NULL), 0x3p-149f));
        CHECK(roundonce_fma_f32_to_bf16(257, 1, 0x1p-149f, ROUNDONCE_RNE, NULL) == 0x4381);
        CHECK(roundonce_add_bf16(1, 2, ROUNDONCE_RNE, NULL) == 3);
        CHECK(roundonce_f32_to_f16(0x1p-149f, ROUNDONCE_RUP, NULL) == 1);
        CHECK(same(roundonce_f32_to_f64(0x1p-149f, ROUNDONCE_RNE, NULL), 0x1p-149));
        CHECK(roundonce_f64_to_i64(-0x1p-1074, ROUNDONCE_RDN, NULL) == -1);
        CHECK(samef(roundonce_i64_to_f32(0x1000001, ROUNDONCE_RNE, NULL), 0x1p24f));

        CHECK(same(roundonce_round(2.5), 3) && samef(roundonce_roundevenf(2.5f), 2));
        CHECK(same(roundonce_ceil(0x1p-1074), 1) && samef(roundonce_floorf(-0x1p-149f), -1));
        CHECK(same(roundonce_fmax(0, 0x1p-1074), 0x1p-1074));
        CHECK(roundonce_bf16_fmin(2, 1) == 1 && roundonce_bf16x2_fabs(0x8001ffc1) == 0x00017fc1);

        const float x[2] = {1, 0x6p-149f};
        const double k = 3;
        float y[2];
        CHECK(!roundonce_expr_run(expr, (const void *[]){x, &k}, 2, (void *[]){y}, 1, 2));
        CHECK(samef(y[0], 0x1.555556p-2f) && samef(y[1], 0x2p-149f));

        CHECK(fegetround() == fenv_modes[i % 4] && !fetestexcept(FE_ALL_EXCEPT));

        /* These may raise inexact, and must keep a flag that is raised already. */
        feraiseexcept(i % 2 ? FE_INVALID : 0);
        CHECK(same(roundonce_exp(1), 0x1.5bf0a8b145769p1) && same(roundonce_acos(1), 0));
        CHECK(same(roundonce_exp2(-1074), 0x1p-1074) && same(roundonce_log2(0x1p-1074), -1074));
        CHECK(samef(roundonce_sinf(0x1p-149f), 0x1p-149f) && samef(roundonce_powf(0, 2), 0));
        CHECK(same(roundonce_exp_rounded(1, ROUNDONCE_RUP, &flags), 0x1.5bf0a8b14576ap1) && flags == ROUNDONCE_INEXACT);
        CHECK(samef(roundonce_sinf_rounded(0x1p-149f, ROUNDONCE_RDN, &flags), 0));
        CHECK(flags == (ROUNDONCE_UNDERFLOW | ROUNDONCE_INEXACT));
        CHECK(roundonce_tgamma_bf16_rounded(0x4080, ROUNDONCE_RTZ, &flags) == 0x40c0 && !flags);
        CHECK(roundonce_log_f16(0) == 0xfc00 && roundonce_tanh_bf16(1) == 1);
        CHECK(roundonce_bf16_fma(1, 0x4000, 1) == 3 && roundonce_bf16_fma(0x7f80, 1, 1) == 0x7f80);
        uint16_t a[2] = {1, 0x7f80};
        CHECK(!roundonce_bf16_fma_array(a, (const uint16_t[]){0x4000, 1}, a, a, 2));
        CHECK(a[0] == 3 && a[1] == 0x7f80);

        CHECK(fegetround() == fenv_modes[i % 4]);
        CHECK(fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) == (i % 2 ? FE_INVALID : 0));
    }
#ifdef __x86_64__
    CHECK(roundonce_fma_is_fast() == !!__builtin_cpu_supports("fma"));
#endif
    roundonce_expr_free(expr);
    return failures != 0;
}
