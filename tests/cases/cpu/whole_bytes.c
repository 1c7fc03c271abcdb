// Two products of whole bytes would saturate the multiply-add of AVX2.
// bytes per block: a=32 b=32 out=4
// x86-64-v3: vpmaddwd
// neoverse-v2: usdot
#include <stdint.h>

void kernel(const uint8_t *x, const int8_t *y, int32_t *out, int n) {
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int j = 0; j < 32; j++) sum += x[32 * i + j] * y[32 * i + j];
        out[i] = sum;
    }
}
