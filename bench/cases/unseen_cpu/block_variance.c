// The variance of the difference between two blocks of 8 by 8 pixels.
// bytes per block: a=64 b=64 out=4
#include <stdint.h>

void kernel(const uint8_t *source, const uint8_t *predicted, uint32_t *out, long n) {
    for (long i = 0; i < n; i++) {
        int sum = 0;
        uint32_t squares = 0;
        for (int y = 0; y < 8; y++, source += 8, predicted += 8)
            for (int x = 0; x < 8; x++) {
                int difference = source[x] - predicted[x];
                sum += difference;
                squares += difference * difference;
            }
        out[i] = squares - (uint32_t)(sum * sum >> 6);
    }
}
