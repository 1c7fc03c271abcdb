// AWQ: eight 4-bit weights and zero points to a word, in the order 0 2 4 6 1 3 5 7, with a scale for each column.
#include "../whole/kernel.h"

struct alignas(16) Columns { u32 zeros, unused[3]; f16 scales[8]; };

KERNEL void awq_dequant(const u32 *__restrict weights, const Columns *__restrict columns, f16 *__restrict out, u32 words) {
  const int place[8] = {0, 4, 1, 5, 2, 6, 3, 7};
  f16 *row = (f16 *)__builtin_assume_aligned(out, 16) + GROUP * 8ul * words;
#pragma unroll 1
  for (int c = THREAD; c < (int)words; c += 32) {
    const u32 w = weights[GROUP * words + c], z = columns[c].zeros;
    for (int k = 0; k < 8; k++) {
      const int code = (w >> (4 * place[k])) & 0xF, zero = (z >> (4 * place[k])) & 0xF;
      row[c * 8 + k] = (f16)(code - zero) * columns[c].scales[k];
    }
  }
}
