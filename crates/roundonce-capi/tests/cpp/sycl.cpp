// Runs the vector files that it is given in each storage type, in SYCL kernels and on the host.
#include "cases.hpp"

#include <sycl/sycl.hpp>

template <class T, class Word, unsigned Words> void check(sycl::queue &queue, const File &file) {
    using S = Shape<T, Word, Words>;
    check_on_host<S>(file);

    const Builtin builtin = file.builtin;
    const std::size_t count = file.cases.size();
    std::vector<uint16_t> results(count);
    {
        sycl::buffer<Case> cases(file.cases.data(), count);
        sycl::buffer<uint16_t> outputs(results.data(), count);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor in(cases, handler, sycl::read_only);
            sycl::accessor out(outputs, handler, sycl::write_only);
            handler.parallel_for(sycl::range<1>(S::calls_for(count)), [=](sycl::id<1> number) {
                S::call(builtin, &in[0], count, number[0], &out[0]);
            });
        });
        queue.wait_and_throw();
    }
    compare(file, results, __PRETTY_FUNCTION__);
}

template <class Word> void check_storage_of(sycl::queue &queue, const File &file) {
    check<Word, Word, 1>(queue, file);
    check<Word[2], Word, 2>(queue, file);
    check<std::array<Word, 3>, Word, 3>(queue, file);
    check<sycl::marray<Word, 5>, Word, 5>(queue, file);
    check<sycl::vec<Word, 1>, Word, 1>(queue, file);
    check<sycl::vec<Word, 2>, Word, 2>(queue, file);
    check<sycl::vec<Word, 3>, Word, 3>(queue, file);
    check<sycl::vec<Word, 4>, Word, 4>(queue, file);
    check<sycl::vec<Word, 8>, Word, 8>(queue, file);
    check<sycl::vec<Word, 16>, Word, 16>(queue, file);
}

int main(int argc, char **argv) {
    sycl::queue queue(sycl::cpu_selector_v);
    std::size_t count = 0;
    for (int i = 1; i < argc; i++) {
        const File file = read_file(argv[i]);
        check_storage_of<uint16_t>(queue, file);
        check_storage_of<uint32_t>(queue, file);
        count += file.cases.size();
    }
    const std::string device = queue.get_device().get_info<sycl::info::device::name>();
    std::printf("%zu cases are right on %s\n", count, device.c_str());
}
