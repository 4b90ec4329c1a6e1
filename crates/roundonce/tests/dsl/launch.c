/* Launches the kernel of ahead_of_time.rs through its header, and compares its bits with C's. */
#include "large.h"
#include "small.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 23, HEIGHT = 4, COUNT = WIDTH * HEIGHT, COLORS = 7, ROW = 3, BINS = 5 };

typedef roundonce_launch_result Launch(size_t, size_t, size_t, float, const float *, const uint32_t *,
                                       const float *, size_t, float *, double *, uint8_t *, size_t,
                                       uint64_t *, size_t);

static const float bias[3] = {0.1f, 0.2f, 0.3f};
static float palette[COLORS * 3], color[COUNT * 3];
static uint32_t at[COUNT];
static double total[COUNT];
static uint8_t rows[COUNT * ROW];
static uint64_t bins[BINS];

static roundonce_launch_result run(Launch *launch, size_t width, size_t height, size_t row_bytes) {
    return launch(width, height, 1, 0.7f, bias, at, palette, COLORS, color, total, rows, row_bytes, bins, BINS);
}

static void check(Launch *launch) {
    uint64_t counted[BINS] = {0};
    memset(bins, 0, sizeof bins);
    for (int i = 0; i < COLORS * 3; i++) palette[i] = (float)i / 9;
    for (uint32_t i = 0; i < COUNT; i++) {
        at[i] = i * i % COLORS;
        total[i] = 0.5;
        counted[at[i] % BINS]++;
    }
    assert(run(launch, WIDTH, HEIGHT, sizeof rows).status == ROUNDONCE_LAUNCH_OK);
    for (uint32_t i = 0; i < COUNT; i++) {
        for (uint32_t lane = 0; lane < 3; lane++) {
            float right = fmaf(palette[3 * at[i] + lane], 0.7f, bias[lane]);
            assert(memcmp(&color[3 * i + lane], &right, sizeof right) == 0);
        }
        for (uint32_t j = 0; j < ROW; j++) assert(rows[ROW * i + j] == j + i % WIDTH);
        assert(total[i] == 0.5 + (i / WIDTH == 1 ? at[i] : 0));
    }
    assert(memcmp(bins, counted, sizeof bins) == 0);

    at[60] = at[31] = COLORS;
    roundonce_launch_result result = run(launch, WIDTH, HEIGHT, sizeof rows);
    assert(result.status == ROUNDONCE_LAUNCH_OUT_OF_BOUNDS);
    assert(result.invocation == 31 && strcmp(result.array, "palette") == 0);

    result = run(launch, WIDTH, HEIGHT, sizeof rows - 1);
    assert(result.status == ROUNDONCE_LAUNCH_BAD_SIZE && strcmp(result.array, "rows") == 0);
    result = run(launch, 1 << 16, 1 << 16, 0);
    assert(result.status == ROUNDONCE_LAUNCH_BAD_SIZE && result.array == NULL);
    assert(run(launch, 0, HEIGHT, 0).status == ROUNDONCE_LAUNCH_OK);
}

int main(void) {
    assert(small_kernel_scratch_bytes == 0 && large_kernel_scratch_bytes > 0);
    check(small_launch);
    check(large_launch);

    roundonce_launch_result result = run(small_launch, 2, 5, 0);
    assert(result.status == ROUNDONCE_LAUNCH_OUT_OF_BOUNDS && result.invocation == 8);
    assert(strcmp(result.array, "*/ \"notes\"\n?\?/\xc3\xa9") == 0);
    puts("both kernels are right");
    return 0;
}
