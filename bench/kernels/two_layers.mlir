// Two quantized layers, which make several dispatches.
func.func @two_layers(%x: tensor<1024xi8>, %w1: tensor<1024x1024xi8>, %s: tensor<1024xi32>, %w2: tensor<256x1024xi4>) -> tensor<256xi32> {
  %init1_zero = arith.constant 0 : i32
  %init1_empty = tensor.empty() : tensor<1024xi32>
  %init1 = linalg.fill ins(%init1_zero : i32) outs(%init1_empty : tensor<1024xi32>) -> tensor<1024xi32>
  %sums = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]}
      ins(%w1, %x : tensor<1024x1024xi8>, tensor<1024xi8>) outs(%init1 : tensor<1024xi32>) {
  ^bb0(%a: i8, %b: i8, %o: i32):
    %p = arith.extsi %a : i8 to i32
    %q = arith.extsi %b : i8 to i32
    %m = arith.muli %p, %q : i32
    %t = arith.addi %m, %o : i32
    linalg.yield %t : i32
  } -> tensor<1024xi32>
  %empty = tensor.empty() : tensor<1024xi8>
  %hidden = linalg.generic {indexing_maps = [affine_map<(m) -> (m)>, affine_map<(m) -> (m)>, affine_map<(m) -> (m)>], iterator_types = ["parallel"]}
      ins(%sums, %s : tensor<1024xi32>, tensor<1024xi32>) outs(%empty : tensor<1024xi8>) {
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
  } -> tensor<1024xi8>
  %init2_zero = arith.constant 0 : i32
  %init2_empty = tensor.empty() : tensor<256xi32>
  %init2 = linalg.fill ins(%init2_zero : i32) outs(%init2_empty : tensor<256xi32>) -> tensor<256xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]}
      ins(%w2, %hidden : tensor<256x1024xi4>, tensor<1024xi8>) outs(%init2 : tensor<256xi32>) {
  ^bb0(%a: i4, %b: i8, %o: i32):
    %p = arith.extui %a : i4 to i32
    %q = arith.extsi %b : i8 to i32
    %m = arith.muli %p, %q : i32
    %t = arith.addi %m, %o : i32
    linalg.yield %t : i32
  } -> tensor<256xi32>
  return %r : tensor<256xi32>
}
