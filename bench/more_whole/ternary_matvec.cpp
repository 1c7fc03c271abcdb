// BitNet's ternary weights, two bits each: 0 is -1, 2 is 1, and the others are 0. It adds or subtracts, and never multiplies.
#include "../whole/kernel.h"

struct Block { float scale; u32 codes[2]; };  // weight i is the pair i % 16 of codes[i / 16]

KERNEL void ternary_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *w = rows + (unsigned long)GROUP * blocks + THREAD;
  float total = 0;
#pragma unroll 1
  for (const Act *x = acts + THREAD; x < acts + blocks; x += 32, w += 32) {
    int sum = 0;
    for (int i = 0; i < 32; i++) {
      const int code = w->codes[i >> 4] >> 2 * (i & 15) & 3, value = x->v[i];
      if (code == 0) sum -= value;
      else if (code == 2) sum += value;
    }
    total = FMA(w->scale * x->scale, (float)sum, total);
  }
  out[GROUP * 32 + THREAD] = total;
}
