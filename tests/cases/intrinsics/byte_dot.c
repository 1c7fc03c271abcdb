// Each function is compared with the first. The comment before it has a pattern for the verdict.
#include <immintrin.h>
#include <stdint.h>
#define LOAD(p) _mm_loadu_si128((const __m128i *)(p))
#define INLINE static inline __attribute__((always_inline))
#define DOT(name) int name(const int8_t *x, const int8_t *y)

INLINE int total(__m128i v) {
    v = _mm_hadd_epi32(v, v);
    return _mm_cvtsi128_si32(_mm_hadd_epi32(v, v));
}
INLINE __m128i pairs(const int8_t *x, const int8_t *y) {
    return _mm_madd_epi16(_mm_cvtepi8_epi16(_mm_loadu_si64(x)), _mm_cvtepi8_epi16(_mm_loadu_si64(y)));
}
INLINE int widened(__m128i v) { return total(_mm_madd_epi16(v, _mm_set1_epi16(1))); }

DOT(plain) {
    int sum = 0;
    for (int j = 0; j < 16; j++) sum += x[j] * y[j];
    return sum;
}

// proved \(with its loops unrolled\)
DOT(by_words) { return total(_mm_add_epi32(pairs(x, y), pairs(x + 8, y + 8))); }

// refuted: the result: .*\] : i8 = 0x80 \(-128\)
DOT(sign_trick) { return widened(_mm_maddubs_epi16(_mm_abs_epi8(LOAD(x)), _mm_sign_epi8(LOAD(y), LOAD(x)))); }

// refuted: the result
DOT(saturating) {
    __m128i offset = _mm_set1_epi8(-128);
    return widened(_mm_maddubs_epi16(LOAD(x) ^ offset, LOAD(y))) - widened(_mm_maddubs_epi16(offset, LOAD(y)));
}

// unknown: .* only the new function is sure to load %0\[16\]
DOT(reading_on) {
    __m128i both = _mm_cvtepi8_epi16(_mm_shuffle_epi8(LOAD(x + 8), _mm_set_epi64x(-1, 0x0706050403020100)));
    return total(_mm_add_epi32(pairs(x, y), _mm_madd_epi16(both, _mm_cvtepi8_epi16(_mm_loadu_si64(y + 8)))));
}

// unknown: its type changed from i32 \(ptr, ptr\) to i64 \(ptr, ptr\)
long wider(const int8_t *x, const int8_t *y) { return total(_mm_add_epi32(pairs(x, y), pairs(x + 8, y + 8))); }
