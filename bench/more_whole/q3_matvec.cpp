// Three-bit weights as in ggml's Q3_K: two low bits, less 4 where a mask's bit is clear. Rolled loops move a shift and a mask.
#include "../whole/kernel.h"

struct Block { u8 mask[4], low[8]; f16 scale; };  // weight i has the pair i / 8 of low[i % 8], and bit i / 4 of mask[i % 4]

KERNEL void q3_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    const Block *w = &row[b];
    const i8 *x = acts[b].v;
    int sum = 0;
    u8 m = 1;
    for (int shift = 0; shift < 8; shift += 2) {
      for (int half = 0; half < 8; half += 4) {
        for (int l = 0; l < 4; ++l) sum += *x++ * ((i8)((w->low[half + l] >> shift) & 3) - ((w->mask[l] & m) ? 0 : 4));
        m <<= 1;
      }
    }
    total = FMA((float)w->scale * acts[b].scale, (float)sum, total);
  }
  out[GROUP * 32 + THREAD] = total;
}
