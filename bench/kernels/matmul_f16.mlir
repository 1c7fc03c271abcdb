// A product that goes to the matrix units.
func.func @matmul_f16(%a: tensor<256x256xf16>, %b: tensor<256x256xf16>) -> tensor<256x256xf32> {
  %init_zero = arith.constant 0.0 : f32
  %init_empty = tensor.empty() : tensor<256x256xf32>
  %init = linalg.fill ins(%init_zero : f32) outs(%init_empty : tensor<256x256xf32>) -> tensor<256x256xf32>
  %r = linalg.matmul ins(%a, %b : tensor<256x256xf16>, tensor<256x256xf16>) outs(%init : tensor<256x256xf32>) -> tensor<256x256xf32>
  return %r : tensor<256x256xf32>
}
