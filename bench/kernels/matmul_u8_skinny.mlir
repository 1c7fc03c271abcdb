// Four rows of unsigned bytes times a transposed matrix of signed ones.
func.func @matmul_u8_skinny(%x: tensor<4x2048xi8>, %w: tensor<1024x2048xi8>) -> tensor<4x1024xi32> {
  %init_zero = arith.constant 0 : i32
  %init_empty = tensor.empty() : tensor<4x1024xi32>
  %init = linalg.fill ins(%init_zero : i32) outs(%init_empty : tensor<4x1024xi32>) -> tensor<4x1024xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %w : tensor<4x2048xi8>, tensor<1024x2048xi8>) outs(%init : tensor<4x1024xi32>) {
  ^bb0(%a: i8, %b: i8, %o: i32):
    %p = arith.extui %a : i8 to i32
    %q = arith.extsi %b : i8 to i32
    %m = arith.muli %p, %q : i32
    %t = arith.addi %m, %o : i32
    linalg.yield %t : i32
  } -> tensor<4x1024xi32>
  return %r : tensor<4x1024xi32>
}
