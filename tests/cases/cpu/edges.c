// Twice a difference is still a small number, though LLVM makes a shift of it.
// bytes per block: a=1 b=1 out=1, and 2 more of a
// x86-64-v3: vpabsw
#include <stdint.h>

void kernel(const uint8_t *row, const uint8_t *above, uint8_t *out, long n) {
    for (long i = 0; i < n; i++) {
        int slope = __builtin_abs(2 * (row[i] - row[i + 2]) + above[i] - row[i + 1]);
        out[i] = slope > 255 ? 255 : slope;
    }
}
