// CASE: on gfx1100
// UNCHANGED
// AT MOST 12
func.func @twelve_nibbles(%x: vector<12xi4>) -> vector<12xi32> {
  %r = arith.extui %x : vector<12xi4> to vector<12xi32>
  return %r : vector<12xi32>
}
// -----
// Five instructions a word, as for 16 nibbles, with a last slice that is only part of a word.
// CASE: on gfx1100
// COUNT 33: amdgcn.perm
// AT MOST 84
func.func @ragged(%x: vector<132xi4>) -> vector<132xi8> {
  %r = arith.extui %x : vector<132xi4> to vector<132xi8>
  return %r : vector<132xi8>
}
// -----
// Each row has a scale of its own, which does not tie its words into one slice.
// CASE: on sm_80
// LACKS: arith.uitofp
func.func @scaled_rows(%x: vector<3x32xi8>, %s: vector<3x1xf16>) -> vector<3x32xf16> {
  %f = arith.uitofp %x : vector<3x32xi8> to vector<3x32xf16>
  %b = vector.broadcast %s : vector<3x1xf16> to vector<3x32xf16>
  %r = arith.mulf %f, %b : vector<3x32xf16>
  return %r : vector<3x32xf16>
}
// -----
// A long sum is cut into windows between whole words of products.
// CASE: on sm_80
// COUNT 25: idp4a
func.func @long_dot(%a: vector<100xi8>, %b: vector<100xi8>, %c: i32) -> i32 {
  %x = arith.extsi %a : vector<100xi8> to vector<100xi32>
  %y = arith.extsi %b : vector<100xi8> to vector<100xi32>
  %p = arith.muli %x, %y : vector<100xi32>
  %r = vector.reduction <add>, %p, %c : vector<100xi32> into i32
  return %r : i32
}
// -----
// A float reduction stays whole, between slices before it and slices after it.
// CASE: on gfx1100
// COUNT 1: vector.reduction
// LACKS: arith.uitofp
func.func @around_a_reduction(%x: vector<32xi8>) -> vector<32xf16> {
  %f = arith.uitofp %x : vector<32xi8> to vector<32xf16>
  %m = vector.reduction <add>, %f : vector<32xf16> into f16
  %b = vector.broadcast %m : f16 to vector<32xf16>
  %r = arith.subf %f, %b : vector<32xf16>
  return %r : vector<32xf16>
}
// -----
// Only the low word of each sum is kept. Each is narrowed by itself, and not as a lane of one vector of all.
// CASE: on gfx942
// COUNT 34: sdot
func.func @low_words_of_wide_dots(%x: vector<8xi8>, %w0: vector<8xi8>, %w1: vector<8xi8>, %w2: vector<8xi8>, %w3: vector<8xi8>, %w4: vector<8xi8>, %w5: vector<8xi8>, %w6: vector<8xi8>, %w7: vector<8xi8>, %acc: vector<8xi32>, %points: vector<8xi8>) -> (i32, i32, i32, i32, i32, i32, i32, i32) {
  %zeros = arith.extsi %points : vector<8xi8> to vector<8xi32>
  %x32 = arith.extsi %x : vector<8xi8> to vector<8xi32>
  %x64 = arith.extsi %x32 : vector<8xi32> to vector<8xi64>
  %e0 = arith.extui %w0 : vector<8xi8> to vector<8xi32>
  %z0 = vector.shuffle %zeros, %zeros [0, 0, 0, 0, 0, 0, 0, 0] : vector<8xi32>, vector<8xi32>
  %c0 = arith.subi %e0, %z0 : vector<8xi32>
  %l0 = arith.extsi %c0 : vector<8xi32> to vector<8xi64>
  %p0 = arith.muli %l0, %x64 : vector<8xi64>
  %b0 = vector.extract %acc[0] : i32 from vector<8xi32>
  %a0 = arith.extsi %b0 : i32 to i64
  %s0 = vector.reduction <add>, %p0, %a0 : vector<8xi64> into i64
  %r0 = arith.trunci %s0 : i64 to i32
  %e1 = arith.extui %w1 : vector<8xi8> to vector<8xi32>
  %z1 = vector.shuffle %zeros, %zeros [1, 1, 1, 1, 1, 1, 1, 1] : vector<8xi32>, vector<8xi32>
  %c1 = arith.subi %e1, %z1 : vector<8xi32>
  %l1 = arith.extsi %c1 : vector<8xi32> to vector<8xi64>
  %p1 = arith.muli %l1, %x64 : vector<8xi64>
  %b1 = vector.extract %acc[1] : i32 from vector<8xi32>
  %a1 = arith.extsi %b1 : i32 to i64
  %s1 = vector.reduction <add>, %p1, %a1 : vector<8xi64> into i64
  %r1 = arith.trunci %s1 : i64 to i32
  %e2 = arith.extui %w2 : vector<8xi8> to vector<8xi32>
  %z2 = vector.shuffle %zeros, %zeros [2, 2, 2, 2, 2, 2, 2, 2] : vector<8xi32>, vector<8xi32>
  %c2 = arith.subi %e2, %z2 : vector<8xi32>
  %l2 = arith.extsi %c2 : vector<8xi32> to vector<8xi64>
  %p2 = arith.muli %l2, %x64 : vector<8xi64>
  %b2 = vector.extract %acc[2] : i32 from vector<8xi32>
  %a2 = arith.extsi %b2 : i32 to i64
  %s2 = vector.reduction <add>, %p2, %a2 : vector<8xi64> into i64
  %r2 = arith.trunci %s2 : i64 to i32
  %e3 = arith.extui %w3 : vector<8xi8> to vector<8xi32>
  %z3 = vector.shuffle %zeros, %zeros [3, 3, 3, 3, 3, 3, 3, 3] : vector<8xi32>, vector<8xi32>
  %c3 = arith.subi %e3, %z3 : vector<8xi32>
  %l3 = arith.extsi %c3 : vector<8xi32> to vector<8xi64>
  %p3 = arith.muli %l3, %x64 : vector<8xi64>
  %b3 = vector.extract %acc[3] : i32 from vector<8xi32>
  %a3 = arith.extsi %b3 : i32 to i64
  %s3 = vector.reduction <add>, %p3, %a3 : vector<8xi64> into i64
  %r3 = arith.trunci %s3 : i64 to i32
  %e4 = arith.extui %w4 : vector<8xi8> to vector<8xi32>
  %z4 = vector.shuffle %zeros, %zeros [4, 4, 4, 4, 4, 4, 4, 4] : vector<8xi32>, vector<8xi32>
  %c4 = arith.subi %e4, %z4 : vector<8xi32>
  %l4 = arith.extsi %c4 : vector<8xi32> to vector<8xi64>
  %p4 = arith.muli %l4, %x64 : vector<8xi64>
  %b4 = vector.extract %acc[4] : i32 from vector<8xi32>
  %a4 = arith.extsi %b4 : i32 to i64
  %s4 = vector.reduction <add>, %p4, %a4 : vector<8xi64> into i64
  %r4 = arith.trunci %s4 : i64 to i32
  %e5 = arith.extui %w5 : vector<8xi8> to vector<8xi32>
  %z5 = vector.shuffle %zeros, %zeros [5, 5, 5, 5, 5, 5, 5, 5] : vector<8xi32>, vector<8xi32>
  %c5 = arith.subi %e5, %z5 : vector<8xi32>
  %l5 = arith.extsi %c5 : vector<8xi32> to vector<8xi64>
  %p5 = arith.muli %l5, %x64 : vector<8xi64>
  %b5 = vector.extract %acc[5] : i32 from vector<8xi32>
  %a5 = arith.extsi %b5 : i32 to i64
  %s5 = vector.reduction <add>, %p5, %a5 : vector<8xi64> into i64
  %r5 = arith.trunci %s5 : i64 to i32
  %e6 = arith.extui %w6 : vector<8xi8> to vector<8xi32>
  %z6 = vector.shuffle %zeros, %zeros [6, 6, 6, 6, 6, 6, 6, 6] : vector<8xi32>, vector<8xi32>
  %c6 = arith.subi %e6, %z6 : vector<8xi32>
  %l6 = arith.extsi %c6 : vector<8xi32> to vector<8xi64>
  %p6 = arith.muli %l6, %x64 : vector<8xi64>
  %b6 = vector.extract %acc[6] : i32 from vector<8xi32>
  %a6 = arith.extsi %b6 : i32 to i64
  %s6 = vector.reduction <add>, %p6, %a6 : vector<8xi64> into i64
  %r6 = arith.trunci %s6 : i64 to i32
  %e7 = arith.extui %w7 : vector<8xi8> to vector<8xi32>
  %z7 = vector.shuffle %zeros, %zeros [7, 7, 7, 7, 7, 7, 7, 7] : vector<8xi32>, vector<8xi32>
  %c7 = arith.subi %e7, %z7 : vector<8xi32>
  %l7 = arith.extsi %c7 : vector<8xi32> to vector<8xi64>
  %p7 = arith.muli %l7, %x64 : vector<8xi64>
  %b7 = vector.extract %acc[7] : i32 from vector<8xi32>
  %a7 = arith.extsi %b7 : i32 to i64
  %s7 = vector.reduction <add>, %p7, %a7 : vector<8xi64> into i64
  %r7 = arith.trunci %s7 : i64 to i32
  return %r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7 : i32, i32, i32, i32, i32, i32, i32, i32
}
