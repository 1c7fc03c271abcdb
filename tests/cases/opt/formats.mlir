// Nibbles go to the tops of their bytes, and the total is shifted back once.
// CASE: formats/q4_0_dot.mlir on sm_80
// AT MOST 14
// -----
// Constant weights move to where the bytes are.
// CASE: formats/rgb_to_grey.mlir on gfx1100
// AT MOST 9
// -----
// A mask is a sum of bits times powers of two.
// CASE: formats/sign_mask_i8.mlir on sm_80
// AT MOST 9
// -----
// A plane of fifth bits is spread by a permute's own codes.
// CASE: formats/q5_0_dot.mlir on gfx1100
// AT MOST 23
// -----
// Or by a product.
// CASE: formats/q5_0_dot.mlir on sm_80
// AT MOST 23
// -----
// Two lanes in each product, and an exact division.
// CASE: formats/alpha_blend.mlir on sm_80
// AT MOST 30
// -----
// A zero point is subtracted from fields that stay in place.
// CASE: formats/gptq_to_f16.mlir on gfx1100
// AT MOST 34
// -----
// A sign fills the gap beneath it.
// CASE: formats/e4m3_to_f16.mlir on sm_80
// AT MOST 32


// -----
// The polynomial normal form finds the blend in another factoring, and that it fits a half-word.
// CASE: on sm_80
// AT MOST 30
func.func @blend_by_difference(%src: vector<8xi8>, %dst: vector<8xi8>) -> vector<8xi8> {
  %s = arith.extui %src : vector<8xi8> to vector<8xi16>
  %d = arith.extui %dst : vector<8xi8> to vector<8xi16>
  %spread = vector.shuffle %src, %src [3, 3, 3, 3, 7, 7, 7, 7] : vector<8xi8>, vector<8xi8>
  %alpha = arith.extui %spread : vector<8xi8> to vector<8xi16>
  %c255 = arith.constant dense<255> : vector<8xi16>
  %c127 = arith.constant dense<127> : vector<8xi16>
  %base = arith.muli %d, %c255 : vector<8xi16>
  %step = arith.subi %s, %d : vector<8xi16>
  %moved = arith.muli %step, %alpha : vector<8xi16>
  %sum = arith.addi %base, %moved : vector<8xi16>
  %rounded = arith.addi %sum, %c127 : vector<8xi16>
  %q = arith.divui %rounded, %c255 : vector<8xi16>
  %r = arith.trunci %q : vector<8xi16> to vector<8xi8>
  return %r : vector<8xi8>
}
// -----
// No 8-bit reciprocal of 7 is exact when rounded up.
// CASE: on gfx1100
// AT MOST 20
func.func @seventh(%x: vector<8xi8>) -> vector<8xi8> {
  %c = arith.constant dense<7> : vector<8xi8>
  %q = arith.divui %x, %c : vector<8xi8>
  return %q : vector<8xi8>
}
