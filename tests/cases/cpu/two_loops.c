// The second loop starts from the pointers that the first has left.
// bytes per block: a=2 b=0 out=2
// x86-64-v3: vpshufb
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, unsigned long n) {
    if (!n) return;
    for (unsigned long i = 0; i < n; i++) *out++ = "a few odd letters"[*in++ & 15];
    for (unsigned long i = 0; i < n; i++) *out++ = "a few odd letters"[*in++ >> 4];
}
