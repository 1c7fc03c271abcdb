// Multiplies a random matrix on the GPU, and checks each row on the CPU.
#include <iostream>
#include <random>

#include "blocks.h"

int main() {
  constexpr int ROWS = 256, BLOCKS = 64;
  std::mt19937 random;
  std::vector<Weights> matrix(ROWS * BLOCKS, {1, {}});
  std::vector<Activations> vector(BLOCKS, {1, {}});
  for (auto &block : matrix)
    for (auto &q : block.q) q = random();
  for (auto &block : vector)
    for (auto &q : block.q) q = random();

  std::vector<float> result;
  try {
    result = multiply(matrix, vector);
  } catch (const std::exception &error) {
    std::cerr << "It cannot run here: " << error.what() << "\n";
    return 2;
  }

  int wrong = 0;
  for (int row = 0; row < ROWS; ++row) {
    int sum = 0;  // It is small enough for a float to hold exactly.
    for (int i = 0; i < BLOCKS * BLOCK; ++i) {
      const int at = i % BLOCK, byte = matrix[row * BLOCKS + i / BLOCK].q[at % 16];
      sum += ((at < 16 ? byte & 15 : byte >> 4) - 8) * vector[i / BLOCK].q[at];
    }
    wrong += result[row] != sum;
  }
  std::cout << wrong << " of " << ROWS << " rows are wrong\n";
  return wrong != 0;
}
