// Matrix-vector product of nibbles with a bias of 8, and signed bytes.
func.func @matvec_s4_s8(%w: tensor<2048x8192xi4>, %x: tensor<8192xi8>) -> tensor<2048xi32> {
  %init_zero = arith.constant 0 : i32
  %init_empty = tensor.empty() : tensor<2048xi32>
  %init = linalg.fill ins(%init_zero : i32) outs(%init_empty : tensor<2048xi32>) -> tensor<2048xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]}
      ins(%w, %x : tensor<2048x8192xi4>, tensor<8192xi8>) outs(%init : tensor<2048xi32>) {
  ^bb0(%a: i4, %b: i8, %o: i32):
    %bias = arith.constant 8 : i32
    %wide = arith.extui %a : i4 to i32
    %p = arith.subi %wide, %bias : i32
    %q = arith.extsi %b : i8 to i32
    %m = arith.muli %p, %q : i32
    %t = arith.addi %m, %o : i32
    linalg.yield %t : i32
  } -> tensor<2048xi32>
  return %r : tensor<2048xi32>
}
