// Signed bytes to f16, with a scale per row.
func.func @dequantize_s8(%w: tensor<256x1024xi8>, %s: tensor<256xf16>) -> tensor<256x1024xf16> {
  %empty = tensor.empty() : tensor<256x1024xf16>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%w, %s : tensor<256x1024xi8>, tensor<256xf16>) outs(%empty : tensor<256x1024xf16>) {
  ^bb0(%q: i8, %scale: f16, %o: f16):
    %f = arith.sitofp %q : i8 to f16
    %v = arith.mulf %f, %scale : f16
    linalg.yield %v : f16
  } -> tensor<256x1024xf16>
  return %r : tensor<256x1024xf16>
}
