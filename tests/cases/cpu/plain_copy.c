// A call has no count, and is no gain.
// x86-64-v3 stays: LLVM makes a call of it
#include <stdint.h>

void kernel(uint8_t *out, const uint8_t *in, int n) {
    for (; n > 0; n--, in += 4, out += 4)
        for (int j = 0; j < 4; j++) out[j] = in[j];
}
