// The expert form of q2_matvec.cpp.
#include "expert_ops.h"

struct alignas(4) Block { f16 scale, least; u8 q[8], both[2]; };

KERNEL void q2_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    int scaled = 0, offsets = 0;
#pragma unroll
    for (int part = 0; part < 2; part++) {
      int dot = 0, sum = 0;
#pragma unroll
      for (int i = 16 * part; i < 16 * part + 16; i += 4) {
        u32 x = word<4>(acts[b].v + i);
        dot = dot4(word<4>(row[b].q + i % 8) >> i / 8 * 2 & 0x03030303, x, dot);
        sum = dot4(0x01010101, x, sum);
      }
      scaled += dot * (row[b].both[part] & 0xF);
      offsets += sum * (row[b].both[part] >> 4);
    }
    total = FMA(acts[b].scale, FMA(row[b].scale, scaled, -(float)row[b].least * offsets), total);
  }
  out[GROUP * 32 + THREAD] = total;
}
