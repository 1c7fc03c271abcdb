// Signed 4-bit weights to bf16, with a scale per row.
func.func @dequantize_s4_bf16(%w: tensor<256x1024xi4>, %s: tensor<256xbf16>) -> tensor<256x1024xbf16> {
  %empty = tensor.empty() : tensor<256x1024xbf16>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%w, %s : tensor<256x1024xi4>, tensor<256xbf16>) outs(%empty : tensor<256x1024xbf16>) {
  ^bb0(%q: i4, %scale: bf16, %o: bf16):
    %wide = arith.extsi %q : i4 to i32
    %f = arith.sitofp %wide : i32 to bf16
    %v = arith.mulf %f, %scale : bf16
    linalg.yield %v : bf16
  } -> tensor<256x1024xbf16>
  return %r : tensor<256x1024xbf16>
}
