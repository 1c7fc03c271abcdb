// MXFP4 in 17-byte blocks, by a table of twice its values, times int8 activations. The warp sums the row by shuffles.
#include "../whole/kernel.h"
#include "warp.h"

struct Block { u8 exponent, q[16]; };
DEVICE const i8 doubled[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

KERNEL void mxfp4_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    int front = 0, back = 0;
    for (int j = 0; j < 16; ++j) {
      front += acts[b].v[j] * doubled[row[b].q[j] & 0xf];
      back += acts[b].v[j + 16] * doubled[row[b].q[j] >> 4];
    }
    total = FMA(__builtin_bit_cast(float, (u32)row[b].exponent << 23) * acts[b].scale, (float)(front + back), total);
  }
  for (int distance = 16; distance; distance >>= 1) total += shuffle_xor(total, distance);
  if (THREAD == 0) out[GROUP] = 0.5f * total;
}
