// The usual shape: an integer dot product for each block, scaled into a float total that keeps its order.
// bytes per block: a=18 b=32 out=0
// x86-64-v3: vpmaddubsw vaddss
// znver4: vpdpbusd
// alderlake: vpdpbusd
// neoverse-n1: sdot
#include <stdint.h>

typedef struct {
    uint16_t scale;
    uint8_t nibbles[16];
} Block;

uint64_t kernel(const Block *x, const int8_t *y, void *out, long n) {
    union { float total; uint32_t bits; } result = {0};
    for (long i = 0; i < n; i++, y += 32) {
        union { uint16_t bits; _Float16 half; } scale = {x[i].scale & 0xBFFF};
        int sum = 0;
        for (int j = 0; j < 16; j++) sum += ((x[i].nibbles[j] & 15) - 8) * y[j] + ((x[i].nibbles[j] >> 4) - 8) * y[j + 16];
        result.total += sum * (float)scale.half;
    }
    return result.bits;
}
