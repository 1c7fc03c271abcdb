// The expert form of ternary_matvec.cpp. Each code picks its weight from a table in one register.
#include "expert_ops.h"

struct Block { float scale; u32 codes[2]; };

KERNEL void ternary_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *w = rows + (unsigned long)GROUP * blocks + THREAD;
  const u32 table = 0x000100ff;
  float total = 0;
#pragma unroll 1
  for (const Act *x = acts + THREAD; x < acts + blocks; x += 32, w += 32) {
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const u32 q = w->codes[i];
#ifdef __NVPTX__
      const u32 even = q & 0x33333333, odd = q >> 2 & 0x33333333;
      for (int half = 0; half < 2; half++) {
        const u32 a = __nvvm_prmt(table, 0, even >> 16 * half), b = __nvvm_prmt(table, 0, odd >> 16 * half);
        sum = dot4(PERMUTE(a, b, 0, 4, 1, 5), word<4>(x->v + 16 * i + 8 * half), sum);
        sum = dot4(PERMUTE(a, b, 2, 6, 3, 7), word<4>(x->v + 16 * i + 8 * half + 4), sum);
      }
#else
      u32 p[4];  // p[k] has the weights k, k + 4, k + 8 and k + 12, and is transposed below
      for (int k = 0; k < 4; k++) p[k] = __builtin_amdgcn_perm(0, table, q >> 2 * k & 0x03030303);
      const u32 a = PERMUTE(p[0], p[1], 0, 4, 1, 5), b = PERMUTE(p[2], p[3], 0, 4, 1, 5);
      const u32 c = PERMUTE(p[0], p[1], 2, 6, 3, 7), d = PERMUTE(p[2], p[3], 2, 6, 3, 7);
      sum = dot4(PERMUTE(a, b, 0, 1, 4, 5), word<4>(x->v + 16 * i), sum);
      sum = dot4(PERMUTE(a, b, 2, 3, 6, 7), word<4>(x->v + 16 * i + 4), sum);
      sum = dot4(PERMUTE(c, d, 0, 1, 4, 5), word<4>(x->v + 16 * i + 8), sum);
      sum = dot4(PERMUTE(c, d, 2, 3, 6, 7), word<4>(x->v + 16 * i + 12), sum);
#endif
    }
    total = FMA(w->scale * x->scale, (float)sum, total);
  }
  out[GROUP * 32 + THREAD] = total;
}
