// AROUND: (%packed: vector<16xi4>) -> vector<16xi8> | return %bytes : vector<16xi8>
%bytes = arith.extui %packed : vector<16xi4> to vector<16xi8>
// -----
// AROUND: (%7: memref<64xi8>, %c0: index, %0: vector<16xi8>) -> vector<16xi8> |
    %41 = vector.load %7[%c0] : memref<64xi8>, vector<8xi8>
    %42 = vector.bitcast %41 : vector<8xi8> to vector<16xi4>
    %43 = arith.extui %42 : vector<16xi4> to vector<16xi8>
    %44 = arith.xori %43, %0 : vector<16xi8>
    return %44 : vector<16xi8>
// -----
// Both results turn out to be other values.
// AROUND: (%v: vector<4xi8>, %w: vector<4xi8>) -> (vector<4xi8>, vector<4xi8>) | return %same, %too : vector<4xi8>, vector<4xi8>
%a = arith.xori %v, %w : vector<4xi8>
%r = vector.shuffle %v, %v [3, 2, 1, 0] : vector<4xi8>, vector<4xi8>
%same = vector.shuffle %r, %r [3, 2, 1, 0] : vector<4xi8>, vector<4xi8>
%q = vector.shuffle %a, %a [3, 2, 1, 0] : vector<4xi8>, vector<4xi8>
%too = vector.shuffle %q, %q [3, 2, 1, 0] : vector<4xi8>, vector<4xi8>
// -----
// AROUND: (%x: vector<32xi4>, %n: index) -> vector<16xi8> { %9:2 = vector.deinterleave %x : vector<32xi4> -> vector<16xi4> | return %loop#1 : vector<16xi8>
#twice = affine_map<(d0) -> (d0 * 2)>
%end = affine.apply #twice(%n)
%start = arith.extui %9#1 : vector<16xi4> to vector<16xi8>
%loop:2 = scf.for %i = %n to %end step %n iter_args(%p = %start, %q = %start) -> (vector<16xi8>, vector<16xi8>) {
  %sum = arith.addi %p, %q : vector<16xi8>
  scf.yield %q, %sum : vector<16xi8>, vector<16xi8>
}
// -----
// AROUND: (%w: vector<16xi4>, %m: memref<64xi8>, %i: index) | return
%0 = "arith.extui"(%w) : (vector<16xi4>) -> vector<16xi8>
"vector.store"(%0, %m, %i) : (vector<16xi8>, memref<64xi8>, index) -> ()
// -----
// A result without a name takes none from the ops after it.
// AROUND: (%x: i32, %y: i32) -> (i32, i32) | return %b, %c : i32, i32
%a = arith.xori %x, %x : i32
%b = arith.addi %a, %y : i32
arith.addi %y, %y : i32
%c = arith.addi %y, %x : i32
// -----
// AROUND: (%x: i32, %y: i32, %m: memref<i32>, %n: memref<i32>) -> (i32, i32) | return %old, %b : i32, i32
memref.atomic_rmw addi %x, %m[] : (i32, memref<i32>) -> i32
%old = memref.atomic_rmw addi %y, %n[] : (i32, memref<i32>) -> i32 loc("k.py":3:1)
%a = arith.xori %x, %x : i32
%b = arith.addi %a, %y : i32
// -----
// AROUND: (%fn: (i32) -> i32, %y: i32) -> (i32, i32) | return %b, %d : i32, i32
%k = call_indirect %fn(%y) : (i32) -> i32
%a = arith.xori %y, %y : i32
%b = arith.addi %a, %y : i32
%d =
  arith.muli %k, %k : i32
