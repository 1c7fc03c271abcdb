// 8-bit floats to f32, with a scale per row.
func.func @dequantize_fp8(%w: tensor<256x1024xi8>, %s: tensor<256xf32>) -> tensor<256x1024xf32> {
  %empty = tensor.empty() : tensor<256x1024xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%w, %s : tensor<256x1024xi8>, tensor<256xf32>) outs(%empty : tensor<256x1024xf32>) {
  ^bb0(%q: i8, %scale: f32, %o: f32):
    %e = arith.bitcast %q : i8 to f8E4M3FNUZ
    %f = arith.extf %e : f8E4M3FNUZ to f32
    %v = arith.mulf %f, %scale : f32
    linalg.yield %v : f32
  } -> tensor<256x1024xf32>
  return %r : tensor<256x1024xf32>
}
