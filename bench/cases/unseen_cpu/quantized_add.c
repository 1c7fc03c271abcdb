// The sum of two int8 tensors with different scales, in fixed point.
// bytes per block: a=32 b=32 out=32
#include <stdint.h>

void kernel(const int8_t *a, const int8_t *b, int8_t *out, long n) {
    for (long i = 0; i < 32 * n; i++) {
        int32_t sum = (a[i] + 5) * 11813 + (b[i] - 17) * 6007;
        sum = ((sum + (1 << 13)) >> 14) - 3;
        if (sum < -128) sum = -128;
        if (sum > 127) sum = 127;
        out[i] = sum;
    }
}
