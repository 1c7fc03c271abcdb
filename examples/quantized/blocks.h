// Weights and activations in blocks of 32, each with one scale.
#pragma once
#include <cstdint>
#include <vector>

constexpr int BLOCK = 32;

struct Weights {
  float scale;
  uint8_t q[BLOCK / 2];  // The low nibbles are weights 0 to 15, and the high ones 16 to 31. The bias is 8.
};

struct Activations {
  float scale;
  int8_t q[BLOCK];
};

// Each row of the matrix times the vector, on the GPU. It throws where there is none.
std::vector<float> multiply(const std::vector<Weights> &matrix, const std::vector<Activations> &vector);
