// Groups of 64 weights of 4 bits in words, each group with a half scale and a zero point, into a float total.
// bytes per block: a=36 b=64 out=4
#include <stdint.h>

typedef struct { _Float16 scale; uint16_t zero; uint32_t words[8]; } Group;

void kernel(const Group *groups, const int8_t *x, float *out, long n) {
    float total = 0;
    for (long g = 0; g < n; g++) {
        int zero = groups[g].zero & 15, sum = 0;
        for (int k = 0; k < 64; k++) sum += ((int)(groups[g].words[k / 8] >> k % 8 * 4 & 15) - zero) * x[64 * g + k];
        total += (float)groups[g].scale * sum;
    }
    *out = total;
}
