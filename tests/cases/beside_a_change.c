#include "cpu/digits.c"

// LLVM vectorizes this only while it knows that the table's address is not taken.
static const uint8_t squares[256] = {0, 1, 4, 9, 16, [255] = 1};
void looked_up(uint8_t *out, const uint8_t *in, int n) {
    for (int i = 0; i < n; i++) out[i] = squares[in[i]];
}

// Each time that LLVM simplifies this, it makes more copies of the loops.
void pooled(float *out, float **in, int count, int width, int height) {
    for (int i = 0; i < count; i++) {
        float sum = 0;
        for (int y = 0; y < height / 2; y++) {
            for (int x = 0; x < width / 2; x++) sum += in[y][i + x];
            if (width & 1) sum *= in[y][i];
        }
        if (height & 1) {
            for (int x = 0; x < width / 2; x++) sum -= in[0][i + x];
            if (width & 1) sum *= in[0][i];
        }
        out[i] = sum;
    }
}
