// FP4 (e2m1) to halves, decoded by a tree of branches, in the manner of bitsandbytes. The first weight is the high nibble.
#include "../whole/kernel.h"

struct alignas(4) Block { u32 scale; u8 q[8]; };  // the scale is a half, in the low bits

DEVICE inline f16 decode(u8 code) {
  f16 size;
  if (code & 4) {
    if (code & 2) size = code & 1 ? 6 : 4;
    else size = code & 1 ? 3 : 2;
  } else if (code & 2) {
    size = code & 1 ? 1.5f : 1;
  } else {
    size = code & 1 ? 0.5f : 0;
  }
  if (code & 8) return -size;
  return size;
}

KERNEL void fp4_dequant(const Block *__restrict in, f16 *__restrict out, u32 blocks) {
  out = (f16 *)__builtin_assume_aligned(out, 16);
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    const unsigned long at = (unsigned long)GROUP * blocks + b;
    const f16 scale = __builtin_bit_cast(f16, (u16)in[at].scale);
#pragma unroll
    for (int j = 0; j < 8; j++) {
      out[at * 16 + 2 * j] = decode(in[at].q[j] >> 4) * scale;
      out[at * 16 + 2 * j + 1] = decode(in[at].q[j] & 0x0F) * scale;
    }
  }
}
