// The expert form of q4_1_matvec.cpp.
#include "expert_ops.h"

struct alignas(4) Block { f16 scale, least; u8 q[16]; };

KERNEL void q4_1_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    int products = 0, activations = 0;
#pragma unroll
    for (int i = 0; i < 16; i += 4) {
      u32 q = word<4>(row[b].q + i), low = word<4>(acts[b].v + i), high = word<4>(acts[b].v + 16 + i);
      products = dot4(q >> 4 & 0x0f0f0f0f, high, dot4(q & 0x0f0f0f0f, low, products));
      activations = dot4(0x01010101, high, dot4(0x01010101, low, activations));
    }
    total = FMA(acts[b].scale, FMA(row[b].scale, products, (float)row[b].least * activations), total);
  }
  out[GROUP * 32 + THREAD] = total;
}
