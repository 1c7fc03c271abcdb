// Softmax over each row.
func.func @softmax_f16(%x: tensor<256x1024xf16>) -> tensor<256x1024xf16> {
  %empty = tensor.empty() : tensor<256x1024xf16>
  %r = linalg.softmax dimension(1) ins(%x : tensor<256x1024xf16>) outs(%empty : tensor<256x1024xf16>) -> tensor<256x1024xf16>
  return %r : tensor<256x1024xf16>
}
