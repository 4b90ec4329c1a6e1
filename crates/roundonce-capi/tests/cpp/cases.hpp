// Reads vector files, and runs their cases through roundonce.hpp in any storage type.
#include <roundonce.hpp>

#include <cstdio>
#include <cstring>

enum class Builtin { fabs, fmin, fmax, fma };

struct Case {
    uint16_t operands[3], expected;
};

struct File {
    const char *path;
    Builtin builtin;
    std::vector<Case> cases;
};

inline void require(bool condition, const char *what) {
    if (condition) return;
    std::printf("failed: %s\n", what);
    std::exit(1);
}

// The cases of a file named BUILTIN.bf16.txt that round to nearest even.
inline File read_file(const char *path) {
    const char *const names[] = {"/fabs.bf16.txt", "/fmin.bf16.txt", "/fmax.bf16.txt", "/fma.bf16.txt"};
    const int arities[] = {1, 2, 2, 3};
    int builtin = 0;
    while (!std::strstr(path, names[builtin])) require(++builtin < 4, path);
    File file = {path, static_cast<Builtin>(builtin), {}};
    std::FILE *stream = std::fopen(path, "r");
    require(stream != nullptr, path);
    for (char line[256]; std::fgets(line, sizeof line, stream);) {
        if (std::strncmp(line, "rne ", 4) != 0) continue;
        char *rest = line + 3;
        const auto next = [&] {
            return static_cast<uint16_t>(std::strncmp(rest, " nan", 4) ? std::strtoul(rest, &rest, 16) : 0x7fc0);
        };
        Case parsed = {};
        for (int i = 0; i < arities[builtin]; i++) parsed.operands[i] = next();
        parsed.expected = next();
        file.cases.push_back(parsed);
    }
    std::fclose(stream);
    return file;
}

template <class T> auto compute(Builtin builtin, const T &a, const T &b, const T &c) -> decltype(roundonce::bf16::fabs(a)) {
    switch (builtin) {
    case Builtin::fabs: return roundonce::bf16::fabs(a);
    case Builtin::fmin: return roundonce::bf16::fmin(a, b);
    case Builtin::fmax: return roundonce::bf16::fmax(a, b);
    default: return roundonce::bf16::fma(a, b, c);
    }
}

// A lone integer is treated as an array of one.
inline uint16_t &word_at(uint16_t &value, unsigned) { return value; }
inline uint32_t &word_at(uint32_t &value, unsigned) { return value; }
template <class T> auto word_at(T &value, unsigned i) -> decltype(value[0]) { return value[i]; }

template <class T> void make_room(T &, unsigned) {}
template <class Word> void make_room(std::vector<Word> &vector, unsigned words) { vector.resize(words); }

// A storage type T of so many words.
template <class T, class Word, unsigned Words> struct Shape {
    static constexpr unsigned per_word = sizeof(Word) / 2, elements = Words * per_word;

    static std::size_t calls_for(std::size_t count) { return (count + elements - 1) / elements; }

    // Makes one of the calls that cover the cases. The last one is filled up with the first cases.
    static void call(Builtin builtin, const Case *cases, std::size_t count, std::size_t number, uint16_t *results) {
        const std::size_t first = number * elements;
        T operands[3] = {};
        for (unsigned place = 0; place < 3; place++) {
            make_room(operands[place], Words);
            for (unsigned i = 0; i < elements; i++) {
                const uint32_t bits = cases[first + i < count ? first + i : i % count].operands[place];
                Word &word = word_at(operands[place], i / per_word);
                word = static_cast<Word>(word | bits << i % per_word * 16);
            }
        }
        auto result = compute(builtin, operands[0], operands[1], operands[2]);
        for (unsigned i = 0; i < elements && first + i < count; i++) {
            results[first + i] = static_cast<uint16_t>(word_at(result, i / per_word) >> i % per_word * 16);
        }
    }
};

inline void compare(const File &file, const std::vector<uint16_t> &results, const char *where) {
    for (std::size_t i = 0; i < file.cases.size(); i++) {
        const Case &wanted = file.cases[i];
        if (results[i] == wanted.expected) continue;
        std::printf("%s: %04x %04x %04x gives %04x, not %04x\n", file.path, wanted.operands[0],
                    wanted.operands[1], wanted.operands[2], results[i], wanted.expected);
        require(false, where);
    }
}

template <class S> void check_on_host(const File &file) {
    std::vector<uint16_t> results(file.cases.size());
    for (std::size_t number = 0; number < S::calls_for(results.size()); number++) {
        S::call(file.builtin, file.cases.data(), results.size(), number, results.data());
    }
    compare(file, results, __PRETTY_FUNCTION__);
}
