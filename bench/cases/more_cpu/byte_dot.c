// Two arrays of int8, as one flat loop.
// bytes per block: a=64 b=64 out=4
#include <stddef.h>
#include <stdint.h>

void kernel(const int8_t *a, const int8_t *b, int32_t *out, long n) {
    int32_t sum = 0;
    for (size_t i = 0; i < (size_t)n * 64; i++) sum += a[i] * b[i];
    *out = sum;
}
