// 300 instances of a few templates, as a library of quantized kernels has: each format, for each batch and group.
#include "whole/kernel.h"

#define GLOBAL __attribute__((global))

// A format gives the weight at an index of its block.
struct Q4 {
  struct Block { f16 scale; u8 q[16]; };
  DEVICE int weight(const Block &w, int i) { return (i < 16 ? w.q[i] & 15 : w.q[i - 16] >> 4) - 8; }
};
struct Q8 {
  struct alignas(4) Block { float scale; i8 q[32]; };
  DEVICE int weight(const Block &w, int i) { return w.q[i]; }
};
struct Q2 {
  struct alignas(4) Block { float scale; u8 q[8]; };
  DEVICE int weight(const Block &w, int i) { return (w.q[i % 8] >> i / 8 * 2 & 3) - 1; }
};
struct Q5 {
  struct alignas(4) Block { float scale; u32 top; u8 q[16]; };
  DEVICE int weight(const Block &w, int i) { return ((w.q[i % 16] >> i / 16 * 4 & 15) | (w.top >> i & 1) << 4) - 16; }
};
struct U4 {
  struct alignas(4) Block { float scale; u32 q[4]; };
  DEVICE int weight(const Block &w, int i) { return w.q[i / 8] >> i % 8 * 4 & 15; }
};

template <class Format, int Batch, int Group>
GLOBAL void matvec(const typename Format::Block *__restrict rows, const Act *__restrict acts, float *__restrict out, u32 blocks) {
  float total[Batch] = {};
  for (u32 b = THREAD; b < blocks; b += Group) {
    const auto &w = rows[(unsigned long)GROUP * blocks + b];
#pragma unroll
    for (int column = 0; column < Batch; ++column) {
      const Act &x = acts[column * blocks + b];
      int sum = 0;
#pragma unroll
      for (int i = 0; i < 32; ++i) sum += Format::weight(w, i) * x.v[i];
      total[column] += (float)w.scale * x.scale * sum;
    }
  }
  for (int column = 0; column < Batch; ++column) out[(GROUP * Batch + column) * Group + THREAD] = total[column];
}

template <class Format, class Out, int Group>
GLOBAL void dequantize(const typename Format::Block *__restrict rows, Out *__restrict out, u32 blocks) {
  for (u32 b = THREAD; b < blocks; b += Group) {
    const unsigned long at = (unsigned long)GROUP * blocks + b;
#pragma unroll
    for (int i = 0; i < 32; ++i) out[at * 32 + i] = (Out)((float)rows[at].scale * Format::weight(rows[at], i));
  }
}

// Float kernels, with nothing to gain.
template <class T, int Width, int Group> GLOBAL void normalize(const T *__restrict x, T *__restrict out, u32 rows) {
  for (u32 row = GROUP * Group + THREAD; row < rows; row += 64 * Group) {
    float squares = 0;
    for (int i = 0; i < Width; ++i) squares += (float)x[row * Width + i] * (float)x[row * Width + i];
    for (int i = 0; i < Width; ++i) out[row * Width + i] = (T)((float)x[row * Width + i] / (squares + 1));
  }
}

#define MATVEC(F, B, G) template GLOBAL void matvec<F, B, G>(const F::Block *, const Act *, float *, u32);
#define DEQUANTIZE(F, T, G) template GLOBAL void dequantize<F, T, G>(const F::Block *, T *, u32);
#define NORMALIZE(T, W, G) template GLOBAL void normalize<T, W, G>(const T *, T *, u32);
#define FORMAT(F, G) MATVEC(F, 1, G) MATVEC(F, 2, G) MATVEC(F, 3, G) MATVEC(F, 4, G) DEQUANTIZE(F, float, G) DEQUANTIZE(F, f16, G)
#define WIDTHS(T, W, G) NORMALIZE(T, W, G) NORMALIZE(T, W + 2, G) NORMALIZE(T, W + 4, G) NORMALIZE(T, W + 6, G) NORMALIZE(T, W + 8, G)
#define ALL(G)                                                                                                         \
  FORMAT(Q4, G) FORMAT(Q8, G) FORMAT(Q2, G) FORMAT(Q5, G) FORMAT(U4, G)                                                \
  WIDTHS(float, 4, G) WIDTHS(float, 16, G) WIDTHS(f16, 4, G) WIDTHS(f16, 16, G)
ALL(32) ALL(64) ALL(128) ALL(256) ALL(512) ALL(1024)
