// A round copies just the bytes that it loads from one pointer, so that an input of the trip is a whole result.
// bytes per block: a=48 b=32 out=16
// x86-64-v3: vpmaddubsw
#include <stdint.h>

void kernel(const uint8_t *a, const int8_t *y, uint8_t *out, long n) {
    for (long i = 0; i < n; i++, a += 48, y += 32, out += 16) {
        int sum = 0;
        for (int j = 0; j < 32; j++) sum += (a[j % 8] >> j / 8 * 2 & 3) * y[j];
        for (int j = 0; j < 8; j++) out[j] = a[j];
        ((int32_t *)out)[3] = sum;
    }
}
