// x86-64-v3 stays: LLVM does about as well
#include <stdint.h>

void kernel(const uint8_t *a, const uint8_t *b, uint8_t *restrict out, long n) {
    for (long i = 0; i < n; i++) out[i] = (a[i] + b[i] + 1) >> 1;
}
