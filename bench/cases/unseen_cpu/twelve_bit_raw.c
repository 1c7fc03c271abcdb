// Pairs of a sensor's samples in three bytes, less the black level.
// bytes per block: a=48 b=0 out=64
#include <stdint.h>

void kernel(const uint8_t *in, const uint8_t *unused, uint16_t *out, long n) {
    for (const uint8_t *end = in + 48 * n; in < end; in += 3) {
        int first = in[0] << 4 | (in[2] & 15), second = in[1] << 4 | in[2] >> 4;
        *out++ = first > 256 ? first - 256 : 0;
        *out++ = second > 256 ? second - 256 : 0;
    }
}
