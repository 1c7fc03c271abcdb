// An `unsigned` counts up to a `long`, and the difference that stops at 0 is of `int`s.
// bytes per block: a=4 b=0 out=2
// x86-64-v3: vpsubusw
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint16_t *out, long n) {
    for (unsigned i = 0; i < n; i++) {
        int sample = in[4 * i] * 9 + in[4 * i + 1] * 7;
        out[i] = sample > 300 ? sample - 300 : 0;
    }
}
