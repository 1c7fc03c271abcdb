// 128 weights of 6 bits, first unpacked into a local array, with an int8 scale for each 16.
// bytes per block: a=104 b=128 out=4
#include <stdint.h>

typedef struct { uint8_t low[64], high[32]; int8_t scales[8]; } Block;

void kernel(const Block *blocks, const int8_t *x, int32_t *out, long n) {
    for (long i = 0; i < n; i++, x += 128) {
        int8_t weights[128];
        for (int j = 0; j < 128; j++) {
            int low = blocks[i].low[j % 64] >> j / 64 * 4 & 15, high = blocks[i].high[j % 32] >> j / 32 * 2 & 3;
            weights[j] = (low | high << 4) - 32;
        }
        int32_t sum = 0;
        for (int group = 0; group < 8; group++) {
            int32_t dot = 0;
            for (int j = 16 * group; j < 16 * group + 16; j++) dot += weights[j] * x[j];
            sum += dot * blocks[i].scales[group];
        }
        out[i] = sum;
    }
}
