// Runs the vector files that it is given in each storage type, and in each floating-point state.
#include "../c/check.h"
#include "cases.hpp"

namespace bf16 = roundonce::bf16;

static void check_special_operands() {
    const volatile uint16_t minus_two = 0xc000;
    CHECK(bf16::fmax(minus_two, uint16_t{0xbf80}) == 0xbf80);
    CHECK(bf16::fabs(std::array<uint32_t, 0>()).empty() && bf16::fabs(std::vector<uint16_t>()).empty());

    const std::vector<uint16_t> two(2), three(3);
    int refusals = 0;
    try { bf16::fmin(three, two); } catch (const std::invalid_argument &) { refusals++; }
    try { bf16::fma(two, two, three); } catch (const std::invalid_argument &) { refusals++; }
    CHECK(refusals == 2);
}

int main(int argc, char **argv) {
    std::vector<File> files;
    for (int i = 1; i < argc; i++) files.push_back(read_file(argv[i]));
    check_special_operands();

    std::size_t count = 0;
    for (const File &file : files) {
        check_on_host<Shape<uint32_t, uint32_t, 1>>(file);
        check_on_host<Shape<std::array<uint16_t, 3>, uint16_t, 3>>(file);
        check_on_host<Shape<std::array<uint32_t, 8>, uint32_t, 8>>(file);
        check_on_host<Shape<uint16_t[5], uint16_t, 5>>(file);
        check_on_host<Shape<std::vector<uint16_t>, uint16_t, 101>>(file);
        check_on_host<Shape<std::vector<uint32_t>, uint32_t, 50>>(file);
        count += file.cases.size();
    }

    // A program that is linked with -ffast-math starts with flushing on.
    fesetenv(FE_DFL_ENV);
    for (int state = 0; state < 8; state++) {
        if (state == 4) flush_subnormals();
        fesetround(fenv_modes[state % 4]);
        for (const File &file : files) check_on_host<Shape<uint16_t, uint16_t, 1>>(file);
        CHECK(!fetestexcept(FE_ALL_EXCEPT));
    }
    std::printf("%zu cases are right\n", count);
    return failures != 0;
}
