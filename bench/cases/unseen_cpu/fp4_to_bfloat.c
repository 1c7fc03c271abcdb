// Floats of 4 bits to bfloat16, with a power of two for each 32 that is added to their exponents.
// bytes per block: a=16 b=1 out=64
#include <stdint.h>

static const uint16_t sizes[8] = {0, 0x3F00, 0x3F80, 0x3FC0, 0x4000, 0x4040, 0x4080, 0x40C0};

void kernel(const uint8_t *packed, const uint8_t *powers, uint16_t *out, long n) {
    for (long i = 0; i < n; i++) {
        int power = (powers[i] & 63) - 32;
        for (int j = 0; j < 32; j++) {
            int code = packed[16 * i + j / 2] >> (j & 1) * 4;
            uint16_t size = code & 7 ? sizes[code & 7] + power * 128 : 0;
            out[32 * i + j] = size | (code & 8) << 12;
        }
    }
}
