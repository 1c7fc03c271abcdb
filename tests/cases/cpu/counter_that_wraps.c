// The counter is data here, and is meant to wrap. A multiple of it may even look like a small step.
// bytes per block: a=1 b=0 out=4
// x86-64-v3: vpshufb
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint32_t *out, long n) {
    for (uint32_t i = 0; i < (uint32_t)n; i++) out[i] = "a few odd letters"[in[i] & 15] + (i * 0x08000001u >> 1);
}
