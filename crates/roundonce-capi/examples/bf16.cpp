// c++ bf16.cpp $(pkg-config --cflags roundonce)
#include <roundonce.hpp>

#include <cstdio>

namespace bf16 = roundonce::bf16;

int main() {
    // 7 * 37 lies halfway between two bf16, so the tiny addend decides. A float would lose it.
    const uint16_t seven = 0x40e0, thirty_seven = 0x4214, minus_tiny = 0x8080;
    std::printf("7*37 - 2^-126 = %04x\n", bf16::fma(seven, thirty_seven, minus_tiny));

    std::printf("|-2| and |-1| = %08x\n", bf16::fabs(uint32_t{0xc000bf80}));

    const std::array<uint16_t, 2> nan_and_zero = {0x7fc0, 0x0000}, one_and_minus_zero = {0x3f80, 0x8000};
    const std::array<uint16_t, 2> least = bf16::fmin(nan_and_zero, one_and_minus_zero);
    std::printf("fmin(NaN, 1) = %04x, fmin(0, -0) = %04x\n", least[0], least[1]);
}
