// The index is linear only if the row starts at an even weight, and the sum does not wrap.
// bytes per block: a=16 b=32 out=32, and 1 more of a
// x86-64-v3: vpsrlw vpaddb
// neoverse-n1: zip1
#include <stdint.h>

void kernel(const uint8_t *weights, const int8_t *x, int8_t *out, long n) {
    unsigned row = n % 3;
    for (unsigned i = 0; i < (unsigned)(32 * n); i++) out[i] = (weights[(row + i) / 2] >> (row + i) % 2 * 4 & 15) + x[i];
}
