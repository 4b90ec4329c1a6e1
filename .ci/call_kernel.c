// Calls the kernel of .ci/steps/65-object as docs/rust.md says to, and compares its bits with C's.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void roundonce_kernel(void *const *args, size_t start, size_t end, void *scratch);
extern const size_t roundonce_kernel_scratch_bytes;

enum { LENGTH = 150, GUARD = 64, UNTOUCHED = 0xa5 };

static float expected(float a, float b, float t) {
    float s = fmaf(b, t, a);
    for (int i = 1; i <= TERMS; i++) s = s + a / (float)i;
    for (int i = 1; i <= TERMS; i++) s = a / (float)i - s;
    return s;
}

int main(void) {
    const size_t scratch_bytes = roundonce_kernel_scratch_bytes;
    assert((scratch_bytes > 0) == (TERMS > 1000));
    // The scratch memory starts at an odd address, and is followed by a guard.
    unsigned char *memory = malloc(1 + scratch_bytes + GUARD), *scratch = memory + 1;
    memset(scratch, UNTOUCHED, scratch_bytes + GUARD);

    float a[LENGTH], b[LENGTH], s[LENGTH], right[LENGTH], t = 0.3f, untouched;
    unsigned char less[LENGTH];
    memset(&untouched, UNTOUCHED, sizeof untouched);
    for (int i = 0; i < LENGTH; i++) {
        a[i] = (float)(i - 70) / 7;
        b[i] = 11 / (float)(i + 1);
        right[i] = expected(a[i], b[i], t);
    }

    int calls = 0;
    for (size_t start = 0; start <= 3; start += 3) {
        for (size_t end = start; end <= LENGTH; end++, calls++) {
            memset(s, UNTOUCHED, sizeof s);
            memset(less, UNTOUCHED, sizeof less);
            roundonce_kernel((void *[]){a, b, s, less, &t}, start, end, scratch);
            for (size_t i = 0; i < LENGTH; i++) {
                int inside = start <= i && i < end;
                assert(memcmp(&s[i], inside ? &right[i] : &untouched, sizeof(float)) == 0);
                assert(less[i] == (inside ? a[i] < b[i] : UNTOUCHED));
            }
        }
    }
    for (int i = 0; i < GUARD; i++) assert(scratch[scratch_bytes + i] == UNTOUCHED);
    free(memory);
    printf("%d calls right, with %zu bytes of scratch\n", calls, scratch_bytes);
}
