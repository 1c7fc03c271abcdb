// A row of a camera's frame to three bytes a pixel.
// bytes per block: a=32 b=32 out=96
#include <stdint.h>

static uint8_t saturate(int x) { return (unsigned)x <= 255 ? x : x > 0 ? 255 : 0; }

void kernel(const uint8_t *luma, const uint8_t *chroma, uint8_t *out, long n) {
    for (int x = 0; x < 32 * n; x++) {
        int y = luma[x] << 6, v = chroma[x / 2 * 2] - 128, u = chroma[x / 2 * 2 + 1] - 128;
        *out++ = saturate((y + 113 * u) >> 6);
        *out++ = saturate((y - 46 * v - 22 * u) >> 6);
        *out++ = saturate((y + 90 * v) >> 6);
    }
}
