// 64 codes of 4 bits, the high nibble first, through a table of floats, times the block's greatest size.
// bytes per block: a=32 b=4:f32 out=256
#include <stdint.h>

static const float levels[16] = {-1.0f, -0.6962f, -0.5251f, -0.3949f, -0.2844f, -0.1848f, -0.0911f, 0.0f,
                                 0.0796f, 0.1609f, 0.2461f, 0.3379f, 0.4407f, 0.5626f, 0.7230f, 1.0f};

void kernel(const uint8_t *codes, const float *largest, float *out, long n) {
    for (long block = 0; block < n; block++) {
        float scale = largest[block];
        for (int j = 0; j < 32; j++) {
            uint8_t pair = *codes++;
            *out++ = levels[pair >> 4] * scale;
            *out++ = levels[pair & 15] * scale;
        }
    }
}
