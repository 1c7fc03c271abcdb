// The expert form of q8_dequant.cpp. A byte with its top bit flipped, under 0x64, is the half 1152 + q.
#include "expert_ops.h"

struct Block { f16 scale; i8 q[32]; };

KERNEL void q8_dequant(const Block *__restrict in, f16 *__restrict out, u32 blocks) {
  in += (unsigned long)GROUP * blocks;
  out += (unsigned long)GROUP * blocks * 32;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    Pair y[16], scale = in[b].scale;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#ifdef __NVPTX__
      for (int half = 0; half < 2; ++half) {
        u32 two = half_word(in[b].q + 4 * i + 2 * half) ^ 0x8080;
        y[2 * i + half] = (as_pair(PERMUTE(two, 0x64, 0, 4, 1, 4)) - (f16)1152) * scale;
      }
#else
      u32 q = word<2>(in[b].q + 4 * i) ^ 0x80808080;
      y[2 * i] = (as_pair(PERMUTE(q, 0x64, 0, 4, 1, 4)) - (f16)1152) * scale;
      y[2 * i + 1] = (as_pair(PERMUTE(q, 0x64, 2, 4, 3, 4)) - (f16)1152) * scale;
#endif
    }
    __builtin_memcpy(__builtin_assume_aligned(out + 32ul * b, 16), y, sizeof y);
  }
}
