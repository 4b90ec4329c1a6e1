/* cc expression.c $(pkg-config --cflags --libs roundonce) */
#include <roundonce.h>
#include <stdio.h>

static int fail(roundonce_expr *expr) {
    fprintf(stderr, "%s\n", roundonce_expr_error());
    roundonce_expr_free(expr);
    return 1;
}

int main(void) {
    /* A product and its exact error, in one pass. */
    roundonce_expr *expr;
    const char *text = "p = k * x; p, fma(k, x, -p)";
    if (roundonce_expr_compile(text, "x:f64 k:float", "threads=1", &expr)) return fail(expr);
    for (size_t i = 0; i < roundonce_expr_result_count(expr); i++) {
        printf("result %zu is %s\n", i, roundonce_expr_result_type(expr, i));
    }

    double x[3] = {0.1, 0.25, 0.3}, k = 10, product[3], error[3];
    const void *arguments[] = {x, &k};
    void *outputs[] = {product, error};
    if (roundonce_expr_run(expr, arguments, 2, outputs, 2, 3)) return fail(expr);
    for (int i = 0; i < 3; i++) printf("10 * %g = %g + %a\n", x[i], product[i], error[i]);
    roundonce_expr_free(expr);

    /* A mistake comes back as a message. */
    if (roundonce_expr_compile("1 + sqr(x)", "x:f32", NULL, &expr) != ROUNDONCE_FAILED) return 1;
    puts(roundonce_expr_error());
    return 0;
}
