// The total is stored in each round, as the bytes that are read might be its own.
// bytes per block: a=1 b=1 out=4
// x86-64-v3: vpmaddwd
#include <stdint.h>

void kernel(const uint8_t *a, const int8_t *b, uint32_t *total, long n) {
    for (long i = 0; i < n; i++) *total += a[i] * b[i];
}
