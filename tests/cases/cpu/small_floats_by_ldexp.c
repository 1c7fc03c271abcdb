// No byte takes it out of range, so it never sets errno.
// bytes per block: a=1 b=0 out=4
// znver4: vperm
#include <stdint.h>
float ldexpf(float, int);

void kernel(const uint8_t *in, const uint8_t *unused, float *out, long n) {
    for (long i = 0; i < n; i++) {
        int exponent = in[i] >> 3 & 15, fraction = in[i] & 7;
        float size = exponent ? ldexpf(1 + fraction / 8.f, exponent - 7) : ldexpf(fraction, -9);
        out[i] = in[i] & 128 ? -size : size;
    }
}
