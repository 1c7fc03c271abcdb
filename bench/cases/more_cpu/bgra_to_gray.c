// Pixels of four bytes to luma, with weights of 14 bits. Alpha is not read.
// bytes per block: a=128 b=0 out=32
#include <stdint.h>

struct bgra { uint8_t b, g, r, a; };

void kernel(const struct bgra *in, const uint8_t *unused, uint8_t *gray, long n) {
    for (long i = 0; i < 32 * n; i++) gray[i] = (in[i].r * 4899 + in[i].g * 9617 + in[i].b * 1868 + 8192) >> 14;
}
