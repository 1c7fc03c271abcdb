// bytes per block: a=64 b=64 out=4
// znver4: vpsadbw
#include <stdint.h>

void kernel(const uint8_t *a, const uint8_t *b, int32_t *out, long n) {
    for (long i = 0; i < n; i++, a += 64, b += 64) {
        int sum = 0;
        for (int j = 0; j < 64; j++) sum += __builtin_abs(a[j] - b[j]);
        out[i] = sum;
    }
}
