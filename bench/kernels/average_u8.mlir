// The mean of two images, rounded up.
func.func @average_u8(%x: tensor<1024x1024xi8>, %y: tensor<1024x1024xi8>) -> tensor<1024x1024xi8> {
  %empty = tensor.empty() : tensor<1024x1024xi8>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%x, %y : tensor<1024x1024xi8>, tensor<1024x1024xi8>) outs(%empty : tensor<1024x1024xi8>) {
  ^bb0(%a: i8, %b: i8, %o: i8):
    %one = arith.constant 1 : i8
    %either = arith.ori %a, %b : i8
    %differ = arith.xori %a, %b : i8
    %half = arith.shrui %differ, %one : i8
    %v = arith.subi %either, %half : i8
    linalg.yield %v : i8
  } -> tensor<1024x1024xi8>
  return %r : tensor<1024x1024xi8>
}
