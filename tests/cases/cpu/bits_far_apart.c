// Fields of two inputs in one lane, unpacked into a local array first.
// bytes per block: a=2 b=16 out=4
// znver4: vp
#include <stdint.h>

static const int8_t levels[] = {-90, -40, -11, 0, 3, 27, 64, 127};

void kernel(const uint8_t *signs, const uint8_t *codes, int32_t *out, long n) {
    for (long i = 0; i < n; i++) {
        int16_t weights[16];
        for (int j = 0; j < 16; j++) weights[j] = (signs[2 * i + j / 8] >> j % 8 & 1) - 1;
        int sum = 0;
        for (int j = 0; j < 16; j++) sum += weights[j] * levels[codes[16 * i + j] & 7];
        out[i] = sum;
    }
}
