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
