// Stereo samples to mono, with a gain for each side.
// bytes per block: a=64 b=0 out=32
#include <stdint.h>

void kernel(const int16_t *frames, const uint8_t *unused, int16_t *out, long n) {
    for (unsigned i = 0; i < 16 * n; i++) {
        int mixed = (frames[2 * i] * 23170 + frames[2 * i + 1] * 19660) / 32768;
        out[i] = mixed > 32767 ? 32767 : mixed < -32768 ? -32768 : mixed;
    }
}
