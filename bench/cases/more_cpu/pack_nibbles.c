// Floats times a factor, rounded, clamped to 4 bits, and packed two to a byte.
// bytes per block: a=128:f32 b=4:f32 out=16
#include <stdint.h>

static inline int level(float x) {
    x = x + 8.5f;
    return x > 0 ? (x < 15 ? (int)x : 15) : 0;
}

void kernel(const float *x, const float *factors, uint8_t *out, long n) {
    for (long i = 0; i < n; i++) {
        float factor = factors[i];
        for (int j = 0; j < 16; j++)
            out[16 * i + j] = level(x[32 * i + j] * factor) | level(x[32 * i + j + 16] * factor) << 4;
    }
}
