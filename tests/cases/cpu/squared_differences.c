// A square is never negative, so its extension to 64 bits can wait until several are added.
// bytes per block: a=1 b=1 out=0
// x86-64-v3: vpmaddwd
#include <stdint.h>

uint64_t kernel(const uint8_t *a, const uint8_t *b, void *out, long n) {
    uint64_t total = 0;
    for (long i = 0; i < n; i++) total += (unsigned)((a[i] - b[i]) * (a[i] - b[i]));
    return total;
}
