// A few values in the middle are not a clamp's.
// bytes per block: a=2 b=0 out=1
// x86-64-v3: vpmadd
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, long n) {
    for (long i = 0; i < n; i++) {
        int x = (in[2 * i] * 100 - in[2 * i + 1] * 27) >> 6;
        out[i] = x < 0 ? 0 : x > 255 ? 255 : (unsigned)x - 50 < 3 ? 50 : x;
    }
}
