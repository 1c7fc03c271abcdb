// Weights of 3 bits, as two low bits and a plane of high ones, which are unpacked into a local array first.
// bytes per block: a=26 b=66 out=4
#include <stdint.h>

typedef struct { _Float16 d; uint8_t low[16], high[8]; } Weights;
typedef struct { _Float16 d; int8_t q[64]; } Activations;

void kernel(const Weights *w, const Activations *x, float *out, long n) {
    float total = 0;
    for (int i = 0; i < n; i++) {
        int8_t unpacked[64];
        for (int j = 0; j < 64; j++) {
            int low = w[i].low[j % 16] >> j / 16 * 2 & 3;
            unpacked[j] = w[i].high[j / 8] & 1 << j % 8 ? low : low - 4;
        }
        int sum = 0;
        for (int j = 0; j < 64; j++) sum += unpacked[j] * x[i].q[j];
        total += sum * (float)w[i].d * (float)x[i].d;
    }
    *out = total;
}
