// The weights are loaded once, before the vector loop, though a store might change them if they overlapped.
// bytes per block: a=4 b=0 out=1
// x86-64-v3: vpmadd
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, long n) {
    const uint8_t *weights = in;
    for (long i = 0; i < n; i++, in += 4) out[i] = (in[0] * weights[0] + in[1] * weights[1] + in[2] * weights[2]) >> 10;
}
