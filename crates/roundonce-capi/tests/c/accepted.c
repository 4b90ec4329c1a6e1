/* Uses that the header's checks of arguments must leave alone, in C and in C++. */
#ifdef __cplusplus
extern "C" {
#endif
#include <roundonce.h>
#ifdef __cplusplus
}
#endif

/* Stand-ins for the library, which show what reached them. */
uint16_t(roundonce_bf16_fabs)(uint16_t x) { return x; }
uint32_t(roundonce_bf16x2_fabs)(uint32_t x) { return x; }
uint16_t(roundonce_bf16_fmin)(uint16_t a, uint16_t b) { return (uint16_t)(a - b); }

enum { ONE = 0x3f80 };

int main(void) {
    const uint16_t values[2] = {5, 7}, *next = values;
    volatile uint16_t changing = 9;
    uint32_t pair = 0x12345678;
    uint8_t byte = 3;
    uint16_t (*const by_name)(uint16_t) = roundonce_bf16_fabs, (*const by_address)(uint16_t) = &roundonce_bf16_fabs;
    int right = 1;

    right &= roundonce_bf16_fabs(0) == 0 && roundonce_bf16_fabs(0xffff) == 0xffff;
    right &= roundonce_bf16_fabs(0x3f80u) == ONE && roundonce_bf16_fabs(ONE | 1L << 15) == 0xbf80;
    right &= roundonce_bf16_fabs(ONE) == ONE;
    right &= roundonce_bf16x2_fabs(0xffffffff) == 0xffffffff && roundonce_bf16x2_fabs(1ull) == 1;
    right &= roundonce_bf16x2_fabs(pair) == pair && roundonce_bf16x2_fabs(values[0]) == 5;
    right &= roundonce_bf16_fabs(changing) == 9 && roundonce_bf16_fabs(byte) == 3;
    right &= roundonce_bf16_fabs((uint16_t)(pair >> 16)) == 0x1234;
    right &= roundonce_bf16_fmin(roundonce_bf16_fmin(values[1], 1), roundonce_bf16_fabs(2)) == 4;
    right &= roundonce_bf16_fabs(*next++) == 5;
    right &= next == values + 1;
    right &= by_name(1) == 1 && by_address(2) == 2 && (roundonce_bf16_fabs)(3) == 3;
#ifdef __cplusplus
    const int constant = 4;
    const decltype(&roundonce_bf16_fabs) deduced = by_name;
    right &= ::roundonce_bf16_fabs(constant) == deduced(4);
#endif
    return !right;
}
