// What the expert forms share, beside the dot product.
#pragma once
#include "../whole/expert.h"

// Four bytes, the lowest first. Those of `low` are 0 to 3, and those of `high` 4 to 7.
#ifdef __NVPTX__
#define PERMUTE(low, high, a, b, c, d) __nvvm_prmt(low, high, a | b << 4 | c << 8 | d << 12)
#else
#define PERMUTE(low, high, a, b, c, d) __builtin_amdgcn_perm(high, low, a | b << 8 | c << 16 | d << 24)
#endif

typedef f16 Pair __attribute__((ext_vector_type(2)));
DEVICE Pair as_pair(u32 bits) { return __builtin_bit_cast(Pair, bits); }
DEVICE u32 half_word(const void *p) {
  u16 two;
  __builtin_memcpy(&two, __builtin_assume_aligned(p, 2), 2);
  return two;
}
