// CASE: lowerings/warp_sum_i32_redux.mlir on sm_80
// COUNT 1: nvvm.redux.sync +add
// AT MOST 2
// -----
// CASE: lowerings/warp_sum_i32_redux.mlir on sm_80 --portable
// LACKS: nvvm
// -----
// CASE: lowerings/warp_sum_i32_redux.mlir on gfx1100
// AT MOST 6
// -----
// CASE: lowerings/warp_two_f16_sums.mlir on sm_80
// COUNT 5: gpu.shuffle
// AT MOST 10
// -----
// CASE: lowerings/warp_sum_down_then_broadcast.mlir on sm_80
// COUNT 5: gpu.shuffle +xor
// LACKS: gpu.shuffle +(down|idx)
// -----
// CASE: lowerings/wave64_max_dpp.mlir on sm_80
// UNCHANGED
// SAYS: 64 lanes wide, but the warp has 32
// -----
// CASE: on sm_80
// COUNT 1: nvvm.redux.sync
func.func @sums_merge(%a: i32, %b: i32) -> i32 {
  %x = gpu.subgroup_reduce add %a : (i32) -> i32
  %y = gpu.subgroup_reduce add %b : (i32) -> i32
  %r = arith.addi %x, %y : i32
  return %r : i32
}
// -----
// CASE: on sm_80
// UNCHANGED
// SAYS: --fast-math=reassoc would save 10 more instructions
func.func @float_sums_need_a_flag(%a: f32, %b: f32) -> f32 {
  %x = gpu.subgroup_reduce add %a : (f32) -> f32
  %y = gpu.subgroup_reduce add %b : (f32) -> f32
  %r = arith.addf %x, %y : f32
  return %r : f32
}
// -----
// CASE: on sm_80 --fast-math=reassoc
// COUNT 5: gpu.shuffle
// SAYS: relies on reassoc
func.func @float_sums_merge(%a: f32, %b: f32) -> f32 {
  %x = gpu.subgroup_reduce add %a : (f32) -> f32
  %y = gpu.subgroup_reduce add %b : (f32) -> f32
  %r = arith.addf %x, %y : f32
  return %r : f32
}
// -----
// CASE: on sm_80
// COUNT 5: gpu.shuffle
func.func @separate_halves_share_a_butterfly(%a: f16, %b: f16) -> (f16, f16) {
  %x = gpu.subgroup_reduce add %a : (f16) -> f16
  %y = gpu.subgroup_reduce add %b : (f16) -> f16
  return %x, %y : f16, f16
}
// -----
// CASE: on generic
// COUNT 1: gpu.shuffle
func.func @combine_before_sending(%a: f32, %b: f32) -> f32 {
  %one = arith.constant 1 : i32
  %all = arith.constant 32 : i32
  %x, %p = gpu.shuffle xor %a, %one, %all : f32
  %y, %q = gpu.shuffle xor %b, %one, %all : f32
  %r = arith.mulf %x, %y : f32
  return %r : f32
}
// -----
// The flag and the thread's number go through a rewritten island.
// CASE: on generic
// COUNT 1: gpu.shuffle +up
// LACKS: arith.addi
func.func @flag_and_lane(%a: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %all = arith.constant 32 : i32
  %lane = gpu.lane_id
  %id = arith.index_cast %lane : index to i32
  %x, %valid = gpu.shuffle up %a, %one, %all : i32
  %y = arith.select %valid, %x, %id : i32
  %r = arith.addi %y, %zero : i32
  return %r : i32
}
// -----
// CASE: on sm_80
// UNCHANGED
// SAYS: some threads may be inactive
func.func @divergent(%a: i32, %c: i1) -> i32 {
  %r = scf.if %c -> i32 {
    %x = gpu.subgroup_reduce add %a : (i32) -> i32
    scf.yield %x : i32
  } else {
    scf.yield %a : i32
  }
  return %r : i32
}
// -----
// CASE: on sm_80
// A long dot product and the sum of it across the warp are two islands, so the product is proved for one thread.
// COUNT 40: idp4a
// COUNT 1: redux
// LACKS: gpu.shuffle
func.func @dot_then_warp_sum(%a: vector<160xi8>, %b: vector<160xi8>) -> i32 {
  %x = arith.extsi %a : vector<160xi8> to vector<160xi32>
  %y = arith.extsi %b : vector<160xi8> to vector<160xi32>
  %p = arith.muli %x, %y : vector<160xi32>
  %s0 = vector.reduction <add>, %p : vector<160xi32> into i32
  %width = arith.constant 32 : i32
  %c0 = arith.constant 1 : i32
  %t0, %ok0 = gpu.shuffle xor %s0, %c0, %width : i32
  %s1 = arith.addi %s0, %t0 : i32
  %c1 = arith.constant 2 : i32
  %t1, %ok1 = gpu.shuffle xor %s1, %c1, %width : i32
  %s2 = arith.addi %s1, %t1 : i32
  %c2 = arith.constant 4 : i32
  %t2, %ok2 = gpu.shuffle xor %s2, %c2, %width : i32
  %s3 = arith.addi %s2, %t2 : i32
  %c3 = arith.constant 8 : i32
  %t3, %ok3 = gpu.shuffle xor %s3, %c3, %width : i32
  %s4 = arith.addi %s3, %t3 : i32
  %c4 = arith.constant 16 : i32
  %t4, %ok4 = gpu.shuffle xor %s4, %c4, %width : i32
  %s5 = arith.addi %s4, %t4 : i32
  return %s5 : i32
}
// -----
// An exchange between neighbouring rows needs no LDS.
// CASE: on gfx1100 --no-measure
// COUNT 1: permlanex16
// LACKS: gpu.shuffle
func.func @across_rows(%x: f32) -> f32 {
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %other, %valid = gpu.shuffle xor %x, %c16, %c32 : f32
  %sum = arith.addf %x, %other : f32
  return %sum : f32
}
// -----
// No exchange between registers moves 64 bits, which must not fail the search.
// CASE: on gfx942
func.func @wide_sum(%x: i32) -> i64 {
  %wide = arith.extsi %x : i32 to i64
  %sum = gpu.subgroup_reduce add %wide cluster(size = 4) : (i64) -> i64
  return %sum : i64
}
