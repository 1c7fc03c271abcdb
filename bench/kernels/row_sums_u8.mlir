// The sum of each row of bytes.
func.func @row_sums_u8(%x: tensor<512x8192xi8>) -> tensor<512xi32> {
  %init_zero = arith.constant 0 : i32
  %init_empty = tensor.empty() : tensor<512xi32>
  %init = linalg.fill ins(%init_zero : i32) outs(%init_empty : tensor<512xi32>) -> tensor<512xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<512x8192xi8>) outs(%init : tensor<512xi32>) {
  ^bb0(%a: i8, %o: i32):
    %p = arith.extui %a : i8 to i32
    %t = arith.addi %p, %o : i32
    linalg.yield %t : i32
  } -> tensor<512xi32>
  return %r : tensor<512xi32>
}
