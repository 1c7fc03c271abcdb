// Another thread may own the bytes that are not written.
// x86-64-v3 stays: it stores under a condition
#include <stdint.h>

void kernel(const uint8_t *x, uint8_t *out, long n) {
    for (long i = 0; i < n; i++)
        if (x[i] >> 4) out[i] = x[i] * 3;
}
