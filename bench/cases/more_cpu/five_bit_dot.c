// 5-bit weights, whose top bits are gathered in a word, with a float scale for each block.
// bytes per block: a=20 b=36:f32 out=4
#include <stdint.h>
#include <string.h>

struct weights { uint8_t tops[4], nibbles[16]; };
struct inputs { float scale; int8_t values[32]; };

void kernel(const struct weights *w, const struct inputs *x, float *out, long n) {
    float total = 0;
    for (const struct weights *end = w + n; w != end; w++, x++) {
        uint32_t tops;
        memcpy(&tops, w->tops, 4);
        int sum = 0;
        for (int j = 0; j < 32; j++) {
            int nibble = j < 16 ? w->nibbles[j] & 15 : w->nibbles[j - 16] >> 4;
            sum += (nibble + (tops >> j & 1) * 16 - 16) * x->values[j];
        }
        total += x->scale * sum;
    }
    *out = total;
}
