// The test for overlap would fail in each call, so there is no gain to claim.
// x86-64-v3 stays: it writes where it also reads
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, long n) {
    for (long i = 0; i < n; i++) out[i] = "a few odd letters"[in[i] & 15] + out[0];
}
