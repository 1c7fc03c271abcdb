// Pixels of 16 bits to three bytes, with each channel's top bits repeated below it.
// bytes per block: a=64 b=0 out=96
#include <stdint.h>

typedef struct { uint8_t r, g, b; } Pixel;

void kernel(const uint16_t *in, const uint8_t *unused, Pixel *out, long n) {
    for (long i = 0; i < 32 * n; i++) {
        unsigned r = in[i] >> 11, g = in[i] >> 5 & 63, b = in[i] & 31;
        out[i] = (Pixel){r << 3 | r >> 2, g << 2 | g >> 4, b << 3 | b >> 2};
    }
}
