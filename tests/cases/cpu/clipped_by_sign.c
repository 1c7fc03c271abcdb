// A clamp as codecs spell it, on channels that are computed in different ways.
// bytes per block: a=3 b=0 out=4
// x86-64-v3: vpackssdw vpackuswb
// neoverse-v2: sqxtun
#include <stdint.h>

static inline uint8_t clip(int x) { return x & ~0xFFFF ? ~x >> 31 : x >> 8; }

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, long n) {
    for (long i = 0; i < n; i++, in += 3, out += 4) {
        int y = 256 * in[0], u = in[1] - 128, v = in[2] - 128;
        out[0] = clip(y + 359 * v), out[1] = clip(y - 88 * u - 183 * v), out[2] = clip(y + 454 * u), out[3] = 255;
    }
}
