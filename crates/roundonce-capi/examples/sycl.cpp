// icpx -fsycl sycl.cpp $(pkg-config --cflags roundonce)
#include <cstdio>
#include <roundonce.hpp>

// Each sycl::uint4 holds eight bf16.
void accumulate(sycl::queue &queue, const sycl::uint4 *a, const sycl::uint4 *b, sycl::uint4 *sums, size_t count) {
    queue.parallel_for(count, [=](size_t i) { sums[i] = roundonce::bf16::fma(a[i], b[i], sums[i]); });
}

int main() {
    sycl::queue queue;
    sycl::uint4 *data = sycl::malloc_shared<sycl::uint4>(3, queue);
    // 7 * 37 lies halfway between two bf16, so the addends 2^-126 and -2^-126 decide.
    data[0] = sycl::uint4(0x40e040e0), data[1] = sycl::uint4(0x42144214), data[2] = sycl::uint4(0x00808080);
    accumulate(queue, &data[0], &data[1], &data[2], 1);
    queue.wait();
    for (int i = 0; i < 4; i++) std::printf("%08x\n", data[2][i]);
    sycl::free(data, queue);
}
