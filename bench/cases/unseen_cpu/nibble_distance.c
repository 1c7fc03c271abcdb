// The squared distance from a query of bytes to each vector of 128 numbers of 4 bits.
// bytes per block: a=64 b=128 out=4
#include <stddef.h>
#include <stdint.h>

void kernel(const uint8_t *codes, const uint8_t *query, float *out, long n) {
    for (size_t i = 0; i < (size_t)n; i++, codes += 64) {
        int distance = 0;
        for (int j = 0; j < 64; j++) {
            int even = (codes[j] & 15) * 17 - query[2 * j], odd = (codes[j] >> 4) * 17 - query[2 * j + 1];
            distance += even * even + odd * odd;
        }
        out[i] = distance * (1.f / 65025);
    }
}
