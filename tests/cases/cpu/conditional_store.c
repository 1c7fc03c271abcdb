// Another thread may own the bytes that are not written.
// x86-64-v3 stays: it stores under a condition
#include <stdint.h>

void kernel(const uint8_t *x, uint8_t *out, long n) {
    for (long i = 0; i < n; i++) {
        uint8_t byte = x[i];
        out[2 * i] = byte * 5;
        if (byte >> 4) out[2 * i + 1] = byte * 3;
    }
}
