// Two-bit weights as in ggml's Q2_K, where each 16 have a 4-bit scale and minimum. They are unpacked into a local array.
#include "../whole/kernel.h"

struct alignas(4) Block { f16 scale, least; u8 q[8], both[2]; };  // weight i is the pair i / 8 of q[i % 8]

KERNEL void q2_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    i8 unpacked[32];
    for (int i = 0; i < 32; i++) unpacked[i] = (row[b].q[i % 8] >> (2 * (i / 8))) & 3;
    int scaled = 0, offsets = 0;
    for (int part = 0; part < 2; part++) {
      int dot = 0, sum = 0;
      for (int i = 16 * part; i < 16 * (part + 1); i++) {
        dot += unpacked[i] * acts[b].v[i];
        sum += acts[b].v[i];
      }
      scaled += dot * (row[b].both[part] & 0xF);
      offsets += sum * (row[b].both[part] >> 4);
    }
    total = FMA(acts[b].scale, FMA(row[b].scale, scaled, -(float)row[b].least * offsets), total);
  }
  out[GROUP * 32 + THREAD] = total;
}
