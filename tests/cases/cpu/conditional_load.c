// Where a code is 0, the other input need not be there.
// x86-64-v3 stays: it loads under a condition
#include <stdint.h>

int kernel(const uint8_t *codes, const int8_t *x, long n) {
    int sum = 0;
    for (long i = 0; i < n; i++)
        if (codes[i] >> 4) sum += x[i];
    return sum;
}
