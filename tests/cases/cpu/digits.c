// The low bits of a byte index a longer table. The output may overlap the input.
// bytes per block: a=1 b=0 out=2
// x86-64-v3: vpshufb
// neoverse-n1: tbl
#include <stdint.h>

static const char digits[300] = "0123456789abcdef, and what is never read";

void kernel(const uint8_t *bytes, const void *b, char *text, long n) {
    while (n--) {
        uint8_t byte = *bytes++;
        *text++ = digits[byte >> 4];
        *text++ = digits[byte & 15];
    }
}
