// Sums to signed bytes: scaled, shifted and clamped.
func.func @requantize(%x: tensor<256x1024xi32>, %s: tensor<256xi32>) -> tensor<256x1024xi8> {
  %empty = tensor.empty() : tensor<256x1024xi8>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]}
      ins(%x, %s : tensor<256x1024xi32>, tensor<256xi32>) outs(%empty : tensor<256x1024xi8>) {
  ^bb0(%a: i32, %scale: i32, %o: i8):
    %c8 = arith.constant 8 : i32
    %low = arith.constant -128 : i32
    %high = arith.constant 127 : i32
    %m = arith.muli %a, %scale : i32
    %h = arith.shrsi %m, %c8 : i32
    %l = arith.maxsi %h, %low : i32
    %u = arith.minsi %l, %high : i32
    %v = arith.trunci %u : i32 to i8
    linalg.yield %v : i8
  } -> tensor<256x1024xi8>
  return %r : tensor<256x1024xi8>
}
