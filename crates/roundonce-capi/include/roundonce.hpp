// roundonce.hpp: fabs, fmin, fmax and fma on bf16 that is kept in integers, for C++11 and SYCL.
//
// There is nothing to link. The operands of a call all have one of these types:
//
//   uint16_t                   one bf16
//   uint32_t                   two, with element 0 in the low half
//   std::array, T[N]           any number of either; T[N] gives a std::array
//   sycl::vec, sycl::marray    the same, where the file is compiled as SYCL
//   std::vector                the same, on the host
//
// Only integers are computed with, so no compiler option and no floating-point state can change a
// bit, and no floating-point exception is raised.
#ifndef ROUNDONCE_HPP
#define ROUNDONCE_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <type_traits>
#include <vector>

// DPC++'s headers define only the second when a compiler without SYCL reads them.
#if defined(SYCL_LANGUAGE_VERSION) || defined(SYCL_IMPLEMENTATION_ONEAPI)
#define ROUNDONCE_SYCL_
#include <sycl/sycl.hpp>
#endif

namespace roundonce {
namespace bf16 {
namespace detail {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

// These three are defined for every operand, as the operations of roundonce's IR are.
inline u64 shift_left(u64 x, u64 count) { return count < 64 ? x << count : 0; }
inline u64 shift_right(u64 x, u64 count) { return count < 64 ? x >> count : 0; }
inline u64 leading_zeros(u64 x) {
#if defined(__GNUC__) || defined(__clang__)
    return x == 0 ? 64 : static_cast<u64>(__builtin_clzll(x));
#else
    u64 count = 64;
    for (; x != 0; x >>= 1) count--;
    return count;
#endif
}

// BEGIN GENERATED from roundonce_core::soft::fma by `UPDATE_HEADER=1 cargo test -p roundonce-capi header`.
inline u64 soft_fma(u64 a, u64 b, u64 c) {
    const u64 v3 = a & 0x8000u;
    const bool v4 = v3 == 0u;
    const bool v5 = !v4;
    const u64 v6 = a & 0x7fffu;
    const u64 v7 = b & 0x8000u;
    const bool v8 = v7 == 0u;
    const bool v9 = !v8;
    const u64 v10 = b & 0x7fffu;
    const u64 v11 = c & 0x8000u;
    const bool v12 = v11 == 0u;
    const bool v13 = !v12;
    const u64 v14 = c & 0x7fffu;
    const u64 v15 = v6 >> 7u;
    const u64 v16 = v6 & 127u;
    const u64 v17 = v16 << 55u;
    const u64 v18 = v15 - 127u;
    const u64 v19 = v17 | 0x4000000000000000u;
    const bool v20 = v15 == 0u;
    u64 v21;
    u64 v22;
    if (v20) {
        const u64 v23 = leading_zeros(v17);
        const u64 v24 = v23 - 1u;
        const u64 v25 = v24 + 126u;
        const u64 v26 = 0 - v25;
        const bool v27 = v6 == 0u;
        const u64 v28 = v27 ? 0xffffffffffffd8f0u : v26;
        const u64 v29 = shift_left(v17, v24);
        v21 = v28;
        v22 = v29;
    } else {
        v21 = v18;
        v22 = v19;
    }
    const u64 v30 = v10 >> 7u;
    const u64 v31 = v10 & 127u;
    const u64 v32 = v31 << 55u;
    const u64 v33 = v30 - 127u;
    const u64 v34 = v32 | 0x4000000000000000u;
    const bool v35 = v30 == 0u;
    u64 v36;
    u64 v37;
    if (v35) {
        const u64 v38 = leading_zeros(v32);
        const u64 v39 = v38 - 1u;
        const u64 v40 = v39 + 126u;
        const u64 v41 = 0 - v40;
        const bool v42 = v10 == 0u;
        const u64 v43 = v42 ? 0xffffffffffffd8f0u : v41;
        const u64 v44 = shift_left(v32, v39);
        v36 = v43;
        v37 = v44;
    } else {
        v36 = v33;
        v37 = v34;
    }
    const u64 v45 = v14 >> 7u;
    const u64 v46 = v14 & 127u;
    const u64 v47 = v46 << 55u;
    const u64 v48 = v45 - 127u;
    const u64 v49 = v47 | 0x4000000000000000u;
    const bool v50 = v45 == 0u;
    u64 v51;
    u64 v52;
    if (v50) {
        const u64 v53 = leading_zeros(v47);
        const u64 v54 = v53 - 1u;
        const u64 v55 = v54 + 126u;
        const u64 v56 = 0 - v55;
        const bool v57 = v14 == 0u;
        const u64 v58 = v57 ? 0xffffffffffffd8f0u : v56;
        const u64 v59 = shift_left(v47, v54);
        v51 = v58;
        v52 = v59;
    } else {
        v51 = v48;
        v52 = v49;
    }
    const u64 v60 = v22 >> 32u;
    const u64 v61 = (v60 & 0xffffffff) * (v37 & 0xffffffff);
    const u64 v62 = (v22 & 0xffffffff) * (v37 & 0xffffffff);
    const u64 v63 = v62 >> 32u;
    const u64 v64 = v61 + v63;
    const u64 v65 = v37 >> 32u;
    const u64 v66 = (v22 & 0xffffffff) * (v65 & 0xffffffff);
    const u64 v67 = v64 & 0xffffffffu;
    const u64 v68 = v66 + v67;
    const u64 v69 = (v60 & 0xffffffff) * (v65 & 0xffffffff);
    const u64 v70 = v64 >> 32u;
    const u64 v71 = v69 + v70;
    const u64 v72 = v68 >> 32u;
    const u64 v73 = v71 + v72;
    const u64 v74 = v22 * v37;
    const u64 v75 = v21 + v36;
    const bool v76 = v5 != v9;
    const u64 v77 = v52 >> 1u;
    const u64 v78 = v51 - 1u;
    const bool v79 = v76 != v13;
    const i64 v80 = static_cast<i64>(v75);
    const i64 v81 = static_cast<i64>(v78);
    const bool v82 = v80 < v81;
    const u64 v83 = v82 ? v77 : v73;
    const u64 v84 = v82 ? 0u : v74;
    const u64 v85 = v82 ? v78 : v75;
    const bool v86 = v82 ? v13 : v76;
    const u64 v87 = v82 ? v73 : v77;
    const u64 v88 = v82 ? v74 : 0u;
    const u64 v89 = v82 ? v75 : v78;
    const u64 v90 = v85 - v89;
    const i64 v91 = static_cast<i64>(v90);
    const bool v92 = v91 < 127;
    const u64 v93 = v92 ? v90 : 127u;
    const i64 v94 = static_cast<i64>(v93);
    const bool v95 = v94 < 64;
    const u64 v96 = v95 ? v87 : 0u;
    const u64 v97 = v95 ? v88 : v87;
    const u64 v98 = v95 ? 0u : v88;
    const u64 v99 = v93 & 63u;
    const u64 v100 = v97 << 1u;
    const u64 v101 = v99 ^ 63u;
    const u64 v102 = shift_left(v100, v101);
    const u64 v103 = v98 | v102;
    const u64 v104 = shift_right(v97, v99);
    const u64 v105 = v96 << 1u;
    const u64 v106 = shift_left(v105, v101);
    const u64 v107 = v104 | v106;
    const u64 v108 = shift_right(v96, v99);
    const bool v109 = v103 == 0u;
    const bool v110 = !v109;
    const u64 v111 = static_cast<u64>(v110);
    const u64 v112 = v107 | v111;
    const bool v113 = v112 == 0u;
    const bool v114 = !v113;
    const u64 v115 = static_cast<u64>(v114);
    const u64 v116 = 0 - v108;
    const u64 v117 = v116 - v115;
    const u64 v118 = 0 - v112;
    const u64 v119 = v79 ? v117 : v108;
    const u64 v120 = v79 ? v118 : v112;
    const u64 v121 = v84 + v120;
    const u64 v122 = v83 + v119;
    const bool v123 = v121 < v84;
    const u64 v124 = static_cast<u64>(v123);
    const u64 v125 = v122 + v124;
    const i64 v126 = static_cast<i64>(v125);
    const bool v127 = v126 < 0;
    u64 v128;
    u64 v129;
    if (v127) {
        const bool v130 = v121 == 0u;
        const bool v131 = !v130;
        const u64 v132 = static_cast<u64>(v131);
        const u64 v133 = 0 - v125;
        const u64 v134 = v133 - v132;
        const u64 v135 = 0 - v121;
        const u64 v136 = v127 ? v134 : v125;
        const u64 v137 = v127 ? v135 : v121;
        v128 = v136;
        v129 = v137;
    } else {
        v128 = v125;
        v129 = v121;
    }
    const bool v138 = v128 == 0u;
    u64 v139;
    u64 v140;
    u64 v141;
    if (v138) {
        const u64 v142 = v129 >> 1u;
        const u64 v143 = v129 << 63u;
        v139 = v142;
        v140 = v143;
        v141 = 63u;
    } else {
        v139 = v128;
        v140 = v129;
        v141 = 0u;
    }
    const u64 v144 = leading_zeros(v139);
    const u64 v145 = v144 - 1u;
    const u64 v146 = v145 & 63u;
    const u64 v147 = shift_left(v139, v146);
    const u64 v148 = v140 >> 1u;
    const u64 v149 = v146 ^ 63u;
    const u64 v150 = shift_right(v148, v149);
    const u64 v151 = v147 | v150;
    const u64 v152 = shift_left(v140, v146);
    const bool v153 = v152 == 0u;
    const bool v154 = !v153;
    const u64 v155 = static_cast<u64>(v154);
    const u64 v156 = v151 | v155;
    const u64 v157 = v141 + v146;
    const bool v158 = v156 == 0u;
    const bool v159 = v79 && v158;
    const bool v160 = v86 != v127;
    const bool v161 = !v159;
    const bool v162 = v161 && v160;
    const u64 v163 = v85 + 2u;
    const u64 v164 = v163 - v157;
    const u64 v165 = v164 + 126u;
    const u64 v166 = v156 >> 55u;
    const u64 v167 = v166 & 1u;
    const u64 v168 = v167 + 0x3fffffffffffffu;
    const u64 v169 = v156 + v168;
    const u64 v170 = v165 << 7u;
    const u64 v171 = v169 >> 55u;
    const u64 v172 = v170 + v171;
    const bool v173 = 0xfdu <= v165;
    const bool v174 = v173 || v158;
    u64 v175;
    if (v174) {
        const u64 v176 = v169 >> 63u;
        const u64 v177 = v165 + v176;
        const u64 v178 = 0 - v165;
        const u64 v179 = shift_right(v156, v178);
        const u64 v180 = shift_left(v179, v178);
        const bool v181 = v180 == v156;
        const bool v182 = !v181;
        const u64 v183 = static_cast<u64>(v182);
        const u64 v184 = v179 | v183;
        const i64 v185 = static_cast<i64>(v177);
        const u64 v186 = v184 >> 55u;
        const u64 v187 = v186 & 1u;
        const u64 v188 = v187 + 0x3fffffffffffffu;
        const u64 v189 = v184 + v188;
        const u64 v190 = v189 >> 55u;
        const bool v191 = v168 == 0u;
        const u64 v192 = static_cast<u64>(v191);
        const u64 v193 = 0x7f80u - v192;
        const bool v194 = 253 < v185;
        const u64 v195 = v194 ? v193 : v172;
        const i64 v196 = static_cast<i64>(v165);
        const bool v197 = v196 < 0;
        const bool v198 = v197 || v158;
        const u64 v199 = v198 ? v190 : v195;
        v175 = v199;
    } else {
        v175 = v172;
    }
    const u64 v200 = static_cast<u64>(v162);
    const u64 v201 = v200 << 15u;
    const u64 v202 = v175 | v201;
    const i64 v203 = static_cast<i64>(v6);
    const bool v204 = v203 < 32640;
    const i64 v205 = static_cast<i64>(v10);
    const bool v206 = v205 < 32640;
    const bool v207 = v204 && v206;
    const i64 v208 = static_cast<i64>(v14);
    const bool v209 = v208 < 32640;
    const bool v210 = v207 && v209;
    const bool v211 = !v210;
    u64 v212;
    if (v211) {
        const bool v213 = v6 == 0x7f80u;
        const bool v214 = v10 == 0x7f80u;
        const bool v215 = v213 || v214;
        const bool v216 = 32640 < v203;
        const bool v217 = 32640 < v205;
        const bool v218 = v216 || v217;
        const bool v219 = !v218;
        const bool v220 = v215 && v219;
        const bool v221 = v14 == 0x7f80u;
        const bool v222 = v221 && v79;
        const bool v223 = v6 == 0u;
        const bool v224 = v10 == 0u;
        const bool v225 = v223 || v224;
        const bool v226 = v225 || v222;
        const bool v227 = v220 && v226;
        const bool v228 = v220 ? v76 : v13;
        const u64 v229 = static_cast<u64>(v228);
        const u64 v230 = v229 << 15u;
        const u64 v231 = v230 | 0x7f80u;
        const bool v232 = v227 || v216;
        const bool v233 = v232 || v217;
        const bool v234 = 32640 < v208;
        const bool v235 = v233 || v234;
        const u64 v236 = v235 ? 0x7fc0u : v231;
        v212 = v236;
    } else {
        v212 = v202;
    }
    return v212;
}
// END GENERATED

struct Abs {
    static u16 of(u16 x) { return static_cast<u16>(x & 0x7fff); }
};

template <bool Least> struct Extreme {
    static bool is_nan(u16 x) { return Abs::of(x) > 0x7f80; }
    // The place in IEEE 754's total order, which puts -0 below +0.
    static int rank(u16 x) { return x & 0x8000 ? ~Abs::of(x) : x; }
    static u16 of(u16 a, u16 b) {
        if (is_nan(a)) return is_nan(b) ? u16{0x7fc0} : b;
        return is_nan(b) || (rank(a) < rank(b)) == Least ? a : b;
    }
};

struct Fma {
    static u16 of(u16 a, u16 b, u16 c) { return static_cast<u16>(soft_fma(a, b, c)); }
};

template <class Operation, class... Words> u16 on_word(u16 first, Words... others) {
    return Operation::of(first, others...);
}

template <class Operation, class... Words> u32 on_word(u32 first, Words... others) {
    const u32 low = Operation::of(static_cast<u16>(first), static_cast<u16>(others)...);
    const u32 high = Operation::of(static_cast<u16>(first >> 16), static_cast<u16>(others >> 16)...);
    return high << 16 | low;
}

template <class T>
using IsWord = std::integral_constant<bool, std::is_same<T, u16>::value || std::is_same<T, u32>::value>;

// Whether T is a storage type, and if so how to apply an operation to each of its elements.
template <class T> struct Storage : IsWord<T> {
    using Result = typename std::conditional<std::is_same<T, u32>::value, u32, u16>::type;
    template <class Operation, class... Words> static Result map(Words... words) {
        return on_word<Operation>(words...);
    }
};

template <class Array, class Word, class Index, Index Length> struct FixedLength : IsWord<Word> {
    using Result = Array;
    template <class Operation, class... Arrays> static Result map(const Arrays &...arrays) {
        Result result{};
        for (Index i = 0; i != Length; i++) result[i] = on_word<Operation>(Word(arrays[i])...);
        return result;
    }
};

// Each container is named, because a match by shape would take a view such as std::span for a value.
template <class Word, std::size_t N>
struct Storage<std::array<Word, N>> : FixedLength<std::array<Word, N>, Word, std::size_t, N> {};

template <class Word, std::size_t N> struct Storage<Word[N]> : Storage<std::array<Word, N>> {};

#ifdef ROUNDONCE_SYCL_
template <class Word, int N>
struct Storage<::sycl::vec<Word, N>> : FixedLength<::sycl::vec<Word, N>, Word, int, N> {};

template <class Word, std::size_t N>
struct Storage<::sycl::marray<Word, N>> : FixedLength<::sycl::marray<Word, N>, Word, std::size_t, N> {};
#endif

template <class Word, class Allocator> struct Storage<std::vector<Word, Allocator>> : IsWord<Word> {
    using Result = std::vector<Word, Allocator>;
    template <class Operation, class... Vectors>
    static Result map(const Result &first, const Vectors &...others) {
        for (std::size_t length : {first.size(), others.size()...}) {
            if (length == first.size()) continue;
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
            throw std::invalid_argument("roundonce::bf16: the vectors have different lengths");
#else
            std::abort();
#endif
        }
        // A copy has the right allocator, even where that has no default.
        Result result(first);
        for (std::size_t i = 0; i != first.size(); i++) result[i] = on_word<Operation>(first[i], others[i]...);
        return result;
    }
};

template <class T> using Plain = typename std::remove_cv<T>::type;
template <class T> using Result = typename Storage<Plain<T>>::Result;

// Stops the compilation with a message if these are not the types of a valid call.
template <class A, class B = A, class C = A> struct Accepted {
    static constexpr bool are_storage =
        Storage<Plain<A>>::value && Storage<Plain<B>>::value && Storage<Plain<C>>::value;
    static constexpr bool are_alike =
        std::is_same<Plain<A>, Plain<B>>::value && std::is_same<Plain<A>, Plain<C>>::value;
    static_assert(are_storage,
                  "roundonce::bf16 takes the bits of bf16 values: a uint16_t, a uint32_t that packs two, "
                  "or an array, std::array, std::vector, sycl::vec or sycl::marray of either");
    static_assert(!are_storage || are_alike, "the operands of a roundonce::bf16 function must have one type");
    using Verdict = std::integral_constant<bool, are_storage && are_alike>;
};

template <class Operation, class T, class... Others>
Result<T> map_if(std::true_type, const T &first, const Others &...others) {
    return Storage<Plain<T>>::template map<Operation>(first, others...);
}

// A refused call ends here, so that its one error is not buried under others.
template <class Operation, class T, class... Others>
Result<T> map_if(std::false_type, const T &, const Others &...);

template <class Operation, class T, class... Others> Result<T> map(const T &first, const Others &...others) {
    return detail::map_if<Operation>(typename Accepted<T, Others...>::Verdict(), first, others...);
}

} // namespace detail

// Each element with its sign bit cleared, even a NaN. Nothing else changes.
template <class T> detail::Result<T> fabs(const T &x) { return detail::map<detail::Abs>(x); }

// The lesser of each two elements. A NaN is skipped, two NaNs give 0x7fc0, and -0 is below +0.
template <class A, class B> detail::Result<A> fmin(const A &a, const B &b) {
    return detail::map<detail::Extreme<true>>(a, b);
}

// The greater of each two elements. A NaN is skipped, two NaNs give 0x7fc0, and +0 is above -0.
template <class A, class B> detail::Result<A> fmax(const A &a, const B &b) {
    return detail::map<detail::Extreme<false>>(a, b);
}

// a*b + c for each element, rounded once to nearest even. Subnormals are kept, and a NaN result is 0x7fc0.
template <class A, class B, class C> detail::Result<A> fma(const A &a, const B &b, const C &c) {
    return detail::map<detail::Fma>(a, b, c);
}

} // namespace bf16
} // namespace roundonce

#undef ROUNDONCE_SYCL_

#endif
