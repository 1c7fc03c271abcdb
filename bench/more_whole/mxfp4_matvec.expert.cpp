// The expert form of mxfp4_matvec.cpp. The table is four registers, read by byte permutes.
#include "expert_ops.h"
#include "warp.h"

struct Block { u8 exponent, q[16]; };

DEVICE int dot8(u32 q, u32 front, u32 back, int sum) {
  const u32 t0 = 0x03020100, t1 = 0x0c080604, t2 = 0xfdfeff00, t3 = 0xf4f8fafc;
#ifdef __NVPTX__
  u32 index = q & 0x77777777, side = (q >> 1 & 0x44444444) | 0x32103210;
  u32 a = __nvvm_prmt(__nvvm_prmt(t0, t1, index), __nvvm_prmt(t2, t3, index), side);
  u32 b = __nvvm_prmt(__nvvm_prmt(t0, t1, index >> 16), __nvvm_prmt(t2, t3, index >> 16), side >> 16);
  return dot4(__nvvm_prmt(a, b, 0x7531), back, dot4(__nvvm_prmt(a, b, 0x6420), front, sum));
#else
  auto four = [&](u32 index, u32 side) {
    index &= 0x07070707;
    u32 positive = __builtin_amdgcn_perm(t1, t0, index), negative = __builtin_amdgcn_perm(t3, t2, index);
    return __builtin_amdgcn_perm(negative, positive, (side & 0x04040404) | 0x03020100);
  };
  return dot4(four(q >> 4, q >> 5), back, dot4(four(q, q >> 1), front, sum));
#endif
}

KERNEL void mxfp4_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    int sum = 0;
#pragma unroll
    for (int j = 0; j < 16; j += 4)
      sum = dot8(word<1>(row[b].q + j), word<4>(acts[b].v + j), word<4>(acts[b].v + 16 + j), sum);
    total = FMA(__builtin_bit_cast(float, (u32)row[b].exponent << 23) * acts[b].scale, (float)sum, total);
  }
  for (int distance = 16; distance; distance >>= 1) total += shuffle_xor(total, distance);
  if (THREAD == 0) out[GROUP] = 0.5f * total;
}
