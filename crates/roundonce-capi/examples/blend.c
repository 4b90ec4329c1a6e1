/* cc blend.c $(pkg-config --cflags --libs roundonce) */
#include <roundonce.h>
#include <stdio.h>

/* Moves each bf16 of `a` three tenths of the way to that of `b`. */
static int move_toward(uint16_t *a, const uint16_t *b, size_t count) {
    roundonce_expr *blend;
    int status = roundonce_expr_compile("lerp(a, b, t)", "a:bf16 b:bf16 t:float", "threads=1", &blend);

    double t = 0.3;
    const void *arguments[] = {a, b, &t};
    void *outputs[] = {a};
    if (status == ROUNDONCE_OK) status = roundonce_expr_run(blend, arguments, 3, outputs, 1, count);
    if (status != ROUNDONCE_OK) fprintf(stderr, "%s\n", roundonce_expr_error());
    roundonce_expr_free(blend);
    return status;
}

int main(void) {
    uint16_t a[] = {0x0000, 0x3f80, 0xc120}; /* 0, 1 and -10 */
    uint16_t b[] = {0x3f80, 0x4000, 0x4120}; /* 1, 2 and 10 */
    if (move_toward(a, b, 3) != ROUNDONCE_OK) return 1;
    for (int i = 0; i < 3; i++) printf("%.9g\n", roundonce_bf16_to_f32(a[i], ROUNDONCE_RNE, NULL));
    return 0;
}
