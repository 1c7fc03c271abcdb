// Bytes to f32, for any number of rows.
func.func @dequantize_u8_dynamic(%w: tensor<?x1024xi8>, %s: tensor<?xf32>) -> tensor<?x1024xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %w, %c0 : tensor<?x1024xi8>
  %empty = tensor.empty(%rows) : tensor<?x1024xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%w, %s : tensor<?x1024xi8>, tensor<?xf32>) outs(%empty : tensor<?x1024xf32>) {
  ^bb0(%q: i8, %scale: f32, %o: f32):
    %c = arith.constant 128 : i32
    %wide = arith.extui %q : i8 to i32
    %d = arith.subi %wide, %c : i32
    %f = arith.sitofp %d : i32 to f32
    %v = arith.mulf %f, %scale : f32
    linalg.yield %v : f32
  } -> tensor<?x1024xf32>
  return %r : tensor<?x1024xf32>
}
