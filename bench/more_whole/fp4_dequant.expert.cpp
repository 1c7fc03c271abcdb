// The expert form of fp4_dequant.cpp. The code's bits, moved into a half, are its value over 2**14.
#include "expert_ops.h"

struct alignas(4) Block { u32 scale; u8 q[8]; };

KERNEL void fp4_dequant(const Block *__restrict in, f16 *__restrict out, u32 blocks) {
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    const unsigned long at = (unsigned long)GROUP * blocks + b;
    Pair y[8], scale = __builtin_bit_cast(f16, (u16)in[at].scale);
#pragma unroll
    for (int j = 0; j < 2; j++) {
      const u32 q = word<4>(in[at].q + 4 * j);
      const u32 high = (q & 0x80808080) | (q >> 3 & 0x0e0e0e0e), low = (q << 4 & 0x80808080) | (q << 1 & 0x0e0e0e0e);
      const u32 front = PERMUTE(high, low, 0, 4, 1, 5), back = PERMUTE(high, low, 2, 6, 3, 7);
      y[4 * j] = as_pair(PERMUTE(front, 0, 4, 0, 4, 1)) * (f16)16384 * scale;
      y[4 * j + 1] = as_pair(PERMUTE(front, 0, 4, 2, 4, 3)) * (f16)16384 * scale;
      y[4 * j + 2] = as_pair(PERMUTE(back, 0, 4, 0, 4, 1)) * (f16)16384 * scale;
      y[4 * j + 3] = as_pair(PERMUTE(back, 0, 4, 2, 4, 3)) * (f16)16384 * scale;
    }
    __builtin_memcpy(__builtin_assume_aligned(out + at * 16, 16), y, sizeof y);
  }
}
