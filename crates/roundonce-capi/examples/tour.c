/* cc tour.c $(pkg-config --cflags --libs roundonce) */
#include <roundonce.h>
#include <stdio.h>

int main(void) {
    /* The error of 0.1 survives, because the product is not rounded. */
    printf("fma(0.1, 10, -1) = %a\n", roundonce_fma(0.1, 10, -1));
    printf("round(2.5) = %g\n", roundonce_round(2.5));

    /* An interval, with no call to fesetround. */
    unsigned flags;
    float below = roundonce_div_f32(1, 3, ROUNDONCE_RDN, &flags);
    float above = roundonce_div_f32(1, 3, ROUNDONCE_RUP, NULL);
    printf("%a < 1/3 < %a, %s\n", below, above, flags & ROUNDONCE_INEXACT ? "inexact" : "exact");
    printf("e < %a\n", roundonce_exp_rounded(1, ROUNDONCE_RUP, NULL));

    /* y = x*x + y in bf16, in place. */
    uint16_t x[3], y[3];
    for (int i = 0; i < 3; i++) {
        x[i] = roundonce_i64_to_bf16(i + 1, ROUNDONCE_RNE, NULL);
        y[i] = roundonce_f32_to_bf16(0.5f, ROUNDONCE_RNE, NULL);
    }
    if (roundonce_bf16_fma_array(x, x, y, y, 3) != ROUNDONCE_OK) return 1;
    for (int i = 0; i < 3; i++) {
        printf("y[%d] = %g\n", i, roundonce_bf16_to_f32(y[i], ROUNDONCE_RNE, NULL));
    }
    return 0;
}
