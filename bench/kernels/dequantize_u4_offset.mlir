// Unpacks 4-bit weights to f16, less a constant that no driver may merge with another.
func.func @dequantize_u4_offset(%w: tensor<256x1024xi4>, %s: tensor<256xf16>) -> tensor<256x1024xf16> {
  %empty = tensor.empty() : tensor<256x1024xf16>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%w, %s : tensor<256x1024xi4>, tensor<256xf16>) outs(%empty : tensor<256x1024xf16>) {
  ^bb0(%q: i4, %scale: f16, %o: f16):
    %c = arith.constant 7.3 : f16
    %wide = arith.extui %q : i4 to i32
    %f = arith.uitofp %wide : i32 to f16
    %d = arith.subf %f, %c : f16
    %v = arith.mulf %d, %scale : f16
    linalg.yield %v : f16
  } -> tensor<256x1024xf16>
  return %r : tensor<256x1024xf16>
}
