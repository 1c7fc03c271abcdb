// Pairs of pixels that share their color, to RGBA, in fixed point.
// bytes per block: a=64 b=0 out=128
#include <stdint.h>

static inline uint8_t clip(int x) { return x < 0 ? 0 : x > 255 ? 255 : x; }

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, long n) {
    for (int pair = 0; pair < 16 * n; pair++, in += 4) {
        int u = in[1] - 128, v = in[3] - 128;
        for (int k = 0; k < 2; k++, out += 4) {
            int y = 298 * (in[2 * k] - 16) + 128;
            out[0] = clip((y + 409 * v) >> 8);
            out[1] = clip((y - 100 * u - 208 * v) >> 8);
            out[2] = clip((y + 516 * u) >> 8);
            out[3] = 255;
        }
    }
}
