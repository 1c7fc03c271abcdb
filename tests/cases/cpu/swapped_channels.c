// A vector loop has fewer shuffles, but as many instructions, and is no faster.
// x86-64-v3 stays: LLVM does about as well
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, int n) {
    for (; n > 0; n--, in += 3, out += 3) {
        uint8_t red = in[0], green = in[1], blue = in[2];
        out[0] = blue, out[1] = green, out[2] = red;
    }
}
