// What each round adds is a constant, though LLVM does not see it.
// bytes per block: a=1 b=0 out=1
// x86-64-v3: vpshufb
#include <stdint.h>

uint64_t kernel(const uint8_t *in, const uint8_t *unused, uint8_t *out, long n) {
    static const uint8_t odd[16] = {3, 9, 27, 81, 243, 1, 7, 49, 89, 5, 25, 125, 113, 53, 201, 17};
    uint32_t total = 0;
    for (long i = 0; i < n; i++) total += (out[i] = odd[in[i] & 15]) & 1;
    return total;
}
