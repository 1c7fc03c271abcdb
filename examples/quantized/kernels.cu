#include <stdexcept>

#include "blocks.h"

// One warp to a row. Each lane takes every 32nd block.
__global__ void matvec(const Weights *__restrict__ matrix, const Activations *__restrict__ vector,
                       float *__restrict__ out, int blocks) {
  const Weights *row = matrix + size_t{blockIdx.x} * blocks;
  float total = 0;
  for (int b = threadIdx.x; b < blocks; b += 32) {
    const Weights &w = row[b];
    const Activations &x = vector[b];
    int sum = 0;
    for (int i = 0; i < BLOCK / 2; ++i) sum += (w.q[i] % 16 - 8) * x.q[i] + (w.q[i] / 16 - 8) * x.q[BLOCK / 2 + i];
    total += w.scale * x.scale * sum;
  }
  for (int distance = 16; distance; distance /= 2) total += __shfl_xor_sync(~0u, total, distance);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T> struct OnDevice {
  T *data = nullptr;
  explicit OnDevice(const std::vector<T> &values) {
    check(cudaMalloc(&data, values.size() * sizeof(T)));
    check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  }
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() { cudaFree(data); }
};

std::vector<float> multiply(const std::vector<Weights> &matrix, const std::vector<Activations> &vector) {
  std::vector<float> result(matrix.size() / vector.size());
  OnDevice<Weights> weights(matrix);
  OnDevice<Activations> activations(vector);
  OnDevice<float> out(result);
  matvec<<<result.size(), 32>>>(weights.data, activations.data, out.data, vector.size());
  check(cudaMemcpy(result.data(), out.data, result.size() * sizeof(float), cudaMemcpyDeviceToHost));
  return result;
}
