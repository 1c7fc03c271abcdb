// x86-64-v3 stays: it is not to be vectorized
#include <stdint.h>

void kernel(const uint8_t *x, char *restrict out, long n) {
#pragma clang loop vectorize(disable)
    for (long i = 0; i < n; i++) out[i] = "0123456789abcdef"[x[i] >> 4];
}
