// x86-64-v3 stays: may set errno
#include <stdint.h>
float ldexpf(float, int);

void kernel(const uint8_t *in, const uint8_t *unused, float *out, long n) {
    for (long i = 0; i < n; i++) out[i] = ldexpf(1, in[i] - 127);
}
