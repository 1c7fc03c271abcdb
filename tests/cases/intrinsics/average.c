// Each function is compared with the first. The comment before it has a pattern for the verdict.
#include <immintrin.h>
#include <stdint.h>
#define LOAD(p) _mm_loadu_si128((const __m128i *)(p))
#define AVERAGE(name) void name(const uint8_t *restrict a, const uint8_t *restrict b, uint8_t *restrict out, long n)
#define VECTOR(i) _mm_storeu_si128((__m128i *)(out + (i)), _mm_avg_epu8(LOAD(a + (i)), LOAD(b + (i))))
#define SCALAR(i) out[i] = (a[i] + b[i] + 1) / 2

AVERAGE(plain) {
    for (long i = 0; i < n; i++) SCALAR(i);
}

// bounded: proved only for %3 = 0, 1, 2, .*, 32, 33$
AVERAGE(with_a_tail) {
    long i = 0;
    for (; i + 16 <= n; i += 16) VECTOR(i);
    for (; i < n; i++) SCALAR(i);
}

// bounded
AVERAGE(with_an_overlapping_tail) {
    for (long i = 0; n < 16 && i < n; i++) SCALAR(i);
    for (long i = 0; n >= 16 && i < n; i += 16) VECTOR(i + 16 <= n ? i : n - 16);
}

// refuted: %2\[0\].*%3 : i64 = 0x0+1 \(1\)
AVERAGE(tail_too_short) {
    long i = 0;
    for (; i + 16 <= n; i += 16) VECTOR(i);
    for (; i < n - 1; i++) SCALAR(i);
}

// refuted: %2\[15\].*\(15\)
AVERAGE(trip_too_many) {
    long i = 0;
    for (; i + 15 <= n; i += 16) VECTOR(i);
    for (; i < n; i++) SCALAR(i);
}

// refuted: %2\[16\].*\(32\)
AVERAGE(wrong_from_the_second_trip) {
    long i = 0;
    for (; i + 16 <= n; i += 16) _mm_storeu_si128((__m128i *)(out + i), _mm_avg_epu8(LOAD(a + i), LOAD(b)));
    for (; i < n; i++) SCALAR(i);
}

// unknown: .*at %3 = 16, but only the new function needs an access through %0 to be aligned to 16 bytes
AVERAGE(aligned) {
    long i = 0;
    for (; i + 16 <= n; i += 16) _mm_storeu_si128((__m128i *)(out + i), _mm_avg_epu8(*(__m128i *)(a + i), LOAD(b + i)));
    for (; i < n; i++) SCALAR(i);
}

void elsewhere(void);
// unknown: the new function cannot be run on symbols, as it calls @elsewhere
AVERAGE(calling) { elsewhere(); }
