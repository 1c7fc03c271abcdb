// LLVM tests the top bit by its sign, and the others by a mask.
// bytes per block: a=1 b=0 out=8
// x86-64-v3: vpcmpeqb
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, long n) {
    for (long i = 0; i < n; i++) {
        uint8_t bits = in[i];
        for (int j = 0; j < 8; j++) out[8 * i + j] = bits >> (7 - j) & 1 ? 255 : 0;
    }
}
