// A small float is moved into an f32 and scaled, which multiplies a subnormal.
// CASE: on gfx1100
// LACKS: arith.mulf
// SAYS: stay, as they could not be measured
func.func @subnormals_flushed(%a: vector<4xf6E3M2FN>) -> vector<4xf32>
    attributes {iree_codegen.denormal_fp_math_f32 = #iree_codegen.denormal_fp_math<"preserve-sign">} {
  %r = arith.extf %a : vector<4xf6E3M2FN> to vector<4xf32>
  return %r : vector<4xf32>
}
// -----
// The product stays, and the work on integers before it still gains.
// CASE: on gfx1100
// COUNT 1: dot4
// COUNT 1: arith.mulf
// SAYS: subnormals are flushed
func.func @flushed(%a: vector<4xi8>, %b: vector<4xi8>, %s: f32) -> f32 attributes {denormal_fp_math = "dynamic"} {
  %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
  %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
  %p = arith.muli %aw, %bw : vector<4xi32>
  %y = vector.reduction <add>, %p : vector<4xi32> into i32
  %f = arith.sitofp %y : i32 to f32
  %r = arith.mulf %f, %s : f32
  return %r : f32
}
// -----
// CASE: on gfx1100
// UNCHANGED
// SAYS: the waves are not of the chip's usual size
func.func @wave64_on_rdna(%x: i32) -> i32 attributes {subgroup_size = 64 : i64} {
  %r = gpu.subgroup_reduce add %x : (i32) -> i32
  return %r : i32
}
// -----
// CASE: on gfx942
// UNCHANGED
func.func @wave32_on_cdna(%x: i32) -> i32 attributes {subgroup_size = 32 : i64} {
  %r = gpu.subgroup_reduce add %x : (i32) -> i32
  return %r : i32
}
// -----
// CASE: on gfx1100
// LACKS: intrinsic
// SAYS: ; proved;
func.func @f(%m: memref<8xi32>, %i: index, %a: vector<4xi8>, %b: vector<4xi8>) {
  %r = memref.generic_atomic_rmw %m[%i] : memref<8xi32> {
  ^bb0(%x: i32):
    %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
    %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
    %p = arith.muli %aw, %bw : vector<4xi32>
    %y = vector.reduction <add>, %p, %x : vector<4xi32> into i32
    memref.atomic_yield %y : i32
  }
  return
}
// -----
// CASE: on gfx1100
// UNCHANGED
// SAYS: it is code for the host
func.func @main(%w: vector<4xi8>, %m: memref<8xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = vector.bitcast %w : vector<4xi8> to vector<8xi4>
  %u = arith.extui %b : vector<8xi4> to vector<8xi8>
  gpu.launch blocks(%x, %y, %z) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    vector.store %u, %m[%c0] : memref<8xi8>, vector<8xi8>
    gpu.terminator
  }
  return
}
// -----
// Of three equal dot products, only the one in the launch runs on the device.
// CASE: on gfx1100
// COUNT 1: dot4
func.func @helper(%a: vector<4xi8>, %b: vector<4xi8>) -> i32 {
  %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
  %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
  %p = arith.muli %aw, %bw : vector<4xi32>
  %y = vector.reduction <add>, %p : vector<4xi32> into i32
  return %y : i32
}
func.func @main(%a: vector<4xi8>, %b: vector<4xi8>, %m: memref<i32>, %n: index) -> i32 {
  %h = func.call @helper(%a, %b) : (vector<4xi8>, vector<4xi8>) -> i32
  gpu.launch blocks(%i, %j, %k) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
    %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
    %p = arith.muli %aw, %bw : vector<4xi32>
    %y = vector.reduction <add>, %p : vector<4xi32> into i32
    memref.store %y, %m[] : memref<i32>
    gpu.terminator
  }
  %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
  %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
  %p = arith.muli %aw, %bw : vector<4xi32>
  %y = vector.reduction <add>, %p : vector<4xi32> into i32
  return %y : i32
}
// -----
// CASE: on gfx1100
// COUNT 1: dot4
module attributes {gpu.container_module} {
  func.func @host(%a: vector<4xi8>, %b: vector<4xi8>) -> i32 {
    %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
    %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
    %p = arith.muli %aw, %bw : vector<4xi32>
    %y = vector.reduction <add>, %p : vector<4xi32> into i32
    return %y : i32
  }
  gpu.module @kernels {
    func.func @device(%a: vector<4xi8>, %b: vector<4xi8>) -> i32 {
      %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
      %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
      %p = arith.muli %aw, %bw : vector<4xi32>
      %y = vector.reduction <add>, %p : vector<4xi32> into i32
      return %y : i32
    }
  }
}
// -----
// Blocks that never run may define values in a circle.
// CASE: on gfx1100
// UNCHANGED
func.func @f(%x: i32) -> i32 {
  %k = arith.constant 0 : i32
  return %x : i32
^a:
  %p = arith.addi %q, %k : i32
  cf.br ^b
^b:
  %q = arith.addi %p, %k : i32
  cf.br ^a
}
// -----
// So may a graph region, also by way of a region within it. The rest of the function still gains.
// CASE: on gfx1100
// COUNT 1: dot4
// COUNT 3: arith.addi
func.func @graph(%a: vector<4xi8>, %b: vector<4xi8>) -> i32 {
  %k = arith.constant 0 : i32
  "test.graph"() ({
    "test.region"() ({
      %u = arith.addi %v, %k : i32
      "test.use"(%u) : (i32) -> ()
    }) : () -> ()
    %v = arith.addi %k, %k : i32
    "test.end"() : () -> ()
  }) : () -> ()
  %aw = arith.extsi %a : vector<4xi8> to vector<4xi32>
  %bw = arith.extsi %b : vector<4xi8> to vector<4xi32>
  %p = arith.muli %aw, %bw : vector<4xi32>
  %y = vector.reduction <add>, %p : vector<4xi32> into i32
  return %y : i32
^dead:
  %self = arith.addi %self, %k : i32
  return %self : i32
}
// -----
// CASE: on gfx1100
// COUNT 1: llvm.freeze
// COUNT 1: amdgcn.su?dot4
// LACKS: arith\.|vector\.
llvm.func @lowered(%a: vector<4xi8>, %b: vector<4xi8> {llvm.noundef}) -> i32 {
  %aw = llvm.sext %a : vector<4xi8> to vector<4xi32>
  %bw = llvm.sext %b : vector<4xi8> to vector<4xi32>
  %p = llvm.mul %aw, %bw overflow<nsw> : vector<4xi32>
  %y = "llvm.intr.vector.reduce.add"(%p) : (vector<4xi32>) -> i32
  llvm.return %y : i32
}
// -----
// CASE: on gfx1100
// UNCHANGED
// SAYS: @indices: skipped, as it has no work that egvec models
func.func @indices(%i: index) -> index {
  %r = arith.addi %i, %i : index
  return %r : index
}
// -----
// CASE: on gfx1100
// SAYS: %opaque may be poison, which stands in the way of saving
func.func @poison(%b: vector<16xi8>) -> vector<16xi8> {
  %opaque = "test.source"() : () -> vector<16xi8>
  %r = arith.addi %opaque, %b : vector<16xi8>
  return %r : vector<16xi8>
}
// -----
// A fence is a call too, so no float trick fits in this region.
// CASE: on sm_80
// LACKS: intrinsic
func.func @atomic(%m: memref<f32>, %a: vector<4xi8>) {
  %r = memref.generic_atomic_rmw %m[] : memref<f32> {
  ^bb0(%old: f32):
    %h = arith.sitofp %a : vector<4xi8> to vector<4xf16>
    %w = vector.bitcast %h : vector<4xf16> to vector<2xf32>
    %s = vector.reduction <add>, %w, %old : vector<2xf32> into f32
    memref.atomic_yield %s : f32
  }
  return
}
// -----
// A CPU's code is not judged by a GPU's model.
// CASE: on gfx1100
// UNCHANGED
// SAYS: it is code for the host
module attributes {llvm.target_triple = "x86_64-unknown-linux-gnu"} {
  func.func @add(%a: vector<16xi8>, %b: vector<16xi8>) -> vector<16xi8> {
    %r = arith.addi %a, %b : vector<16xi8>
    return %r : vector<16xi8>
  }
}
// -----
// Lane 0 is the high byte here.
// CASE: on gfx1100
// UNCHANGED
// SAYS: big-endian
module attributes {llvm.data_layout = "E-m:e"} {
func.func private @add8(%a: vector<4xi8>, %b: vector<4xi8>) -> vector<4xi8> {
  %r = arith.addi %a, %b : vector<4xi8>
  return %r : vector<4xi8>
}
}
// -----
// The module's chip decides what is legal.
// CASE: on gfx1100
// LACKS: sudot4
gpu.module @m [#rocdl.target<chip = "gfx90a">] {
  func.func @f(%a: vector<4xi8>, %b: vector<4xi8>) -> i32 {
    %x = arith.extui %a : vector<4xi8> to vector<4xi32>
    %y = arith.extsi %b : vector<4xi8> to vector<4xi32>
    %p = arith.muli %x, %y : vector<4xi32>
    %r = vector.reduction <add>, %p : vector<4xi32> into i32
    return %r : i32
  }
}
// -----
// A caller that flushes may reach it through its address.
// CASE: on gfx1100
// COUNT 1: llvm.fmul
// COUNT 1: llvm.uitofp
llvm.func @decode(%q: i32 {llvm.noundef}) -> f32 {
  %c2 = llvm.mlir.constant(2 : i32) : i32
  %c7 = llvm.mlir.constant(7 : i32) : i32
  %c3 = llvm.mlir.constant(3 : i32) : i32
  %c0 = llvm.mlir.constant(0 : i32) : i32
  %c23 = llvm.mlir.constant(23 : i32) : i32
  %c21 = llvm.mlir.constant(21 : i32) : i32
  %c32 = llvm.mlir.constant(32 : i32) : i32
  %cb = llvm.mlir.constant(1040187392 : i32) : i32
  %cf = llvm.mlir.constant(6.25e-2 : f32) : f32
  %s = llvm.lshr %q, %c2 : i32
  %e = llvm.and %s, %c7 : i32
  %m = llvm.and %q, %c3 : i32
  %is = llvm.icmp "eq" %e, %c0 : i32
  %eb = llvm.shl %e, %c23 : i32
  %bi = llvm.add %eb, %cb : i32
  %mb = llvm.shl %m, %c21 : i32
  %bits = llvm.or %bi, %mb : i32
  %n = llvm.bitcast %bits : i32 to f32
  %mf = llvm.uitofp %m : i32 to f32
  %sm = llvm.fmul %mf, %cf : f32
  %v = llvm.select %is, %sm, %n : i1, f32
  %sg = llvm.and %q, %c32 : i32
  %pl = llvm.icmp "eq" %sg, %c0 : i32
  %ng = llvm.fneg %v : f32
  %r = llvm.select %pl, %v, %ng : i1, f32
  llvm.return %r : f32
}
llvm.func @k(%q: i32) -> f32 attributes {passthrough = [["denormal-fp-math-f32", "preserve-sign,preserve-sign"]]} {
  %f = llvm.mlir.addressof @decode : !llvm.ptr
  %r = llvm.call %f(%q) : !llvm.ptr, (i32) -> f32
  llvm.return %r : f32
}
// -----
// The module's target is a CPU.
// CASE: on gfx1100
// UNCHANGED
// SAYS: it is code for the host
module attributes {llvm.target = #llvm.target<triple = "x86_64-unknown-linux-gnu", chip = "znver4">} {
  func.func @add(%a: vector<16xi8>, %b: vector<16xi8>) -> vector<16xi8> {
    %r = arith.addi %a, %b : vector<16xi8>
    return %r : vector<16xi8>
  }
}
// -----
// The function names a CPU, and there is no triple.
// CASE: on gfx1100
// UNCHANGED
// SAYS: it is code for the host
llvm.func @add(%a: vector<16xi8>, %b: vector<16xi8>) -> vector<16xi8> attributes {target_cpu = "znver4", target_features = #llvm.target_features<["+avx2"]>} {
  %r = llvm.add %a, %b : vector<16xi8>
  llvm.return %r : vector<16xi8>
}
