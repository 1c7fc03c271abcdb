// A rule of the back end.
// bytes per block: a=2 b=2 out=2
// x86-64-v3: vpmulhrsw
#include <stdint.h>

void kernel(const int16_t *a, const int16_t *b, int16_t *out, long n) {
    for (long i = n - 1; i >= 0; i--) out[i] = (a[i] * b[i] + 0x4000) >> 15;
}
