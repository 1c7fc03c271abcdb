// ggml's Q8_0 to halves, with walking pointers.
#include "../whole/kernel.h"

struct Block { f16 scale; i8 q[32]; };

KERNEL void q8_dequant(const Block *__restrict in, f16 *__restrict out, u32 blocks) {
  in += (unsigned long)GROUP * blocks;
  out = (f16 *)__builtin_assume_aligned(out, 16) + (unsigned long)GROUP * blocks * 32;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    const float scale = in[b].scale;
    const i8 *from = in[b].q, *const end = from + 32;
    f16 *to = out + 32ul * b;
    while (from != end) *to++ = scale * *from++;
  }
}
