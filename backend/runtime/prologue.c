/* No multiply-add is fused anywhere in this file, so a result never depends on which code ran. -ffast-math
   gives the guarantee up. The vectorizer of gcc 12 fuses complex products whatever fp-contract says, so it
   loses the instructions or, where the user's text may ask for those, is turned off. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#elif defined __FAST_MATH__
#elif (defined __FMA__ || defined __FMA4__ || defined __AVX512F__) && __GNUC__ == 12
#ifdef UIR_V1_PORTABLE_TEXT
#pragma GCC target("no-fma", "no-fma4", "no-avx512f")
#else
#pragma GCC optimize("fp-contract=off", "no-tree-loop-vectorize", "no-tree-slp-vectorize")
#endif
#elif defined __FP_FAST_FMA
#pragma GCC optimize("fp-contract=off")
#endif

/* Up to the user's text, warnings are off and arithmetic is exact under any options: vectors of integers are divided
   as floats, where a reciprocal would give another quotient. */
#pragma GCC diagnostic push
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#pragma float_control(precise, on, push)
#pragma STDC FP_CONTRACT OFF
#define UIR_V1_TARGET(features) __attribute__((__target__(features), __min_vector_width__(512)))
#define UIR_V1_UNFUSED
#define UIR_V1_SHUFFLE(picks, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#define UIR_V1_FROM(address) *(address)
#else
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Waddress"
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wdiv-by-zero"
#pragma GCC diagnostic ignored "-Wint-in-bool-context"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Woverflow"
#pragma GCC diagnostic ignored "-Wpsabi"
#pragma GCC diagnostic ignored "-Wrestrict"
#pragma GCC diagnostic ignored "-Wshift-negative-value"
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wunused-but-set-parameter"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-label"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#if !defined __OPTIMIZE__ || defined __FAST_MATH__ || defined __RECIPROCAL_MATH__ || defined __ASSOCIATIVE_MATH__
#define UIR_V1_OWN_OPTIONS
#pragma GCC push_options
#ifndef __OPTIMIZE__
#pragma GCC optimize("O2")
#define UIR_V1_SITE UIR_V1_OUTLINE /* inlined, it would lose the optimization */
#endif
#pragma GCC optimize("no-unsafe-math-optimizations", "no-reciprocal-math", "no-associative-math")
#endif
#define UIR_V1_TARGET(features) __attribute__((__target__(features)))
#define UIR_V1_UNFUSED \
    __attribute__((__optimize__("fp-contract=off", "no-tree-loop-vectorize", "no-tree-slp-vectorize")))
#define UIR_V1_SHUFFLE(picks, a, b, ...) __builtin_shuffle(a, b, (picks){__VA_ARGS__})
/* What a masked move may touch. The size is left open, because the array may end before the register does. */
#define UIR_V1_FROM(address) *(char (*)[])(address)
#endif
#define UIR_V1_AVX2 UIR_V1_TARGET("avx2")
#define UIR_V1_AVX512 UIR_V1_TARGET("avx2,avx512f,avx512vl,avx512dq,avx512bw")
#define UIR_V1_INLINE static __inline__ __attribute__((__always_inline__, __unused__))
#define UIR_V1_OUTLINE static __attribute__((__noinline__, __unused__))
#ifndef UIR_V1_SITE
#define UIR_V1_SITE UIR_V1_INLINE
#endif
/* Drops an invocation whose expansion stands before it, with a site inside. */
#define UIR_V1_FOLDED(...)
#define UIR_V1_QUOTE(...) #__VA_ARGS__
#define UIR_V1_EXPAND(...) UIR_V1_QUOTE(__VA_ARGS__)
/* A search reads past its end within a page, unless a sanitizer would take that for a fault. */
#ifdef __has_feature
#define UIR_V1_HAS(feature) __has_feature(feature)
#else
#define UIR_V1_HAS(feature) 0
#endif
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_HWADDRESS__ || defined __SANITIZE_THREAD__ || \
    UIR_V1_HAS(address_sanitizer) || UIR_V1_HAS(hwaddress_sanitizer) || UIR_V1_HAS(memory_sanitizer) || \
    UIR_V1_HAS(thread_sanitizer)
#define UIR_V1_READS_AHEAD 0
#else
#define UIR_V1_READS_AHEAD 1
#endif
/* Baseline instructions take the VEX encoding where the compiler's own do: mixing the two is slow. */
#ifdef __AVX__
#define UIR_V1_VEX "v"
#else
#define UIR_V1_VEX ""
#endif
