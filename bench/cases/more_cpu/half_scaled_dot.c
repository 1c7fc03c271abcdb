// Blocks of 4-bit weights and of int8 inputs, each a struct with a half scale, summed into one float.
// bytes per block: a=18 b=34 out=4
#include <stdint.h>

typedef struct { _Float16 scale; uint8_t nibbles[16]; } Weights;
typedef struct { _Float16 scale; int8_t values[32]; } Inputs;

void kernel(const Weights *w, const Inputs *x, float *out, long n) {
    float total = 0;
    for (long block = 0; block < n; block++) {
        int low = 0, high = 0;
        for (int j = 0; j < 16; j++) {
            low += ((w[block].nibbles[j] & 15) - 8) * x[block].values[j];
            high += ((w[block].nibbles[j] >> 4) - 8) * x[block].values[j + 16];
        }
        total += (low + high) * (float)w[block].scale * (float)x[block].scale;
    }
    *out = total == total ? total : 0;
}
