// The screen blend of two images of structs. The result keeps the lower one's alpha.
// bytes per block: a=64 b=64 out=64
#include <stdint.h>

typedef struct { uint8_t r, g, b, a; } Pixel;

static uint8_t screen(uint8_t x, uint8_t y) { return 255 - (255 - x) * (255 - y) / 255; }

void kernel(const Pixel *upper, const Pixel *lower, Pixel *out, long n) {
    for (int i = 0; i < 16 * n; i++) {
        Pixel x = upper[i], y = lower[i];
        out[i] = (Pixel){screen(x.r, y.r), screen(x.g, y.g), screen(x.b, y.b), y.a};
    }
}
