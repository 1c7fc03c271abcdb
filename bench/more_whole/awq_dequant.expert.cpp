// The expert form of awq_dequant.cpp. A weight and its zero point go into the mantissas of equal halves, which cancel.
#include "expert_ops.h"

struct alignas(16) Columns { u32 zeros, unused[3]; Pair scales[4]; };

KERNEL void awq_dequant(const u32 *__restrict weights, const Columns *__restrict columns, f16 *__restrict out, u32 words) {
  f16 *row = out + GROUP * 8ul * words;
#pragma unroll 1
  for (int c = THREAD; c < (int)words; c += 32) {
    const u32 w = weights[GROUP * words + c], z = columns[c].zeros;
    Pair y[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const u32 mask = k % 2 ? 0x00f000f0 : 0x000f000f, magic = k % 2 ? 0x54005400 : 0x64006400, shift = k / 2 * 8;
      y[k] = (as_pair((w >> shift & mask) | magic) - as_pair((z >> shift & mask) | magic)) * columns[c].scales[k];
    }
    __builtin_memcpy(__builtin_assume_aligned(row + c * 8, 16), y, sizeof y);
  }
}
