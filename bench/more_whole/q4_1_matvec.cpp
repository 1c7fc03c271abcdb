// ggml's Q4_1, which has a minimum beside its scale, times int8 activations. Templates recurse in place of a loop.
#include "../whole/kernel.h"

struct alignas(4) Block { f16 scale, least; u8 q[16]; };
struct Sums { int products, activations; };

template <int I> DEVICE inline int weight(const Block &w) { return I < 16 ? w.q[I % 16] & 0xF : w.q[I % 16] >> 4; }
template <int N> DEVICE inline Sums first(const Block &w, const Act &x) {
  if constexpr (N == 0) {
    return {0, 0};
  } else {
    Sums s = first<N - 1>(w, x);
    return {s.products + weight<N - 1>(w) * x.v[N - 1], s.activations + x.v[N - 1]};
  }
}

KERNEL void q4_1_matvec(const Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  const Block *row = rows + (unsigned long)GROUP * blocks;
  float total = 0;
#pragma unroll 1
  for (u32 b = THREAD; b < blocks; b += 32) {
    Sums s = first<32>(row[b], acts[b]);
    total = FMA(acts[b].scale, FMA(row[b].scale, s.products, (float)row[b].least * s.activations), total);
  }
  out[GROUP * 32 + THREAD] = total;
}
