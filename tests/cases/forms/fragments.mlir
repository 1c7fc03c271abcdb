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
