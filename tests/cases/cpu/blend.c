// The division is a high product, or else shifts and adds.
// bytes per block: a=2 b=1 out=1
// x86-64-v3: vpmulhuw
// neoverse-v2: usra
#include <stdint.h>

void kernel(const uint8_t *top, const uint8_t *under, uint8_t *restrict out, long n) {
    for (long i = 0; i < n; i++) out[i] = (top[2 * i] * top[2 * i + 1] + under[i] * (255 - top[2 * i + 1]) + 127) / 255;
}
