// A constant table, at positions that are cast from lanes.
// CASE: formats/iq4_nl_dot.mlir on gfx1100
// LACKS: index
// AT MOST 32
// -----
// ptxas would load a constant again for each permute, were it not pinned.
// CASE: formats/iq4_nl_dot.mlir on sm_80
// COUNT 2: vabsdiff4
// AT MOST 33
// -----
// A table in registers.
// CASE: formats/table16_lookup.mlir on sm_80
// AT MOST 12
// -----
// A gather from a constant global.
// CASE: on gfx1100
// LACKS: gather|get_global
// AT MOST 15
memref.global "private" constant @table : memref<16xi8> = dense<[-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]>
func.func @decoded(%q: vector<8xi4>) -> vector<8xi8> {
  %t = memref.get_global @table : memref<16xi8>
  %c0 = arith.constant 0 : index
  %all = arith.constant dense<true> : vector<8xi1>
  %none = arith.constant dense<0> : vector<8xi8>
  %i = arith.extui %q : vector<8xi4> to vector<8xi32>
  %r = vector.gather %t[%c0] [%i], %all, %none : memref<16xi8>, vector<8xi32>, vector<8xi1>, vector<8xi8> into vector<8xi8>
  return %r : vector<8xi8>
}
// -----
// One that may be written to is no table.
// CASE: on gfx1100
// COUNT 1: vector.gather
memref.global "private" @table : memref<16xi8> = dense<[-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]>
func.func @variable(%q: vector<8xi4>) -> vector<8xi8> {
  %t = memref.get_global @table : memref<16xi8>
  %c0 = arith.constant 0 : index
  %all = arith.constant dense<true> : vector<8xi1>
  %none = arith.constant dense<0> : vector<8xi8>
  %i = arith.extui %q : vector<8xi4> to vector<8xi32>
  %r = vector.gather %t[%c0] [%i], %all, %none : memref<16xi8>, vector<8xi32>, vector<8xi1>, vector<8xi8> into vector<8xi8>
  return %r : vector<8xi8>
}
// -----
// A gather from a constant tensor.
// CASE: on sm_80
// LACKS: gather|tensor
// AT MOST 13
func.func @decoded(%q: vector<8xi4>) -> vector<8xi8> {
  %t = arith.constant dense<[-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]> : tensor<16xi8>
  %c0 = arith.constant 0 : index
  %all = arith.constant dense<true> : vector<8xi1>
  %none = arith.constant dense<0> : vector<8xi8>
  %i = arith.extui %q : vector<8xi4> to vector<8xi32>
  %r = vector.gather %t[%c0] [%i], %all, %none : tensor<16xi8>, vector<8xi32>, vector<8xi1>, vector<8xi8> into vector<8xi8>
  return %r : vector<8xi8>
}
// -----
// Loads, at indices that are cast as a vector.
// CASE: on gfx1100
// LACKS: memref.load|index
// AT MOST 8
memref.global "private" constant @table : memref<16xi8> = dense<[-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]>
func.func @loaded(%q: vector<4xi8>) -> vector<4xi8> {
  %t = memref.get_global @table : memref<16xi8>
  %i = arith.index_castui %q : vector<4xi8> to vector<4xindex>
  %i0 = vector.extract %i[0] : index from vector<4xindex>
  %i1 = vector.extract %i[1] : index from vector<4xindex>
  %i2 = vector.extract %i[2] : index from vector<4xindex>
  %i3 = vector.extract %i[3] : index from vector<4xindex>
  %e0 = memref.load %t[%i0] : memref<16xi8>
  %e1 = memref.load %t[%i1] : memref<16xi8>
  %e2 = memref.load %t[%i2] : memref<16xi8>
  %e3 = memref.load %t[%i3] : memref<16xi8>
  %r = vector.from_elements %e0, %e1, %e2, %e3 : vector<4xi8>
  return %r : vector<4xi8>
}
// -----
// A chain of selects among half-words in registers.
// CASE: on gfx1100
// LACKS: select
// AT MOST 20
func.func @chain(%t: vector<4xf16>, %q: vector<8xi2>) -> vector<8xf16> {
  %t0 = vector.extract %t[0] : f16 from vector<4xf16>
  %t1 = vector.extract %t[1] : f16 from vector<4xf16>
  %t2 = vector.extract %t[2] : f16 from vector<4xf16>
  %t3 = vector.extract %t[3] : f16 from vector<4xf16>
  %b0 = vector.broadcast %t0 : f16 to vector<8xf16>
  %b1 = vector.broadcast %t1 : f16 to vector<8xf16>
  %b2 = vector.broadcast %t2 : f16 to vector<8xf16>
  %b3 = vector.broadcast %t3 : f16 to vector<8xf16>
  %k0 = arith.constant dense<0> : vector<8xi8>
  %k1 = arith.constant dense<1> : vector<8xi8>
  %k2 = arith.constant dense<2> : vector<8xi8>
  %w = arith.extui %q : vector<8xi2> to vector<8xi8>
  %is0 = arith.cmpi eq, %w, %k0 : vector<8xi8>
  %is1 = arith.cmpi eq, %w, %k1 : vector<8xi8>
  %is2 = arith.cmpi eq, %w, %k2 : vector<8xi8>
  %s2 = arith.select %is2, %b2, %b3 : vector<8xi1>, vector<8xf16>
  %s1 = arith.select %is1, %b1, %s2 : vector<8xi1>, vector<8xf16>
  %r = arith.select %is0, %b0, %s1 : vector<8xi1>, vector<8xf16>
  return %r : vector<8xf16>
}
// -----
// Five bits, and a table whose length is no power of two.
// CASE: on gfx1100
// LACKS: index
// AT MOST 16
func.func @wide(%t: vector<24xi8>, %q: vector<4xi8>) -> vector<4xi8> {
  %q0 = vector.extract %q[0] : i8 from vector<4xi8>
  %q1 = vector.extract %q[1] : i8 from vector<4xi8>
  %q2 = vector.extract %q[2] : i8 from vector<4xi8>
  %q3 = vector.extract %q[3] : i8 from vector<4xi8>
  %i0 = arith.index_castui %q0 : i8 to index
  %i1 = arith.index_castui %q1 : i8 to index
  %i2 = arith.index_castui %q2 : i8 to index
  %i3 = arith.index_castui %q3 : i8 to index
  %e0 = vector.extract %t[%i0] : i8 from vector<24xi8>
  %e1 = vector.extract %t[%i1] : i8 from vector<24xi8>
  %e2 = vector.extract %t[%i2] : i8 from vector<24xi8>
  %e3 = vector.extract %t[%i3] : i8 from vector<24xi8>
  %r = vector.from_elements %e0, %e1, %e2, %e3 : vector<4xi8>
  return %r : vector<4xi8>
}
// -----
// The call cuts the casts off from the lookups, so the indices cross from one island to the next.
// CASE: on gfx1100 --no-measure
// COUNT 1: func.call
func.func private @g(vector<4xi8>) -> vector<16xi8>
func.func @cut(%q: vector<4xi8>) -> vector<4xi8> {
  %i = arith.index_castui %q : vector<4xi8> to vector<4xindex>
  %p = arith.addi %q, %q : vector<4xi8>
  %t = func.call @g(%p) : (vector<4xi8>) -> vector<16xi8>
  %i0 = vector.extract %i[0] : index from vector<4xindex>
  %i1 = vector.extract %i[1] : index from vector<4xindex>
  %i2 = vector.extract %i[2] : index from vector<4xindex>
  %i3 = vector.extract %i[3] : index from vector<4xindex>
  %e0 = vector.extract %t[%i0] : i8 from vector<16xi8>
  %e1 = vector.extract %t[%i1] : i8 from vector<16xi8>
  %e2 = vector.extract %t[%i2] : i8 from vector<16xi8>
  %e3 = vector.extract %t[%i3] : i8 from vector<16xi8>
  %r = vector.from_elements %e0, %e1, %e2, %e3 : vector<4xi8>
  return %r : vector<4xi8>
}
// -----
// An index that also addresses memory has the target's width, which is not known.
// CASE: on gfx1100
// UNCHANGED
// SAYS: on index
func.func @addressing(%t: vector<16xi8>, %q: i8, %m: memref<?xi8>) -> i8 {
  %i = arith.index_cast %q : i8 to index
  %r = vector.extract %t[%i] : i8 from vector<16xi8>
  memref.store %r, %m[%i] : memref<?xi8>
  return %r : i8
}
// -----
// A chain of selects that is too long for one window is still one table.
// CASE: on sm_80
// AT MOST 12
func.func @chain(%t: vector<16xi8>, %q: vector<8xi4>) -> vector<8xi8> {
  %v0 = vector.shuffle %t, %t [0, 0, 0, 0, 0, 0, 0, 0] : vector<16xi8>, vector<16xi8>
  %c1 = arith.constant dense<1> : vector<8xi4>
  %is1 = arith.cmpi eq, %q, %c1 : vector<8xi4>
  %t1 = vector.shuffle %t, %t [1, 1, 1, 1, 1, 1, 1, 1] : vector<16xi8>, vector<16xi8>
  %v1 = arith.select %is1, %t1, %v0 : vector<8xi1>, vector<8xi8>
  %c2 = arith.constant dense<2> : vector<8xi4>
  %is2 = arith.cmpi eq, %q, %c2 : vector<8xi4>
  %t2 = vector.shuffle %t, %t [2, 2, 2, 2, 2, 2, 2, 2] : vector<16xi8>, vector<16xi8>
  %v2 = arith.select %is2, %t2, %v1 : vector<8xi1>, vector<8xi8>
  %c3 = arith.constant dense<3> : vector<8xi4>
  %is3 = arith.cmpi eq, %q, %c3 : vector<8xi4>
  %t3 = vector.shuffle %t, %t [3, 3, 3, 3, 3, 3, 3, 3] : vector<16xi8>, vector<16xi8>
  %v3 = arith.select %is3, %t3, %v2 : vector<8xi1>, vector<8xi8>
  %c4 = arith.constant dense<4> : vector<8xi4>
  %is4 = arith.cmpi eq, %q, %c4 : vector<8xi4>
  %t4 = vector.shuffle %t, %t [4, 4, 4, 4, 4, 4, 4, 4] : vector<16xi8>, vector<16xi8>
  %v4 = arith.select %is4, %t4, %v3 : vector<8xi1>, vector<8xi8>
  %c5 = arith.constant dense<5> : vector<8xi4>
  %is5 = arith.cmpi eq, %q, %c5 : vector<8xi4>
  %t5 = vector.shuffle %t, %t [5, 5, 5, 5, 5, 5, 5, 5] : vector<16xi8>, vector<16xi8>
  %v5 = arith.select %is5, %t5, %v4 : vector<8xi1>, vector<8xi8>
  %c6 = arith.constant dense<6> : vector<8xi4>
  %is6 = arith.cmpi eq, %q, %c6 : vector<8xi4>
  %t6 = vector.shuffle %t, %t [6, 6, 6, 6, 6, 6, 6, 6] : vector<16xi8>, vector<16xi8>
  %v6 = arith.select %is6, %t6, %v5 : vector<8xi1>, vector<8xi8>
  %c7 = arith.constant dense<7> : vector<8xi4>
  %is7 = arith.cmpi eq, %q, %c7 : vector<8xi4>
  %t7 = vector.shuffle %t, %t [7, 7, 7, 7, 7, 7, 7, 7] : vector<16xi8>, vector<16xi8>
  %v7 = arith.select %is7, %t7, %v6 : vector<8xi1>, vector<8xi8>
  %c8 = arith.constant dense<8> : vector<8xi4>
  %is8 = arith.cmpi eq, %q, %c8 : vector<8xi4>
  %t8 = vector.shuffle %t, %t [8, 8, 8, 8, 8, 8, 8, 8] : vector<16xi8>, vector<16xi8>
  %v8 = arith.select %is8, %t8, %v7 : vector<8xi1>, vector<8xi8>
  %c9 = arith.constant dense<9> : vector<8xi4>
  %is9 = arith.cmpi eq, %q, %c9 : vector<8xi4>
  %t9 = vector.shuffle %t, %t [9, 9, 9, 9, 9, 9, 9, 9] : vector<16xi8>, vector<16xi8>
  %v9 = arith.select %is9, %t9, %v8 : vector<8xi1>, vector<8xi8>
  %c10 = arith.constant dense<10> : vector<8xi4>
  %is10 = arith.cmpi eq, %q, %c10 : vector<8xi4>
  %t10 = vector.shuffle %t, %t [10, 10, 10, 10, 10, 10, 10, 10] : vector<16xi8>, vector<16xi8>
  %v10 = arith.select %is10, %t10, %v9 : vector<8xi1>, vector<8xi8>
  %c11 = arith.constant dense<11> : vector<8xi4>
  %is11 = arith.cmpi eq, %q, %c11 : vector<8xi4>
  %t11 = vector.shuffle %t, %t [11, 11, 11, 11, 11, 11, 11, 11] : vector<16xi8>, vector<16xi8>
  %v11 = arith.select %is11, %t11, %v10 : vector<8xi1>, vector<8xi8>
  %c12 = arith.constant dense<12> : vector<8xi4>
  %is12 = arith.cmpi eq, %q, %c12 : vector<8xi4>
  %t12 = vector.shuffle %t, %t [12, 12, 12, 12, 12, 12, 12, 12] : vector<16xi8>, vector<16xi8>
  %v12 = arith.select %is12, %t12, %v11 : vector<8xi1>, vector<8xi8>
  %c13 = arith.constant dense<13> : vector<8xi4>
  %is13 = arith.cmpi eq, %q, %c13 : vector<8xi4>
  %t13 = vector.shuffle %t, %t [13, 13, 13, 13, 13, 13, 13, 13] : vector<16xi8>, vector<16xi8>
  %v13 = arith.select %is13, %t13, %v12 : vector<8xi1>, vector<8xi8>
  %c14 = arith.constant dense<14> : vector<8xi4>
  %is14 = arith.cmpi eq, %q, %c14 : vector<8xi4>
  %t14 = vector.shuffle %t, %t [14, 14, 14, 14, 14, 14, 14, 14] : vector<16xi8>, vector<16xi8>
  %v14 = arith.select %is14, %t14, %v13 : vector<8xi1>, vector<8xi8>
  %c15 = arith.constant dense<15> : vector<8xi4>
  %is15 = arith.cmpi eq, %q, %c15 : vector<8xi4>
  %t15 = vector.shuffle %t, %t [15, 15, 15, 15, 15, 15, 15, 15] : vector<16xi8>, vector<16xi8>
  %v15 = arith.select %is15, %t15, %v14 : vector<8xi1>, vector<8xi8>
  return %v15 : vector<8xi8>
}
