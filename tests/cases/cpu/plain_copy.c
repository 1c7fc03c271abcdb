// Where LLVM makes a call of the vector loop, that has no count, and is no gain.
// x86-64-v3 stays: LLVM does about as well
#include <stdint.h>

void kernel(uint8_t *out, const uint8_t *in, int n) {
    for (; n > 0; n--, in += 4, out += 4)
        for (int j = 0; j < 4; j++) out[j] = in[j];
}
