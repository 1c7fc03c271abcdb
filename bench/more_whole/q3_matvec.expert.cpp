// The expert form of q3_matvec.cpp. The weight times 32 is a signed byte, whose top bit is the mask's, inverted.
#include "expert_ops.h"

struct Block { u8 mask[4], low[8]; f16 scale; };

KERNEL void q3_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    const u32 clear = ~word<2>(row[b].mask);
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      u32 low = word<2>(row[b].low + i % 2 * 4), shift = i / 2 * 2;
      low = shift < 5 ? low << (5 - shift) : low >> (shift - 5);
      sum = dot4((low & 0x60606060) | (clear << (7 - i) & 0x80808080), word<4>(acts[b].v + 4 * i), sum);
    }
    total = FMA((float)row[b].scale * acts[b].scale, (float)(sum >> 5), total);
  }
  out[GROUP * 32 + THREAD] = total;
}
