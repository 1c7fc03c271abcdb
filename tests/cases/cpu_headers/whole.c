// Each function has a little work on vectors, so that it is written, and around that what a header must carry over.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int16_t Shorts __attribute__((vector_size(16), aligned(1), may_alias));
#define MIXED() ({ Shorts x = *(Shorts *)a & *(Shorts *)b; *(Shorts *)((char *)out + 1001) = x; x[3]; })

void tables_and_arrays(const uint8_t *a, const int8_t *b, uint8_t *out, long n) {
    static const struct { int16_t low, high; } ranges[3] = {{-5, 7}, {300, -300}, {1, 2}};
    uint32_t counts[64];
    memset(counts, 0, sizeof counts);
    for (long i = 0; i < n; i++) counts[a[i] & 63] += ranges[a[i] % 3].high * 0x01234567u;
    counts[n & 63] = MIXED();
    memcpy(out + 1, counts, 4 * n);
    memmove(out + 3, out, n);
}

void switch_and_swap(const uint8_t *a, const int8_t *b, uint32_t *out, long n) {
    uint32_t x = MIXED(), y = 1;
    for (long i = 0; i < n; i++) {
        uint32_t old = x;
        x = y, y = old;
        switch (b[i]) {
        case -128: out[i] = x; break;
        case -1: case 1: out[i + 1] = y << (x & 31); continue;
        case 127: x = (int32_t)x >> 3; break;
        default: if (a[i] == 7) return;
        }
        out[64 + i] = __builtin_bswap32(x) + (y << 5 | y >> 27) + (uint16_t)x * (uint32_t)(uint16_t)y;
    }
}

void floats_and_halves(const uint8_t *a, const int8_t *b, float *out, long n) {
    const _Float16 *scales = (const _Float16 *)b;
    float total = MIXED();
    for (long i = 0; i < n; i++) total = total * 0.37f + (float)scales[i] * 1.1f, out[i + 1] = total;
    *(_Float16 *)out = (_Float16)(total / 4 + 0.1f);
}

int16_t offsets[4] = {1, -2, 3, -4};
__attribute__((noinline)) short helper(signed char x, const uint8_t *at) { return x * *at; }

void calls_and_globals(const uint8_t *a, const int8_t *b, int32_t *out, long n) {
    if (n < 0) abort();
    const uint8_t *zero = memchr(a, 0, n);
    out[0] = MIXED() + helper(b[0], zero ? zero : a) + offsets[n & 3];
    out[1] = zero < a + 3;
    snprintf((char *)(out + 2), 40, "%d %.1f", b[1], a[1] * 0.5);
}
