// Each byte of a word is computed by itself.
// bytes per block: a=4 b=4 out=4
// x86-64-v3: vpaddusb
// neoverse-v2: uqadd
#include <stdint.h>

void kernel(const uint32_t *a, const uint32_t *b, uint32_t *out, long n) {
    for (long i = 0; i < n; i++) {
        uint32_t pixel = 0;
        for (int at = 0; at < 32; at += 8) {
            uint32_t sum = (a[i] >> at & 255) + (b[i] >> at & 255);
            pixel |= (sum > 255 ? 255 : sum) << at;
        }
        out[i] = pixel;
    }
}
