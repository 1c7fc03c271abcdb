// Weights of 2 bits, four to a byte in order, that add the input, take it off, or skip it.
// bytes per block: a=32 b=128 out=4
#include <stdint.h>

void kernel(const uint8_t *codes, const int8_t *x, int32_t *out, long n) {
    for (long row = 0; row < n; row++) {
        int32_t sum = 0;
        for (int j = 0; j < 128; j++) {
            int code = codes[row * 32 + j / 4] >> j % 4 * 2 & 3;
            if (code == 1) sum += x[row * 128 + j];
            else if (code == 2) sum -= x[row * 128 + j];
        }
        out[row] = sum;
    }
}
